// The mac engine's arithmetic. It decides nothing: the feeder's moves do.
//
//   staged h -> window -> multipliers -> accumulators -> closed fold -> one word a step
//                             ^
//                             r
//
// A lane's product and accumulator are the M and P registers of its DSP. A fold has no more words
// than turns, so it has always been unloaded when the next one closes.
//
// Within a step each register is read before it is written, so the code runs from last to first.
#pragma once

#include "point.hpp"

namespace ntru {
namespace mac {

template <class Design>
class Lanes {
 public:
  using Ram = NoRam;
  bool done = false;

  Lanes() {
    NTRU_INLINE
    NTRU_REGISTERS(staged_)
    NTRU_REGISTERS(window_)
    NTRU_REGISTERS(products_)
    NTRU_REGISTERS(accumulators_)
    NTRU_REGISTERS(fold_)
    NTRU_REGISTERS(drained_)
    NTRU_REGISTERS(turns_)
    clear(staged_);
    clear(window_);
    clear(products_);
    clear(accumulators_);
    clear(fold_);
    clear(drained_);
  }

  void step(In<Move<Design>>& moves, Out<Coefficients<Design>>& sums) {
    NTRU_INLINE
    if (has_drained_ || ending_) sums.write(drained_word());
    done = ending_;
    ending_ = ended_ && !draining_;
    drain();

    const Turn<Design> summed = turns_[kSumSteps - 1];
    if (summed.end) ended_ = true;
    if (summed.closes_fold) close(summed.last_word);
    accumulate(summed.closes_fold);

    // Between turns r is zero, so the multipliers and accumulators need no enable of their own.
    Move<Design> move;
    const bool moving = moves.read_nb(move);
    const bool turning = moving && move.turn.valid;
    r_ = turning ? move.r : Coefficient(0);
    if (turning) rotate(move);
    if (moving && move.staging) stage(move);

    Turn<Design> turn = move.turn;
    turn.closes_fold = moving && turn.closes_fold;
    turn.end = moving && turn.end;
    shift_in(turns_, turn);
  }

 private:
  static constexpr int kLanes = Design::kLanes;
  static constexpr int kSlots = Design::kSlots;
  static constexpr int kBits = Design::kCoefficientBits;
  static constexpr int kSumSteps = 3;  // window, product, accumulator
  using Coefficient = typename Design::Coefficient;
  using FoldWord = typename Design::FoldWord;

  /// The window of the next product fills while this one runs, so a new h costs no clock.
  void stage(const Move<Design>& move) {
    NTRU_INLINE
    for (int lane = 0; lane < kLanes; ++lane) {
      NTRU_UNROLL
      if (move.staged_word != lane / kSlots) continue;
      staged_[lane] = get_field<kBits>(move.dense, lane % kSlots * kBits);
    }
  }

  /// h only moves up, so whatever the lanes from N on hold reaches no result.
  void rotate(const Move<Design>& move) {
    NTRU_INLINE
    shift_in(window_, entering_);
    entering_ = move.h;
    if (!move.turn.opens_product) return;
    for (int lane = 0; lane < kLanes; ++lane) {
      NTRU_UNROLL
      window_[lane] = staged_[lane];
    }
  }

  void accumulate(bool restarting) {
    NTRU_INLINE
    for (int lane = 0; lane < kLanes; ++lane) {
      NTRU_UNROLL
      const Coefficient so_far = restarting ? Coefficient(0) : accumulators_[lane];
      accumulators_[lane] = so_far + products_[lane];
      products_[lane] = unsigned(window_[lane]) * unsigned(r_);
    }
  }

  void close(FoldWord last_word) {
    NTRU_INLINE
    for (int lane = 0; lane < kLanes; ++lane) {
      NTRU_UNROLL
      fold_[lane] = accumulators_[lane];
    }
    draining_ = true;
    drain_word_ = 0;
    last_drain_word_ = last_word;
  }

  void drain() {
    NTRU_INLINE
    Select<Design::kFoldWords>::copy(drained_, fold_, drain_word_, kSlots);
    has_drained_ = draining_;
    if (drain_word_ == last_drain_word_) {
      draining_ = false;
    } else {
      drain_word_ = drain_word_ + 1;
    }
  }

  Coefficients<Design> drained_word() const {
    NTRU_INLINE
    Coefficients<Design> sum;
    sum.end = ending_;
    for (int slot = 0; slot < kSlots; ++slot) {
      NTRU_UNROLL
      set_field<kBits>(sum.word, slot * kBits, drained_[slot]);
    }
    return sum;
  }

  Coefficient staged_[kLanes];
  Coefficient window_[kLanes];
  Coefficient entering_ = 0;
  Coefficient r_ = 0;
  Coefficient products_[kLanes];
  Coefficient accumulators_[kLanes];
  Turn<Design> turns_[kSumSteps];

  Coefficient fold_[kLanes];
  bool draining_ = false;
  FoldWord drain_word_ = 0;
  FoldWord last_drain_word_ = 0;

  Coefficient drained_[kSlots];
  bool has_drained_ = false;
  bool ended_ = false;
  bool ending_ = false;
};

}  // namespace mac
}  // namespace ntru
