// Between bus words and the stream of 16-bit slots that a whole call is.
#pragma once

#include "../../shell/checksum.hpp"
#include "point.hpp"

namespace ntru {
namespace sves {

using Slot = Item<protocol::kSlotBits>;

/// Tells the two kinds of call apart by their first opcode. The slots' end token is flawed if the
/// checksum is wrong, or the last word does not hold one.
template <class Engine>
class Intake {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Beat<Engine>>& commands, Out<Beat<Engine>>& plain, Out<Slot>& slots) {
    NTRU_INLINE
    const Beat<Engine>& beat = beat_.token;
    const bool passing = beat_.present && decided_ && (beat.end || !whole_);
    const bool cutting = beat_.ready() && whole_;
    const bool at_last_slot = slot_ == Engine::kSlots - 1;

    Slot slot;
    slot.value = select_field<protocol::kSlotBits, Engine::kSlots>(beat.word, slot_);
    slot.flawed = !checksum_.is_zero() || !closed_;
    slot.end = passing && !slots_ended_;
    if (cutting || slot.end) slots.write(slot);
    if (passing) plain.write(beat);
    slots_ended_ = slots_ended_ || slot.end;
    done = passing && beat.end;

    if (cutting) slot_ = slot_ + 1;
    const int opcode = protocol::Operation::get(beat.word);
    if (cutting && at_last_slot) {
      checksum_.add(beat.word);
      closed_ = opcode == protocol::kEnd;
    }
    if (beat_.present && !decided_) {
      whole_ = !beat.end && (opcode == protocol::kEncrypt || opcode == protocol::kDecrypt);
      decided_ = true;
    }
    beat_.refill(commands, passing || (cutting && at_last_slot));
  }

 private:
  Held<Beat<Engine>> beat_;
  bool decided_ = false;
  bool whole_ = false;
  bool slots_ended_ = false;
  bool closed_ = false;
  UpTo<Engine::kSlots - 1> slot_ = 0;
  RunningChecksum<Engine::kBusBits> checksum_;
};

/// Fills result words with slots, and the last one with zeros.
template <class Wide>
class Filler {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Slot>& slots, Out<Coefficients<Wide>>& words) {
    NTRU_INLINE
    Coefficients<Wide> filled;
    filled.word = word_;
    filled.end = ended_ && !full_;
    if (full_ || filled.end) words.write(filled);
    done = filled.end;
    if (full_) word_ = 0;
    full_ = false;

    Slot slot;
    if (!slots.read_nb(slot)) return;
    ended_ = slot.end;
    full_ = slot.end ? slot_ != 0 : slot_ == Wide::kSlots - 1;
    if (!slot.end) put_field<protocol::kSlotBits, Wide::kSlots>(word_, slot_, slot.value);
    slot_ = slot_ + 1;
  }

 private:
  typename Wide::Packed word_ = 0;
  UpTo<Wide::kSlots - 1> slot_ = 0;
  bool full_ = false;
  bool ended_ = false;
};

}  // namespace sves
}  // namespace ntru
