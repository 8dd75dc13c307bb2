// What SVES derives by hashing, as in ntru_accel/sves/_expansion.py: r from a seed, and the mask.
//
// Both reject some of their input. Each starts with a given number of blocks, which it works
// through whole and without branching on them, and then takes single blocks if it must.
#pragma once

#include "hashing.hpp"
#include "packing.hpp"
#include "ring.hpp"

namespace ntru::sves {

constexpr unsigned kQBits = 11;
constexpr u16 kQ = 1 << kQBits;

// How many hash blocks to work through, whether or not they are needed.
struct Effort {
  size_t index_blocks;
  size_t mask_blocks;
};

// A parameter set in a dialect. ntru_accel/sves/_parameters.py explains and defines them.
struct Suite {
  Hash hash;
  size_t n;  // Odd, and below kQ.
  size_t factors;
  size_t d[3];
  size_t g_plus;
  size_t g_minus;
  size_t dm0;
  size_t c;
  size_t index_blocks;
  size_t oid;
  size_t b_size;
  size_t h_start_size;
  size_t max_message_size;
  size_t big_order;
  Stream index_stream;
  size_t reads_indices_backwards;
  size_t draws_minus_first;
  Stream mask_stream;
  size_t trit_two;  // Modulo q.
  size_t half_positive;
  Effort encryption;  // What is usually enough.
  Effort decryption;  // What is all but always enough, so that the work does not vary.

  size_t weight() const { return 2 * (d[0] + d[1] + d[2]); }

  // Each factor's 2d indices follow those of the one before.
  Small small(const u16* indices, bool minus_first) const {
    Small r{{}, factors};
    for (size_t f = 0; f < factors; indices += 2 * d[f++]) {
      const u16* second = indices + d[f];
      r.factors[f] = {minus_first ? second : indices, d[f], minus_first ? indices : second, d[f]};
    }
    return r;
  }
};

class IndexGenerator {
 public:
  IndexGenerator(const Suite& suite, size_t least_blocks)
      : suite_(suite),
        least_blocks_(least_blocks),
        first_blocks_(least_blocks < suite.index_blocks ? least_blocks : suite.index_blocks),
        expander_(suite.hash, first_blocks_),
        bytes_(first_blocks_ * suite.hash.size),
        draws_(first_blocks_ * suite.hash.size),
        indices_(suite.weight() + suite.n),
        owners_(suite.n + 1) {}

  // The arguments are those of Expander::start. The result lasts until the next call.
  Small generate(const u8* seed, size_t size, size_t most, bool secret_size) {
    expander_.start(suite_.index_stream, seed, size, most, secret_size);
    std::memset(owners_, 0, suite_.n);
    count_ = 0;

    // Read backwards, the initial blocks come last to first, so the early ones are seldom needed.
    if (suite_.reads_indices_backwards) {
      expander_.blocks_reversed(suite_.index_blocks - first_blocks_, first_blocks_, bytes_);
    } else {
      expander_.blocks(0, first_blocks_, bytes_);
    }
    const size_t bits = 8 * first_blocks_ * suite_.hash.size;
    unpack_with_slack(bytes_, bits / suite_.c, suite_.c, true, draws_);
    take(bits / suite_.c);

    unread_ = {__builtin_bswap16(load<u16>(bytes_ + (bits / 8 - 2))), unsigned(bits % suite_.c)};
    size_t used = first_blocks_;
    while (used < least_blocks_) take(draw_block(used++));
    while (count_ < suite_.weight()) take(draw_block(used++));
    return suite_.small(indices_, suite_.draws_minus_first);
  }

 private:
  struct Bits {
    u32 value;  // Its low `count` bits.
    unsigned count;
  };

  // Cuts one more block into draws_, and returns their number.
  size_t draw_block(size_t used) {
    // Once libntru's initial blocks are spent, a new one is read before the bits that were left.
    const bool backwards = suite_.reads_indices_backwards;
    const bool goes_on_top = backwards && used >= suite_.index_blocks;
    if (backwards) {
      expander_.blocks_reversed(goes_on_top ? used : suite_.index_blocks - 1 - used, 1, bytes_);
    } else {
      expander_.blocks(used, 1, bytes_);
    }

    const unsigned c = suite_.c;
    Bits bits = goes_on_top ? Bits{0, 0} : unread_;
    size_t drawn = 0;
    const auto append = [&](u32 value, unsigned count) {
      bits = {bits.value << count | (value & ((1U << count) - 1)), bits.count + count};
      if (bits.count < c) return;
      bits.count -= c;
      draws_[drawn++] = bits.value >> bits.count & ((1U << c) - 1);
    };
    for (size_t i = 0; i < suite_.hash.size; ++i) append(bytes_[i], 8);
    if (goes_on_top) append(unread_.value, unread_.count);
    unread_ = bits;
    return drawn;
  }

