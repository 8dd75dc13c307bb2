// From the padded text M = b || length || message || zeros to the index generator's blocks.
//
// Block j of the generator is H(OID || message || b || start of h || j), and it is read from the
// last j downwards. The seed's whole blocks are hashed once, and its rest once for each j. How many
// there are of each depends on the length, so decryption adds idle blocks up to the most there can
// be.
#pragma once

#include "../../lib/sha256.hpp"
#include "tokens.hpp"

namespace ntru {
namespace sves {

class SeedBuilder {
  static constexpr int kConstantsRow = 448;  // The text lies below: 383 bytes for the largest N.

 public:
  using Ram = RamShape<Byte, 1, 512, RamKind::kBlock>;
  bool done = false;

  SeedBuilder() {
    NTRU_INLINE
    NTRU_REGISTERS(line_)
  }

  /// `flaws` says whether the length is too large or the zeros are not zeros.
  void step(Banks<Ram>& ram, In<Suite>& suite, In<Once<Item<8>>>& constants, In<Item<8>>& texts,
            Out<HashWord>& words, Out<Item<8>>& copies, Out<Item<8>>& messages,
            Out<Signal>& flaws) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const Source& leaving = line_[1];
    builder_.step(words, leaving.valid, leaving.stored ? stored_ : leaving.literal, leaving.plan,
                  leaving.end);
    done = leaving.end;
    if (line_[0].stored) stored_ = ram[0][line_[0].row];
    shift_in(line_, source());

    const ap_uint<9> row = row_;
    Once<Item<8>> byte;
    bool storing = false;
    if (phase_ == kTakingConstants) {
      storing = constants.read_nb(byte);
      if (storing) row_ = byte.last ? 0 : int(row_) + 1;
      if (storing && byte.last) phase_ = kTakingText;
    } else if (phase_ == kTakingText) {
      storing = texts.read_nb(byte);
      if (storing) take(byte, copies, messages, flaws);
    } else if (phase_ == kHashing) {
      advance();
    }
    if (storing) ram[0][row] = byte.value;

    // The length comes many bytes before the text's end, so these have time to follow it.
    seed_end_ = b_end_ + suite_.b_bytes;
    b_end_ = message_end_ + suite_.b_bytes;
    message_end_ = length_ + kOidBytes;
  }

 private:
  enum Phase { kTakingConstants, kTakingText, kHashing, kEnding };
  static constexpr int kCounterBytes = 2;

  /// Where a byte of a block comes from.
  struct Source {
    bool valid = false;
    bool stored = false;
    ap_uint<9> row = 0;
    Byte literal = 0;
    BlockPlan plan;
    bool end = false;
  };

  void take(const Item<8>& byte, Out<Item<8>>& copies, Out<Item<8>>& messages, Out<Signal>& flaws) {
    NTRU_INLINE
    const bool is_length = row_ == suite_.b_bytes;
    const bool too_long = byte.value > suite_.max_length;
    const bool is_padding = row_ > suite_.b_bytes + length_;
    Signal signal;
    signal.flawed = flawed_ || (is_length && too_long) || (is_padding && byte.value != 0);
    signal.end = byte.end;

    copies.write(byte);
    if (byte.end || (suite_.decrypting && row_ >= suite_.b_bytes)) messages.write(byte);
    if (byte.end || byte.last) flaws.write(signal);

    if (is_length) length_ = too_long ? Byte(suite_.max_length) : byte.value;
    flawed_ = signal.flawed && !byte.last;
    row_ = byte.last ? 0 : int(row_) + 1;
    if (byte.last) phase_ = kHashing;
    if (byte.end) phase_ = kEnding;

    const unsigned longest_seed = unsigned(kOidBytes + suite_.max_length + 2 * suite_.b_bytes);
    const unsigned spare_prefix = longest_seed / kBlockBytes - prefix_blocks();
    idle_blocks_ = suite_.decrypting ? spare_prefix + spare_tail() : 0U;
    position_ = 0;
    digests_ = 0;
  }

  unsigned prefix_blocks() const {
    NTRU_INLINE
    return unsigned(seed_end_) / kBlockBytes;
  }
  unsigned last_block() const {
    NTRU_INLINE
    return last_block_of(unsigned(seed_end_ + kCounterBytes));
  }
  /// The seed's rest, the counter and the padding take one block or two.
  unsigned spare_tail() const {
    NTRU_INLINE
    return suite_.decrypting && last_block() == prefix_blocks() ? 1U : 0U;
  }

  Source source() const {
    NTRU_INLINE
    const unsigned block = unsigned(position_) / kBlockBytes;
    const bool real = phase_ == kHashing && idle_blocks_ == 0;
    Source source;
    source.valid = phase_ == kHashing;
    source.end = phase_ == kEnding;
    source.stored = real && position_ < seed_end_;
    source.row = position_ + row_offset();
    source.literal = position_ == seed_end_
                         ? Byte(suite_.last_counter - digests_)  // Its high byte is zero.
                         : padding_at(position_, unsigned(seed_end_ + kCounterBytes));
    source.plan.opens = block == 0;
    source.plan.uses_kept = block == prefix_blocks();
    source.plan.keep = real && block < prefix_blocks();
    source.plan.emit = real && block == last_block();
    source.plan.last = digests_ + 1 == suite_.index_blocks;
    return source;
  }

  /// The constants are the OID and then the start of h.
  ap_uint<9> row_offset() const {
    NTRU_INLINE
    if (position_ < kOidBytes) return kConstantsRow;
    if (position_ < message_end_) return suite_.b_bytes + (1 - kOidBytes);
    if (position_ < b_end_) return 0 - int(message_end_);
    return kConstantsRow + kOidBytes - int(b_end_);
  }

  void advance() {
    NTRU_INLINE
    const unsigned block = unsigned(position_) / kBlockBytes;
    // NOLINTNEXTLINE(bugprone-branch-clone): on to the next byte, or else to the next block.
    if (unsigned(position_) % kBlockBytes != kBlockBytes - 1) {
      position_ = position_ + 1;
    } else if (idle_blocks_ != 0) {
      idle_blocks_ = idle_blocks_ - 1;
      position_ = block * kBlockBytes;
    } else if (block != last_block()) {
      position_ = position_ + 1;
    } else {
      position_ = prefix_blocks() * kBlockBytes;
      idle_blocks_ = spare_tail();
      digests_ = digests_ + 1;
      if (digests_ == suite_.index_blocks) phase_ = kTakingText;
    }
  }

  Configuration suite_;
  UpTo<kEnding> phase_ = kTakingConstants;
  ap_uint<9> row_ = kConstantsRow;
  Byte length_ = 0;
  bool flawed_ = false;

  // Positions in the seed.
  ap_uint<9> message_end_ = 0;
  ap_uint<9> b_end_ = 0;
  ap_uint<9> seed_end_ = 0;
  ap_uint<9> position_ = 0;
  ap_uint<3> idle_blocks_ = 0;
  UpTo<kMaxIndexBlocks> digests_ = 0;

  Source line_[2];
  Byte stored_ = 0;
  WordBuilder builder_;
};

}  // namespace sves
}  // namespace ntru
