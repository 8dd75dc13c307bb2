// Turns a list entry and a block's base into the window that a tap reads.
#pragma once

#include "point.hpp"

namespace ntru {
namespace sparse {

/// (word * multiplier) >> shift is word / divisor for every word up to `highest`.
constexpr bool divides_exactly(int divisor, int highest, int shift) {
  for (int word = 0; word <= highest; ++word) {
    if (word * ceil_div(1 << shift, divisor) >> shift != word / divisor) return false;
  }
  return true;
}

constexpr int reciprocal_shift(int divisor, int highest) {
  int shift = 0;
  while (!divides_exactly(divisor, highest, shift)) ++shift;
  return shift;
}

/// What the sequencer knows of a group of entries while their RAM is being read.
template <class Design>
struct Group {
  bool valid = false;
  bool closes_block = false;
  UpTo<Design::kSlots / Design::kTaps - 1> in_word = 0;
  typename Design::Position base = 0;
  ap_uint<2> operand = 0;
  bool intermediate = false;
};

template <class Design>
class Addresser {
 public:
  static constexpr int kSteps = 3;
  using Entry = ap_uint<Design::kEntryBits>;

  /// Returns the window for the entry of kSteps steps ago.
  Window<Design> step(const Group<Design>& group, Entry entry, typename Design::Position n) {
    NTRU_INLINE
    Window<Design> window;
    window.enabled = divided_.enabled;
    window.negative = divided_.negative;
    window.row = divided_.first_row + row_;
    window.shift = divided_.start - row_ * Design::kRowCoefficients;

    divided_ = wrapped_;
    row_ = unsigned(wrapped_.start) / Design::kSlots * kReciprocal >> kShift;

    wrapped_ = subtracted_;
    wrapped_.start = subtracted_.start + (borrowed_ ? n : Position(0));

    const Position position = get_field<Design::kPositionBits>(entry, 0);
    const ap_uint<Design::kPositionBits + 1> difference = group.base - position;
    subtracted_.enabled = group.valid && position != Design::kSkip;
    subtracted_.negative = get_bit(entry, Design::kPositionBits + 1);
    subtracted_.first_row = get_bit(entry, Design::kPositionBits)
                                ? Design::intermediate_row(group.intermediate)
                                : Design::operand_row(group.operand);
    subtracted_.start = difference;
    borrowed_ = get_bit(difference, Design::kPositionBits);
    return window;
  }

 private:
  using Position = typename Design::Position;
  static constexpr int kShift = reciprocal_shift(Design::kBanks, Design::kMaxWords - 1);
  static constexpr unsigned kReciprocal = ceil_div(1 << kShift, Design::kBanks);

  struct Start {
    bool enabled = false;
    bool negative = false;
    typename Design::Row first_row = 0;
    Position start = 0;
  };

  Start subtracted_;
  bool borrowed_ = false;
  Start wrapped_;  // start = (base - position) mod N
  Start divided_;
  UpTo<Design::kPolynomialRows> row_ = 0;
};

}  // namespace sparse
}  // namespace ntru
