// What SHA-1 and SHA-256 (FIPS 180-4) share: blocks of 16 words, their padding, and digests.
#pragma once

#include "select.hpp"
#include "streams.hpp"

namespace ntru {

constexpr int kBlockBytes = 64;
constexpr int kSha1Bytes = 20;
constexpr int kSha256Bytes = 32;

/// What becomes of the state after a block. With no flag set, the next block goes on from it.
struct BlockPlan {
  bool keep = false;      // The core keeps a copy.
  bool emit = false;      // It leaves as a digest,
  bool last = false;      // which is the operation's last.
  bool restarts = false;  // The next block opens a message.
  bool resumes = false;   // The next block goes on from the kept copy: a prefix is hashed once.
};

/// A word of a padded message.
struct HashWord {
  ap_uint<32> word = 0;
  bool kept = false;  // The kept state's word stands in, so that a digest is hashed on the spot.
  BlockPlan plan;
  bool end = false;
};

/// A digest leaves as four of these: its words 3 and 7 first, and 0 and 4 last.
struct DigestPair {
  ap_uint<32> early = 0;
  ap_uint<32> late = 0;
  bool last = false;  // of its operation
  bool end = false;
};

struct DigestByte {
  Byte value = 0;
  bool closes = false;  // its digest
  bool last = false;    // of its operation
  bool end = false;
};

/// The index of the last block of a message of `length` bytes, once it is padded.
inline unsigned last_block_of(unsigned length) {
  NTRU_INLINE
  return (length + 8) / kBlockBytes;
}

/// The padding at `position` of a message shorter than 8,192 bytes; zero within the message.
inline Byte padding_at(unsigned position, unsigned length, bool in_last_block) {
  NTRU_INLINE
  const unsigned offset = position % kBlockBytes;
  if (position == length) return 0x80;
  if (in_last_block && offset == kBlockBytes - 2) return length >> 5;
  if (in_last_block && offset == kBlockBytes - 1) return length << 3;
  return 0;
}

/// Joins a block's bytes into big-endian words. `flags` is the word that the byte belongs to.
class WordBuilder {
 public:
  void step(Out<HashWord>& words, bool valid, Byte byte, const HashWord& flags) {
    NTRU_INLINE
    HashWord word = flags;
    word.word = unsigned(earlier_) << 8 | unsigned(byte);
    if (word.end || (valid && count_ == 3)) words.write(word);
    if (!valid) return;
    earlier_ = word.word;
    count_ = count_ + 1;
  }

 private:
  ap_uint<24> earlier_ = 0;
  ap_uint<2> count_ = 0;
};

/// Gives each digest's `Order::size(settings)` bytes, last byte first if `Order::backwards` holds.
/// A digest takes four clocks more than it has bytes.
template <class Order>
class DigestReader {
 public:
  using Settings = typename Order::Settings;
  using Ram = NoRam;
  bool done = false;

  DigestReader() {
    NTRU_INLINE
    NTRU_REGISTERS(words_)
    clear(words_);
  }

  void step(In<Settings>& settings, In<DigestPair>& pairs, Out<DigestByte>& bytes) {
    NTRU_INLINE
    if (!settings_.arrived(settings)) return;
    const bool backwards = Order::backwards(settings_);
    const unsigned highest = Order::size(settings_) - 1;
    const unsigned index = index_;
    DigestByte byte;
    byte.value = select_field<8, 4>(select_element<8>(words_, index / 4), index ^ 3U);
    byte.closes = index == (backwards ? 0U : highest);
    byte.last = byte.closes && last_;
    byte.end = ended_;
    if (sending_ || ended_) bytes.write(byte);
    done = ended_;

    DigestPair pair;
    if (sending_) {
      index_ = backwards ? index - 1 : index + 1;
      sending_ = !byte.closes;
    } else if (pairs.read_nb(pair)) {
      shift_in(words_, pair.early);
      words_[4] = pair.late;
      index_ = backwards ? highest : 0U;
      sending_ = pairs_ == 3;
      pairs_ = pairs_ + 1;
      last_ = pair.last;
      ended_ = pair.end;
    }
  }

 private:
  Latched<Settings> settings_;
  ap_uint<32> words_[8];
  ap_uint<2> pairs_ = 0;
  UpTo<kSha256Bytes - 1> index_ = 0;
  bool sending_ = false;
  bool last_ = false;
  bool ended_ = false;
};

}  // namespace ntru
