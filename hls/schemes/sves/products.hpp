// The two products, F*e and r*h: each a sparse engine, between streams of runs.
#pragma once

#include "dispatcher.hpp"

namespace ntru {
namespace sves {

/// Continues each ciphertext periodically past N, as the engine wants, and calls for F's lists.
template <class Design>
class Continuer {
  static constexpr int kValues = Design::kValues;
  static constexpr int kRows = (Design::kLanes + Design::kSlots) / kValues;
  using Run = decltype(Residues<Design>::value);

 public:
  /// The start of e.
  using Ram = RamShape<Run, 1, kRows, RamKind::kLut>;
  bool done = false;

  void step(Banks<Ram>& ram, In<Suite>& suite, In<Residues<Design>>& runs,
            Out<Residues<Design>>& operands, Out<Residues<Design>>& copies, Out<Signal>& opened,
            Out<Signal>& front_due, Out<Signal>& back_due) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    Residues<Design> leaving = newest_;
    if (spliced_) splice(leaving.value);
    if (staged_) operands.write(leaving);
    done = leaving.end;

    spliced_ = continuing_;
    staged_ = continuing_;
    if (continuing_) head_ = ram[0][read_row_];

    Residues<Design> run;
    if (continuing_) {
      newest_.last = read_row_ + 1 == suite_.continued_runs;
      continuing_ = !newest_.last;
      read_row_ = newest_.last ? 0 : int(read_row_) + 1;
    } else if (runs.read_nb(run)) {
      const auto row = row_;
      copies.write(run);
      Signal signal;
      signal.end = run.end;
      if (row == 0) opened.write(signal);
      if (row == 0 && (suite_.product_form || run.end)) front_due.write(signal);
      if (row == 0) back_due.write(signal);
      if (row != kRows) {
        ram[0][row] = run.value;
        row_ = row + 1;
      }
      if (run.last) row_ = 0;

      newest_ = run;
      staged_ = run.end || !run.last;
      continuing_ = run.last && !run.end;
    }
  }

 private:
  /// The lanes that the last run has to spare take the head's first coefficients, and the rest of
  /// the head waits in the live lanes for the next run.
  void splice(Run& run) {
    NTRU_INLINE
    for (int live = 1; live < kValues; live += 2) {
      NTRU_UNROLL
      if ((unsigned(suite_.n) | 1U) % kValues != unsigned(live)) continue;
      for (int lane = 0; lane < kValues; ++lane) {
        NTRU_UNROLL
        const auto coefficient =
            get_field<kQBits>(head_, (lane + kValues - live) % kValues * kQBits);
        set_field<kQBits>(lane < live ? newest_.value : run, lane * kQBits, coefficient);
      }
    }
  }

  Configuration suite_;
  UpTo<kRows> row_ = 0;
  UpTo<kRows> read_row_ = 0;
  bool continuing_ = false;
  bool staged_ = false;
  bool spliced_ = false;
  Residues<Design> newest_;
  Run head_ = 0;
};

/// Keeps a list of the private key, and sends it once for each signal.
template <class Design, int Rows, RamKind Kind>
class ListRepeater {
 public:
  using Ram = RamShape<ap_uint<Design::kEntryBits>, 1, Rows, Kind>;
  bool done = false;

  void step(Banks<Ram>& ram, In<Entry<Design>>& list, In<Signal>& due, Out<Entry<Design>>& out) {
    NTRU_INLINE
    Entry<Design> leaving;
    leaving.value = stored_;
    leaving.last = last_;
    leaving.end = !staged_ && list_ended_ && due_.ended();
    if (staged_ || leaving.end) out.write(leaving);
    done = leaving.end;

    const auto row = row_;
    staged_ = due_.ready() && settled_.expired() && kept_;
    last_ = row == last_row_;
    if (staged_) {
      stored_ = ram[0][row];
      row_ = last_ ? 0 : int(row) + 1;
    }
    due_.refill(due, staged_ && last_);

    Entry<Design> entry;
    const bool got = list.read_nb(entry);
    const bool storing = got && !entry.end;
    if (storing) {
      ram[0][last_row_] = entry.value;
      kept_ = entry.last;
      if (!entry.last) last_row_ = last_row_ + 1;
    }
    list_ended_ = list_ended_ || (got && entry.end);
    settled_.step(storing);
  }

