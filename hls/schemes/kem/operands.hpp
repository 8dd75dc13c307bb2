// What brings two polynomials to a filter, a coefficient of each a clock.
//
// Every filter holds the operand that comes downwards, from N - 1, and broadcasts the one that
// comes upwards, from 0. Its results then leave in the order N - 1, 0, 1, ..., N - 2.
#pragma once

#include "point.hpp"

namespace ntru {
namespace kem {

/// The heads of two channels that have equally many tokens.
template <class First, class Second>
struct Both {
  bool present() const {
    NTRU_INLINE
    return first.present && second.present;
  }
  /// Moves both on, if both were present.
  void refill(In<First>& firsts, In<Second>& seconds) {
    NTRU_INLINE
    const bool consumed = present();
    first.refill(firsts, consumed);
    second.refill(seconds, consumed);
  }

  Held<First> first;
  Held<Second> second;
};

/// Takes the N coefficients out of a polynomial's octets. The slots to spare are those above
/// N - 1, so they come first if it runs downwards.
template <int Bits, int N, bool Downwards>
class OctetUnpacker {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Octet<Bits>>& octets, Out<Item<Bits>>& items) {
    NTRU_INLINE
    Item<Bits> item;
    item.value = select_field<Bits, 8>(octet_.token.value, slot_);
    item.last = octet_.token.last && slot_ == kLastSlot;
    item.end = done = octet_.ended();
    const bool spent = item.last || slot_ == 7;
    if (octet_.present) {
      items.write(item);
      slot_ = item.last ? kFirstSlot : int(slot_) + 1;
    }
    octet_.refill(octets, spent);
  }

 private:
  static constexpr int kFirstSlot = Downwards ? 7 - (N - 1) % 8 : 0;
  static constexpr int kLastSlot = (kFirstSlot + N - 1) % 8;

  Held<Octet<Bits>> octet_;
  ap_uint<3> slot_ = kFirstSlot;
};

template <class Group>
class Pairer {
  using HeldItem = Item<Group::kHeldBits>;
  using LineItem = Item<Group::kLineBits>;

 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<HeldItem>& held, In<LineItem>& line, Out<OperandsOf<Group>>& operands) {
    NTRU_INLINE
    OperandsOf<Group> pair;
    pair.held = heads_.first.token.value;
    pair.line = heads_.second.token.value;
    pair.end = done = heads_.present() && heads_.second.token.end;
    if (heads_.present()) operands.write(pair);
    heads_.refill(held, line);
  }

 private:
  Both<HeldItem, LineItem> heads_;
};

/// The product of `held`, whose octets come downwards, and `line`. `Shape` is a `Folding`.
template <class Shape>
void convolution_graph(Channel<Octet<Shape::Group::kHeldBits>>& held,
                       Channel<Item<Shape::Group::kLineBits>>& line,
                       Channel<typename Shape::Result>& results) {
  using Unpacker = OctetUnpacker<Shape::Group::kHeldBits, Shape::kN, true>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Item<Shape::Group::kHeldBits>, coefficients, 4);
  NTRU_CHANNEL(typename Shape::Input, operands, 4);

  NTRU_STAGE(unpacker, Unpacker, held, coefficients);
  NTRU_STAGE(pairer, Pairer<typename Shape::Group>, coefficients, line, operands);
  NTRU_GRAPH(product, product_graph<Shape>, operands, results);
}

}  // namespace kem
}  // namespace ntru
