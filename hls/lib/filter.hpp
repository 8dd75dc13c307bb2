// A cyclic product as a transposed filter: out[t] is the sum over j of held[j] line[(t + j) mod N].
//
// One operand arrives a value a clock and stays in the lanes. The other, the line, is broadcast to
// them for two turns. Sums pass along the lanes and leave a value a clock, so nothing is rotated or
// unloaded. For a convolution, send one operand downwards: results leave in the line's direction.
//
//   head: the line's first turn --+----------+---- ... ----+
//   tail: its second, from RAM  --|-+--------|-+-- ... ----|-+
//                                 v v        v v           v v
//                          0 -> group 0 -> group 1 -> ... last group -> out
//
// While one product is on its second turn the next begins its first, and the groups change over
// one by one. So with G lanes in a group, a product can start every N + G - 1 steps.
//
// filter_lanes.hpp has the kinds of group. Within a step each register is read before it is
// written, so the code runs from last to first.
#pragma once

#include "filter_lanes.hpp"
#include "streams.hpp"

namespace ntru {

/// One position of both operands.
template <int HeldBits, int LineBits>
struct Operands {
  ap_uint<HeldBits> held = 0;
  ap_uint<LineBits> line = 0;
  bool end = false;
};

template <class Group>
using OperandsOf = Operands<Group::kHeldBits, Group::kLineBits>;

/// The groups and their change-over. Counting steps from a product's first, `held` is held[s] in
/// step s, and line[i] is due in step i + G: on `head` for i < N, and after that on `tail`.
template <class Group, int Groups>
class FilterLanes {
 public:
  using Held = ap_uint<Group::kHeldBits>;
  using Line = ap_uint<Group::kLineBits>;
  using Sum = ap_uint<Group::kSumBits>;
  static_assert(Groups * Group::kSize <= 1024, "Vitis partitions no array beyond 1024 elements");

  FilterLanes() {
    NTRU_INLINE
    NTRU_REGISTERS(recent_)
    NTRU_REGISTERS(sections_)
    clear(recent_);
  }

  /// The value that was given as `held` G steps ago.
  Held oldest() const {
    NTRU_INLINE
    return recent_[kSize - 1];
  }

  /// out[t] in step t + (Groups + 1) G + 1 + Group::kDelay, before the group's correction.
  Sum sum() const {
    NTRU_INLINE
    return sections_[Groups - 1].group.sum();
  }

  /// `gathered` comes with the last held value of each group, and `turning` with the last head.
  void step(Held held, Line head, Line tail, bool gathered, bool turning) {
    NTRU_INLINE
    for (int index = Groups - 1; index >= 0; --index) {
      NTRU_UNROLL
      Section& section = sections_[index];
      const Section& before = sections_[index == 0 ? 0 : index - 1];
      const Sum entering = index == 0 ? Sum(0) : before.group.sum();
      section.group.step(section.held, section.line, entering, index * kSize);
      section.line = section.on_head ? head : tail;
      if (section.loading) load(section);
      section.loading = gathered && !section.on_head && (index == 0 || before.on_head);
      section.on_head = section.loading || (section.on_head && !turning);
    }
    shift_in(recent_, held);
  }

 private:
  static constexpr int kSize = Group::kSize;

  struct Section {
    Section() {
      NTRU_INLINE
      NTRU_REGISTERS(held)
      clear(held);
    }
    Group group;
    Held held[kSize];
    Line line = 0;  // A copy for each group bounds the fan-out.
    bool loading = false;
    bool on_head = false;
  };

  void load(Section& section) {
    NTRU_INLINE
    for (int lane = 0; lane < kSize; ++lane) {
      NTRU_UNROLL
      section.held[lane] = recent_[kSize - 1 - lane];
    }
  }

  Held recent_[kSize];
  Section sections_[Groups];
};

/// Takes the N positions of each product, and gives its N results. With fewer lanes than N, the
/// held values beyond them count as zero. Nothing that it decides depends on a value.
///
/// Results go on leaving between products, but pause while a product that has begun lacks input.
template <class Group, int N, int Lanes = ceil_div(N, Group::kSize) * Group::kSize>
class Filter {
  static constexpr int kSize = Group::kSize;
  static constexpr int kRows = N - 1;  // With two registers, they delay the line by N steps.
  using Core = FilterLanes<Group, Lanes / kSize>;
  using Line = typename Core::Line;
  using Sum = typename Core::Sum;

 public:
  static constexpr int kPeriod = N + kSize - 1;
  static_assert(is_power_of_two(kSize) && kSize > Group::kDelay + 1, "unsupported group");
  static_assert(Lanes % kSize == 0 && Lanes <= kPeriod, "whole groups, and none without work");
  static_assert(kRows > NTRU_RAM_DISTANCE, "the line would be read too soon");