  // Gives each factor in turn the next 2d distinct indices. The last goes on past its share, but
  // can never have more than N.
  //
  // Where a store's address comes late, loads behind it can stall. So each group's loads go first.
  void take(size_t drawn) {
    constexpr size_t kGroup = 8;
    const u16 n = suite_.n;
    u16* draws = draws_;
    reduce(draws, drawn);
    for (size_t i = 0; i < kGroup; ++i) draws[drawn + i] = n;
    u16* indices = indices_;
    u8* owners = owners_;
    size_t count = count_;
    if (suite_.factors == 1) {
      owners[n] = 1;
      for (const u16* group = draws; group < draws + drawn; group += kGroup) {
        u16 index[kGroup];
        u8 taken[kGroup];
        for (size_t i = 0; i < kGroup; ++i) index[i] = group[i];
        for (size_t i = 0; i < kGroup; ++i) taken[i] = owners[index[i]], owners[index[i]] = 1;
        for (size_t i = 0; i < kGroup; ++i) indices[count] = index[i], count += taken[i] ^ 1;
      }
    } else {
      const size_t second = 2 * suite_.d[0], third = second + 2 * suite_.d[1];
      for (size_t i = 0; i < drawn; ++i) {
        const u16 index = draws[i];
        const u8 factor = 1 + (count >= second) + (count >= third), owner = owners[index];
        indices[count] = index;
        count += unsigned(owner != factor) & unsigned(index != n);
        owners[index] = factor;
      }
    }
    count_ = count;
  }

  // Turns draws into indices, or into N where the last, incomplete run of N values would bias them.
  void reduce(u16* __restrict draws, size_t drawn) const {
    const u16 n = suite_.n, limit = (1U << suite_.c) / n * n, reciprocal = 0x10000 / n;
    for (size_t i = 0; i < round_up(drawn, 16); ++i) {
      const u16 draw = draws[i];
      const u16 rest = draw - u16(u32(draw) * reciprocal >> 16) * n;  // Below 2N.
      const u16 less = rest - n, rejected = -u16(draw >= limit);
      draws[i] = ((rest < less ? rest : less) & ~rejected) | (n & rejected);
    }
  }

  const Suite& suite_;
  size_t least_blocks_;
  size_t first_blocks_;  // Those that are read as one run.
  Expander expander_;
  Buffer<u8> bytes_;
  Buffer<u16> draws_, indices_;
  Buffer<u8> owners_;  // For each index the last factor to take it, from 1.
  size_t count_ = 0;
  Bits unread_{};
};

class MaskGenerator {
 public:
  MaskGenerator(const Suite& suite, size_t first_blocks)
      : suite_(suite),
        first_blocks_(first_blocks),
        expander_(suite.hash, first_blocks),
        packer_(suite.n, suite.big_order),
        seed_(packed_size(suite.n, 2) + Expander::kBlock),
        bytes_(first_blocks * suite.hash.size),
        trits_(suite.n + 5 * first_blocks * suite.hash.size) {}

  // Returns N trits, with slack, which last until the next call.
  const u8* generate(const Buffer<u16>& blinded) {
    const size_t size = packed_size(suite_.n, 2);
    packer_.pack(blinded, suite_.n, 2, seed_);
    expander_.start(suite_.mask_stream, seed_, size, size, false);
    size_t count = take(0, first_blocks_, 0);
    for (size_t block = first_blocks_; count < suite_.n; ++block) count = take(block, 1, count);
    return trits_;
  }

 private:
  // A byte's five base-3 digits, then at [7] how many of them count: none from 243 on.
  struct Digits {
    u8 of[256][8] = {};

    constexpr Digits() {
      for (int byte = 0; byte < 243; ++byte) {
        for (int place = 0, rest = byte; place < 5; ++place, rest /= 3) of[byte][place] = rest % 3;
        of[byte][7] = 5;
      }
    }
  };

  size_t take(size_t first, size_t blocks, size_t count) {
    static constexpr Digits kDigits;
    expander_.blocks(first, blocks, bytes_);
    const u8* bytes = bytes_;
    u8* trits = trits_;
    // Four at a time, with the loads first as in IndexGenerator::take.
    for (size_t i = 0, size = blocks * suite_.hash.size; i < size; i += 4) {
      u64 group[4];
      for (size_t j = 0; j < 4; ++j) group[j] = load<u64>(kDigits.of[bytes[i + j]]);
      for (const u64 digits : group) store(trits + count, digits), count += digits >> 56;
    }
    return count;
  }

  const Suite& suite_;
  size_t first_blocks_;
  Expander expander_;
  Packer packer_;
  Buffer<u8> seed_, bytes_, trits_;
};

}  // namespace ntru::sves
