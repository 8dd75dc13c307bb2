// The two products, F*e and r*h: each a sparse engine, between values that move one a clock.
#pragma once

#include "../../engines/sparse/datapath.hpp"
#include "../../engines/sparse/sequencer.hpp"
#include "tokens.hpp"

namespace ntru {
namespace sves {

/// Makes each ciphertext into the operands of F*e: e, its start again, and the lists of F.
template <class Engine>
class OperandFeeder {
  static constexpr int kValueBits = Engine::kPayloadSlotBits;
  static constexpr int kHeadRows = Engine::kLanes + Engine::kSlots;

 public:
  /// The start of e, and then F as [last, factor, value].
  using Ram = RamShape<ap_uint<kValueBits + 2>, 1, kHeadRows + kMaxListEntries, RamKind::kBlock>;
  bool done = false;

  void step(Banks<Ram>& ram, In<Suite>& suite, In<Once<Piece<Engine>>>& secret,
            In<Item<kQBits>>& coefficients, Out<Piece<Engine>>& pieces, Out<Item<kQBits>>& copies) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    if (staged_ || piece_.end) pieces.write(from_ram_ ? with_stored(piece_) : piece_);
    done = piece_.end;

    from_ram_ = phase_ == kContinuing || phase_ == kListing;
    staged_ = from_ram_;
    piece_.dense = phase_ != kListing;
    piece_.last = false;
    const Row row = row_;
    if (from_ram_) stored_ = ram[0][row];

    typename Ram::Word word = 0;
    bool storing = false;
    if (phase_ == kTakingSecret) {
      storing = take_secret(secret, word);
    } else if (phase_ == kPassing) {
      storing = pass(coefficients, copies, word);
    } else if (phase_ == kContinuing) {
      piece_.last = row_ == suite_.dense_values - suite_.n - 1;
      move_on(piece_.last, kListing, kHeadRows);
    } else {
      move_on(row_ == suite_.entries + (kHeadRows - 1), kPassing, 0);
    }
    if (storing) ram[0][row] = word;
  }

 private:
  using Row = UpTo<Ram::kRows>;
  enum Phase { kTakingSecret, kPassing, kContinuing, kListing };

  bool take_secret(In<Once<Piece<Engine>>>& secret, typename Ram::Word& word) {
    NTRU_INLINE
    Once<Piece<Engine>> entry;
    if (!secret.read_nb(entry)) return false;
    word = entry.value;
    set_field<1>(word, kValueBits, entry.factor);
    set_field<1>(word, kValueBits + 1, entry.last);
    move_on(ends_call(entry), kPassing, 0);
    return true;
  }

  bool pass(In<Item<kQBits>>& coefficients, Out<Item<kQBits>>& copies, typename Ram::Word& word) {
    NTRU_INLINE
    Item<kQBits> coefficient;
    if (!coefficients.read_nb(coefficient)) return false;
    copies.write(coefficient);
    staged_ = true;
    piece_.value = coefficient.value;
    piece_.end = coefficient.end;
    word = coefficient.value;
    const bool in_head = row_ != kHeadRows;
    if (in_head || coefficient.last) move_on(coefficient.last, kContinuing, 0);
    return in_head;
  }

  void move_on(bool leaving, Phase next, int first_row) {
    NTRU_INLINE
    row_ = leaving ? first_row : int(row_) + 1;
    if (leaving) phase_ = next;
  }

  Piece<Engine> with_stored(Piece<Engine> piece) const {
    NTRU_INLINE
    piece.value = stored_;
    piece.factor = get_bit(stored_, kValueBits);
    piece.last = piece.last || get_bit(stored_, kValueBits + 1);
    return piece;
  }

  Configuration suite_;
  UpTo<kListing> phase_ = kTakingSecret;
  Row row_ = kHeadRows;
  bool staged_ = false;
  bool from_ram_ = false;
  Piece<Engine> piece_;
  typename Ram::Word stored_ = 0;
};

/// Passes the public key, and then each list once its signal has come. The signal's time is fixed,
/// so nothing downstream can tell when the sampler found which index.
template <class Engine>
class ListGate {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Once<Piece<Engine>>>& key, In<Signal>& complete, In<Piece<Engine>>& lists,
            Out<Piece<Engine>>& pieces) {
    NTRU_INLINE
    Once<Piece<Engine>> piece;
    Signal signal;
    bool got = false;
    if (!keyed_) {
      got = key.read_nb(piece);
      keyed_ = got && piece.last;
    } else if (!open_) {
      open_ = complete.read_nb(signal);
    } else {
      got = lists.read_nb(piece);
      open_ = !(got && piece.last && !piece.factor);
    }
    if (got) pieces.write(piece);
    done = got && piece.end;
  }

 private:
  bool keyed_ = false;
  bool open_ = false;
};

