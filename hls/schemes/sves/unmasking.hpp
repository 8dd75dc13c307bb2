// The first half of decryption: from F*e to R and a candidate for the padded text.
#pragma once

#include "../../lib/mod3.hpp"
#include "mask.hpp"

namespace ntru {
namespace sves {

/// m' = e + 3 F*e, centred, modulo 3; and R = e - m'. It flaws m' if the ciphertext's spare bits,
/// which lie in the spare lanes, are not zero.
template <class Design>
class CentredReducer {
 public:
  using Ram = NoRam;
  bool done = false;

  CentredReducer() {
    NTRU_INLINE
    NTRU_REGISTERS(line_)
    NTRU_REGISTERS(lanes_)
  }

  void step(In<Suite>& suite, In<Residues<Design>>& products, In<Residues<Design>>& ciphertexts,
            Out<Trits<Design>>& masked, Out<Residues<Design>>& blinded) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const Residues<Design> e = line_[2].token;
    Residues<Design> r = e;
    Trits<Design> trits;
    trits.last = e.last;
    trits.end = e.end;
    for (int index = 0; index < Design::kValues; ++index) {
      NTRU_UNROLL
      Lane& lane = lanes_[index];
      const unsigned coefficient = get_field<kQBits>(e.value, index * kQBits);
      set_field<2>(trits.value, 2 * index, lane.trit);
      set_field<kQBits>(r.value, index * kQBits, coefficient - lifted(lane.trit, suite_));
      if (!is_live<Design>(index, e.last, suite_) && coefficient != 0) trits.flawed = true;
      advance(lane, index);
    }
    if (line_[2].present) {
      masked.write(trits);
      blinded.write(r);
    }
    done = line_[2].ended();

    Held<Residues<Design>> entering = e_;
    entering.present = product_.present && e_.present;
    shift_in(line_, entering);
    product_.refill(products, entering.present);
    e_.refill(ciphertexts, entering.present);
  }

 private:
  struct Lane {
    ap_uint<kQBits> residue = 0;
    Mod3ByTable::Partial partial = 0;
    ap_uint<2> centring = 0;
    ap_uint<2> trit = 0;
  };

  void advance(Lane& lane, int index) const {
    NTRU_INLINE
    lane.trit = Mod3ByTable::finish(lane.partial, lane.centring);
    lane.partial = Mod3ByTable::shrink(unsigned(lane.residue));
    // Only libntru keeps q/2 positive. -q is 1 modulo 3.
    constexpr int kHalf = 1 << (kQBits - 1);
    lane.centring = lane.residue >= kHalf && (suite_.reference || lane.residue != kHalf) ? 1 : 0;
    lane.residue = unsigned(get_field<kQBits>(e_.token.value, index * kQBits)) +
                   3 * unsigned(get_field<kQBits>(product_.token.value, index * kQBits));
  }

  Configuration suite_;
  Held<Residues<Design>> product_;
  Held<Residues<Design>> e_;
  Held<Residues<Design>> line_[3];
  Lane lanes_[Design::kValues];
};

/// t = m' - mask modulo 3, and three bits for each two trits. The text is flawed if a pair is
/// (2, 2), which has no three bits, or if the odd last trit is not zero.
template <class Design>
class Unmasker {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Suite>& suite, In<Trits<Design>>& masked, In<Trits<Design>>& masks,
            Out<Groups<Design>>& groups) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const Trits<Design>& run = masked_.token;
    Groups<Design> group;
    group.last = run.last;
    group.flawed = flawed_ || (run.last && (run.flawed || mask_.token.flawed));
    group.end = run.end;
    for (int pair = 0; pair < Design::kValues / 2; ++pair) {
      NTRU_UNROLL
      const unsigned first = trit(2 * pair);
      const unsigned second = trit(2 * pair + 1);
      if (is_live<Design>(2 * pair + 1, run.last, suite_)) {
        set_field<3>(group.value, 3 * pair, 3 * first + second);
        if (first == 2 && second == 2) group.flawed = true;
      } else if (is_live<Design>(2 * pair, run.last, suite_) && first != 0) {
        group.flawed = true;
      }
    }

    const bool moving = masked_.present && mask_.present;
    if (moving) {
      groups.write(group);
      flawed_ = group.flawed && !run.last;
    }
    done = moving && run.end;
    masked_.refill(masked, moving);
    mask_.refill(masks, moving);
  }

 private:
  unsigned trit(int lane) const {
    NTRU_INLINE
    const unsigned masked = get_field<2>(masked_.token.value, 2 * lane);
    const unsigned mask = get_field<2>(mask_.token.value, 2 * lane);
    return trit_sum(masked, (mask & 1U) << 1 | mask >> 1);  // Swapping its bits negates a trit.
  }

  Configuration suite_;
  Held<Trits<Design>> masked_;
  Held<Trits<Design>> mask_;
  bool flawed_ = false;
};

/// From F*e and e to R and the candidate's bytes.
template <class Design>
void unmasking_graph(Channel<Suite>& suite, Channel<Residues<Design>>& products,
                     Channel<Residues<Design>>& ciphertexts, Channel<Item<8>>& candidates,
                     Channel<Residues<Design>>& recovered) {
  using Packer = Gearbox<Design::kValues / 2 * 3, 8, TextByteCount, DialectOrder<3, 8>>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Suite, for_reducer, 4);
  NTRU_CHANNEL(Suite, for_balance, 4);
  NTRU_CHANNEL(Suite, for_mask, 4);
  NTRU_CHANNEL(Suite, for_unmasker, 4);
  NTRU_CHANNEL(Suite, for_packer, 4);
  NTRU_CHANNEL(Trits<Design>, uncounted, 4);
  NTRU_CHANNEL(Trits<Design>, masked, Design::kTwoRings);
  NTRU_CHANNEL(Residues<Design>, blinded, 4);
  NTRU_CHANNEL(Trits<Design>, trits, 4);
  NTRU_CHANNEL(Groups<Design>, groups, 4);

  NTRU_STAGE(settings, SuiteFanOut<5>, suite, for_reducer, for_balance, for_mask, for_unmasker,
             for_packer);
  NTRU_STAGE(reducer, CentredReducer<Design>, for_reducer, products, ciphertexts, uncounted,
             blinded);
  NTRU_STAGE(balance, BalanceCheck<Design>, for_balance, uncounted, masked);
  NTRU_GRAPH(mask, mask_generator<Design>, for_mask, blinded, recovered, trits);
  NTRU_STAGE(unmasker, Unmasker<Design>, for_unmasker, masked, trits, groups);
  NTRU_STAGE(packer, Packer, for_packer, groups, candidates);
}

}  // namespace sves
}  // namespace ntru
