// SHA-256 (FIPS 180-4), a round a clock: 67 clocks a block.
#pragma once

#include "select.hpp"
#include "streams.hpp"

namespace ntru {

// The fractions of the square roots of the first 8 primes, and of the cube roots of the first 64.
constexpr unsigned kInitialState[8] = {0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A,
                                       0x510E527F, 0x9B05688C, 0x1F83D9AB, 0x5BE0CD19};
constexpr unsigned kRoundConstants[64] = {
    0x428A2F98, 0x71374491, 0xB5C0FBCF, 0xE9B5DBA5, 0x3956C25B, 0x59F111F1, 0x923F82A4, 0xAB1C5ED5,
    0xD807AA98, 0x12835B01, 0x243185BE, 0x550C7DC3, 0x72BE5D74, 0x80DEB1FE, 0x9BDC06A7, 0xC19BF174,
    0xE49B69C1, 0xEFBE4786, 0x0FC19DC6, 0x240CA1CC, 0x2DE92C6F, 0x4A7484AA, 0x5CB0A9DC, 0x76F988DA,
    0x983E5152, 0xA831C66D, 0xB00327C8, 0xBF597FC7, 0xC6E00BF3, 0xD5A79147, 0x06CA6351, 0x14292967,
    0x27B70A85, 0x2E1B2138, 0x4D2C6DFC, 0x53380D13, 0x650A7354, 0x766A0ABB, 0x81C2C92E, 0x92722C85,
    0xA2BFE8A1, 0xA81A664B, 0xC24B8B70, 0xC76C51A3, 0xD192E819, 0xD6990624, 0xF40E3585, 0x106AA070,
    0x19A4C116, 0x1E376C08, 0x2748774C, 0x34B0BCB5, 0x391C0CB3, 0x4ED8AA4A, 0x5B9CCA4F, 0x682E6FF3,
    0x748F82EE, 0x78A5636F, 0x84C87814, 0x8CC70208, 0x90BEFFFA, 0xA4506CEB, 0xBEF9A3F7, 0xC67178F2};

struct RoundConstants : RomShape<32, 64, RamKind::kLut> {
  static constexpr unsigned at(int row) { return kRoundConstants[row]; }
};

constexpr int kBlockBytes = 64;
constexpr int kDigestBytes = 32;

/// What to do with a block. With no flag set, it goes on from the block before.
struct BlockPlan {
  bool opens = false;      // start from the initial state
  bool uses_kept = false;  // see Kept
  bool keep = false;       // keep the state after it
  bool emit = false;       // send that state as a digest
  bool last = false;       // which is the operation's last
};

/// A word of a padded message. Only the plan of a block's first word counts.
struct HashWord {
  ap_uint<32> word = 0;
  BlockPlan plan;
  bool end = false;
};

/// What a block that `uses_kept` does with the kept state.
enum class Kept {
  kPrefix,  // It starts from there, so that messages with a common start hash it once.
  kDigest,  // It has that digest as its first half, so that a hash can be hashed with no feedback.
};

enum class DigestOrder { kForward, kLastByteFirst };

/// The index of the last block of a message of `length` bytes, once it is padded.
inline unsigned last_block_of(unsigned length) {
  NTRU_INLINE
  return (length + 8) / kBlockBytes;
}

/// The padding at `position` of a message shorter than 8,192 bytes; zero within the message.
inline Byte padding_at(unsigned position, unsigned length) {
  NTRU_INLINE
  const bool in_last_block = position / kBlockBytes == last_block_of(length);
  const unsigned offset = position % kBlockBytes;
  if (position == length) return 0x80;
  if (in_last_block && offset == kBlockBytes - 2) return length >> 5;
  if (in_last_block && offset == kBlockBytes - 1) return length << 3;
  return 0;
}

/// Joins a block's bytes into big-endian words.
class WordBuilder {
 public:
  void step(Out<HashWord>& words, bool valid, Byte byte, const BlockPlan& plan, bool end) {
    NTRU_INLINE
    HashWord word;
    word.word = unsigned(earlier_) << 8 | unsigned(byte);
    word.plan = plan;
    word.end = end;
    if (end || (valid && count_ == 3)) words.write(word);
    if (!valid) return;
    earlier_ = word.word;
    count_ = count_ + 1;
  }

 private:
  ap_uint<24> earlier_ = 0;
  ap_uint<2> count_ = 0;
};

template <Kept Use, DigestOrder Order = DigestOrder::kForward>
class Sha256 {
 public:
  using Ram = RoundConstants;
  bool done = false;

  Sha256() {
    NTRU_INLINE
    NTRU_REGISTERS(schedule_)
    NTRU_REGISTERS(working_)
    NTRU_REGISTERS(entry_state_)
    NTRU_REGISTERS(exit_state_)
    NTRU_REGISTERS(kept_)
    clear(schedule_);
    clear(working_);
    clear(entry_state_);
    clear(exit_state_);
    clear(kept_);
  }

