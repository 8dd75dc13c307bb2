// The one wide product, which is r h to encapsulate and f c to decapsulate, and the ciphertext.
#pragma once

#include "../../lib/routing.hpp"
#include "sampling.hpp"

namespace ntru {
namespace kem {

/// Appends the coefficient that makes the sum zero. Of a ciphertext it also gives the residues
/// modulo 4, the last of which is flawed if a spare bit was set.
template <int Bits>
class DenseCompleter {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Mode>& mode, In<Item<Bits>>& stored, Out<Item<Bits>>& whole, Out<Item<2>>& low) {
    NTRU_INLINE
    if (!mode_.arrived(mode)) return;
    Item<Bits> given;
    if (!last_due_ && !stored.read_nb(given)) return;
    Item<Bits> item;
    item.value = last_due_ ? minus_sum_ : given.value;
    item.last = last_due_;
    item.end = done = given.end;
    Item<2> residue;
    residue.value = item.value;
    residue.last = item.last;
    residue.flawed = spare_bits_set_;
    residue.end = item.end;
    whole.write(item);
    if (mode_.decapsulating || item.end) low.write(residue);

    minus_sum_ = last_due_ ? 0 : int(minus_sum_) - int(given.value);
    spare_bits_set_ = given.flawed;
    last_due_ = given.last;
  }

 private:
  Latched<Mode> mode_;
  ap_uint<Bits> minus_sum_ = 0;
  bool last_due_ = false;
  bool spare_bits_set_ = false;
};

template <class Design>
void dense_product_graph(Channel<Mode>& mode, Channel<Word>& dense, Channel<Octet<2>>& r,
                         Channel<Octet<2>>& f, Channel<Item<Design::kQBits>>& products,
                         Channel<Item<2>>& low_ciphertexts) {
  using Unpacker = FieldUnpacker<Design::kQBits, Design::kN - 1>;
  using Shape = typename Design::template Product<TritByDense<Design::kQBits>>;
  constexpr int kWaiting = depth_for(1, Design::kOctets);
  NTRU_DATAFLOW
  NTRU_CHANNEL(Item<Design::kQBits>, stored, 4);
  NTRU_CHANNEL(Item<Design::kQBits>, line, 4);
  NTRU_CHANNEL(Octet<2>, held, kWaiting);

  NTRU_STAGE(unpacker, Unpacker, dense, stored);
  NTRU_STAGE(completer, DenseCompleter<Design::kQBits>, mode, stored, line, low_ciphertexts);
  NTRU_STAGE(merge, Merge<Octet<2>>, r, f, held);
  NTRU_GRAPH(convolution, convolution_graph<Shape>, held, line, products);
}

/// c = r h + lift(m). The product's coefficient N - 1, which comes first, is not stored, and so the
/// lift is added one position late.
template <int Bits>
class MessageAdder {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Item<Bits>>& products, In<Lifted>& lifted, Out<Item<Bits>>& ciphertexts) {
    NTRU_INLINE
    if (heads_.present()) {
      const unsigned sign = get_bit(lifted_, 2) ? ~3U : 0U;
      Item<Bits> item = heads_.first.token;
      item.value = unsigned(item.value) + (sign | unsigned(lifted_));
      done = item.end;
      if (started_ || item.end) ciphertexts.write(item);
      lifted_ = heads_.second.token.value;
      started_ = !item.last;
    }
    heads_.refill(products, lifted);
  }

 private:
  Both<Item<Bits>, Lifted> heads_;
  ap_uint<3> lifted_ = 0;
  bool started_ = false;
};

template <class Design>
void ciphertext_graph(Channel<Item<Design::kQBits>>& products, Channel<Lifted>& lifted,
                      Channel<Word>& ciphertexts) {
  using Packer = FieldPacker<Design::kQBits, Design::kN - 1>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Item<Design::kQBits>, coefficients, 4);

  NTRU_STAGE(adder, MessageAdder<Design::kQBits>, products, lifted, coefficients);
  NTRU_STAGE(packer, Packer, coefficients, ciphertexts);
}

}  // namespace kem
}  // namespace ntru
