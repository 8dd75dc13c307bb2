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

constexpr int power_of_two_from(int least) { return least <= 1 ? 1 : 1 << bits_for(least - 1); }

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
  static constexpr int kMostPages = kOperands + kIntermediates;
  static constexpr bool kHasIntermediates = true;

  static constexpr int kBlockWords = Lanes / Base::kSlots;
  static constexpr int kMarginWords = kBlockWords;
  /// Half a word a clock keeps up with any list of 16 entries or more, as every standard set has.
  static constexpr int kFinisherLanes = kBlockWords * Taps <= 8 ? Base::kSlots / 2 : Base::kSlots;

  // A bank is at most one block RAM or one LUT deep. Words are spread just enough for two pages at
  // any N, and for all five at the N of any standard product form.
  static constexpr int kDepth = Storage == RamKind::kBlock ? 512 : 64;
  static constexpr int kProductFormWords = ceil_div(smaller(MaxN, 743), Base::kSlots);
  static constexpr int kSpread = power_of_two_from(larger(
      ceil_div(Base::kMaxWords, kDepth / 2), ceil_div(kProductFormWords, kDepth / kMostPages)));
  static constexpr int kRows =
      smaller(kDepth, power_of_two_from(kMostPages* ceil_div(Base::kMaxWords, kSpread)));
  using Layout = BankLayout<CoefficientBits, Base::kSlots, Lanes, kSpread, kRows>;
  using Row = typename Layout::Row;
  static constexpr int kBanks = Layout::kBanks;

  /// From the step that reads a window to the step that accumulates it.
  static constexpr int kSumSteps = Layout::kRotateSteps;
  static constexpr int kTreeSteps = Taps == 1 ? 0 : bits_for(Taps - 1);

  static int pages(unsigned n) {
    NTRU_INLINE
    int count = 2;
    for (int more = 3; more <= kMostPages; ++more) {
      NTRU_UNROLL
      if (n <= unsigned(kRows / more * Layout::kRowStride)) count = more;
    }
    return count;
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

  /// Pick a word of the last closed block. The instruction 1 + kTreeSteps later says where it
  /// goes.
  UpTo<Design::kBlockWords - 1> drain_word = 0;
  bool send_drained = false;
  bool store_drained = false;
  typename Design::Packed dense = 0;
  BankPlaces<typename Design::Layout> store;  // No bank is marked if nothing is stored.

  bool end = false;
};

}  // namespace sparse
}  // namespace ntru
