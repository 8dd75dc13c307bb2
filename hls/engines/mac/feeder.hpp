// The mac engine's control: keeps h and r in RAM, and feeds the lanes a coefficient of each a step.
//
// Each operand has two pages. A product reads the ones that were newest when it started, and loads
// go to the others, so they overlap with it. Nothing here depends on a coefficient's value, so
// neither does any address or the clock count.
#pragma once

#include "point.hpp"

namespace ntru {
namespace mac {

template <class Design>
class Feeder {
  static constexpr int kWordBits = bits_for(Design::kMaxWords - 1);

 public:
  /// A bank for each operand. A row is [page, word].
  using Ram = RamShape<typename Design::Packed, Design::kOperands, 2 << kWordBits, RamKind::kBlock>;
  bool done = false;

  Feeder() {
    NTRU_INLINE
    NTRU_REGISTERS(operands_)
    NTRU_REGISTERS(turns_)
  }

  void step(Banks<Ram>& ram, In<Work<Design>>& work, In<StatusCode>& decoded,
            Out<Move<Design>>& moves, Out<StatusCode>& verdict) {
    NTRU_INLINE
    // Every decision of a step is made from the registers as they stand at its start.
    Turn<Design> turn = next_turn();
    const bool idle_next = !running_ || (turn.closes_fold && in_last_fold());
    const bool starting = has_token_ && token_.list && idle_next && settled_.expired();
    const bool storing = has_token_ && token_.dense;

    const Move<Design> move = next_move(storing);
    if (move.turn.valid || move.staging || move.turn.end) moves.write(move);
    done = move.turn.end;

    StatusCode status = protocol::kOk;
    if (has_token_ && token_.end && !running_) turn.end = decoded.read_nb(status);
    if (status == protocol::kOk && lacks_operand_) status = protocol::kBadOperand;
    if (turn.end) verdict.write(status);

    shift_in(turns_, turn);
    fetch(ram);
    store(ram, storing);
    advance(idle_next, starting);
    if (has_token_ && token_.ring) last_position_ = token_.n - 1;
    if (has_token_ && token_.load) open_load();
    if (!has_token_ || starting || !(token_.list || token_.end)) has_token_ = work.read_nb(token_);
  }

 private:
  static constexpr int kSlots = Design::kSlots;
  static constexpr int kBits = Design::kCoefficientBits;
  static constexpr int kLanes = Design::kLanes;
  using Position = typename Design::Position;

  // From a turn's read of the RAM to its move. A list word and a header lie between a product's
  // start and the next word of h, which therefore cannot be staged ahead of the opening move.
  static constexpr int kReadSteps = 2;

  /// One operand's pages, and its way out of the RAM.
  struct Reader {
    bool loaded = false;
    bool newest_page = false;
    bool page = false;  // that the running product reads
    Position position = 0;

    typename Design::Packed fetched = 0;
    UpTo<kSlots - 1> fetched_slot = 0;
    typename Design::Packed word = 0;
    UpTo<kSlots - 1> slot = 0;
  };

  static unsigned row(bool page, unsigned word) {
    NTRU_INLINE
    return unsigned(page) << kWordBits | (word & ((1U << kWordBits) - 1));
  }

  bool in_last_fold() const {
    NTRU_INLINE
    return above_base_ < kLanes;
  }

  Turn<Design> next_turn() const {
    NTRU_INLINE
    Turn<Design> turn;
    turn.valid = running_;
    turn.opens_product = opening_;
    turn.closes_fold = running_ && operands_[kH].position == 0;
    turn.last_word = in_last_fold() ? int(unsigned(above_base_) / kSlots) : Design::kFoldWords - 1;
    return turn;
  }

  Move<Design> next_move(bool storing) const {
    NTRU_INLINE
    Move<Design> move;
    move.turn = turns_[kReadSteps - 1];
    move.h = select_field<kBits, kSlots>(operands_[kH].word, operands_[kH].slot);
    move.r = select_field<kBits, kSlots>(operands_[kR].word, operands_[kR].slot);
    move.staging = storing && loading_ == kH && store_word_ < Design::kFoldWords;
    move.staged_word = store_word_;
    move.dense = dense();
    return move;
  }

  typename Design::Packed dense() const {
    NTRU_INLINE
    return narrow_slots<kSlots, Design::kPayloadSlotBits, kBits>(token_.payload);
  }

  void fetch(Banks<Ram>& ram) {
    NTRU_INLINE
    for (int bank = 0; bank < Design::kOperands; ++bank) {
      NTRU_UNROLL
      Reader& operand = operands_[bank];
      const unsigned position = operand.position;
      operand.word = operand.fetched;
      operand.slot = operand.fetched_slot;
      operand.fetched_slot = position % kSlots;
      if (running_ && !lacks_operand_) {
        operand.fetched = ram[bank][row(operand.page, position / kSlots)];
      }
    }
  }

  void store(Banks<Ram>& ram, bool storing) {
    NTRU_INLINE
    for (int bank = 0; bank < Design::kOperands; ++bank) {
      NTRU_UNROLL
      if (storing && loading_ == bank) {
        ram[bank][row(operands_[bank].newest_page, store_word_)] = dense();
      }
    }
    if (storing) store_word_ = store_word_ + 1;
    settled_.step(storing);
  }

  void open_load() {
    NTRU_INLINE
    loading_ = token_.pass.operand;
    store_word_ = 0;
    for (int bank = 0; bank < Design::kOperands; ++bank) {
      NTRU_UNROLL
      if (loading_ != bank) continue;
      operands_[bank].loaded = true;
      operands_[bank].newest_page = !operands_[bank].page;
    }
  }

  /// h runs down from N - 1 in every fold, and r runs up from the fold's base.
  void advance(bool idle_next, bool starting) {
    NTRU_INLINE
    Reader& h = operands_[kH];
    Reader& r = operands_[kR];
    if (idle_next) {
      h.position = last_position_;
      r.position = 0;
      next_base_ = kLanes;
      above_base_ = last_position_;
    } else if (h.position == 0) {
      h.position = last_position_;
      r.position = next_base_;
      next_base_ = next_base_ + kLanes;
      above_base_ = above_base_ - kLanes;
    } else {
      h.position = h.position - 1;
      r.position = r.position == last_position_ ? 0 : int(r.position) + 1;
    }

    running_ = starting || !idle_next;
    opening_ = starting;
    if (!starting) return;
    h.page = h.newest_page;
    r.page = r.newest_page;
    // The decoder checks only one operand. The product still runs, to take out its addend.
    if (!h.loaded || !r.loaded) lacks_operand_ = true;
  }

  bool has_token_ = false;
  Work<Design> token_;
  Position last_position_ = 0;  // N - 1
  bool lacks_operand_ = false;

  ap_uint<1> loading_ = kH;
  ap_uint<kWordBits> store_word_ = 0;
  // It expires one step after its count, and the first read comes one step after the start.
  Timer<NTRU_RAM_DISTANCE - 2> settled_;

  bool running_ = false;
  bool opening_ = false;
  Position next_base_ = 0;   // unused in the last fold, so it may wrap
  Position above_base_ = 0;  // N - 1 - base
  Reader operands_[Design::kOperands];
  Turn<Design> turns_[kReadSteps];
};

}  // namespace mac
}  // namespace ntru
