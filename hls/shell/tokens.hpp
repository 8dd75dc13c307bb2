// What travels between the shell and any engine.
//
// A channel ends with a token that has `end` set and carries nothing else. A channel that holds
// one token a call needs no other, and says so with an overload of `ends_call`.
#pragma once

#include "protocol.hpp"

namespace ntru {

/// The sizes that follow from the bus and the largest ring. An engine's design derives from it.
template <int BusBits, int MaxN, int CoefficientBits>
struct Sizes {
  static_assert(is_power_of_two(BusBits) && BusBits >= 64 && BusBits <= 512, "unsupported bus");
  static_assert(MaxN >= 1 && MaxN < 1 << protocol::kSlotBits, "the identity must hold N");
  static_assert(CoefficientBits >= 2 && CoefficientBits <= protocol::kSlotBits, "unsupported q");

  static constexpr int kBusBits = BusBits;
  static constexpr int kMaxN = MaxN;
  static constexpr int kCoefficientBits = CoefficientBits;
  static constexpr int kSlots = BusBits / protocol::kSlotBits;
  static constexpr int kMaxWords = ceil_div(MaxN, kSlots);

  using BusWord = ap_uint<BusBits>;
  using Coefficient = ap_uint<CoefficientBits>;
  /// A bus word's coefficients, without padding.
  using Packed = ap_uint<kSlots * CoefficientBits>;
};

using WordCount = ap_uint<32>;
using StatusCode = ap_uint<4>;

/// A command or result word.
template <class Design>
struct Beat {
  typename Design::BusWord word = 0;
  bool end = false;
};

/// A word of coefficients on its way to becoming a result.
template <class Design>
struct Coefficients {
  typename Design::Packed word = 0;
  bool end = false;
};

}  // namespace ntru
