// Takes lists apart, a term a clock, and passes words of h along in their order.
#pragma once

#include "point.hpp"

namespace ntru {
namespace rotor {

template <class Design>
class Lister {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Work<Design>>& work, Out<Term<Design>>& terms) {
    NTRU_INLINE
    const bool listing = has_token_ && token_.entries;
    const bool last = entry_ == last_entry_;
    const unsigned slot = unsigned(entry_) % kSlots;

    Term<Design> term = term_in(slot);
    term.listed = listing;
    term.dense = has_token_ && token_.dense;
    term.end = has_token_ && token_.end;
    term.last = last;
    term.last_entry = last_entry_;
    term.word = narrow_slots<kSlots, kSlotBits, Design::kCoefficientBits>(token_.payload);
    if (term.listed || term.dense || term.end) terms.write(term);
    done = term.end;

    if (listing) entry_ = last ? 0 : int(entry_) + 1;
    if (has_token_ && token_.list) last_entry_ = token_.pass.last_group;
    if (!listing || last || slot == kSlots - 1) has_token_ = work.read_nb(token_);
  }

 private:
  static constexpr int kSlots = Design::kSlots;
  static constexpr int kSlotBits = Design::kPayloadSlotBits;

  /// A skip is a term that adds nothing and has a gap of one.
  Term<Design> term_in(unsigned slot) const {
    NTRU_INLINE
    const auto entry = select_field<kSlotBits, kSlots>(token_.payload, slot);
    const auto position = get_field<Design::kPositionBits>(entry, 0);
    Term<Design> term;
    term.zero = position == Design::kSkip;
    term.negative = get_bit(entry, Design::kPositionBits + 1);
    term.zeros_below = term.zero ? 0 : int(position);
    return term;
  }

  bool has_token_ = false;
  Work<Design> token_;
  UpTo<Design::kMaxEntries - 1> entry_ = 0;
  UpTo<Design::kMaxEntries - 1> last_entry_ = 0;
};

}  // namespace rotor
}  // namespace ntru
