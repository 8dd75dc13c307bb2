// Turns a list entry and a block's base into the window that a tap reads.
#pragma once

#include "pages.hpp"

namespace ntru {
namespace sparse {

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
  static constexpr int kSteps = 2;
  using Entry = ap_uint<Design::kEntryBits>;

  /// Returns the window for the entry of kSteps steps ago.
  Window<Design> step(const Group<Design>& group, Entry entry, typename Design::Position n,
                      const Pages<Design>& pages) {
    NTRU_INLINE
    Window<Design> window;
    window.enabled = wrapped_.enabled;
    window.negative = wrapped_.negative;
    window.row = wrapped_.first_row + unsigned(wrapped_.start) / Design::Layout::kRowStride;
    window.shift = wrapped_.start;

    wrapped_ = subtracted_;
    wrapped_.start = subtracted_.start + (borrowed_ ? n : Position(0));

    const Position position = get_field<Design::kPositionBits>(entry, 0);
    const ap_uint<Design::kPositionBits + 1> difference = group.base - position;
    subtracted_.enabled = group.valid && position != Design::kSkip;
    subtracted_.negative = get_bit(entry, Design::kPositionBits + 1);
    subtracted_.first_row = get_bit(entry, Design::kPositionBits)
                                ? pages.intermediate(group.intermediate)
                                : pages.operand(group.operand);
    subtracted_.start = difference;
    borrowed_ = get_bit(difference, Design::kPositionBits);
    return window;
  }

 private:
  using Position = typename Design::Position;

  struct Start {
    bool enabled = false;
    bool negative = false;
    typename Design::Row first_row = 0;
    Position start = 0;
  };

  Start subtracted_;
  bool borrowed_ = false;
  Start wrapped_;  // start = (base - position) mod N
};

}  // namespace sparse
}  // namespace ntru
