// The Keccak permutation (FIPS 202). `Words` is a 64-bit word, or a vector with a state in each
// lane.
#pragma once

#include "memory.hpp"
#include "rounds.hpp"

namespace ntru::keccak {

// `parity` is that of each column of `from`, and becomes that of `to`.
template <typename Words>
__attribute__((always_inline)) inline void round(const Words* __restrict from, Words* __restrict to,
                                                 Words (&parity)[5], u64 constant) {
  Words theta[5];
#pragma GCC unroll 5
  for (int x = 0; x < 5; ++x) theta[x] = theta_of(parity, x);
  __asm__("" : "+r"(from));  // Loading the state again is cheaper than spilling it.
#pragma GCC unroll 5
  for (int y = 0; y < 5; ++y) {
    Words row[5];
#pragma GCC unroll 5
    for (int x = 0; x < 5; ++x) row[x] = moved(from, theta, x, y);
#pragma GCC unroll 5
    for (int x = 0; x < 5; ++x) {
      Words next = chi(row, x);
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
