// What travels between the stages that the engines for products share.
#pragma once

#include "../../lib/select.hpp"
#include "../../shell/tokens.hpp"
#include "columns.hpp"

namespace ntru {

/// Adds the sizes of lists. The design of an engine that takes these commands derives from it.
template <int BusBits, int MaxN, int CoefficientBits>
struct ProductSizes : Sizes<BusBits, MaxN, CoefficientBits> {
  static_assert(MaxN < protocol::kSkip, "positions must fit their field");

  // On chip a list entry is [negative, of intermediate, position]; all ones is the skip position.
  static constexpr int kPositionBits = bits_for(MaxN);
  static constexpr int kSkip = (1 << kPositionBits) - 1;
  static constexpr int kEntryBits = kPositionBits + 2;
  static constexpr int kMaxEntries = larger(1 << kPositionBits, 2 * ProductSizes::kSlots);
  static constexpr int kPayloadSlotBits = larger(kEntryBits, CoefficientBits);

  using Position = ap_uint<kPositionBits>;
  using RowIndex = UpTo<ProductSizes::kMaxWords - 1>;

  /// How many operands and intermediates the engine holds together, in a ring of that size.
  static int pages(unsigned /*n*/) {
    NTRU_INLINE
    return 5;
  }
};

/// For an engine that gives its sums `Values` at a time, not a bus word's.
template <int Values, int CoefficientBits>
struct SumSizes {
  static constexpr int kSlots = Values;
  using Packed = ap_uint<Values * CoefficientBits>;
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
  Narrowing narrowing = 0;
  typename Design::RowIndex last_row = 0;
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

}  // namespace ntru
