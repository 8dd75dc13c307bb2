// A cyclic product on a filter of fewer lanes than N: several passes, whose results are added.
//
//   operands -> feeder -> filter -> adder -> results
//
// With L lanes, pass p gets both operands turned by p L positions. The lanes then hold the next L
// values, and the results still leave in the same order.
#pragma once

#include "filter.hpp"

namespace ntru {

/// A product of length N, on about N / `Folds` lanes.
template <class GroupType, int N, int Folds>
struct Folding {
  using Group = GroupType;
  static constexpr int kN = N;
  static constexpr int kLanes = ceil_div(N, Folds* Group::kSize) * Group::kSize;
  static constexpr int kPasses = ceil_div(N, kLanes);

  using Input = OperandsOf<Group>;
  using Result = Item<Group::kSumBits>;
  using Pass = Filter<Group, N, kLanes>;
};

/// Passes a product's operands on as they come, and then again from RAM for each further pass.
template <class Shape>
class PassFeeder {
  static constexpr int kN = Shape::kN;
  static constexpr int kHeldBits = Shape::Group::kHeldBits;
  static constexpr int kLineBits = Shape::Group::kLineBits;
  using Row = ap_uint<kHeldBits + kLineBits>;
  static_assert(kN - Shape::kLanes >= NTRU_RAM_DISTANCE, "the second pass would start too soon");

 public:
  using Ram = RamShape<Row, 1, kN, RamKind::kBlock>;
  bool done = false;

  void step(Banks<Ram>& ram, In<typename Shape::Input>& in, Out<typename Shape::Input>& out) {
    NTRU_INLINE
    typename Shape::Input sent = given_;
    if (replayed_) {
      sent.held = beyond_n_ ? 0 : int(get_field<kHeldBits>(fetched_, 0));
      sent.line = get_field<kLineBits>(fetched_, kHeldBits);
      sent.end = false;
    }
    if (replayed_ || has_given_) out.write(sent);
    done = has_given_ && given_.end;

    replayed_ = pass_ != 0;
    beyond_n_ = wrapped_;
    if (replayed_) fetched_ = ram[0][row_];
    has_given_ = !replayed_ && in.read_nb(given_);
    if (has_given_) ram[0][row_] = unsigned(given_.held) | unsigned(given_.line) << kHeldBits;
    if (replayed_ || has_given_) advance();
  }

 private:
  void advance() {
    NTRU_INLINE
    if (position_ != kN - 1) {
      position_ = position_ + 1;
      wrapped_ = wrapped_ || row_ == kN - 1;
      row_ = row_ == kN - 1 ? 0 : int(row_) + 1;
      return;
    }
    const bool last_pass = pass_ == Shape::kPasses - 1;
    position_ = 0;
    wrapped_ = false;
    pass_ = last_pass ? 0 : int(pass_) + 1;
    first_row_ = last_pass ? 0 : int(first_row_) + Shape::kLanes;
    row_ = first_row_;
  }

  UpTo<Shape::kPasses - 1> pass_ = 0;
  UpTo<kN - 1> position_ = 0;
  UpTo<kN - 1> first_row_ = 0;
  UpTo<kN - 1> row_ = 0;
  bool wrapped_ = false;

  bool has_given_ = false;
  typename Shape::Input given_;
  bool replayed_ = false;
  bool beyond_n_ = false;
  Row fetched_ = 0;
};

/// Adds up a product's passes in RAM. The results leave during the last.
template <class Shape>
class PassAdder {
  using Result = typename Shape::Result;
  using Sum = ap_uint<Shape::Group::kSumBits>;

 public:
  using Ram = RamShape<Sum, 1, Shape::kN, RamKind::kBlock>;
  bool done = false;

  void step(Banks<Ram>& ram, In<Result>& in, Out<Result>& out) {
    NTRU_INLINE
    Result total = part_;
    total.value = Shape::Group::add(in_first_pass_ ? Sum(0) : so_far_, part_.value);
    const bool storing = has_part_ && !in_last_pass_;
    const unsigned stored_row = part_row_;
    if (has_part_ && (in_last_pass_ || part_.end)) out.write(total);
    done = has_part_ && part_.end;

    has_part_ = in.read_nb(part_);
    part_row_ = row_;
    in_first_pass_ = pass_ == 0;
    in_last_pass_ = pass_ == Shape::kPasses - 1;
    if (has_part_ && !in_first_pass_) so_far_ = ram[0][row_];
    if (storing) ram[0][stored_row] = total.value;
    if (!has_part_) return;
    row_ = part_.last ? 0 : int(row_) + 1;
    if (part_.last) pass_ = in_last_pass_ ? 0 : int(pass_) + 1;
  }

 private:
  UpTo<Shape::kPasses - 1> pass_ = 0;
  UpTo<Shape::kN - 1> row_ = 0;

  bool has_part_ = false;
  Result part_;
  UpTo<Shape::kN - 1> part_row_ = 0;
  bool in_first_pass_ = false;
  bool in_last_pass_ = false;
  Sum so_far_ = 0;
};

/// `Shape` is a `Folding`.
template <class Shape>
GraphIf<Shape::kPasses == 1> product_graph(Channel<typename Shape::Input>& operands,
                                           Channel<typename Shape::Result>& results) {
  NTRU_DATAFLOW
  NTRU_STAGE(filter, typename Shape::Pass, operands, results);
}

template <class Shape>
GraphIf<Shape::kPasses != 1> product_graph(Channel<typename Shape::Input>& operands,
                                           Channel<typename Shape::Result>& results) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(typename Shape::Input, passes, 4);
  NTRU_CHANNEL(typename Shape::Result, parts, 4);

  NTRU_STAGE(feeder, PassFeeder<Shape>, operands, passes);
  NTRU_STAGE(filter, typename Shape::Pass, passes, parts);
  NTRU_STAGE(adder, PassAdder<Shape>, parts, results);
}

}  // namespace ntru
