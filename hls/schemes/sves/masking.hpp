// The end of encryption: from R = r*h and the padded text to the packed ciphertext.
#pragma once

#include "mask.hpp"

namespace ntru {
namespace sves {

/// e = R + (t + mask mod 3). It is flawed if any trit is rarer than dm0 in that sum.
class MessageAdder {
 public:
  using Ram = NoRam;
  bool done = false;

  MessageAdder() {
    NTRU_INLINE
    NTRU_REGISTERS(counts_)
    clear(counts_);
  }

  void step(In<Suite>& suite, In<Item<kQBits>>& blinded, In<Item<2>>& masks, In<Item<3>>& groups,
            Out<Item<kQBits>>& ciphertexts) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    Item<kQBits> leaving = counted_.token;
    for (int trit = 0; trit < 3; ++trit) {
      NTRU_UNROLL
      if (counts_[trit] < suite_.dm0) leaving.flawed = true;
      if (counted_.present && leaving.last) counts_[trit] = 0;
      if (joined_.present && masked_ == trit) counts_[trit] = counts_[trit] + 1;
    }
    if (counted_.present) ciphertexts.write(leaving);
    done = counted_.ended();

    counted_ = joined_;
    counted_.token.value = joined_.token.value + masked_;

    const bool moving = r_.present && mask_.present && group_.present;
    const int sum = text_trit() + mask_.token.value;
    masked_ = sum >= 3 ? sum - 3 : sum;
    joined_.present = moving;
    joined_.token = r_.token;
    joined_.token.flawed = mask_.token.flawed;

    const bool group_spent = second_ || r_.token.last;
    if (moving) second_ = !group_spent;
    r_.refill(blinded, moving);
    mask_.refill(masks, moving);
    group_.refill(groups, moving && group_spent);
  }

 private:
  /// Three bits of value v stand for v div 3, and then v mod 3.
  int text_trit() const {
    NTRU_INLINE
    const int value = group_.token.value;
    const int high = int(value >= 3) + int(value >= 6);
    return ap_uint<2>(second_ ? value - 3 * high : high);
  }

  Configuration suite_;
  Held<Item<kQBits>> r_;
  Held<Item<2>> mask_;
  Held<Item<3>> group_;
  bool second_ = false;

  Held<Item<kQBits>> joined_;
  ap_uint<2> masked_ = 0;
  Held<Item<kQBits>> counted_;
  ap_uint<11> counts_[3];
};

/// From R and the text's bytes to the slots of e.
inline void masking_graph(Channel<Suite>& suite, Channel<Item<kQBits>>& blinded,
                          Channel<Item<8>>& texts, Channel<Slot>& encrypted) {
  using Tap = LowBitsTap<kQBits, 2>;
  using Unpacker = Gearbox<8, 3, TritPairCount>;
  using Packer = Gearbox<kQBits, protocol::kSlotBits, CiphertextSlotCount>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Suite, for_mask, 4);
  NTRU_CHANNEL(Suite, for_unpacker, 4);
  NTRU_CHANNEL(Suite, for_adder, 4);
  NTRU_CHANNEL(Suite, for_packer, 4);
  NTRU_CHANNEL(Item<kQBits>, blinded_copies, 4096);
  NTRU_CHANNEL(Item<2>, low_bits, 4);
  NTRU_CHANNEL(Item<2>, trits, 4);
  NTRU_CHANNEL(Item<3>, groups, 4);
  NTRU_CHANNEL(Item<kQBits>, coefficients, 4);

  NTRU_STAGE(settings, SuiteFanOut<4>, suite, for_mask, for_unpacker, for_adder, for_packer);
  NTRU_STAGE(tap, Tap, blinded, blinded_copies, low_bits);
  NTRU_GRAPH(mask, mask_generator, for_mask, low_bits, trits);
  NTRU_STAGE(unpacker, Unpacker, for_unpacker, texts, groups);
  NTRU_STAGE(adder, MessageAdder, for_adder, blinded_copies, trits, groups, coefficients);
  NTRU_STAGE(packer, Packer, for_packer, coefficients, encrypted);
}

}  // namespace sves
}  // namespace ntru
