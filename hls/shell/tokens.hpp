// What travels between the stages that every engine shares.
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
  static_assert(MaxN >= 1 && MaxN < protocol::kSkip, "positions must fit their field");
  static_assert(CoefficientBits >= 2 && CoefficientBits <= protocol::kSlotBits, "unsupported q");

  static constexpr int kBusBits = BusBits;
  static constexpr int kMaxN = MaxN;
  static constexpr int kCoefficientBits = CoefficientBits;
  static constexpr int kSlots = BusBits / protocol::kSlotBits;
  static constexpr int kMaxWords = ceil_div(MaxN, kSlots);

  // On chip a list entry is [negative, of intermediate, position]; all ones is the skip position.
  static constexpr int kPositionBits = bits_for(MaxN);
  static constexpr int kSkip = (1 << kPositionBits) - 1;
  static constexpr int kEntryBits = kPositionBits + 2;
  static constexpr int kMaxEntries = larger(1 << kPositionBits, 2 * kSlots);
  static constexpr int kPayloadSlotBits = larger(kEntryBits, CoefficientBits);

  using BusWord = ap_uint<BusBits>;
  using Coefficient = ap_uint<CoefficientBits>;
  using Position = ap_uint<kPositionBits>;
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

/// What happens to every product of a call.
template <class Design>
struct Finish {
  typename Design::Coefficient mask = 0;  // q - 1
  bool odd_modulus_bits = false;
  bool add = false;
  bool triple = false;
  bool mod3 = false;
  bool half_positive = false;
};

template <class Design>
bool ends_call(const Finish<Design>& /*finish*/) {
  NTRU_INLINE
  return true;
}

/// One run over a list: a kFactor or a kProduct.
template <class Design>
struct Pass {
  ap_uint<2> operand = 0;
  bool intermediate = false;
  bool reads_intermediate = false;
  bool writes_intermediate = false;
  UpTo<Design::kMaxEntries / Design::kTaps - 1> last_group = 0;  // A group is one entry a tap.
};

/// A checked command word, from the decoder to an engine. At most one flag is set.
template <class Design>
struct Work {
  bool ring = false;     // carries n
  bool load = false;     // carries pass.operand
  bool dense = false;    // carries a payload word of the last load
  bool list = false;     // carries pass
  bool entries = false;  // carries a payload word of the last list
  bool end = false;

  bool last_word = false;  // of its payload
  typename Design::Position n = 0;
  Pass<Design> pass;
  ap_uint<Design::kSlots * Design::kPayloadSlotBits> payload = 0;
};

/// The low `To` bits of each of `Slots` fields of `From` bits, side by side.
template <int Slots, int From, int To, class Word>
ap_uint<Slots * To> narrow_slots(const Word& word) {
  NTRU_INLINE
  ap_uint<Slots * To> narrowed = 0;
  for (int slot = 0; slot < Slots; ++slot) {
    NTRU_UNROLL
    set_field<To>(narrowed, slot * To, get_field<To>(word, slot * From));
  }
  return narrowed;
}

/// The reverse, with zeros above each field.
template <int Slots, int From, int To, class Word>
ap_uint<Slots * To> widen_slots(const Word& word) {
  NTRU_INLINE
  ap_uint<Slots * To> widened = 0;
  for (int slot = 0; slot < Slots; ++slot) {
    NTRU_UNROLL
    set_field<From>(widened, slot * To, get_field<From>(word, slot * From));
  }
  return widened;
}

}  // namespace ntru
