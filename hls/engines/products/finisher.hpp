// Turns an engine's sums into result words: times 3, plus the addend, modulo q, centred, modulo 3,
// and packed.
#pragma once

#include "../../lib/mod3.hpp"
#include "../../lib/streams.hpp"
#include "tokens.hpp"

namespace ntru {

/// A product's sums are whole rows, from coefficient 0 upwards.
///
/// \tparam Sums   the sizes of a token of sums: a row, or a `SumSizes` of fewer values
/// \tparam Lanes  values a clock. With fewer than a row's it is smaller, and a row takes longer
template <class Design, class Sums = Design, int Lanes = Sums::kSlots>
class Finisher {
 public:
  using Ram = NoRam;
  bool done = false;

  Finisher() {
    NTRU_INLINE
    NTRU_REGISTERS(lanes_)
    NTRU_REGISTERS(tags_)
  }

  void step(In<Finish<Design>>& finish, In<Coefficients<Sums>>& sums,
            In<Coefficients<Design>>& addends, Out<Beat<Design>>& finished) {
    NTRU_INLINE
    const Tag leaving = tags_[kDepth - 1];
    if (leaving.valid || leaving.end) {
      Beat<Design> beat;
      beat.word = packer_.merge(leaving.reopened);
      beat.end = leaving.end;
      if (leaving.closes_word || leaving.end) finished.write(beat);
    }
    done = leaving.end;
    if (tags_[2].valid) pack(tags_[2].offset);
    if (tags_[1].valid) centre();
    if (tags_[0].valid) add();

    // End tokens stay in their holding registers. So a call that was cut short never waits for a
    // missing addend, and surplus addends are dropped.
    const bool open = configured_ && !flushing_;
    const bool taking = open && sum_.ready() && (addend_.present || !finish_.add);
    const bool drops_sum = taking && unsigned(part_) % kTokenParts == kTokenParts - 1;
    const bool drops_addend = (taking && at_row_end()) || sum_.ended();
    Tag entering;
    entering.end = open && sum_.ended() && addend_.ended();
    entering.offset = offset_;
    entering.reopened = reopened_;
    if (taking) scale();
    if (taking || flushing_) place(entering);
    shift_in(tags_, entering);

    sum_.refill(sums, drops_sum);
    addend_.refill(addends, drops_addend && !addend_.ended());
    highest_ = unsigned(finish_.mask) / 2 + unsigned(finish_.half_positive);
    if (!configured_) configured_ = finish.read_nb(finish_);
  }

 private:
  static constexpr int kBits = Design::kCoefficientBits;
  static constexpr int kLanes = Lanes;
  static constexpr int kParts = Design::kSlots / kLanes;  // of a row
  static constexpr int kTokenParts = Sums::kSlots / kLanes;
  static constexpr int kDepth = 4;
  static_assert(is_power_of_two(Lanes) && is_power_of_two(Sums::kSlots) && Lanes <= Sums::kSlots &&
                    Sums::kSlots <= Design::kSlots,
                "a row is whole tokens of sums, and a token whole steps");
  using Coefficient = typename Design::Coefficient;
  using Mod3 = typename Design::Mod3;

  struct Tag {
    bool valid = false;
    bool end = false;
    Offset offset = 0;
    bool reopened = false;
    bool closes_word = false;
  };

  struct Lane {
    Coefficient scaled = 0;
    Coefficient residue = 0;
    Coefficient kept_residue = 0;  // zero if the result is a trit
    typename Mod3::Partial partial = 0;
    bool is_negative = false;
  };

  bool at_row_end() const {
    NTRU_INLINE
    return kParts == 1 || part_ == kParts - 1;
  }

  /// Where a product's last row runs over the top of a word, a row of zeros follows to flush it.
  void place(Tag& tag) {
    NTRU_INLINE
    const bool row_ends = at_row_end();
    tag.valid = true;
    if (flushing_) zero();
    part_ = part_ + 1;
    if (!row_ends) return;

    const bool fills = offset_ >= finish_.narrowing;
    const bool last = flushing_ || row_ == finish_.last_row;
    tag.closes_word = fills || last;
    flushing_ = !flushing_ && last && offset_ > finish_.narrowing;
    offset_ = last && !flushing_ ? Offset(0) : Offset(offset_ - finish_.narrowing);
    row_ = last ? 0 : int(row_) + 1;
    reopened_ = fills;
  }

