// The arithmetic of filter.hpp: what a lane adds to a passing sum, and a group of such lanes.
//
// A lane may add a term that is off by a known amount, where that is cheaper. It is too large by
// `kSurplus` and too small by `shortfall(held)`, and the filter corrects each result for both.
#pragma once

#include "trits.hpp"

namespace ntru {

/// A held trit times a value modulo 2^Bits. A -1 is a complement, so a bit takes one LUT.
template <int Bits>
struct TritByDense {
  static constexpr int kHeldBits = 2;
  static constexpr int kLineBits = Bits;
  static constexpr int kSumBits = Bits;
  static constexpr int kSurplus = 0;

  static unsigned term(unsigned held, unsigned line) {
    NTRU_INLINE
    return (line & spread(held & 1U)) | (~line & spread(held >> 1));
  }
  /// A bit is one LUT only if `sum` feeds the carry chain directly. Yosys gives that place to the
  /// narrower operand, and otherwise to either, so the top bit of `sum` joins the term.
  static ap_uint<Bits> add(unsigned sum, unsigned term) {
    NTRU_INLINE
    constexpr unsigned kTop = 1U << (Bits - 1);
    return sum % kTop + (term ^ (sum & kTop));
  }
  static unsigned shortfall(unsigned held) {
    NTRU_INLINE
    return held >> 1;
  }

 private:
  static unsigned spread(unsigned bit) {
    NTRU_INLINE
    return bit != 0 ? ~0U : 0U;
  }
};

/// Residues of two bits. A bit of the new sum has six inputs, so a lane takes two LUTs.
struct SmallResidues {
  static constexpr int kHeldBits = 2;
  static constexpr int kLineBits = 2;
  static constexpr int kSumBits = 2;
  static constexpr int kSurplus = 0;

  static unsigned shortfall(unsigned /*held*/) {
    NTRU_INLINE
    return 0;
  }
};

struct Modulo3 : SmallResidues {
  static unsigned term(unsigned held, unsigned line) {
    NTRU_INLINE
    return trit_product(held, line);
  }
  static ap_uint<2> add(unsigned sum, unsigned term) {
    NTRU_INLINE
    return trit_sum(sum, term);
  }
  static unsigned negated(unsigned value) {
    NTRU_INLINE
    return trit_negated(value);
  }
};

struct Modulo4 : SmallResidues {
  static unsigned term(unsigned held, unsigned line) {
    NTRU_INLINE
    return (held & line & 1U) | (((held << 1 & line) ^ (line << 1 & held)) & 2U);
  }
  static ap_uint<2> add(unsigned sum, unsigned term) {
    NTRU_INLINE
    return sum ^ term ^ (sum & term) << 1;
  }
  static unsigned negated(unsigned value) {
    NTRU_INLINE
    return (value ^ value << 1) & 3U;
  }
};

/// The plain group: `Size` lanes in a row, each with a register for the sum.
template <class Lane, int Size = 16>
class LaneGroup : public Lane {
 public:
  static constexpr int kSize = Size;
  /// The steps that a sum spends in the filter, beyond one for each lane.
  static constexpr int kDelay = 0;
  using Sum = ap_uint<Lane::kSumBits>;

  LaneGroup() {
    NTRU_INLINE
    NTRU_REGISTERS(sums_)
    clear(sums_);
  }

  Sum sum() const {
    NTRU_INLINE
    return sums_[Size - 1];
  }

  /// The last argument, a constant, counts the lanes that `entering` has been through.
  void step(const ap_uint<Lane::kHeldBits> (&held)[Size], unsigned line, Sum entering,
            int /*lanes_before*/) {
    NTRU_INLINE
    shift_in(sums_, entering);
    for (int lane = 0; lane < Size; ++lane) {
      NTRU_UNROLL
      sums_[lane] = Lane::add(sums_[lane], Lane::term(held[lane], line));
    }
  }

 private:
  Sum sums_[Size];
};

}  // namespace ntru
