// Turns an engine's sums into result words: times 3, plus the addend, modulo q, centred, modulo 3,
// and packed.
#pragma once

#include "../../lib/mod3.hpp"
#include "../../lib/streams.hpp"
#include "tokens.hpp"

namespace ntru {

/// It has a lane for each value of a token of sums. With a `SumSizes` of fewer than a bus word's,
/// a row takes several clocks. A product is always whole rows, from coefficient 0 upwards.
template <class Design, class Sums = Design>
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
    if (leaving.valid) packer_.merge(leaving.reopened);
    if (leaving.closes_word || leaving.end) {
      Beat<Design> beat;
      beat.word = packer_.word();
      beat.end = leaving.end;
      finished.write(beat);
    }
    done = leaving.end;
    if (tags_[2].valid) pack(tags_[2].offset);
    if (tags_[1].valid) centre();
    if (tags_[0].valid) add();

    // End tokens stay in their holding registers. So a call that was cut short never waits for a
    // missing addend, and surplus addends are dropped.
    const bool open = configured_ && !flushing_;
    const bool taking = open && sum_.ready() && (addend_.present || !finish_.add);
    const bool drops_addend = (taking && at_row_end()) || sum_.ended();
    Tag entering;
    entering.end = open && sum_.ended() && addend_.ended();
    entering.offset = offset_;
    entering.reopened = reopened_;
    if (taking) scale();
    if (taking || flushing_) place(entering);
    shift_in(tags_, entering);

    sum_.refill(sums, taking);
    addend_.refill(addends, drops_addend && !addend_.ended());
    highest_ = unsigned(finish_.mask) / 2 + unsigned(finish_.half_positive);
    if (!configured_) configured_ = finish.read_nb(finish_);
  }

 private:
  static constexpr int kBits = Design::kCoefficientBits;
  static constexpr int kLanes = Sums::kSlots;
  static constexpr int kParts = Design::kSlots / kLanes;  // of a row
  static constexpr int kDepth = 4;
  static_assert(kParts * kLanes == Design::kSlots, "a row is whole tokens of sums");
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
    Coefficient addend = 0;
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
      lanes_[lane].addend = 0;
    }
  }

  void scale() {
    NTRU_INLINE
    Coefficient row[Design::kSlots];
    Coefficient addends[kLanes];
    NTRU_REGISTERS(row)
    NTRU_REGISTERS(addends)
    for (int slot = 0; slot < Design::kSlots; ++slot) {
      NTRU_UNROLL
      row[slot] = get_field<kBits>(addend_.token.word, slot * kBits);
    }
    Select<kParts>::copy(addends, row, unsigned(part_), kLanes);
    for (int lane = 0; lane < kLanes; ++lane) {
      NTRU_UNROLL
      const unsigned sum = get_field<kBits>(sum_.token.word, lane * kBits);
      lanes_[lane].scaled = sum + (finish_.triple ? sum << 1 : 0U);
      lanes_[lane].addend = finish_.add ? addends[lane] : Coefficient(0);
    }
  }

  void add() {
    NTRU_INLINE
    for (int index = 0; index < kLanes; ++index) {
      NTRU_UNROLL
      Lane& lane = lanes_[index];
      lane.residue = unsigned(lane.scaled + lane.addend) & unsigned(finish_.mask);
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

  Lane lanes_[kLanes];
  Tag tags_[kDepth];
  ColumnPacker<Design::kSlots, kLanes> packer_;
};

}  // namespace ntru