  void zero() {
    NTRU_INLINE
    for (int lane = 0; lane < kLanes; ++lane) {
      NTRU_UNROLL
      lanes_[lane].scaled = 0;
    }
    addend_row_ = 0;
  }

  template <int Parts, class Word>
  static void pick(Coefficient (&values)[Lanes], const Word& word, unsigned part) {
    NTRU_INLINE
    Coefficient all[Parts * Lanes];
    NTRU_REGISTERS(all)
    for (int index = 0; index < Parts * Lanes; ++index) {
      NTRU_UNROLL
      all[index] = get_field<kBits>(word, index * kBits);
    }
    Select<Parts>::copy(values, all, part, Lanes);
  }

  void scale() {
    NTRU_INLINE
    Coefficient sums[kLanes];
    NTRU_REGISTERS(sums)
    pick<kTokenParts>(sums, sum_.token.word, unsigned(part_));
    for (int lane = 0; lane < kLanes; ++lane) {
      NTRU_UNROLL
      const unsigned sum = sums[lane];
      lanes_[lane].scaled = sum + (finish_.triple ? sum << 1 : 0U);
    }
    addend_row_ = finish_.add ? addend_.token.word : typename Design::Packed(0);
    addend_part_ = part_;
  }

  void add() {
    NTRU_INLINE
    Coefficient addends[kLanes];
    NTRU_REGISTERS(addends)
    pick<kParts>(addends, addend_row_, unsigned(addend_part_));
    for (int index = 0; index < kLanes; ++index) {
      NTRU_UNROLL
      Lane& lane = lanes_[index];
      // The sum, as 2a - (-2b - 1) halved. Synthesis cannot swap a subtraction's operands, so the
      // register feeds the carry chain and the choice of the addend shares the adder's LUT.
      const unsigned twice = 2 * unsigned(lane.scaled) - ~(2 * unsigned(addends[index]));
      lane.residue = twice / 2 & unsigned(finish_.mask);
    }
  }

  void centre() {
    NTRU_INLINE
    for (int index = 0; index < kLanes; ++index) {
      NTRU_UNROLL
      Lane& lane = lanes_[index];
      lane.kept_residue = finish_.mod3 ? Coefficient(0) : lane.residue;
      lane.partial = Mod3::shrink(unsigned(lane.residue));
      lane.is_negative = lane.residue > highest_;
    }
  }

  void pack(Offset offset) {
    NTRU_INLINE
    const unsigned minus_q = finish_.odd_modulus_bits ? 1U : 2U;  // modulo 3
    Coefficient values[kLanes];
    NTRU_REGISTERS(values)
    for (int index = 0; index < kLanes; ++index) {
      NTRU_UNROLL
      const Lane& lane = lanes_[index];
      const unsigned trit = Mod3::finish(lane.partial, lane.is_negative ? minus_q : 0U);
      values[index] = unsigned(lane.kept_residue) | (finish_.mod3 ? trit : 0U);
    }
    packer_.take(values, offset);
  }

  bool configured_ = false;
  Finish<Design> finish_;
  Coefficient highest_ = 0;  // the largest residue that centring leaves alone

  Held<Coefficients<Sums>> sum_;
  Held<Coefficients<Design>> addend_;

  // The place of the next sums.
  typename Design::RowIndex row_ = 0;
  UpTo<kParts - 1> part_ = 0;
  Offset offset_ = 0;
  bool reopened_ = false;
  bool flushing_ = false;

  // The addend's part is picked a step after the sums', where the adder's LUT has inputs to spare.
  typename Design::Packed addend_row_ = 0;
  UpTo<kParts - 1> addend_part_ = 0;
  Lane lanes_[kLanes];
  Tag tags_[kDepth];
  ColumnPacker<Design::kSlots, kLanes> packer_;
};

/// For a design that says how many lanes keep up with it.
template <class Design>
using SizedFinisher = Finisher<Design, Design, Design::kFinisherLanes>;

}  // namespace ntru
