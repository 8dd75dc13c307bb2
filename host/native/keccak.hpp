// The Keccak permutation (FIPS 202). `Words` is a 64-bit word, or a vector with a state in each
// lane.
#pragma once

#include "memory.hpp"

namespace ntru::keccak {

struct Constants {
  u64 round[24];
  unsigned rotation[25];
};

// Algorithms 2 and 5 of the standard.
inline constexpr Constants kConstants = [] {
  Constants all = {};
  for (unsigned t = 0, x = 1, y = 0; t < 24; ++t) {
    all.rotation[x + 5 * y] = (t + 1) * (t + 2) / 2 % 64;
    const unsigned next_y = (2 * x + 3 * y) % 5;
    x = y;
    y = next_y;
  }
  for (unsigned t = 0, lfsr = 1; t < 24 * 7; ++t) {
    all.round[t / 7] |= u64(lfsr & 1) << ((1 << t % 7) - 1);
    lfsr = lfsr << 1 ^ (lfsr >> 7) * 0x171;
  }
  return all;
}();

template <typename Words>
inline Words rotated(Words words, unsigned by) {
  return words << by | words >> (64 - by) % 64;
}

// `parity` is that of each column of `from`, and becomes that of `to`.
template <typename Words>
__attribute__((always_inline)) inline void round(const Words* __restrict from, Words* __restrict to,
                                                 Words (&parity)[5], u64 constant) {
  Words theta[5];
#pragma GCC unroll 5
  for (int x = 0; x < 5; ++x) theta[x] = parity[(x + 4) % 5] ^ rotated(parity[(x + 1) % 5], 1);
  __asm__("" : "+r"(from));  // Loading the state again is cheaper than spilling it.
#pragma GCC unroll 5
  for (int y = 0; y < 5; ++y) {
    Words row[5];
#pragma GCC unroll 5
    for (int x = 0; x < 5; ++x) {
      const int column = (x + 3 * y) % 5, source = column + 5 * x;
      row[x] = rotated(from[source] ^ theta[column], kConstants.rotation[source]);
    }
#pragma GCC unroll 5
    for (int x = 0; x < 5; ++x) {
      Words next = row[x] ^ (~row[(x + 1) % 5] & row[(x + 2) % 5]);
      if (x == 0 && y == 0) next ^= constant;
      to[x + 5 * y] = next;
      parity[x] = y ? parity[x] ^ next : next;
    }
  }
}

// The state is the first 25 of 50 words, and the rest are scratch.
template <typename Words>
__attribute__((noinline)) void permute(Words* state) {
  Words parity[5];
#pragma GCC unroll 5
  for (int x = 0; x < 5; ++x) {
    parity[x] = state[x] ^ state[x + 5] ^ state[x + 10] ^ state[x + 15] ^ state[x + 20];
  }
  Words *from = state, *to = state + 25;
  for (const u64 constant : kConstants.round) {
    round(from, to, parity, constant);
    Words* const spare = from;
    from = to, to = spare;
  }
}

}  // namespace ntru::keccak
