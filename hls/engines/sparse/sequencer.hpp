// The sparse engine's control: it issues one instruction to the datapath every step.
//
// Three things overlap. The loader takes the next operand or list, the running pass walks its list
// once a block, and the drain empties the block before. Passes run in the order of their commands;
// timers hold one back until what it reads has settled, so any order is safe and a good order
// loses no clock. Nothing here depends on an entry's value, so neither does the clock count.
#pragma once

#include "addresser.hpp"

namespace ntru {
namespace sparse {

template <class Design>
class Sequencer {
  static constexpr int kSlots = Design::kSlots;
  static constexpr int kListRows = Design::kMaxEntries / kSlots;

 public:
  /// Two lists: the running pass reads one while the loader fills the other.
  using Ram = RamShape<ap_uint<kSlots * Design::kEntryBits>, 1, 2 * kListRows, RamKind::kBlock>;
  bool done = false;

  Sequencer() {
    NTRU_INLINE
    NTRU_REGISTERS(list_words_)
    NTRU_REGISTERS(groups_)
    NTRU_REGISTERS(entries_)
    NTRU_REGISTERS(addressers_)
    NTRU_REGISTERS(closes_block_)
    NTRU_REGISTERS(drains_)
    NTRU_REGISTERS(operand_idle_)
    NTRU_REGISTERS(intermediate_settled_)
    clear(list_words_);
    clear(entries_);
    clear(closes_block_);
  }

  void step(Banks<Ram>& lists, In<Work<Design>>& work, Out<Instruction<Design>>& instructions) {
    NTRU_INLINE
    // Every decision of a step is made from the registers as they stand at its start.
    const bool taking = has_token_ && can_take_token();
    const bool issuing = running_ && (!at_last_group_ || drain_left_ <= 1);
    const bool pass_ends = issuing && at_last_group_ && at_last_block_;
    const bool starting = startable_ && (!running_ || pass_ends);

    Instruction<Design> instruction;
    instruction.end =
        has_token_ && token_.end && !list_complete_ && !running_ && flushed_.expired();
    done = instruction.end;
    address(instruction);
    route_stores(instruction, taking);
    instructions.write(instruction);

    watch_hazards(taking, starting);
    drain(issuing && at_last_group_);
    issue(lists, issuing, starting);
    load(lists, taking, starting);
    if (!has_token_ || taking) has_token_ = work.read_nb(token_);
  }

 private:
  using Position = typename Design::Position;
  using Entry = typename Addresser<Design>::Entry;
  using Words = UpTo<Design::kMaxWords + Design::kMarginWords>;
  using Cursor = BankCursor<typename Design::Layout, Words>;
  static constexpr int kBlockWords = Design::kBlockWords;
  static constexpr int kGroupsInWord = kSlots / Design::kTaps;

  // Steps from issuing a group to its instruction: two for the list's RAM, one to pick entries.
  static constexpr int kListSteps = 3;
  static constexpr int kIssueSteps = kListSteps + Addresser<Design>::kSteps;
  // From a step of the drain to the instruction that picks its word, and to the one before that
  // which stores it. The datapath writes it one step later still.
  static constexpr int kPickSteps = kIssueSteps + Design::kSumSteps;
  static constexpr int kDrainSteps = kPickSteps + Design::kTreeSteps;
  static constexpr int kWriteSteps = kDrainSteps + 2;
  // From a timer's last hold to the first issue, beyond the timer's own count.
  static constexpr int kStartSteps = 3;

  struct Drain {
    bool send = false;
    bool store = false;
    bool intermediate = false;
    bool opens_polynomial = false;
    UpTo<kBlockWords - 1> word = 0;
  };

  bool can_take_token() const {
    NTRU_INLINE
    bool operand_idle = false;
    for (int operand = 0; operand < Design::kOperands; ++operand) {
      NTRU_UNROLL
      if (token_.pass.operand == operand) operand_idle = operand_idle_[operand].expired();
    }
    const bool port_free = !drains_[kDrainSteps].store;  // An intermediate cannot wait.
    return token_.ring || token_.entries || (token_.load && operand_idle) ||
           (token_.dense && port_free) || (token_.list && !list_complete_);
  }

