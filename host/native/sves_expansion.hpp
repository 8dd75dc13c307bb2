// What SVES derives by hashing, as in ntru_accel/_operations/sves/expansion.py: r from a seed, and
// the mask.
//
// Both reject some of their input. Each works through a fixed amount of it, with no branch or
// address that depends on a value, and says afterwards whether that was enough.
#pragma once

#include "packing.hpp"
#include "sves_suite.hpp"

namespace ntru::sves {

class IndexGenerator {
 public:
  explicit IndexGenerator(const Suite& suite)
      : suite_(suite),
        blocks_(ceil_div(suite.index_draws * suite.c, 8 * suite.hash.size)),
        expander_(suite.hash, blocks_),
        newcomers_(suite.n, suite.index_draws),
        compactor_(suite.index_draws),
        bytes_(blocks_ * suite.hash.size),
        refill_(suite.hash.size),
        draws_(blocks_ * suite.hash.size),
        marks_(suite.index_draws),
        indices_(suite.weight()) {}

  // The result lasts until the next call.
  Small generate(const Seed& seed) {
    expander_.start(suite_.index_stream, seed);
    if (suite_.reads_indices_backwards) {
      draw_backwards();
    } else {
      expander_.blocks(0, blocks_, bytes_);
      unpack_with_slack(bytes_, suite_.index_draws, suite_.c, true, draws_);
    }
    reduce();
    take();
    return suite_.small(indices_, suite_.draws_minus_first);
  }

  // 1 if the last r is junk, though its indices are in range.
  u8 ran_out() const { return ran_out_; }

 private:
  // libntru reads its initial blocks last to first, so the early ones may not be needed. Once they
  // are spent, each new block is read before the bits that were left.
  void draw_backwards() {
    const size_t size = suite_.hash.size, c = suite_.c;
    const size_t initial = blocks_ < suite_.index_blocks ? blocks_ : suite_.index_blocks;
    expander_.blocks_reversed(suite_.index_blocks - initial, blocks_, bytes_);

    size_t refills = blocks_ - initial, bits = 8 * initial * size;
    const u8* run = bytes_ + refills * size;
    for (u16* draws = draws_;; run = refill_) {
      const size_t drawn = bits / c, read = drawn * c;
      unpack_with_slack(run, drawn, c, true, draws);
      if (!refills--) return;
      const u32 left = __builtin_bswap32(load<u32>(run + read / 8)) << read % 8;
      std::memcpy(refill_, bytes_ + refills * size, size);
      store(refill_ + size, __builtin_bswap32(left));
      draws += drawn;
      bits = 8 * size + bits - read;
    }
  }

  // Turns draws into indices, or into N where the last, incomplete run of N values would bias them.
  void reduce() {
    const u16 n = suite_.n, limit = (1U << suite_.c) / n * n, reciprocal = 0x10000 / n;
    u16* __restrict draws = draws_;
    for (size_t i = 0, end = round_up(suite_.index_draws, 16); i < end; ++i) {
      const u16 draw = draws[i];
      const u16 rest = draw - u16(u32(draw) * reciprocal >> 16) * n;  // Below 2N.
      const u16 index = rest - (n & ~mask_below(rest, n));
      draws[i] = n ^ ((n ^ index) & mask_below(draw, limit));
    }
  }

  // Gives each factor in turn the next 2d distinct indices. They lie in a known window, since all
  // the factors together may waste only the spare draws.
  void take() {
    const u16 n = suite_.n;
    const size_t spare = suite_.index_draws - suite_.weight();
    ran_out_ = 0;
    for (size_t f = 0, first = 0; f < suite_.factors; first += 2 * suite_.d[f++]) {
      const u16 wanted = 2 * suite_.d[f];
      const size_t window = wanted + spare;
      u16* __restrict draws = draws_ + first;
      newcomers_.mark(draws, window, marks_);
      ran_out_ |=
          1 & mask_below(compactor_.run(draws, marks_, window, wanted, indices_ + first), wanted);
      if (f + 1 == suite_.factors) break;
      spend(draws, window, wanted);
    }
    u16* __restrict indices = indices_;
    for (size_t i = 0, end = round_up(suite_.weight(), 16); i < end; ++i) {
      indices[i] &= mask_below(indices[i], n);
    }
  }

