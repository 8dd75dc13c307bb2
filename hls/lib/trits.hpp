// Arithmetic on trits. A trit is 0, 1, or 2 for -1, so that it is also its residue modulo 3.
//
// These are plain logic, with no carry chain or multiplexer, which lets several share a LUT.
#pragma once

#include "bits.hpp"

namespace ntru {

inline unsigned trit_negated(unsigned trit) {
  NTRU_INLINE
  return (trit << 1 | trit >> 1) & 3U;
}

/// Modulo 3.
inline unsigned trit_sum(unsigned a, unsigned b) {
  NTRU_INLINE
  const unsigned differ = (a | trit_negated(b)) ^ (trit_negated(a) | b);
  return trit_negated(a | b) ^ differ;
}

inline unsigned trit_product(unsigned a, unsigned b) {
  NTRU_INLINE
  const unsigned same = a & b;
  const unsigned opposite = a & trit_negated(b);
  return ((same | same >> 1) & 1U) | ((opposite | opposite << 1) & 2U);
}

/// As an integer in two's complement.
inline unsigned trit_value(unsigned trit) {
  NTRU_INLINE
  return (trit & 2U) != 0 ? ~0U : trit;
}

}  // namespace ntru
