// A design point of the sparse engine, and the instruction that drives its datapath.
//
// A pass computes its result a block of `Lanes` coefficients at a time. For the block at `base`,
// the entry x^k contributes the window of `Lanes` coefficients that starts at (base - k) mod N.
// Polynomials are stored continued periodically for `Lanes` coefficients past N, so no window
// wraps. A pass takes ceil(entries / Taps) clocks a block, or the block's bus words if that is
// more. A product has ceil(N / Lanes) blocks; an intermediate has one more, for its continuation.
#pragma once

#include "../../lib/mod3.hpp"
#include "../../lib/rotator.hpp"
#include "../products/tokens.hpp"
#include "protocol.hpp"

namespace ntru {
namespace sparse {

/// \tparam Lanes            coefficients summed side by side; a multiple of a bus word's slots
/// \tparam Taps             list entries a clock; each has its own copy of the RAM
/// \tparam BusBits          width of command and result words
/// \tparam MaxN             the largest N
/// \tparam CoefficientBits  log2 of the largest q
/// \tparam Storage          what the polynomials' RAM is made of
template <int Lanes, int Taps, int BusBits, int MaxN, int CoefficientBits, RamKind Storage>
struct Design : ProductSizes<BusBits, MaxN, CoefficientBits> {
  using Base = ProductSizes<BusBits, MaxN, CoefficientBits>;
  static_assert(Lanes >= Base::kSlots && Lanes % Base::kSlots == 0, "a block is whole bus words");
  static_assert(is_power_of_two(Taps) && Taps <= Base::kSlots, "a word holds whole groups");

  static constexpr int kLanes = Lanes;
  static constexpr int kTaps = Taps;
  static constexpr int kMinN = 1;
  static constexpr RamKind kStorage = Storage;
  using Mod3 = Mod3ByTable;

  // Three operands and two intermediates keep three operations in flight: one loads its key, one
  // computes r1*h, and one r2*t + r3*h.
  static constexpr int kOperands = 3;
  static constexpr int kIntermediates = 2;
  static constexpr bool kHasIntermediates = true;

  static constexpr int kBlockWords = Lanes / Base::kSlots;
  static constexpr int kMarginWords = kBlockWords;
  static constexpr int kBanks = banks_for(Lanes, Base::kSlots);
  static constexpr int kPolynomialRows = ceil_div(Base::kMaxWords + kMarginWords, kBanks);
  static constexpr int kRows = (kOperands + kIntermediates) * kPolynomialRows;
  using Layout = BankLayout<CoefficientBits, Base::kSlots, Lanes, kRows>;
  static constexpr int kRowCoefficients = Layout::kRowCoefficients;
  using Row = typename Layout::Row;
  using Bank = UpTo<kBanks - 1>;
  using Shift = typename Layout::Shift;

  static constexpr int kRotateSteps = Layout::kRotateSteps;
  static constexpr int kTreeSteps = Taps == 1 ? 0 : bits_for(Taps - 1);
  /// From the step that reads a window to the step that accumulates it.
  static constexpr int kSumSteps = kRotateSteps + kTreeSteps + 1;

  static Row operand_row(unsigned operand) {
    NTRU_INLINE
    return mux4(operand, 0, kPolynomialRows, 2 * kPolynomialRows, 2 * kPolynomialRows);
  }
  static Row intermediate_row(bool intermediate) {
    NTRU_INLINE
    return intermediate ? (kOperands + 1) * kPolynomialRows : kOperands * kPolynomialRows;
  }

  static constexpr int identity(int slot) {
    switch (slot) {
      case protocol::kEngine:
        return protocol::kSparse;
      case protocol::kLanes:
        return Lanes;
      case protocol::kTaps:
        return Taps;
      case protocol::kRam:
        return Storage == RamKind::kBlock ? protocol::kBlock : protocol::kLut;
      default:
        return 0;
    }
  }
};

template <class Design>
using Window = BankWindow<typename Design::Layout>;

/// Everything that the datapath does in one step.
///
/// The datapath moves only when it gets an instruction, so the sequencer knows the exact step of
/// every read and write, however the channel between them stalls.
template <class Design>
struct Instruction {
  Window<Design> windows[Design::kTaps];  // Its stream packs it, so it needs no pragma.
  bool closes_block = false;

  /// Pick a word of the last closed block. The next instruction says where it goes.
  UpTo<Design::kBlockWords - 1> drain_word = 0;
  bool send_drained = false;
  bool store_drained = false;
  bool store_dense = false;
  typename Design::Packed dense = 0;
  typename Design::Row store_row = 0;
  typename Design::Bank store_bank = 0;

  bool end = false;
};

}  // namespace sparse
}  // namespace ntru
