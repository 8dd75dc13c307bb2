// SHA-1's compression function (FIPS 180-4, section 6.1.2), with a message in each vector lane.
// It needs so few operations that this beats a processor's own SHA instructions.
#pragma once

#include "memory.hpp"

namespace ntru::sha1 {

using Words = VectorOf<u32>;

template <int kBits>
inline Words rotated(Words x) {
  return x << kBits | x >> (32 - kBits);
}

// `w` is the block, and is overwritten.
__attribute__((noinline)) inline void compress(Words* __restrict state, Words* __restrict w) {
  Words a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
#pragma GCC unroll 80
  for (int t = 0; t < 80; ++t) {
    Words& word = w[t % 16];
    if (t >= 16) word = rotated<1>(w[(t - 3) % 16] ^ w[(t - 8) % 16] ^ w[(t - 14) % 16] ^ word);
    const Words mixed = t < 20   ? (d ^ (b & (c ^ d))) + 0x5a827999
                        : t < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                        : t < 60 ? ((b & c) | (d & (b | c))) + 0x8f1bbcdc
                                 : (b ^ c ^ d) + 0xca62c1d6;
    const Words next = rotated<5>(a) + (mixed + e + word);
    e = d, d = c, c = rotated<30>(b), b = a, a = next;
  }
  state[0] += a, state[1] += b, state[2] += c, state[3] += d, state[4] += e;
}

}  // namespace ntru::sha1
