// Reduction modulo 3, in two halves with a register between them.
#pragma once

#include "bits.hpp"

namespace ntru {

/// By table: 64 = 1 modulo 3, so a value has the residue of the sum of its 6-bit digits, and each
/// bit of a digit's residue is one 6-input LUT.
struct Mod3ByTable {
  using Partial = ap_uint<6>;

  /// Something with the residue of `value`, which is below 2^16. As 4 = 1 too, the digits' residues
  /// need only stand side by side.
  static Partial shrink(unsigned value) {
    NTRU_INLINE
    return residue(value & 63U) | residue(value >> 6 & 63U) << 2 | residue(value >> 12) << 4;
  }

  /// (partial + offset) mod 3, for an offset of at most 2.
  static ap_uint<2> finish(Partial partial, ap_uint<2> offset) {
    NTRU_INLINE
    return residue(residue(unsigned(partial)) | unsigned(offset) << 2);
  }

 private:
  static unsigned residue(unsigned digit) {
    NTRU_INLINE
    constexpr unsigned long long kIsOne = 0x2492492492492492;  // bit i: i mod 3 == 1
    constexpr unsigned long long kIsTwo = kIsOne << 1;
    return unsigned(kIsOne >> digit & 1U) | unsigned(kIsTwo >> digit & 1U) << 1;
  }
};

/// By Mersenne folding: 4 = 1 modulo 3, so adding a value's halves, cut at any even bit, keeps its
/// residue.
struct Mod3ByFolding {
  using Partial = ap_uint<6>;

  /// Something with the residue of `value`, which is below 2^16. At most 45.
  static Partial shrink(unsigned value) {
    NTRU_INLINE
    return fold(fold(value, 8), 4);
  }

  /// (partial + offset) mod 3, for an offset of at most 2.
  static ap_uint<2> finish(Partial partial, ap_uint<2> offset) {
    NTRU_INLINE
    const ap_uint<5> below_20 = fold(unsigned(partial), 4) + unsigned(offset);
    const ap_uint<3> below_8 = fold(unsigned(below_20), 2);
    const ap_uint<3> below_5 = fold(unsigned(below_8), 2);
    const ap_uint<2> below_4 = fold(unsigned(below_5), 2);
    return below_4 == 3 ? ap_uint<2>(0) : below_4;
  }

 private:
  static unsigned fold(unsigned value, int cut) {
    NTRU_INLINE
    return (value >> cut) + (value & ((1U << cut) - 1));
  }
};

}  // namespace ntru