/// Gathers pieces into an engine's work, with the headers that the decoder would have slot_of_e.
template <class Engine>
class WorkBuilder {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Suite>& suite, In<Piece<Engine>>& pieces, Out<Work<Engine>>& work) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const Piece<Engine>& piece = piece_.token;
    const bool heading = piece_.ready() && !full_ && !open_;
    const bool taking = piece_.ready() && open_;

    Work<Engine> token;
    token.ring = heading && !has_ring_;
    token.load = heading && has_ring_ && piece.dense;
    token.list = heading && has_ring_ && !piece.dense;
    token.dense = full_ && dense_;
    token.entries = full_ && !dense_;
    token.end = piece_.ended() && !full_;
    token.last_word = !open_;
    token.n = suite_.n;
    token.payload = payload_;
    if (token.load) operand_ = !operand_;  // The next one loads while this one is in use.
    token.pass = pass_of(piece);
    if (heading || full_ || token.end) work.write(token);
    done = token.end;

    if (heading) {
      open_ = has_ring_;
      has_ring_ = true;
      dense_ = piece.dense;
    }
    full_ = taking && (piece.last || slot_ == Engine::kSlots - 1);
    if (taking) {
      put_field<Engine::kPayloadSlotBits, Engine::kSlots>(payload_, slot_, piece.value);
      slot_ = piece.last ? 0 : int(slot_) + 1;
      open_ = !piece.last;
    }
    piece_.refill(pieces, taking);
  }

 private:
  Pass<Engine> pass_of(const Piece<Engine>& piece) const {
    NTRU_INLINE
    const unsigned half = piece.factor ? unsigned(suite_.d1) : unsigned(suite_.d2 + suite_.d3);
    Pass<Engine> pass;
    pass.operand = int(operand_);
    pass.writes_intermediate = piece.factor;
    pass.reads_intermediate = !piece.factor && suite_.d1 != 0;
    pass.last_group = 2 * half / Engine::kTaps - 1;
    return pass;
  }

  Configuration suite_;
  Held<Piece<Engine>> piece_;
  bool has_ring_ = false;
  bool open_ = false;  // The payload's header has been sent.
  bool dense_ = false;
  bool operand_ = false;
  UpTo<Engine::kSlots - 1> slot_ = 0;
  decltype(Work<Engine>::payload) payload_ = 0;
  bool full_ = false;
};

template <class Engine>
using SumUnpacker = WordUnpacker<kQBits, Engine::kSlots, Coefficients<Engine>, CoefficientCount>;

/// The sparse engine, without its commands.
template <class Design>
void sparse_engine(Channel<Work<Design>>& work, Channel<Coefficients<Design>>& sums) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(sparse::Instruction<Design>, instructions, 4);

  NTRU_STAGE(sequencer, sparse::Sequencer<Design>, work, instructions);
  NTRU_STAGE(datapath, sparse::Datapath<Design>, instructions, sums);
}

/// From packed ciphertexts to F*e, and e beside it. Plain products borrow its engine.
template <class Design>
void private_product_graph(Channel<Suite>& suite, Channel<Once<Piece<Design>>>& secret,
                           Channel<Slot>& packed, Channel<Work<Design>>& plain_work,
                           Channel<Item<kQBits>>& products, Channel<Item<kQBits>>& ciphertexts,
                           Channel<Coefficients<Design>>& plain_sums) {
  using Unpacker = Gearbox<protocol::kSlotBits, kQBits, CoefficientCount>;
  using SumFork = Fork<Coefficients<Design>, IsWhole>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Suite, for_unpacker, 4);
  NTRU_CHANNEL(Suite, for_feeder, 4);
  NTRU_CHANNEL(Suite, for_builder, 4);
  NTRU_CHANNEL(Suite, for_fork, 4);
  NTRU_CHANNEL(Suite, for_output, 4);
  NTRU_CHANNEL(Item<kQBits>, coefficients, 4);
  NTRU_CHANNEL(Piece<Design>, pieces, 4);
  NTRU_CHANNEL(Work<Design>, own_work, 4);
  NTRU_CHANNEL(Work<Design>, work, 4);
  NTRU_CHANNEL(Coefficients<Design>, sums, 4);
  NTRU_CHANNEL(Coefficients<Design>, own_sums, 32);

  NTRU_STAGE(settings, SuiteFanOut<5>, suite, for_unpacker, for_feeder, for_builder, for_fork,
             for_output);
  NTRU_STAGE(unpacker, Unpacker, for_unpacker, packed, coefficients);
  NTRU_STAGE(feeder, OperandFeeder<Design>, for_feeder, secret, coefficients, pieces, ciphertexts);
  NTRU_STAGE(work_builder, WorkBuilder<Design>, for_builder, pieces, own_work);
  NTRU_STAGE(merge, Merge<Work<Design>>, plain_work, own_work, work);
  NTRU_GRAPH(engine, sparse_engine<Design>, work, sums);
  NTRU_STAGE(fork, SumFork, for_fork, sums, plain_sums, own_sums);
  NTRU_STAGE(output, SumUnpacker<Design>, for_output, own_sums, products);
}

/// From h and the lists of r to R = r*h.
template <class Design>
void public_product_graph(Channel<Suite>& suite, Channel<Once<Piece<Design>>>& key,
                          Channel<Signal>& complete, Channel<Piece<Design>>& lists,
                          Channel<Item<kQBits>>& blinded) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(Suite, for_builder, 4);
  NTRU_CHANNEL(Suite, for_output, 4);
  NTRU_CHANNEL(Piece<Design>, pieces, 4);
  NTRU_CHANNEL(Work<Design>, work, 4);
  NTRU_CHANNEL(Coefficients<Design>, sums, 32);

  NTRU_STAGE(settings, SuiteFanOut<2>, suite, for_builder, for_output);
  NTRU_STAGE(gate, ListGate<Design>, key, complete, lists, pieces);
  NTRU_STAGE(work_builder, WorkBuilder<Design>, for_builder, pieces, work);
  NTRU_GRAPH(engine, sparse_engine<Design>, work, sums);
  NTRU_STAGE(output, SumUnpacker<Design>, for_output, sums, blinded);
}

}  // namespace sves
}  // namespace ntru
