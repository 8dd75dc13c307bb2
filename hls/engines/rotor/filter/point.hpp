// A design point of the rotor whose lanes are a filter: r stands in the lanes, h passes by them,
// and sums leave a value a clock. A product takes N + 15 clocks, with or without a new h.
//
// The lanes need a coefficient of r in every clock, so r comes as a second operand, not as a list.
#pragma once

#include "../../../lib/filter.hpp"
#include "../point.hpp"

namespace ntru {
namespace rotor {

/// The operands, as kLoad numbers them.
enum Operand { kH = 0, kR = 1 };

/// The arguments are those of `Design`.
template <int N, int BusBits, int CoefficientBits, class Reduction>
struct FilterDesign : Design<N, 1, false, BusBits, CoefficientBits, Reduction> {
  using Base = Design<N, 1, false, BusBits, CoefficientBits, Reduction>;
  static constexpr int kOperands = 2;

  using Group = LaneGroup<TritByDense<CoefficientBits>>;
  using Sums = SumSizes<1, CoefficientBits>;

  static constexpr int identity(int slot) {
    return slot == protocol::kDatapath ? int(protocol::kFilter) : Base::identity(slot);
  }
};

}  // namespace rotor
}  // namespace ntru
