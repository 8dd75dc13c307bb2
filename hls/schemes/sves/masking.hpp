// What follows r*h. Encryption adds the masked text to it and packs the sum. Decryption compares it
// with the R that the ciphertext gave.
#pragma once

#include "mask.hpp"

namespace ntru {
namespace sves {

/// m' = t + mask modulo 3, where three bits of value v stand for v div 3, and then v mod 3.
template <class Design>
class Masker {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Groups<Design>>& groups, In<Trits<Design>>& masks, Out<Trits<Design>>& masked) {
    NTRU_INLINE
    constexpr unsigned kPairs = 0x62951840;  // A digit for each v: v div 3, plus 4 (v mod 3).
    Trits<Design> run = mask_.token;
    for (int lane = 0; lane < Design::kValues; ++lane) {
      NTRU_UNROLL
      const unsigned group = get_field<3>(group_.token.value, lane / 2 * 3);
      const unsigned trit = kPairs >> lane % 2 * 2 >> 4 * group & 3U;
      set_field<2>(run.value, 2 * lane, trit_sum(trit, get_field<2>(mask_.token.value, 2 * lane)));
    }

    const bool moving = group_.present && mask_.present;
    if (moving) masked.write(run);
    done = moving && run.end;
    group_.refill(groups, moving);
    mask_.refill(masks, moving);
  }

 private:
  Held<Groups<Design>> group_;
  Held<Trits<Design>> mask_;
};

/// Encrypting, e = R + m', and the outcome is flawed if m' is. Decrypting, the outcome is flawed
/// unless the candidate's r*h is R.
template <class Design>
class Sealer {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Suite>& suite, In<Residues<Design>>& blinded, In<Trits<Design>>& masked,
            In<Residues<Design>>& again, Out<Residues<Design>>& ciphertexts,
            Out<Signal>& outcomes) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const bool adding = r_.ready() && masked_.ready();
    const bool comparing = r_.ready() && again_.ready();
    done = r_.ended() && masked_.ended() && again_.ended() && !closing_;

    Residues<Design> e = r_.token;
    bool differs = false;
    for (int lane = 0; lane < Design::kValues; ++lane) {
      NTRU_UNROLL
      const bool live = is_live<Design>(lane, e.last, suite_);
      const unsigned r = get_field<kQBits>(r_.token.value, lane * kQBits);
      const unsigned other = get_field<kQBits>(again_.token.value, lane * kQBits);
      const unsigned sum = r + lifted(get_field<2>(masked_.token.value, 2 * lane), suite_);
      set_field<kQBits>(e.value, lane * kQBits, live ? sum : 0U);
      if (live && r != other) differs = true;
    }
    Signal outcome;
    outcome.flawed = failed_;
    outcome.end = done;
    if (adding || done) ciphertexts.write(e);
    if (closing_ || done) outcomes.write(outcome);

    failed_ = (failed_ && !closing_) || (comparing && differs) ||
              (adding && e.last && masked_.token.flawed);
    closing_ = (adding || comparing) && e.last;
    r_.refill(blinded, adding || comparing);
    masked_.refill(masked, adding);
    again_.refill(again, comparing);
  }

 private:
  Configuration suite_;
  Held<Residues<Design>> r_;
  Held<Trits<Design>> masked_;
  Held<Residues<Design>> again_;
  bool failed_ = false;
  bool closing_ = false;
};

/// From r*h and the text's bytes to the chunks of e, and an outcome for each operation. In
/// decryption the recovered R waits in the channel that holds r*h in encryption.
template <class Design>
void masking_graph(Channel<Suite>& suite, Channel<Residues<Design>>& products,
                   Channel<Residues<Design>>& recovered, Channel<Item<8>>& texts,
                   Channel<Chunk<Design>>& encrypted, Channel<Signal>& outcomes) {
  using ProductFork = Fork<Residues<Design>, IsDecrypting>;
  using Unpacker = Gearbox<8, Design::kValues / 2 * 3, RunCount, DialectOrder<8, 3>>;
  using Packer = Gearbox<Design::kValues * kQBits, Design::kValues * protocol::kSlotBits,
                         CiphertextChunkCount, DialectOrder<kQBits, 8>>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Suite, for_fork, 4);
  NTRU_CHANNEL(Suite, for_mask, 4);
  NTRU_CHANNEL(Suite, for_unpacker, 4);
  NTRU_CHANNEL(Suite, for_balance, 4);
  NTRU_CHANNEL(Suite, for_sealer, 4);
  NTRU_CHANNEL(Suite, for_packer, 4);
  NTRU_CHANNEL(Residues<Design>, fresh, 4);
  NTRU_CHANNEL(Residues<Design>, again, 4);
  NTRU_CHANNEL(Residues<Design>, copies, 4);
  NTRU_CHANNEL(Residues<Design>, blinded, Design::kFourRings);
  NTRU_CHANNEL(Trits<Design>, trits, 4);
  NTRU_CHANNEL(Groups<Design>, groups, 4);
  NTRU_CHANNEL(Trits<Design>, uncounted, 4);
  NTRU_CHANNEL(Trits<Design>, masked, 4);
  NTRU_CHANNEL(Residues<Design>, runs, 4);

  NTRU_STAGE(settings, SuiteFanOut<6>, suite, for_fork, for_mask, for_unpacker, for_balance,
             for_sealer, for_packer);
  NTRU_STAGE(fork, ProductFork, for_fork, products, fresh, again);
  NTRU_GRAPH(mask, mask_generator<Design>, for_mask, fresh, copies, trits);
  NTRU_STAGE(merge, Merge<Residues<Design>>, copies, recovered, blinded);
  NTRU_STAGE(unpacker, Unpacker, for_unpacker, texts, groups);
  NTRU_STAGE(masker, Masker<Design>, groups, trits, uncounted);
  NTRU_STAGE(balance, BalanceCheck<Design>, for_balance, uncounted, masked);
  NTRU_STAGE(sealer, Sealer<Design>, for_sealer, blinded, masked, again, runs, outcomes);
  NTRU_STAGE(packer, Packer, for_packer, runs, encrypted);
}

}  // namespace sves
}  // namespace ntru
