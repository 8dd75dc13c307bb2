// SHA-1's compression function (FIPS 180-4, section 6.1.2), with a message in each vector lane.
// It needs so few operations that this beats a processor's own SHA instructions.
#pragma once

#include "memory.hpp"

namespace ntru::sha1 {

using Words = VectorOf<u32>;

template <int kBits, class Word>
inline Word rotated(Word x) {
  return x << kBits | x >> (32 - kBits);
}

// `Word` is Words, or u32 for one message. `w` is the block, and is overwritten.
template <class Word>
__attribute__((noinline)) inline void compress(Word* __restrict state, Word* __restrict w) {
  Word a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
#pragma GCC unroll 80
  for (int t = 0; t < 80; ++t) {
    Word& word = w[t % 16];
    if (t >= 16) word = rotated<1>(w[(t - 3) % 16] ^ w[(t - 8) % 16] ^ w[(t - 14) % 16] ^ word);
    const Word mixed = t < 20   ? (d ^ (b & (c ^ d))) + 0x5a827999
                       : t < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                       : t < 60 ? ((b & c) | (d & (b | c))) + 0x8f1bbcdc
                                : (b ^ c ^ d) + 0xca62c1d6;
    const Word next = rotated<5>(a) + (mixed + e + word);
    e = d, d = c, c = rotated<30>(b), b = a, a = next;
  }
  state[0] += a, state[1] += b, state[2] += c, state[3] += d, state[4] += e;
}

}  // namespace ntru::sha1