 private:
  Held<Signal> due_;
  UpTo<Rows - 1> last_row_ = 0;
  UpTo<Rows - 1> row_ = 0;
  bool kept_ = false;
  bool list_ended_ = false;
  Timer<NTRU_RAM_DISTANCE> settled_;
  bool staged_ = false;
  bool last_ = false;
  typename Ram::Word stored_ = 0;
};

template <class Design>
using SumUnpacker = WordUnpacker<Design::kValues * kQBits, Design::kSlots / Design::kValues,
                                 Coefficients<Design>, RunCount>;

/// From packed ciphertexts to F*e, and e beside it. Plain products borrow its engine.
template <class Design>
void private_product_graph(Channel<Suite>& suite, Channel<Entry<Design>>& secret_front,
                           Channel<Entry<Design>>& secret_back, Channel<Chunk<Design>>& packed,
                           Channel<Work<Design>>& plain_work, Channel<Residues<Design>>& products,
                           Channel<Residues<Design>>& ciphertexts,
                           Channel<Coefficients<Design>>& plain_sums) {
  using Unpacker = Gearbox<Design::kValues * protocol::kSlotBits, Design::kValues * kQBits,
                           RunCount, DialectOrder<8, kQBits>>;
  using FrontRepeater = ListRepeater<Design, 2 * kMaxFactorD, RamKind::kLut>;
  using BackRepeater = ListRepeater<Design, 2 * kMaxD, RamKind::kBlock>;
  using CiphertextDispatcher = Dispatcher<Design, IsDecrypting>;
  using SumFork = Fork<Coefficients<Design>, IsWhole>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Suite, for_unpacker, 4);
  NTRU_CHANNEL(Suite, for_continuer, 4);
  NTRU_CHANNEL(Suite, for_dispatcher, 4);
  NTRU_CHANNEL(Suite, for_fork, 4);
  NTRU_CHANNEL(Suite, for_output, 4);
  NTRU_CHANNEL(Residues<Design>, runs, 4);
  NTRU_CHANNEL(Residues<Design>, operands, 4);
  NTRU_CHANNEL(Signal, opened, 4);
  NTRU_CHANNEL(Signal, front_due, 4);
  NTRU_CHANNEL(Signal, back_due, 4);
  NTRU_CHANNEL(Entry<Design>, fronts, 4);
  NTRU_CHANNEL(Entry<Design>, backs, 4);
  NTRU_CHANNEL(Work<Design>, own_work, Design::kWorkWords);
  NTRU_CHANNEL(Work<Design>, work, 4);
  NTRU_CHANNEL(Coefficients<Design>, sums, 4);
  NTRU_CHANNEL(Coefficients<Design>, own_sums, 32);

  NTRU_STAGE(settings, SuiteFanOut<5>, suite, for_unpacker, for_continuer, for_dispatcher, for_fork,
             for_output);
  NTRU_STAGE(unpacker, Unpacker, for_unpacker, packed, runs);
  NTRU_STAGE(continuer, Continuer<Design>, for_continuer, runs, operands, ciphertexts, opened,
             front_due, back_due);
  NTRU_STAGE(front, FrontRepeater, secret_front, front_due, fronts);
  NTRU_STAGE(back, BackRepeater, secret_back, back_due, backs);
  NTRU_STAGE(dispatcher, CiphertextDispatcher, for_dispatcher, operands, opened, fronts, backs,
             own_work);
  NTRU_STAGE(merge, Merge<Work<Design>>, plain_work, own_work, work);
  NTRU_GRAPH(engine, sparse_engine<Design>, work, sums);
  NTRU_STAGE(fork, SumFork, for_fork, sums, plain_sums, own_sums);
  NTRU_STAGE(output, SumUnpacker<Design>, for_output, own_sums, products);
}

/// From h and the lists of r to R = r*h.
template <class Design>
void public_product_graph(Channel<Suite>& suite, Channel<Residues<Design>>& keys,
                          Channel<Signal>& complete, Channel<Entry<Design>>& fronts,
                          Channel<Entry<Design>>& backs, Channel<Residues<Design>>& blinded) {
  using KeyDispatcher = Dispatcher<Design, HasKeyEach>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Suite, for_dispatcher, 4);
  NTRU_CHANNEL(Suite, for_output, 4);
  NTRU_CHANNEL(Work<Design>, work, Design::kWorkWords);
  NTRU_CHANNEL(Coefficients<Design>, sums, 32);

  NTRU_STAGE(settings, SuiteFanOut<2>, suite, for_dispatcher, for_output);
  NTRU_STAGE(dispatcher, KeyDispatcher, for_dispatcher, keys, complete, fronts, backs, work);
  NTRU_GRAPH(engine, sparse_engine<Design>, work, sums);
  NTRU_STAGE(output, SumUnpacker<Design>, for_output, sums, blinded);
}

}  // namespace sves
}  // namespace ntru
