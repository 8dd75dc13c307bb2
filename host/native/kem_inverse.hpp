// Inverses modulo 3 and Phi = 1 + x + ... + x^(N-1).
#pragma once

#include "memory.hpp"

namespace ntru::kem {

// 64 values modulo 3. Where `nonzero` is clear, so is `negative`.
struct Trits {
  u64 nonzero, negative;

  void set(size_t bit, unsigned digit) {
    nonzero |= u64((digit | digit >> 1) & 1) << bit;
    negative |= u64(digit >> 1) << bit;
  }
  unsigned digit(size_t bit) const { return (nonzero >> bit & 1) + (negative >> bit & 1); }

  // this + factor * other, for a factor whose 64 values are equal.
  Trits plus(Trits factor, Trits other) const {
    const u64 term = other.nonzero & factor.nonzero;
    const u64 term_negative = (other.negative ^ factor.negative) & term;
    const u64 doubled = nonzero & term & ~(negative ^ term_negative);
    const u64 single = nonzero ^ term;
    return {single | doubled, (single & (negative | term_negative)) | (doubled & ~negative)};
  }

  Trits or_if(u64 mask, Trits other) const {
    return {nonzero ^ ((nonzero ^ other.nonzero) & mask),
            negative ^ ((negative ^ other.negative) & mask)};
  }
};

// Both have N digits in 0..2, the last 0. Only zero has no inverse, since Phi is irreducible.
// This is Bernstein and Yang's divsteps, as in inverse.hpp: no branch or address depends on `a`.
inline void invert_mod3(const u8* a, size_t n, u8* inverse) {
  const size_t words = n / 64 + 1;
  const Buffer<Trits> f_words(words), g_words(words), v_words(words), r_words(words);
  Trits* __restrict f = f_words;
  Trits* __restrict g = g_words;
  Trits* __restrict v = v_words;
  Trits* __restrict r = r_words;
  r[0].set(0, 1);
  for (size_t i = 0; i < n; ++i) f[i / 64].set(i % 64, 1);
  for (size_t i = 0; i < n - 1; ++i) g[i / 64].set(i % 64, a[n - 2 - i]);

  int delta = 1;
  for (size_t step = 0, steps = 2 * n - 3; step < steps; ++step) {
    // -g[0] / f[0], which clears the lowest digit. f[0] is never 0.
    const Trits factor = {mask_if<u64>(g[0].nonzero & 1),
                          mask_if<u64>(~(g[0].negative ^ f[0].negative) & 1)};
    const u64 swap = factor.nonzero & mask_if<u64>(delta > 0);
    delta = (delta ^ (int(swap) & (delta ^ -delta))) + 1;

    const size_t grown = (step + 1) / 64 + 1, left = (steps - step) / 64 + 1;
    Trits carry = {};
    for (size_t w = 0, end = grown < words ? grown : words; w < end; ++w) {
      const Trits shifted = {v[w].nonzero << 1 | carry.nonzero,
                             v[w].negative << 1 | carry.negative};
      carry = {v[w].nonzero >> 63, v[w].negative >> 63};
      v[w] = shifted.or_if(swap, r[w]);
      r[w] = r[w].plus(factor, shifted);
    }
    carry = {};
    for (size_t w = left < words ? left : words; w-- > 0;) {
      const Trits sum = g[w].plus(factor, f[w]);
      f[w] = f[w].or_if(swap, g[w]);
      g[w] = {sum.nonzero >> 1 | carry.nonzero, sum.negative >> 1 | carry.negative};
      carry = {sum.nonzero << 63, sum.negative << 63};
    }
  }
  const u64 negate = mask_if<u64>(f[0].negative & 1);
  for (size_t w = 0; w < words; ++w) v[w].negative ^= v[w].nonzero & negate;
  for (size_t i = 0; i < n - 1; ++i) inverse[n - 2 - i] = v[i / 64].digit(i % 64);
  inverse[n - 1] = 0;
}

}  // namespace ntru::kem
