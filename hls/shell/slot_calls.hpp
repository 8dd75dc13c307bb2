// The framing of calls that are one stream of 16-bit slots, with no regard for word boundaries.
//
// Zeros fill the last word of such a stream, and the END word follows.
#pragma once

#include "../lib/packing.hpp"
#include "envelope.hpp"

namespace ntru {

using Slot = Item<protocol::kSlotBits>;

/// Cuts a call into slots if `Design::is_slot_call` holds for its first opcode, and passes any
/// other on. The slots' end token is flawed if the checksum is wrong, or the last word does not
/// hold one.
template <class Design>
class CallRouter {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Beat<Design>>& commands, Out<Beat<Design>>& words, Out<Slot>& slots) {
    NTRU_INLINE
    const Beat<Design>& beat = beat_.token;
    const bool passing = beat_.present && decided_ && (beat.end || !in_slots_);
    const bool cutting = beat_.ready() && in_slots_;
    const bool at_last_slot = slot_ == Design::kSlots - 1;

    Slot slot;
    slot.value = select_field<protocol::kSlotBits, Design::kSlots>(beat.word, slot_);
    slot.flawed = !checksum_.is_zero() || !closed_;
    slot.end = passing && !slots_ended_;
    if (cutting || slot.end) slots.write(slot);
    if (passing) words.write(beat);
    slots_ended_ = slots_ended_ || slot.end;
    done = passing && beat.end;

    if (cutting) slot_ = slot_ + 1;
    const int opcode = protocol::Operation::get(beat.word);
    if (cutting && at_last_slot) {
      checksum_.add(beat.word);
      closed_ = opcode == protocol::kEnd;
    }
    if (beat_.present && !decided_) {
      in_slots_ = !beat.end && Design::is_slot_call(opcode);
      decided_ = true;
    }
    beat_.refill(commands, passing || (cutting && at_last_slot));
  }

 private:
  Held<Beat<Design>> beat_;
  bool decided_ = false;
  bool in_slots_ = false;
  bool slots_ended_ = false;
  bool closed_ = false;
  UpTo<Design::kSlots - 1> slot_ = 0;
  RunningChecksum<Design::kBusBits> checksum_;
};

/// A part of the parser of such a call, which shows it each slot that it takes.
template <int Slots>
class SlotEnvelope {
 public:
  void fail(protocol::Status fault) {
    NTRU_INLINE
    status_.fail(fault);
  }

  /// The trailer is all that follows the content: the rest of its last word, and the END word.
  void take(bool ended, bool in_trailer) {
    NTRU_INLINE
    if (ended && !in_trailer) fail(protocol::kTruncated);
    if (ended || !in_trailer) return;
    if (trailer_slots_ == 2 * Slots - 1) fail(protocol::kTrailingWords);
    trailer_slots_ = trailer_slots_ + 1;
  }

  StatusCode verdict(const Slot& end_token) const {
    NTRU_INLINE
    return status_.verdict(trailer_slots_ >= Slots, !end_token.flawed);
  }

 private:
  CallStatus status_;
  UpTo<2 * Slots - 1> trailer_slots_ = 0;
};

/// Makes result words of slots.
template <class Design>
using SlotPacker = WordPacker<protocol::kSlotBits, Design::kSlots, Beat<Design>>;

}  // namespace ntru
