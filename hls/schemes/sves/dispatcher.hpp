// Drives a sparse engine, as the host and the decoder do for plain products.
#pragma once

#include "../../engines/sparse/datapath.hpp"
#include "../../engines/sparse/sequencer.hpp"
#include "tokens.hpp"

namespace ntru {
namespace sves {

/// Gathers operands and lists into the engine's work. Each operation has an operand of its own if
/// `Renews::of(suite)` holds, and otherwise the first serves them all.
///
/// An operation's lists are taken once its signal has come. The signal's time is fixed, so nothing
/// downstream can tell when the sampler found which index. A product form's back is sent after the
/// next operation's front, which hides the time that the intermediate takes to reach the RAM.
template <class Design, class Renews>
class Dispatcher {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Suite>& suite, In<Residues<Design>>& operands, In<Signal>& complete,
            In<Entry<Design>>& fronts, In<Entry<Design>>& backs, Out<Work<Design>>& work) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const bool in_operand = phase_ == kRing || phase_ == kOperand;
    const bool in_front = phase_ == kFront;
    const bool in_back = phase_ == kBack;
    const bool ready =
        (in_operand && run_.ready()) || (in_front && front_.present) || (in_back && back_.present);
    const bool heading = ready && !open_ && !full_;
    const bool taking = ready && open_;
    const bool awaiting = phase_ == kAwaiting && signal_.present;

    Work<Design> token;
    token.ring = heading && phase_ == kRing;
    token.load = heading && phase_ == kOperand;
    token.list = heading && !in_operand;
    token.dense = full_ && dense_;
    token.entries = full_ && !dense_;
    token.end = phase_ == kEnding && run_.ended() && front_.ended() && back_.ended();
    token.last_word = !open_;
    token.n = suite_.n;
    token.payload = payload_;
    token.pass = pass();
    if (heading || full_ || token.end) work.write(token);
    done = token.end;

    const Entry<Design> entry = in_front ? front_.token : back_.token;
    const bool closing = taking && (in_operand ? run_.token.last : entry.last);
    gather(taking, closing, in_operand, entry);
    if (heading) open_ = phase_ != kRing;
    if (closing) open_ = false;
    if (token.load) operand_ = token.pass.operand;

    if (token.ring) {
      phase_ = kOperand;
    } else if (in_operand && (closing || run_.ended())) {
      phase_ = kAwaiting;
    } else if (awaiting && signal_.token.end) {
      phase_ = owes_back_ ? kBack : kEnding;
      owes_back_ = false;
    } else if (awaiting) {
      phase_ = suite_.product_form ? kFront : kBack;
    } else if (closing) {
      close_list(in_front);
    }

    run_.refill(operands, taking && in_operand);
    signal_.refill(complete, awaiting && !signal_.token.end);
    front_.refill(fronts, taking && in_front);
    back_.refill(backs, taking && in_back);
  }

 private:
  static constexpr int kSlots = Design::kSlots;
  static constexpr int kSlotBits = Design::kPayloadSlotBits;
  static constexpr int kValues = Design::kValues;
  enum Phase { kRing, kOperand, kAwaiting, kFront, kBack, kEnding };

  Pass<Design> pass() const {
    NTRU_INLINE
    const bool in_front = phase_ == kFront;
    const bool lags = phase_ == kBack && suite_.product_form;
    // A ternary set's operands may be so large that the engine holds only two.
    const unsigned highest = suite_.product_form ? 2 : 1;
    const unsigned next = unsigned(operand_) >= highest ? 0U : unsigned(operand_) + 1;
    const unsigned lagging = back_intermediate_ ? odd_operand_ : even_operand_;
    const unsigned half = in_front ? unsigned(suite_.d1) : unsigned(suite_.d2 + suite_.d3);

    Pass<Design> pass;
    pass.operand = phase_ == kOperand ? next : lags ? lagging : unsigned(operand_);
    pass.intermediate = in_front ? front_intermediate_ : lags && back_intermediate_;
    pass.writes_intermediate = in_front;
    pass.reads_intermediate = lags;
    pass.last_group = 2 * half / Design::kTaps - 1;
    return pass;
  }

  /// A run fills its slots at once, and an entry one.
  void gather(bool taking, bool closing, bool dense, const Entry<Design>& entry) {
    NTRU_INLINE
    const unsigned highest = dense ? unsigned(slot_) | (kValues - 1U) : unsigned(slot_);
    full_ = closing || (taking && highest == kSlots - 1);
    if (!taking) return;
    for (int slot = 0; slot < kSlots; ++slot) {
      NTRU_UNROLL
      ap_uint<kSlotBits> value = entry.value;
      if (dense)
        set_field<kQBits>(value, 0, get_field<kQBits>(run_.token.value, slot % kValues * kQBits));
      const bool is_due = dense ? slot_ / kValues == slot / kValues : slot_ == slot;
      if (is_due) set_field<kSlotBits>(payload_, slot * kSlotBits, value);
    }
    slot_ = closing ? 0U : highest + 1;
    dense_ = dense;
  }

  void close_list(bool in_front) {
    NTRU_INLINE
    const Phase opening = Renews::of(suite_) ? kOperand : kAwaiting;
    phase_ = in_front && owes_back_ ? kBack : opening;
    if (in_front && front_intermediate_) odd_operand_ = operand_;
    if (in_front && !front_intermediate_) even_operand_ = operand_;
    if (in_front) front_intermediate_ = !front_intermediate_;
    if (!in_front) back_intermediate_ = !back_intermediate_;
    owes_back_ = owes_back_ || in_front;
  }

  Configuration suite_;
  Held<Residues<Design>> run_;
  Held<Signal> signal_;
  Held<Entry<Design>> front_;
  Held<Entry<Design>> back_;

  UpTo<kEnding> phase_ = kRing;
  bool open_ = false;  // The payload's header has been sent.
  bool owes_back_ = false;
  ap_uint<2> operand_ = 2;  // the newest
  bool front_intermediate_ = false;
  bool back_intermediate_ = false;
  ap_uint<2> even_operand_ = 0;  // from which each intermediate was made
  ap_uint<2> odd_operand_ = 0;

  UpTo<kSlots - 1> slot_ = 0;
  decltype(Work<Design>::payload) payload_ = 0;
  bool dense_ = false;
  bool full_ = false;
};

/// The sparse engine, without its commands.
template <class Design>
void sparse_engine(Channel<Work<Design>>& work, Channel<Coefficients<Design>>& sums) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(sparse::Instruction<Design>, instructions, 4);

  NTRU_STAGE(sequencer, sparse::Sequencer<Design>, work, instructions);
  NTRU_STAGE(datapath, sparse::Datapath<Design>, instructions, sums);
}

}  // namespace sves
}  // namespace ntru