  void address(Instruction<Design>& instruction) {
    NTRU_INLINE
    Entry listed[kSlots];
    NTRU_REGISTERS(listed)
    for (int slot = 0; slot < kSlots; ++slot) {
      NTRU_UNROLL
      listed[slot] = get_field<Design::kEntryBits>(list_words_[1], slot * Design::kEntryBits);
    }
    for (int tap = 0; tap < Design::kTaps; ++tap) {
      NTRU_UNROLL
      instruction.windows[tap] =
          addressers_[tap].step(groups_[kListSteps - 1], entries_[tap], n_, pages_);
    }
    Select<kGroupsInWord>::copy(entries_, listed, groups_[1].in_word, Design::kTaps);
    list_words_[1] = list_words_[0];
    instruction.closes_block = closes_block_[Addresser<Design>::kSteps - 1];
    shift_in(closes_block_, groups_[kListSteps - 1].closes_block);
  }

  void route_stores(Instruction<Design>& instruction, bool taking) {
    NTRU_INLINE
    const Drain& summing = drains_[kDrainSteps - 1];
    const Drain& drained = drains_[kDrainSteps];
    const bool loading = taking && token_.dense;
    instruction.drain_word = drains_[kPickSteps - 1].word;
    instruction.send_drained = drained.send;
    instruction.store_drained = drained.store;
    instruction.dense =
        narrow_slots<kSlots, Design::kPayloadSlotBits, Design::kCoefficientBits>(token_.payload);
    instruction.store = drained.store ? intermediate_cursor_.places() : operand_cursor_.places();
    if (!drained.store && !loading) instruction.store.banks = 0;

    if (drained.store) intermediate_cursor_.advance(words_);
    if (summing.store && summing.opens_polynomial) {
      intermediate_cursor_.open(pages_.intermediate(summing.intermediate));
    }
    if (loading) operand_cursor_.advance(words_);
    if (has_token_ && token_.load) operand_cursor_.open(pages_.operand(token_.pass.operand));
  }

  void watch_hazards(bool taking, bool starting) {
    NTRU_INLINE
    const bool intermediate_ready = next_.intermediate ? intermediate_settled_[1].expired()
                                                       : intermediate_settled_[0].expired();
    startable_ = !starting && list_complete_ && list_settled_.expired() && stride_reduced_ &&
                 (!next_.reads_intermediate || intermediate_ready);

    list_settled_.step(taking && token_.entries);
    flushed_.step(running_ || drain_left_ != 0);
    for (int operand = 0; operand < Design::kOperands; ++operand) {
      NTRU_UNROLL
      // A load can follow a list's last word at once, so the wait starts with its words.
      const bool listed = list_complete_ || (has_token_ && token_.entries);
      operand_idle_[operand].step((listed && next_.operand == operand) ||
                                  (running_ && pass_.operand == operand));
    }
    for (int intermediate = 0; intermediate < Design::kIntermediates; ++intermediate) {
      NTRU_UNROLL
      const bool computing = running_ && pass_.writes_intermediate;
      const bool storing = drain_left_ != 0 && draining_.store;
      intermediate_settled_[intermediate].step(
          (computing && int(pass_.intermediate) == intermediate) ||
          (storing && int(draining_.intermediate) == intermediate));
    }
  }

  /// Runs kPickSteps ahead of the datapath, so that the pass knows when it may close a block.
  void drain(bool closing_block) {
    NTRU_INLINE
    Drain now = draining_;
    now.send = now.send && drain_left_ != 0;
    now.store = now.store && drain_left_ != 0;
    shift_in(drains_, now);

    if (closing_block) {
      drain_left_ = at_last_block_ ? Words(words_left_) : Words(kBlockWords);
      draining_.send = !pass_.writes_intermediate;
      draining_.store = pass_.writes_intermediate;
      draining_.intermediate = pass_.intermediate;
      draining_.opens_polynomial = at_first_block_;
      draining_.word = 0;
    } else if (drain_left_ != 0) {
      drain_left_ = drain_left_ - 1;
      draining_.opens_polynomial = false;
      draining_.word = draining_.word + 1;
    }
  }