  void step(Rom<RoundConstants>& constants, In<HashWord>& words, Out<Item<8>>& digests) {
    NTRU_INLINE
    emit(digests);

    // Step t makes schedule word t, step t + 1 adds its constant, and step t + 2 is round t.
    const bool wants_word = step_ < 16;
    const bool moving = !wants_word || word_.ready();
    if (moving) {
      if (step_ == 0) plan_ = word_.token.plan;
      if (step_ == kLastStep) close();
      const Word next_h = step_ == 1 ? working_[7] : working_[6];
      if (step_ == 0) {
        open();
      } else if (step_ != 1) {
        round();
      }
      prepared_ = unsigned(next_h) + unsigned(schedule_[0]) + unsigned(constant_);
      constant_ = constants[ap_uint<6>(step_)];
      shift_in(schedule_, wants_word ? message_word() : expanded_word());
      step_ = step_ == kLastStep ? 0 : int(step_) + 1;
    }
    word_.refill(words, wants_word && moving);
  }

 private:
  using Word = ap_uint<32>;
  static constexpr int kLastStep = 66;

  /// ROTR(a) xor ROTR(b), as every sigma function has them.
  static unsigned mix(unsigned value, int a, int b) {
    NTRU_INLINE
    return rotate_left(value, 32 - a) ^ rotate_left(value, 32 - b);
  }

  Word message_word() const {
    NTRU_INLINE
    if (Use == Kept::kDigest && plan_.uses_kept && step_ < 8)
      return select_element<8>(kept_, step_);
    return word_.token.word;
  }

  Word expanded_word() const {
    NTRU_INLINE
    const unsigned recent = unsigned(schedule_[1]);
    const unsigned early = unsigned(schedule_[14]);
    return (mix(recent, 17, 19) ^ recent >> 10) + unsigned(schedule_[6]) +
           (mix(early, 7, 18) ^ early >> 3) + unsigned(schedule_[15]);
  }

  void open() {
    NTRU_INLINE
    const bool resumes = Use == Kept::kPrefix && plan_.uses_kept;
    for (int i = 0; i < 8; ++i) {
      NTRU_UNROLL
      const Word earlier = resumes ? kept_[i] : exit_state_[i];
      entry_state_[i] = plan_.opens ? Word(kInitialState[i]) : earlier;
      working_[i] = entry_state_[i];
    }
  }

  void round() {
    NTRU_INLINE
    const unsigned a = unsigned(working_[0]);
    const unsigned b = unsigned(working_[1]);
    const unsigned c = unsigned(working_[2]);
    const unsigned e = unsigned(working_[4]);
    const unsigned choice = (e & unsigned(working_[5])) ^ (~e & unsigned(working_[6]));
    const unsigned majority = (a & b) ^ (a & c) ^ (b & c);
    const unsigned t1 = unsigned(prepared_) + (mix(e, 6, 11) ^ rotate_left(e, 32 - 25)) + choice;
    const unsigned t2 = (mix(a, 2, 13) ^ rotate_left(a, 32 - 22)) + majority;
    shift_in(working_, Word(t1 + t2));
    working_[4] = unsigned(working_[4]) + t1;
  }

  void close() {
    NTRU_INLINE
    for (int i = 0; i < 8; ++i) {
      NTRU_UNROLL
      exit_state_[i] = unsigned(entry_state_[i]) + unsigned(working_[i]);
      if (plan_.keep) kept_[i] = exit_state_[i];
    }
    emitting_ = plan_.emit;
    emitting_last_ = plan_.last;
  }

  /// A digest leaves in 32 steps, long before the next block can close.
  void emit(Out<Item<8>>& digests) {
    NTRU_INLINE
    done = word_.ended() && step_ == 0 && !emitting_;
    if (!emitting_ && !done) return;
    const unsigned index =
        unsigned(sent_) ^ (Order == DigestOrder::kForward ? 0U : kDigestBytes - 1U);
    Item<8> item;
    item.value = select_field<8, 4>(select_element<8>(exit_state_, index / 4), index ^ 3U);
    item.last = emitting_last_ && sent_ == kDigestBytes - 1;
    item.end = done;
    digests.write(item);
    emitting_ = sent_ != kDigestBytes - 1;
    sent_ = sent_ + 1;
  }

  Held<HashWord> word_;
  UpTo<kLastStep> step_ = 0;
  BlockPlan plan_;

  Word schedule_[16];  // newest first
  Word constant_ = 0;
  Word prepared_ = 0;  // h + K + W of the next round
  Word working_[8];    // a to h
  Word entry_state_[8];
  Word exit_state_[8];
  Word kept_[8];

  bool emitting_ = false;
  bool emitting_last_ = false;
  UpTo<kDigestBytes - 1> sent_ = 0;
};

}  // namespace ntru
