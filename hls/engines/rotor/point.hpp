// A design point of the rotor: N lanes around a rotating register (Kamal and Youssef).
//
// It evaluates r*h by Horner's rule, from r's highest term down: add +-h to the accumulators, then
// rotate them by the gap to the next term. h stands still, so it needs no multiplexer. The shifter
// rotates by up to `Shift` places a clock, so a product takes the sum of ceil(gap / Shift) clocks.
// The last gap runs to position -1, which keeps every gap positive; wiring undoes that one place.
//
// That sum depends on r. Padded, a list of w terms always takes the most that any could:
// w + floor((N - w) / Shift). With a shift of 1 that is N, the naive engine.
#pragma once

#include "../../lib/mod3.hpp"
#include "../products/tokens.hpp"
#include "protocol.hpp"

namespace ntru {
namespace rotor {

constexpr int identity_of(Mod3ByTable /*reduction*/) { return protocol::kTable; }
constexpr int identity_of(Mod3ByFolding /*reduction*/) { return protocol::kFolding; }

/// \tparam N                the ring's degree, and the number of lanes
/// \tparam Shift            the most places rotated in a clock
/// \tparam Padded           whether clocks are independent of r's positions
/// \tparam BusBits          width of command and result words
/// \tparam CoefficientBits  log2 of the largest q
/// \tparam Reduction        Mod3ByTable or Mod3ByFolding
template <int N, int Shift, bool Padded, int BusBits, int CoefficientBits, class Reduction>
struct Design : ProductSizes<BusBits, N, CoefficientBits> {
  using Base = ProductSizes<BusBits, N, CoefficientBits>;
  static_assert(Shift >= 1 && Shift <= N, "a rotation is at most a full turn");
  static_assert(N + Shift <= 1024 && Base::kMaxWords * Base::kSlots <= 1024,
                "Vitis partitions no array beyond 1024 elements");

  static constexpr int kN = N;
  static constexpr int kShift = Shift;
  static constexpr bool kPadded = Padded || Shift == 1;
  static constexpr int kWords = Base::kMaxWords;
  using Mod3 = Reduction;

  // What the decoder accepts.
  static constexpr int kMinN = N;
  static constexpr int kTaps = 1;
  static constexpr int kOperands = 1;
  static constexpr bool kHasIntermediates = false;
  static constexpr int kMarginWords = 0;

  static constexpr int identity(int slot) {
    switch (slot) {
      case protocol::kEngine:
        return protocol::kRotor;
      case protocol::kShift:
        return Shift;
      case protocol::kPadded:
        return Padded ? 1 : 0;
      case protocol::kMod3:
        return identity_of(Reduction());
      default:
        return 0;
    }
  }
};

/// A term of r, or a word of h. At most one flag of the first three is set.
template <class Design>
struct Term {
  bool listed = false;
  bool dense = false;
  bool end = false;

  bool zero = false;
  bool negative = false;
  bool last = false;
  typename Design::Position zeros_below = 0;     // the gap, less one
  UpTo<Design::kMaxEntries - 1> last_entry = 0;  // of its list
  typename Design::Packed word = 0;
};

}  // namespace rotor
}  // namespace ntru