  void issue(Banks<Ram>& lists, bool issuing, bool starting) {
    NTRU_INLINE
    Group<Design> group;
    group.valid = issuing;
    group.closes_block = issuing && at_last_group_;
    group.base = base_;
    group.operand = pass_.operand;
    group.intermediate = pass_.intermediate;
    group.in_word = unsigned(group_) % kGroupsInWord;
    shift_in(groups_, group);
    if (issuing) {
      list_words_[0] = lists[0][list_row(!filling_list_, unsigned(group_) / kGroupsInWord)];
    }

    if (starting) {
      pass_ = next_;
      running_ = true;
      group_ = 0;
      at_last_group_ = next_.last_group == 0;
      base_ = 0;
      at_first_block_ = true;
      words_left_ = next_.writes_intermediate ? Words(words_ + Design::kMarginWords) : words_;
      at_last_block_ = !next_.writes_intermediate && words_ <= kBlockWords;
    } else if (issuing && at_last_group_) {
      running_ = !at_last_block_;
      group_ = 0;
      at_last_group_ = pass_.last_group == 0;
      base_ = base_ >= wrap_ ? Position(base_ - wrap_) : Position(base_ + stride_);
      at_first_block_ = false;
      at_last_block_ = words_left_ <= 2 * kBlockWords;
      words_left_ = words_left_ - kBlockWords;
    } else if (issuing) {
      group_ = group_ + 1;
      at_last_group_ = group_ == pass_.last_group;
    }
  }

  void load(Banks<Ram>& lists, bool taking, bool starting) {
    NTRU_INLINE
    // Blocks start kLanes mod N apart. Only a ring smaller than a block takes a subtraction.
    wrap_ = n_ - stride_;
    stride_reduced_ = stride_ < n_;
    if (!stride_reduced_) stride_ = stride_ - n_;

    pages_.step(taking && token_.ring, token_.n);
    if (taking && token_.ring) {
      n_ = token_.n;
      words_ = unsigned(token_.n + (kSlots - 1)) / kSlots;
    }
    if (taking && token_.list) {
      next_ = token_.pass;
      filling_row_ = 0;
    }
    if (taking && token_.entries) {
      lists[0][list_row(filling_list_, filling_row_)] =
          narrow_slots<kSlots, Design::kPayloadSlotBits, Design::kEntryBits>(token_.payload);
      filling_row_ = filling_row_ + 1;
      list_complete_ = token_.last_word;
    }
    if (starting) {
      list_complete_ = false;
      filling_list_ = !filling_list_;
    }
  }

  static unsigned list_row(bool list, unsigned row) {
    NTRU_INLINE
    return (list ? unsigned(kListRows) : 0U) | row;
  }

  // The ring.
  Position n_ = 0;
  Words words_ = 0;
  Pages<Design> pages_;
  UpTo<Design::kLanes> stride_ = Design::kLanes;
  bool stride_reduced_ = false;
  Position wrap_ = 0;  // N - stride

  // The loader.
  bool has_token_ = false;
  Work<Design> token_;
  Cursor operand_cursor_;
  Pass<Design> next_;
  bool filling_list_ = false;
  UpTo<kListRows - 1> filling_row_ = 0;
  bool list_complete_ = false;
  bool startable_ = false;

  // The running pass.
  bool running_ = false;
  Pass<Design> pass_;
  decltype(Pass<Design>::last_group) group_ = 0;
  bool at_last_group_ = false;
  Position base_ = 0;
  Words words_left_ = 0;  // in this block and those after it
  bool at_first_block_ = false;
  bool at_last_block_ = false;

  // From a group to its instruction.
  typename Ram::Word list_words_[2];
  Group<Design> groups_[kListSteps];
  Entry entries_[Design::kTaps];
  Addresser<Design> addressers_[Design::kTaps];
  bool closes_block_[Addresser<Design>::kSteps];

  // The drain.
  UpTo<kBlockWords> drain_left_ = 0;
  Drain draining_;
  Drain drains_[kDrainSteps + 1];
  Cursor intermediate_cursor_;

  // Hazards.
  Timer<NTRU_RAM_DISTANCE - kStartSteps> list_settled_;
  Timer<kWriteSteps + NTRU_RAM_DISTANCE - kIssueSteps - kStartSteps>
      intermediate_settled_[Design::kIntermediates];
  Timer<kIssueSteps> operand_idle_[Design::kOperands];  // no read is still on its way
  Timer<kDrainSteps + 1> flushed_;                      // the last drained word has left
};

}  // namespace sparse
}  // namespace ntru
