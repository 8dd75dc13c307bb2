// The compression functions of FIPS 180-4, for one message or for one in each vector lane. No
// branch or address depends on the state or the block.
//
// `Word` is u32 or Words. `w` starts with the block, and has room for the whole message schedule.
// Without kExpand it holds that already, from an earlier call with the same block.
#pragma once

#include "memory.hpp"

namespace ntru::sha {

using Words = VectorOf<u32>;

constexpr size_t kBlock = 64;     // In bytes.
constexpr size_t kSchedule = 80;  // In words: the longer of the two.

// Section 5.3.
inline constexpr u32 kSha1Start[8] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
inline constexpr u32 kSha256Start[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                        0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

template <class Word>
inline Word right(Word x, int bits) {
  return x >> bits | x << (32 - bits);
}

// It needs so few operations that in lanes it beats a processor's own SHA instructions.
template <bool kExpand = true, class Word>
__attribute__((noinline)) void sha1(Word* __restrict state, Word* __restrict w) {
  Word a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
#pragma GCC unroll 80
  for (int t = 0; t < 80; ++t) {
    if (kExpand && t >= 16) w[t] = right(w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16], 31);
    const Word mixed = t < 20   ? (d ^ (b & (c ^ d))) + 0x5a827999
                       : t < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                       : t < 60 ? ((b & c) | (d & (b | c))) + 0x8f1bbcdc
                                : (b ^ c ^ d) + 0xca62c1d6;
    const Word next = right(a, 27) + (mixed + e + w[t]);
    e = d, d = c, c = right(b, 2), b = a, a = next;
  }
  state[0] += a, state[1] += b, state[2] += c, state[3] += d, state[4] += e;
}

// The first 32 bits of the fractions of the cube roots of the first 64 primes.
inline constexpr u32 kRoundConstants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

template <bool kExpand = true, class Word>
__attribute__((noinline)) void sha256(Word* __restrict state, Word* __restrict w) {
  Word a = state[0], b = state[1], c = state[2], d = state[3];
  Word e = state[4], f = state[5], g = state[6], h = state[7];
  for (int first = 0; first < 64; first += 8) {
#pragma GCC unroll 8
    for (int t = first; t < first + 8; ++t) {
      if (kExpand && first < 48) {
        const Word x = w[t + 1], y = w[t + 14];
        w[t + 16] = w[t] + (right(x, 7) ^ right(x, 18) ^ x >> 3) + w[t + 9] +
                    (right(y, 17) ^ right(y, 19) ^ y >> 10);
      }
      const Word sum = h + kRoundConstants[t] + w[t] + (g ^ (e & (f ^ g))) +
                       (right(e, 6) ^ right(e, 11) ^ right(e, 25));
      const Word more = (right(a, 2) ^ right(a, 13) ^ right(a, 22)) + (b ^ ((a ^ b) & (b ^ c)));
      h = g, g = f, f = e, e = d + sum, d = c, c = b, b = a, a = sum + more;
    }
  }
  state[0] += a, state[1] += b, state[2] += c, state[3] += d;
  state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

// Either of them as OpenSSL offers it, for where OpenSSL does not.
template <size_t kDigestSize>
void transform(u32* state, const u8* block) {
  u32 w[kSchedule];
  for (size_t t = 0; t < 16; ++t) w[t] = __builtin_bswap32(load<u32>(block + 4 * t));
  kDigestSize == 20 ? sha1(state, w) : sha256(state, w);
}

}  // namespace ntru::sha
