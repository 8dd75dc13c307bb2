// The compression functions of FIPS 180-4, so that a cross build needs no OpenSSL for its target.
#pragma once

#include <array>
#include <cmath>

#include "memory.hpp"

namespace plain_sha {

using ntru::u32, ntru::u8;

inline unsigned long compressions = 0;

inline u32 left(u32 x, int bits) { return x << bits | x >> (32 - bits); }
inline u32 right(u32 x, int bits) { return left(x, 32 - bits); }
inline u32 word(const u8* block, int t) {
  return __builtin_bswap32(ntru::load<u32>(block + 4 * t));
}

inline void sha1(u32* state, const u8* block) {
  ++compressions;
  u32 w[80], a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
  for (int t = 0; t < 80; ++t) {
    w[t] = t < 16 ? word(block, t) : left(w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16], 1);
    const u32 mixed = t < 20   ? ((b & c) ^ (~b & d)) + 0x5a827999
                      : t < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                      : t < 60 ? ((b & c) ^ (b & d) ^ (c & d)) + 0x8f1bbcdc
                               : (b ^ c ^ d) + 0xca62c1d6;
    const u32 next = left(a, 5) + mixed + e + w[t];
    e = d, d = c, c = left(b, 30), b = a, a = next;
  }
  state[0] += a, state[1] += b, state[2] += c, state[3] += d, state[4] += e;
}

// The fractions of the cube roots of the first 64 primes.
inline std::array<u32, 64> round_constants() {
  std::array<u32, 64> constants{};
  for (int number = 2, found = 0; found < 64; ++number) {
    int divisor = 2;
    while (number % divisor) ++divisor;
    if (divisor == number) constants[found++] = std::fmod(std::cbrt(number), 1) * 0x1p32;
  }
  return constants;
}

inline void sha256(u32* state, const u8* block) {
  static const std::array<u32, 64> constants = round_constants();
  ++compressions;
  u32 w[64], a = state[0], b = state[1], c = state[2], d = state[3];
  u32 e = state[4], f = state[5], g = state[6], h = state[7];
  for (int t = 0; t < 64; ++t) {
    if (t < 16) {
      w[t] = word(block, t);
    } else {
      const u32 x = w[t - 15], y = w[t - 2];
      w[t] = w[t - 16] + (right(x, 7) ^ right(x, 18) ^ x >> 3) + w[t - 7] +
             (right(y, 17) ^ right(y, 19) ^ y >> 10);
    }
    const u32 first = h + (right(e, 6) ^ right(e, 11) ^ right(e, 25)) + ((e & f) ^ (~e & g)) +
                      constants[t] + w[t];
    const u32 second = (right(a, 2) ^ right(a, 13) ^ right(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    h = g, g = f, f = e, e = d + first, d = c, c = b, b = a, a = first + second;
  }
  state[0] += a, state[1] += b, state[2] += c, state[3] += d;
  state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

}  // namespace plain_sha
