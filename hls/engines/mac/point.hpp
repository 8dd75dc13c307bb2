// A design point of the mac engine: rotating multiply-accumulate lanes (Yu et al., Algorithm 2),
// folded so that there may be fewer lanes than coefficients.
//
// A fold computes `Lanes` coefficients in N turns. For the fold at `base`, lane j sums
//
//   r[base + t] * h[j - t]   over t = 0..N-1, with indices modulo N.
//
// So one coefficient of r goes to every lane, while h moves up a lane each turn. After N turns h is
// back where it began, and the next fold differs only in where r starts. A product therefore takes
// N x ceil(N / Lanes) clocks, whatever the operands.
#pragma once

#include "../../lib/mod3.hpp"
#include "../products/tokens.hpp"
#include "protocol.hpp"

namespace ntru {
namespace mac {

/// The operands, as kLoad numbers them.
enum Operand { kH = 0, kR = 1 };

/// \tparam Lanes            multipliers; a multiple of a bus word's slots
/// \tparam BusBits          width of command and result words
/// \tparam MaxN             the largest N
/// \tparam CoefficientBits  log2 of the largest q
template <int Lanes, int BusBits, int MaxN, int CoefficientBits>
struct Design : ProductSizes<BusBits, MaxN, CoefficientBits> {
  using Base = ProductSizes<BusBits, MaxN, CoefficientBits>;
  static_assert(Lanes >= Base::kSlots && Lanes % Base::kSlots == 0, "a fold is whole bus words");
  static_assert(Lanes <= 1024, "Vitis partitions no array beyond 1024 elements");

  static constexpr int kLanes = Lanes;
  static constexpr int kFoldWords = Lanes / Base::kSlots;
  using FoldWord = UpTo<kFoldWords - 1>;
  using Mod3 = Mod3ByTable;

  // What the decoder accepts.
  static constexpr int kMinN = 1;
  static constexpr int kTaps = 1;
  static constexpr int kOperands = 2;
  static constexpr bool kHasIntermediates = false;
  static constexpr int kMarginWords = 0;

  static constexpr int identity(int slot) {
    switch (slot) {
      case protocol::kEngine:
        return protocol::kMac;
      case protocol::kLanes:
        return Lanes;
      default:
        return 0;
    }
  }
};

/// Where a turn lies in its product.
template <class Design>
struct Turn {
  bool valid = false;
  bool opens_product = false;
  bool closes_fold = false;
  typename Design::FoldWord last_word = 0;  // of the fold that holds results
  bool end = false;
};

/// What the lanes do in one step: a turn, and beside it the staging of a word of the next h.
template <class Design>
struct Move {
  Turn<Design> turn;
  typename Design::Coefficient r = 0;
  typename Design::Coefficient h = 0;  // enters lane 0 in the turn after this one

  bool staging = false;
  typename Design::FoldWord staged_word = 0;
  typename Design::Packed dense = 0;
};

template <class Design>
bool ends_call(const Move<Design>& move) {
  NTRU_INLINE
  return move.turn.end;
}

}  // namespace mac
}  // namespace ntru
