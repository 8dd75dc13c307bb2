// The first half of decryption: from F*e to a candidate for the padded text.
//
// Nothing is checked here. The candidate is encrypted again, and only that verdict counts.
#pragma once

#include "../../lib/mod3.hpp"
#include "mask.hpp"

namespace ntru {
namespace sves {

/// m' = e + 3 F*e, centred, modulo 3; and R = e - m' modulo 4, which is all that the mask needs.
class CentredReducer {
 public:
  using Ram = NoRam;
  bool done = false;

  CentredReducer() {
    NTRU_INLINE
    NTRU_REGISTERS(line_)
  }

  void step(In<Item<kQBits>>& products, In<Item<kQBits>>& ciphertexts, Out<Item<2>>& masked,
            Out<Item<2>>& low_bits) {
    NTRU_INLINE
    Item<2> trit = line_[1].low_bits;
    Item<2> low = trit;
    trit.value = Mod3ByTable::finish(partial_, centring_);
    low.value = low.value - trit.value;
    if (line_[1].valid) {
      masked.write(trit);
      low_bits.write(low);
    }
    done = line_[1].valid && trit.end;

    constexpr int kHalf = 1 << (kQBits - 1);
    partial_ = Mod3ByTable::shrink(unsigned(residue_));
    centring_ = residue_ > kHalf ? 1 : 0;  // -q is 1 modulo 3.
    residue_ = unsigned(e_.token.value) + 3 * unsigned(product_.token.value);

    Tag tag;
    tag.valid = product_.present && e_.present;
    tag.low_bits.value = e_.token.value;
    tag.low_bits.last = e_.token.last;
    tag.low_bits.end = e_.token.end;
    shift_in(line_, tag);
    product_.refill(products, tag.valid);
    e_.refill(ciphertexts, tag.valid);
  }

 private:
  struct Tag {
    bool valid = false;
    Item<2> low_bits;  // of e
  };

  Held<Item<kQBits>> product_;
  Held<Item<kQBits>> e_;
  Tag line_[2];
  ap_uint<kQBits> residue_ = 0;
  Mod3ByTable::Partial partial_ = 0;
  ap_uint<2> centring_ = 0;
};

/// t = m' - mask modulo 3, and three bits for each two trits. The pair (2, 2) has no three bits; it
/// gives 0, which encrypts to something else.
class Unmasker {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Item<2>>& masked, In<Item<2>>& masks, Out<Item<3>>& groups) {
    NTRU_INLINE
    const bool moving = masked_.present && mask_.present;
    const Item<2>& item = masked_.token;
    const int difference = item.value - mask_.token.value;
    const ap_uint<2> trit = difference < 0 ? difference + 3 : difference;

    Item<3> group;
    group.value = has_first_ ? 3 * int(first_) + int(trit) : 0;
    group.last = item.last;
    group.end = item.end;
    if (moving && (has_first_ || item.last || item.end)) groups.write(group);
    done = moving && item.end;
    if (moving) {
      first_ = trit;
      has_first_ = !has_first_ && !item.last;
    }
    masked_.refill(masked, moving);
    mask_.refill(masks, moving);
  }

 private:
  Held<Item<2>> masked_;
  Held<Item<2>> mask_;
  bool has_first_ = false;
  ap_uint<2> first_ = 0;
};

/// From F*e and e to the candidate's bytes.
inline void unmasking_graph(Channel<Suite>& suite, Channel<Item<kQBits>>& products,
                            Channel<Item<kQBits>>& ciphertexts, Channel<Item<8>>& candidates) {
  using Packer = Gearbox<3, 8, TextByteCount>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Suite, for_mask, 4);
  NTRU_CHANNEL(Suite, for_packer, 4);
  NTRU_CHANNEL(Item<2>, masked, 4096);
  NTRU_CHANNEL(Item<2>, low_bits, 4);
  NTRU_CHANNEL(Item<2>, trits, 4);
  NTRU_CHANNEL(Item<3>, groups, 4);

  NTRU_STAGE(settings, SuiteFanOut<2>, suite, for_mask, for_packer);
  NTRU_STAGE(reducer, CentredReducer, products, ciphertexts, masked, low_bits);
  NTRU_GRAPH(mask, mask_generator, for_mask, low_bits, trits);
  NTRU_STAGE(unmasker, Unmasker, masked, trits, groups);
  NTRU_STAGE(packer, Packer, for_packer, groups, candidates);
}

}  // namespace sves
}  // namespace ntru
