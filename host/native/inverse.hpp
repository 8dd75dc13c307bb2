// Inverses modulo x^N - 1 and 2. No branch or address depends on the polynomial.
//
// This is Bernstein and Yang's divsteps on reversed polynomials, 64 coefficients a word. Up to 63
// steps depend only on the lowest words, and are then applied to the rest as one matrix.
#pragma once

#if defined(__PCLMUL__)
#include <wmmintrin.h>
#endif

#include "memory.hpp"

namespace ntru {
namespace gf2 {

using Wide = u64 __attribute__((vector_size(16)));  // The low word, then the high one.

#if defined(__PCLMUL__)
inline Wide multiply(u64 a, u64 b) {
  return Wide(_mm_clmulepi64_si128(__m128i(Wide{a, 0}), __m128i(Wide{b, 0}), 0));
}
#else
// Integer products of every fourth bit: the gaps soak up the carries.
inline u64 multiply_halves(u32 a, u32 b) {
  constexpr u64 kFourth = 0x1111111111111111;
  u64 product = 0;
  for (int k = 0; k < 4; ++k) {
    u64 sum = 0;
    for (int i = 0; i < 4; ++i)
      sum ^= u64(a & u32(kFourth << i)) * (b & u32(kFourth << ((k - i) & 3)));
    product |= sum & kFourth << k;
  }
  return product;
}

inline Wide multiply(u64 a, u64 b) {
  const u64 low = multiply_halves(a, b), high = multiply_halves(a >> 32, b >> 32);
  const u64 middle = multiply_halves(a ^ a >> 32, b ^ b >> 32) ^ low ^ high;
  return Wide{low ^ middle << 32, high ^ middle >> 32};
}
#endif

// Takes (f, g) to (ff f + fg g, gf f + gg g).
struct Matrix {
  u64 ff = 1, fg = 0, gf = 0, gg = 1;

  // Works on `words` words, and leaves the carry in the next.
  void apply(u64* __restrict f, u64* __restrict g, size_t words) const {
    u64 f_carry = 0, g_carry = 0;
    for (size_t w = 0; w < words; ++w) {
      const Wide new_f = multiply(ff, f[w]) ^ multiply(fg, g[w]);
      const Wide new_g = multiply(gf, f[w]) ^ multiply(gg, g[w]);
      f[w] = new_f[0] ^ f_carry, f_carry = new_f[1];
      g[w] = new_g[0] ^ g_carry, g_carry = new_g[1];
    }
    f[words] = f_carry, g[words] = g_carry;
  }
};

// The result gives x^steps times the new f and g.
inline Matrix divsteps(unsigned steps, int& delta, u64 f, u64 g) {
  Matrix m;
  for (unsigned step = 0; step < steps; ++step) {
    const u64 odd = mask_if<u64>(g & 1), swap = odd & mask_if<u64>(delta > 0);
    delta = (delta ^ (int(swap) & (delta ^ -delta))) + 1;
    // Where they swap, the first plus the new second is the old second.
    g ^= f & odd, m.gf ^= m.ff & odd, m.gg ^= m.fg & odd;
    f ^= g & swap, m.ff ^= m.gf & swap, m.fg ^= m.gg & swap;
    g >>= 1, m.ff <<= 1, m.fg <<= 1;
  }
  return m;
}

inline void shift_down(u64* a, size_t words, unsigned bits) {
  for (size_t w = 0; w < words; ++w) a[w] = a[w] >> bits | a[w + 1] << (64 - bits);
}

}  // namespace gf2

// Inverts the low bits of `a`, and says whether they have an inverse.
inline bool invert_mod2(const u16* a, size_t n, u16* inverse) {
  const size_t words = n / 64 + 1;
  const Buffer<u64> f(words), g(words), v(words), r(words);
  f[0] = r[0] = 1;
  f[n / 64] |= u64(1) << n % 64;
  for (size_t i = n; i > 0; i -= i < 64 ? i : 64) {
    u64 word = 0;
    for (size_t k = i < 64 ? 0 : i - 64; k < i; ++k) word = word << 1 | (a[k] & 1);
    g[(n - i) / 64] = word;
  }

  int delta = 1;
  for (size_t left = 2 * n - 1; left;) {
    const unsigned steps = left < 63 ? left : 63;
    const gf2::Matrix matrix = gf2::divsteps(steps, delta, f[0], g[0]);
    matrix.apply(v, r, words);
    matrix.apply(f, g, words);
    gf2::shift_down(f, words, steps);
    gf2::shift_down(g, words, steps);
    left -= steps;
  }
  for (size_t i = 1; i <= n; ++i) inverse[n - i] = v[i / 64] >> i % 64 & 1;
  return delta == 0;
}

}  // namespace ntru
