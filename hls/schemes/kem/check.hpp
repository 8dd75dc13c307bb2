// Whether the recovered r and m give the ciphertext back, by ternary products alone.
//
// With v = u f + 3 r g, they do exactly if a = f c is L(v) modulo q. The lift L(u) is u for HPS and
// (x - 1) u for HRSS, and h f = 3 L(g). recovery.hpp gives u, and the r that is called r' below.
//
// The reference accepts when r = (c - L(u)) hq modulo q and Phi is ternary. Both test the spare
// bits and the weight alike, so suppose that those pass, and write b = c - L(u). At x = 1, c, L(u)
// and h are zero modulo q. Phi(1) = N is odd, so what holds modulo Phi and x - 1 holds modulo
// x^N - 1.
//
// 1. If r is ternary, then r' = r, because 4 divides q. So r' h = b modulo Phi, and both sides are
//    zero at x = 1. Hence r' h = b.
// 2. If r' h = b, then r' = b hq = r modulo q and Phi. Both end in a zero coefficient, so r is r',
//    which is ternary.
// 3. f is a unit modulo q and Phi, so r' h = b holds exactly when it does after multiplying by f.
//    That equation is 3 L(r' g) = a - L(u f), which is the check.
//
// This needs only what the host demands of every key: hq is invertible, and f and g are ternary.
#pragma once

#include "operands.hpp"

namespace ntru {
namespace kem {

/// The bits that a sum of up to `most`, a constant below 2^16, can have.
///
/// Yosys would find the others to be zero by itself, but needs a pass over the whole design for
/// each register in a row.
inline unsigned bits_of(int most) {
  NTRU_INLINE
  unsigned mask = unsigned(most) | unsigned(most) >> 1;
  mask |= mask >> 2;
  mask |= mask >> 4;
  return mask | mask >> 8;
}

/// A short row of lanes that adds ternary products. Each adds its product plus one, so that no sum
/// is negative and a lane has only the bits that its place needs.
template <int Size>
class Tally {
 public:
  Tally() {
    NTRU_INLINE
    NTRU_REGISTERS(sums_)
    clear(sums_);
  }

  unsigned sum() const {
    NTRU_INLINE
    return sums_[Size - 1];
  }

  /// It holds the trits at bit `low` of held[first] onwards.
  template <int Lanes>
  void step(const ap_uint<4> (&held)[Lanes], int first, int low, unsigned trit) {
    NTRU_INLINE
    shift_in(sums_, UpTo<2 * Size>(0));
    for (int lane = 0; lane < Size; ++lane) {
      NTRU_UNROLL
      const unsigned product = trit_product(unsigned(held[first + lane]) >> low & 3U, trit);
      const unsigned term = (product & 1U) << 1 | (~(product | product >> 1) & 1U);
      sums_[lane] = plus(sums_[lane], term) & bits_of(2 * (lane + 1));
    }
  }

 private:
  /// As a subtraction, whose operands Yosys cannot swap: the sum then feeds the carry chain
  /// directly, and each bit of the term shares its LUT.
  static unsigned plus(unsigned sum, unsigned term) {
    NTRU_INLINE
    return ((sum << 1) - (~term << 1 | 1U)) >> 1;
  }

  UpTo<2 * Size> sums_[Size];
};

/// A filter's group for v. It holds g above f, and its line has r above u.
///
/// Narrow tallies do the lanes' work, two for each product, and one wide adder serves the group.
/// The lower tallies get the line half a group late, so that all four end together.
template <int Bits, int Size>
class CheckGroup {
 public:
  static constexpr int kHeldBits = 4;
  static constexpr int kLineBits = 4;
  static constexpr int kSumBits = Bits;
  static constexpr int kSurplus = 1 + 3;
  static constexpr int kSize = Size;
  static constexpr int kDelay = 3;  // The adders after the tallies.
  using Sum = ap_uint<Bits>;

  CheckGroup() {
    NTRU_INLINE
    NTRU_REGISTERS(lines_)
    NTRU_REGISTERS(passing_)
    clear(lines_);
    clear(passing_);
  }

  static Sum add(unsigned a, unsigned b) {
    NTRU_INLINE
    return a + b;
  }
  static unsigned shortfall(unsigned /*held*/) {
    NTRU_INLINE
    return 0;
  }