  // Turns the draws that the last factor got through into N. It is written in vectors because clang
  // makes a branch of the same choice on scalars.
  void spend(u16* draws, u16 window, u16 wanted) const {
    const u16 n = suite_.n;
    for (u16 i = 0; i < window; i += kLanes) {
      const auto draw = load<Vector>(draws + i), rank = load<Vector>(compactor_.ranks() + i);
      const auto is_spent = Vector((rank < wanted) & (lane_numbers<u16>() + i < window));
      store(draws + i, draw ^ ((draw ^ n) & is_spent));
    }
  }

  const Suite& suite_;
  size_t blocks_;
  Expander expander_;
  Newcomers newcomers_;
  IndexCompactor compactor_;
  Buffer<u8> bytes_, refill_;
  Buffer<u16> draws_, marks_, indices_;
  u8 ran_out_ = 0;
};

// Bytes below 243 as their five base-3 digits, lowest first.
class TritUnpacker {
 public:
  explicit TritUnpacker(size_t count) : count_(count), fours_(count), lasts_(count) {}

  // Both arrays have slack.
  void unpack(const u16* __restrict bytes, u8* __restrict trits) {
    u32* __restrict fours = fours_;
    u16* __restrict lasts = lasts_;
    const size_t count = count_;
    for (size_t i = 0; i < round_up(count, 16); ++i) {
      u16 rest = bytes[i], digits[4];
      for (u16& digit : digits) {
        const u16 third = u16(rest * 171) >> 9;  // Exact below 256.
        digit = rest - 3 * third, rest = third;
      }
      fours[i] = u16(digits[0] | digits[1] << 8) | u32(u16(digits[2] | digits[3] << 8)) << 16;
      lasts[i] = rest;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i, trits += kTritsInByte) {
      store(trits, fours[i]);
      trits[4] = lasts[i];
    }
  }

 private:
  size_t count_;
  Buffer<u32> fours_;
  Buffer<u16> lasts_;
};

class MaskGenerator {
 public:
  explicit MaskGenerator(const Suite& suite)
      : suite_(suite),
        size_(suite.mask_blocks * suite.hash.size),
        wanted_(ceil_div(suite.n, kTritsInByte)),
        expander_(suite.hash, suite.mask_blocks),
        packer_(suite.n, suite.big_order),
        compactor_(size_),
        unpacker_(wanted_),
        seed_(packed_size(suite.n, 2) + Expander::kBlock),
        bytes_(size_),
        trits_(suite.n),
        values_(size_),
        marks_(size_),
        taken_(wanted_) {}

  // Returns N trits, with slack, which last until the next call.
  const u8* generate(const Buffer<u16>& blinded) {
    const size_t seed_size = packed_size(suite_.n, 2);
    packer_.pack(blinded, suite_.n, 2, seed_);
    expander_.start(suite_.mask_stream, {seed_, seed_size, seed_size, false});
    expander_.blocks(0, suite_.mask_blocks, bytes_);

    const u8* bytes = bytes_;
    u16* __restrict values = values_;
    u16* __restrict marks = marks_;
    for (size_t i = 0, end = round_up(size_, 32); i < end; ++i) {
      values[i] = bytes[i];
      marks[i] = mask_below(bytes[i], kTritByteLimit) & 1;
    }
    ran_out_ = mask_below(compactor_.run(values, marks, size_, wanted_, taken_), wanted_) & 1;
    unpacker_.unpack(taken_, trits_);
    return trits_;
  }

  // 1 if the last mask is junk.
  u8 ran_out() const { return ran_out_; }

 private:
  const Suite& suite_;
  size_t size_, wanted_;  // The bytes that are hashed, and those that are used.
  Expander expander_;
  Packer packer_;
  ByteCompactor compactor_;
  TritUnpacker unpacker_;
  Buffer<u8> seed_, bytes_, trits_;
  Buffer<u16> values_, marks_, taken_;
  u8 ran_out_ = 0;
};

}  // namespace ntru::sves
