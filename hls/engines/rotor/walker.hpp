// The rotor's control: turns each term into moves of at most `Shift` places.
#pragma once

#include "point.hpp"

namespace ntru {
namespace rotor {

/// What the ring of lanes does in one step.
template <class Design>
struct Move {
  bool turning = false;
  bool adding = false;
  bool positive = false;
  UpTo<Design::kShift - 1> held_back = 0;  // It rotates by Shift - held_back.
  bool closing = false;                    // The product is complete after this move.

  bool loading = false;
  typename Design::Packed word = 0;
  bool end = false;
};

template <class Design>
class Walker {
 public:
  Move<Design> step(In<Term<Design>>& terms) {
    NTRU_INLINE
    const bool listed = has_term_ && term_.listed;
    const bool arriving = term_.zeros_below < kShift;
    const bool may_close = drain_left_ <= 1 && padded_enough();

    Move<Design> move;
    move.turning = listed && (may_close || !(arriving && term_.last));
    move.adding = !term_.zero;
    move.positive = !term_.negative;
    move.held_back = arriving ? kShift - 1 - int(term_.zeros_below) : 0;
    move.closing = move.turning && arriving && term_.last;
    move.loading = has_term_ && term_.dense;
    move.word = term_.word;
    move.end = has_term_ && term_.end && drain_left_ == 0;

    if (Design::kPadded) spend(listed, move.closing);
    if (move.closing) {
      drain_left_ = Design::kWords;
    } else if (drain_left_ != 0) {
      drain_left_ = drain_left_ - 1;
    }

    if (!has_term_ || move.loading || (move.turning && arriving)) {
      has_term_ = terms.read_nb(term_);
    } else if (move.turning) {
      term_.zeros_below = term_.zeros_below - kShift;
      term_.zero = true;  // It has been added; the rest of its gap only rotates.
    }
    return move;
  }

 private:
  static constexpr int kShift = Design::kShift;

  // Padding needs no division. A list of w terms may spend N + w (Shift - 1) places, and every
  // clock costs Shift of them, so it closes in the clock that leaves less than Shift.
  bool padded_enough() const {
    NTRU_INLINE
    if (!Design::kPadded) return true;
    return counting_ ? exhausted_ : Design::kN <= kShift;
  }

  void spend(bool listed, bool closing) {
    NTRU_INLINE
    if (!counting_) {
      const int after_first = Design::kN - 1 + int(term_.last_entry) * (kShift - 1);
      places_left_ = after_first;
      exhausted_ = after_first < 2 * kShift;
    } else if (!exhausted_) {
      exhausted_ = places_left_ < 3 * kShift;
      places_left_ = places_left_ - kShift;
    }
    counting_ = (counting_ || listed) && !closing;
  }

  bool has_term_ = false;
  Term<Design> term_;
  UpTo<Design::kWords> drain_left_ = 0;

  bool counting_ = false;
  bool exhausted_ = false;
  UpTo<Design::kN + Design::kMaxEntries*(kShift - 1)> places_left_ = 0;
};

}  // namespace rotor
}  // namespace ntru
