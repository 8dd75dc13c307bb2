// Turns an engine's sums into results: times 3, plus the addend, modulo q, centred, modulo 3.
#pragma once

#include "../../lib/mod3.hpp"
#include "tokens.hpp"

namespace ntru {

template <class Design>
class Finisher {
 public:
  using Ram = NoRam;
  bool done = false;

  Finisher() {
    NTRU_INLINE
    NTRU_REGISTERS(lanes_)
    NTRU_REGISTERS(tags_)
  }

  void step(In<Finish<Design>>& finish, In<Coefficients<Design>>& sums,
            In<Coefficients<Design>>& addends, Out<Coefficients<Design>>& finished) {
    NTRU_INLINE
    const Tag leaving = tags_[kDepth - 1];
    if (leaving.valid || leaving.end) finished.write(result(leaving.end));
    done = leaving.end;
    if (tags_[1].valid) centre();
    if (tags_[0].valid) add();

    // End tokens stay in their holding registers. So a call that was cut short never waits for a
    // missing addend, and surplus addends are dropped.
    const bool sums_ended = has_sum_ && sum_.end;
    const bool addends_ended = has_addend_ && addend_.end;
    Tag entering;
    entering.valid = configured_ && has_sum_ && !sum_.end && (has_addend_ || !finish_.add);
    entering.end = configured_ && sums_ended && addends_ended;
    if (entering.valid) scale();
    shift_in(tags_, entering);

    if (!has_sum_ || entering.valid) has_sum_ = sums.read_nb(sum_);
    if (!has_addend_ || (!addends_ended && (entering.valid || sums_ended))) {
      has_addend_ = addends.read_nb(addend_);
    }
    highest_ = unsigned(finish_.mask) / 2 + unsigned(finish_.half_positive);
    if (!configured_) configured_ = finish.read_nb(finish_);
  }

 private:
  static constexpr int kBits = Design::kCoefficientBits;
  static constexpr int kDepth = 3;
  using Coefficient = typename Design::Coefficient;
  using Mod3 = typename Design::Mod3;

  struct Tag {
    bool valid = false;
    bool end = false;
  };

  struct Lane {
    Coefficient scaled = 0;
    Coefficient addend = 0;
    Coefficient residue = 0;
    Coefficient kept_residue = 0;
    typename Mod3::Partial partial = 0;
    ap_uint<2> centring = 0;  // -q mod 3 where centring subtracts q, else 0
  };

  void scale() {
    NTRU_INLINE
    for (int slot = 0; slot < Design::kSlots; ++slot) {
      NTRU_UNROLL
      const unsigned sum = get_field<kBits>(sum_.word, slot * kBits);
      const Coefficient addend = get_field<kBits>(addend_.word, slot * kBits);
      lanes_[slot].scaled = sum + (finish_.triple ? sum << 1 : 0U);
      lanes_[slot].addend = finish_.add ? addend : Coefficient(0);
    }
  }

  void add() {
    NTRU_INLINE
    for (int slot = 0; slot < Design::kSlots; ++slot) {
      NTRU_UNROLL
      Lane& lane = lanes_[slot];
      lane.residue = unsigned(lane.scaled + lane.addend) & unsigned(finish_.mask);
    }
  }

  void centre() {
    NTRU_INLINE
    const unsigned minus_q = finish_.odd_modulus_bits ? 1U : 2U;
    for (int slot = 0; slot < Design::kSlots; ++slot) {
      NTRU_UNROLL
      Lane& lane = lanes_[slot];
      lane.kept_residue = lane.residue;
      lane.partial = Mod3::shrink(unsigned(lane.residue));
      lane.centring = lane.residue > highest_ ? minus_q : 0U;
    }
  }

  Coefficients<Design> result(bool end) const {
    NTRU_INLINE
    Coefficients<Design> result;
    result.end = end;
    for (int slot = 0; slot < Design::kSlots; ++slot) {
      NTRU_UNROLL
      const Lane& lane = lanes_[slot];
      const Coefficient trit = Mod3::finish(lane.partial, lane.centring);
      set_field<kBits>(result.word, slot * kBits, finish_.mod3 ? trit : lane.kept_residue);
    }
    return result;
  }

  bool configured_ = false;
  Finish<Design> finish_;
  Coefficient highest_ = 0;  // the largest residue that centring leaves alone

  bool has_sum_ = false;
  bool has_addend_ = false;
  Coefficients<Design> sum_;
  Coefficients<Design> addend_;

  Lane lanes_[Design::kSlots];
  Tag tags_[kDepth];
};

}  // namespace ntru
