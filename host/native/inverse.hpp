// Inverses modulo x^N - 1 and 2.
#pragma once

#include "memory.hpp"

namespace ntru {

// Inverts the low bits of `a`, and says whether they have an inverse. This is Bernstein and Yang's
// divsteps on reversed polynomials, 64 coefficients a word: no branch or address depends on `a`.
inline bool invert_mod2(const u16* a, size_t n, u16* inverse) {
  const size_t words = n / 64 + 1;
  const Buffer<u64> f_words(words), g_words(words), v_words(words + 1), r_words(words);
  u64* __restrict f = f_words;
  u64* __restrict g = g_words;
  u64* __restrict v = v_words;
  u64* __restrict r = r_words;
  f[0] = r[0] = 1;
  f[n / 64] |= u64(1) << n % 64;
  for (size_t i = 0; i < n; ++i) g[i / 64] |= u64(a[n - 1 - i] & 1) << i % 64;

  int delta = 1;
  for (size_t step = 0, steps = 2 * n - 1; step < steps; ++step) {
    const u64 odd = mask_if<u64>(g[0] & 1), swap = odd & mask_if<u64>(delta > 0);
    delta = (delta ^ (int(swap) & (delta ^ -delta))) + 1;

    // v and r grow a bit a step, and f and g matter only as far as the steps left can shift down.
    const size_t grown = (step + 1) / 64 + 1, left = (steps - step) / 64 + 1;
    u64 carry = 0;
    for (size_t w = 0, end = grown < words ? grown : words; w < end; ++w) {
      const u64 shifted = v[w] << 1 | carry;
      carry = v[w] >> 63;
      v[w] = shifted ^ ((shifted ^ r[w]) & swap);
      r[w] ^= shifted & odd;
    }
    carry = 0;
    for (size_t w = left < words ? left : words; w-- > 0;) {
      const u64 sum = g[w] ^ (f[w] & odd);
      f[w] ^= (f[w] ^ g[w]) & swap;
      g[w] = sum >> 1 | carry;
      carry = sum << 63;
    }
  }
  for (size_t i = 0; i < n; ++i) inverse[n - 1 - i] = v[i / 64] >> i % 64 & 1;
  return delta == 0;
}

}  // namespace ntru
