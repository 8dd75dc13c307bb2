// Decapsulation's m and r, from a = f c. They are right if the ciphertext is good.
//
//   u = a k modulo 3 and Phi     lift(m) is u for HPS, and (x - 1) u for HRSS
//   r = (c - lift(m)) hq modulo 4 and Phi, which is enough to know a ternary r
#pragma once

#include "../../lib/mod3.hpp"
#include "operands.hpp"

namespace ntru {
namespace kem {

/// Centres a, and reduces it modulo 3. A copy of a goes to the check.
template <int Bits>
class Centrer {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Item<Bits>>& products, Out<Item<Bits>>& copies, Out<Trit>& trits) {
    NTRU_INLINE
    constexpr unsigned kMinusQ = 3 - (1U << Bits) % 3;
    if (has_a_) {
      Trit trit;
      trit.value = Mod3ByTable::finish(partial_, get_bit(a_.value, Bits - 1) ? kMinusQ : 0U);
      trit.end = done = a_.end;
      trits.write(trit);
      copies.write(a_);
    }
    has_a_ = products.read_nb(a_);
    partial_ = Mod3ByTable::shrink(a_.value);
  }

 private:
  bool has_a_ = false;
  Item<Bits> a_;
  Mod3ByTable::Partial partial_ = 0;
};

/// A coefficient modulo Phi.
struct Reduced : Item<2> {
  ap_uint<2> penultimate = 0;  // Coefficient N - 2, if that came first.
};

/// Subtracts coefficient N - 1 from all, and sends them from 0 upwards. The last `Early` of them,
/// one or two, arrive first, so it needs no buffer.
template <class Lane, int Early>
class PhiReducer {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Item<2>>& products, Out<Reduced>& reduced) {
    NTRU_INLINE
    Item<2> given;
    if (owed_ == 0 && !products.read_nb(given)) return;
    const unsigned minus_top = Lane::negated(top_);
    Reduced item;
    item.penultimate = Lane::add(below_top_, minus_top);
    item.value = Lane::add(given.value, minus_top);
    if (owed_ != 0) item.value = owed_ == 2 ? item.penultimate : ap_uint<2>(0);
    item.last = owed_ == 1;
    item.end = done = given.end;
    if (kept_ == Early || item.end) reduced.write(item);

    if (kept_ != Early) {
      below_top_ = top_;
      top_ = given.value;
      kept_ = kept_ + 1;
    }
    if (item.last) kept_ = 0;
    owed_ = owed_ != 0 ? int(owed_) - 1 : given.last ? Early : 0;
  }

 private:
  ap_uint<2> top_ = 0;
  ap_uint<2> below_top_ = 0;
  ap_uint<2> kept_ = 0;
  ap_uint<2> owed_ = 0;
};

/// From u it makes m, and c - lift(m) modulo 4. An operation is flawed if a spare bit of its
/// ciphertext is set, or if an m of HPS has the wrong weight.
template <class Design>
class MessageRemover {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Reduced>& quotients, In<Item<2>>& low_ciphertexts, Out<Trit>& message,
            Out<Trit>& copies, Out<Item<2>>& blinded, Out<Signal>& flaws) {
    NTRU_INLINE
    if (heads_.present()) {
      const Reduced& given = heads_.first.token;
      const Trit& u = given;
      const Item<2>& c = heads_.second.token;
      Trit m = u;
      unsigned lifted = trit_value(u.value);
      if (Design::kHrss) {  // The lift's coefficient N - 1 is u's N - 2.
        m.value = trit_sum(previous_, trit_negated(trit_sum(u.value, given.penultimate)));
        lifted = trit_value(previous_) - lifted;
      }
      Item<2> b = u;
      b.value = unsigned(c.value) - lifted;
      Signal flaw;  // The last coefficient of m is zero, so the counts are complete before it.
      flaw.flawed = c.flawed || (!Design::kHrss && (ones_ != kHalf || minus_ones_ != kHalf));
      flaw.end = done = u.end;

      message.write(m);
      copies.write(u);
      blinded.write(b);
      if (u.last || u.end) flaws.write(flaw);
      previous_ = u.value;
      ones_ = u.last ? 0 : int(ones_) + int(get_bit(m.value, 0));
      minus_ones_ = u.last ? 0 : int(minus_ones_) + int(get_bit(m.value, 1));
    }
    heads_.refill(quotients, low_ciphertexts);
  }

 private:
  static constexpr int kHalf = Design::kWeight / 2;

  Both<Reduced, Item<2>> heads_;
  ap_uint<2> previous_ = 0;  // A polynomial's last is zero, as the next needs.
  UpTo<Design::kN> ones_ = 0;
  UpTo<Design::kN> minus_ones_ = 0;
};

/// Reads a residue modulo 4 as a trit of r: 3 is -1, and 2, which the check will refuse, is 0. The
/// check gets u below it.
class BlindingReader {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Reduced>& residues, In<Trit>& quotients, Out<Trit>& blinding,
            Out<Item<4>>& u_and_r) {
    NTRU_INLINE
    if (heads_.present()) {
      Trit r = heads_.first.token;
      r.value = r.value == 1 ? 1 : r.value == 3 ? 2 : 0;
      Item<4> both;
      both.value = unsigned(heads_.second.token.value) | unsigned(r.value) << 2;
      both.end = done = r.end;
      blinding.write(r);
      u_and_r.write(both);
    }
    heads_.refill(residues, quotients);
  }

 private:
  Both<Reduced, Trit> heads_;
};

template <class Design>
void recovery_graph(Channel<Item<Design::kQBits>>& products, Channel<Item<2>>& low_ciphertexts,
                    Channel<Octet<2>>& k, Channel<Octet<2>>& hq, Channel<Item<Design::kQBits>>& a,
                    Channel<Trit>& message, Channel<Trit>& blinding, Channel<Item<4>>& u_and_r,
                    Channel<Signal>& flaws) {
  using ProductModulo3 = typename Design::template Product<Modulo3>;
  using ProductModulo4 = typename Design::template Product<Modulo4>;
  // a comes from coefficient N - 1, one earlier than c did, and so u comes from N - 2.
  using ReducerModulo3 = PhiReducer<Modulo3, 2>;
  using ReducerModulo4 = PhiReducer<Modulo4, 1>;
  constexpr int kWaiting = depth_for(1, Design::kN);
  NTRU_DATAFLOW
  NTRU_CHANNEL(Trit, trits, 4);
  NTRU_CHANNEL(Item<2>, unreduced_u, 4);
  NTRU_CHANNEL(Reduced, u, 4);
  NTRU_CHANNEL(Trit, waiting_u, kWaiting);
  NTRU_CHANNEL(Item<2>, blinded, 4);
  NTRU_CHANNEL(Item<2>, unreduced_r, 4);
  NTRU_CHANNEL(Reduced, r, 4);

  NTRU_STAGE(centrer, Centrer<Design::kQBits>, products, a, trits);
  NTRU_GRAPH(modulo_3, convolution_graph<ProductModulo3>, k, trits, unreduced_u);
  NTRU_STAGE(u_reducer, ReducerModulo3, unreduced_u, u);
  NTRU_STAGE(remover, MessageRemover<Design>, u, low_ciphertexts, message, waiting_u, blinded,
             flaws);
  NTRU_GRAPH(modulo_4, convolution_graph<ProductModulo4>, hq, blinded, unreduced_r);
  NTRU_STAGE(r_reducer, ReducerModulo4, unreduced_r, r);
  NTRU_STAGE(reader, BlindingReader, r, waiting_u, blinding, u_and_r);
}

}  // namespace kem
}  // namespace ntru
