// Reduction modulo 3, in two halves with a register between them.
#pragma once

#include "bits.hpp"

namespace ntru {

/// By table: 64 = 1 modulo 3, so a value has the residue of the sum of its 6-bit digits, and each
/// bit of a digit's residue is one 6-input LUT.
struct Mod3ByTable {
  using Partial = ap_uint<3>;

  /// Something with the residue of `value`, which is below 2^16. At most 6.
  static Partial shrink(unsigned value) {
    NTRU_INLINE
    return residue(value & 63U) + residue(value >> 6 & 63U) + residue(value >> 12);
  }

  /// (partial + offset) mod 3, for an offset of at most 2.
  static ap_uint<2> finish(Partial partial, ap_uint<2> offset) {
    NTRU_INLINE
    return residue(unsigned(partial + offset));
  }

 private:
  static unsigned residue(unsigned digit) {
    NTRU_INLINE
    constexpr unsigned long long kIsOne = 0x2492492492492492;  // bit i: i mod 3 == 1
    constexpr unsigned long long kIsTwo = kIsOne << 1;
    return unsigned(kIsOne >> digit & 1U) | unsigned(kIsTwo >> digit & 1U) << 1;
  }
};

}  // namespace ntru