  using Ram = RamShape<Line, 1, kRows, RamKind::kBlock>;
  bool done = false;

  Filter() {
    NTRU_INLINE
    NTRU_REGISTERS(heads_)
    NTRU_REGISTERS(last_positions_)
    NTRU_REGISTERS(last_lanes_)
    clear(heads_);
    clear(last_positions_);
    clear(last_lanes_);
  }

  void step(Banks<Ram>& ram, In<OperandsOf<Group>>& operands, Out<Item<Group::kSumBits>>& results) {
    NTRU_INLINE
    const bool sending = move_.valid && leaving_;
    Item<Group::kSumBits> result;
    result.value = Group::add(lanes_.sum(), correction_);
    result.last = sent_ == N - 1;
    result.end = ended_ && in_flight_ == 0;
    if (sending || result.end) results.write(result);
    done = result.end;

    if (move_.valid) advance(ram);
    const bool opened = take(operands);
    in_flight_ = int(in_flight_) + int(opened) - int(sending && result.last);
  }

 private:
  /// What the lanes do in the next step. It is a register, because `valid` enables all of them.
  struct Move {
    bool valid = false;
    typename Core::Held held = 0;
    Line line = 0;
    bool gathered = false;
    bool last_position = false;
    bool last_lane = false;
  };

  /// Returns whether a product began.
  bool take(In<OperandsOf<Group>>& operands) {
    NTRU_INLINE
    OperandsOf<Group> given;
    const bool got = !resting_ && operands.read_nb(given);
    const bool taking = got && !given.end;
    const bool between = position_ == 0;
    if (got && given.end) ended_ = true;

    move_.valid = taking || resting_ || (between && in_flight_ != 0);
    move_.held = taking && !lanes_full_ ? int(given.held) : 0;
    move_.line = given.line;
    move_.gathered = unsigned(position_) % kSize == kSize - 1;
    move_.last_position = position_ == N - 1;
    move_.last_lane = position_ == Lanes - 1;
    if (taking || resting_) {
      const bool closing = position_ == kPeriod - 1;
      resting_ = !closing && (resting_ || move_.last_position);
      lanes_full_ = !closing && (lanes_full_ || move_.last_lane);
      position_ = closing ? 0 : int(position_) + 1;
    }
    return taking && between;
  }

  void advance(Banks<Ram>& ram) {
    NTRU_INLINE
    const bool at_last = sent_ == N - 1;
    if (leaving_) sent_ = at_last ? 0 : int(sent_) + 1;
    leaving_ = last_lanes_[kSize + Group::kDelay] || (leaving_ && !at_last);

    const bool counted = last_lanes_[kSize];
    if (counted) correction_ = Group::add(shortfall_, Sum(-Group::kSurplus * Lanes));
    shortfall_ = Group::add(counted ? Sum(0) : shortfall_, Group::shortfall(lanes_.oldest()));

    const Line head = heads_[kSize - 1];
    lanes_.step(move_.held, head, tail_, move_.gathered, last_positions_[kSize - 1]);
    delay(ram, head);
    shift_in(heads_, move_.line);
    shift_in(last_positions_, move_.last_position);
    shift_in(last_lanes_, move_.last_lane);
  }

  void delay(Banks<Ram>& ram, Line head) {
    NTRU_INLINE
    tail_ = fetched_;
    if (wrapped_) fetched_ = ram[0][read_row_];
    ram[0][write_row_] = head;
    write_row_ = read_row_;
    wrapped_ = wrapped_ || read_row_ == kRows - 1;
    read_row_ = read_row_ == kRows - 1 ? 0 : int(read_row_) + 1;
  }

  UpTo<kPeriod - 1> position_ = 0;
  bool resting_ = false;  // for the G - 1 steps after a product's last position
  bool lanes_full_ = false;
  bool ended_ = false;
  ap_uint<2> in_flight_ = 0;
  Move move_;

  Line heads_[kSize];
  bool last_positions_[kSize];
  bool last_lanes_[kSize + Group::kDelay + 1];
  UpTo<kRows - 1> write_row_ = 0;
  UpTo<kRows - 1> read_row_ = 1;
  bool wrapped_ = false;
  Line fetched_ = 0;
  Line tail_ = 0;

  Core lanes_;
  Sum shortfall_ = 0;
  Sum correction_ = 0;
  bool leaving_ = false;
  UpTo<N - 1> sent_ = 0;
};

}  // namespace ntru