  Sum sum() const {
    NTRU_INLINE
    return passing_[Size - 1];
  }

  void step(const ap_uint<4> (&held)[Size], unsigned line, Sum entering, int lanes_before) {
    NTRU_INLINE
    shift_in(passing_, entering);
    for (int place = 0; place < Size; ++place) {
      NTRU_UNROLL
      passing_[place] = unsigned(passing_[place]) & bits_of(kMostOfALane * lanes_before);
    }
    passing_[Size - 1] =
        unsigned(add(passing_[Size - 1], own_)) & bits_of(kMostOfALane * (lanes_before + Size));
    own_ = unsigned(uf_) + 3 * unsigned(rg_);
    uf_ = lower_uf_.sum() + upper_uf_.sum();
    rg_ = lower_rg_.sum() + upper_rg_.sum();

    const unsigned late = lines_[kHalf - 1];
    lower_uf_.step(held, 0, 0, late & 3U);
    lower_rg_.step(held, 0, 2, late >> 2);
    upper_uf_.step(held, kHalf, 0, line & 3U);
    upper_rg_.step(held, kHalf, 2, line >> 2);
    shift_in(lines_, ap_uint<4>(line));
  }

 private:
  static constexpr int kHalf = Size / 2;
  static constexpr int kMostOfALane = 2 * kSurplus;

  ap_uint<4> lines_[kHalf];
  Tally<kHalf> lower_uf_;
  Tally<kHalf> upper_uf_;
  Tally<kHalf> lower_rg_;
  Tally<kHalf> upper_rg_;
  UpTo<2 * Size> uf_ = 0;
  UpTo<2 * Size> rg_ = 0;
  UpTo<kMostOfALane * Size> own_ = 0;
  Sum passing_[Size];
};

/// Compares every coefficient, whatever it finds, and adds the flaws that recovery found.
template <class Design>
class Comparator {
  using Value = Item<Design::kQBits>;

 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Value>& v, In<Value>& a, In<Signal>& earlier_flaws, Out<Signal>& flaws) {
    NTRU_INLINE
    const bool differs = compared_ && expected_ != found_;
    Signal flaw = earlier_.token;
    flaw.flawed = flaw.flawed || failed_;
    const bool judging = judging_ && earlier_.present;
    if (judging) flaws.write(flaw);
    done = judging && flaw.end;
    earlier_.refill(earlier_flaws, judging);

    failed_ = differs || (failed_ && !judging);
    const bool waiting = closing_ || judging_;
    judging_ = closing_ || (judging_ && !judging);
    closing_ = compared_ = false;
    if (waiting) return;
    if (heads_.present()) take(heads_.first.token, heads_.second.token);
    heads_.refill(v, a);
  }

 private:
  /// For HRSS the first coefficient needs no test: both sides sum to zero.
  void take(const Value& v, const Value& a) {
    NTRU_INLINE
    expected_ = Design::kHrss ? int(previous_) - int(v.value) : int(v.value);
    found_ = a.value;
    compared_ = started_ || !Design::kHrss;
    closing_ = v.last || v.end;
    previous_ = v.value;
    started_ = !v.last;
  }

  Both<Value, Value> heads_;
  typename Design::Coefficient previous_ = 0;
  bool started_ = false;

  typename Design::Coefficient expected_ = 0;
  typename Design::Coefficient found_ = 0;
  bool compared_ = false;
  bool closing_ = false;

  bool failed_ = false;
  bool judging_ = false;
  Held<Signal> earlier_;
};

template <class Design>
void check_graph(Channel<Octet<4>>& f_and_g, Channel<Item<4>>& u_and_r,
                 Channel<Item<Design::kQBits>>& a, Channel<Signal>& earlier_flaws,
                 Channel<Signal>& flaws) {
  using Shape = Folding<CheckGroup<Design::kQBits, Design::kGroup>, Design::kN, Design::kFolds>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Item<Design::kQBits>, v, 4);

  NTRU_GRAPH(convolution, convolution_graph<Shape>, f_and_g, u_and_r, v);
  NTRU_STAGE(comparator, Comparator<Design>, v, a, earlier_flaws, flaws);
}

}  // namespace kem
}  // namespace ntru
