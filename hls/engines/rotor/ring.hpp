// The rotor's lanes: h, the rotating accumulators, and the last product on its way out.
// h has no second register: that would add a third to the flip-flops, to save an eighth of the
// clocks.
//
// Within a step each register is read before it is written, so the code runs from last to first.
#pragma once

#include "walker.hpp"

namespace ntru {
namespace rotor {

template <class Design>
class Ring {
 public:
  using Ram = NoRam;
  bool done = false;

  Ring() {
    NTRU_INLINE
    NTRU_REGISTERS(h_)
    NTRU_REGISTERS(accumulators_)
    NTRU_REGISTERS(product_)
    NTRU_REGISTERS(drained_)
    clear(h_);
    clear(accumulators_);
    clear(product_);
    clear(drained_);
  }

  void step(In<Term<Design>>& terms, Out<Coefficients<Design>>& sums) {
    NTRU_INLINE
    if (has_drained_ || ending_) sums.write(corrected());
    done = ending_;
    ending_ = move_.end;
    drain();
    if (move_.turning) turn();
    if (move_.loading) load();
    move_ = walker_.step(terms);
  }

 private:
  static constexpr int kN = Design::kN;
  static constexpr int kShift = Design::kShift;
  static constexpr int kSlots = Design::kSlots;
  static constexpr int kCells = Design::kWords * kSlots;
  static constexpr int kBits = Design::kCoefficientBits;
  using Coefficient = typename Design::Coefficient;

  /// Always a subtraction, since then the accumulator feeds the carry chain directly and a bit
  /// takes one LUT. Subtracting ~h adds h + 1, so the ones are counted and taken off at the end.
  void turn() {
    NTRU_INLINE
    const Coefficient invert = move_.positive ? ~0U : 0U;
    const Coefficient keep = move_.adding ? ~0U : 0U;
    Coefficient sums[kShift + kN];  // The top kShift come round again at the bottom.
    NTRU_REGISTERS(sums)
    for (int lane = 0; lane < kN; ++lane) {
      NTRU_UNROLL
      sums[kShift + lane] = accumulators_[lane] - ((h_[lane] ^ invert) & keep);
    }
    for (int lane = 0; lane < kShift; ++lane) {
      NTRU_UNROLL
      sums[lane] = sums[kN + lane];
    }
    Select<kShift>::copy(accumulators_, sums, move_.held_back, 1);
    surplus_ = surplus_ + int(move_.adding && move_.positive);
    // Here and not after the turn, or the product would need a multiplexer for the idle case.
    if (move_.closing) close();
  }

  void close() {
    NTRU_INLINE
    for (int lane = 0; lane < kN; ++lane) {
      NTRU_UNROLL
      product_[lane] = accumulators_[(lane + 1) % kN];
    }
    clear(accumulators_);
    product_surplus_ = surplus_;
    surplus_ = 0;
    draining_ = true;
    drain_word_ = 0;
  }

  void load() {
    NTRU_INLINE
    for (int cell = 0; cell < kCells - kSlots; ++cell) {
      NTRU_UNROLL
      h_[cell] = h_[cell + kSlots];
    }
    for (int slot = 0; slot < kSlots; ++slot) {
      NTRU_UNROLL
      h_[kCells - kSlots + slot] = get_field<kBits>(move_.word, slot * kBits);
    }
  }

  void drain() {
    NTRU_INLINE
    Select<Design::kWords>::copy(drained_, product_, drain_word_, kSlots);
    drained_surplus_ = product_surplus_;
    has_drained_ = draining_;
    if (drain_word_ == Design::kWords - 1) {
      draining_ = false;
    } else {
      drain_word_ = drain_word_ + 1;
    }
  }

  Coefficients<Design> corrected() const {
    NTRU_INLINE
    Coefficients<Design> sum;
    sum.end = ending_;
    for (int slot = 0; slot < kSlots; ++slot) {
      NTRU_UNROLL
      set_field<kBits>(sum.word, slot * kBits, Coefficient(drained_[slot] - drained_surplus_));
    }
    return sum;
  }

  Walker<Design> walker_;
  Move<Design> move_;

  Coefficient h_[kCells];
  Coefficient accumulators_[kN];
  Coefficient surplus_ = 0;

  Coefficient product_[kCells];
  Coefficient product_surplus_ = 0;
  bool draining_ = false;
  UpTo<Design::kWords - 1> drain_word_ = 0;

  Coefficient drained_[kSlots];
  Coefficient drained_surplus_ = 0;
  bool has_drained_ = false;
  bool ending_ = false;
};

}  // namespace rotor
}  // namespace ntru
