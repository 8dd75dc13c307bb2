// The end of an operation: making the ciphertext, and deciding what leaves the chip.
#pragma once

#include "bus.hpp"

namespace ntru {
namespace sves {

/// e = R + (t + mask mod 3). It is flawed if any trit is rarer than dm0 in that sum.
class Sealer {
 public:
  using Ram = NoRam;
  bool done = false;

  Sealer() {
    NTRU_INLINE
    NTRU_REGISTERS(counts_)
    clear(counts_);
  }

  void step(In<Suite>& suite, In<Item<kQBits>>& blinded, In<Item<2>>& masks, In<Item<3>>& groups,
            Out<Item<kQBits>>& ciphertexts) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    Item<kQBits> leaving = counted_.token;
    for (int trit = 0; trit < 3; ++trit) {
      NTRU_UNROLL
      if (counts_[trit] < suite_.dm0) leaving.flawed = true;
      if (counted_.present && leaving.last) counts_[trit] = 0;
      if (joined_.present && masked_ == trit) counts_[trit] = counts_[trit] + 1;
    }
    if (counted_.present) ciphertexts.write(leaving);
    done = counted_.ended();

    counted_ = joined_;
    counted_.token.value = joined_.token.value + masked_;

    const bool moving = r_.present && mask_.present && group_.present;
    const int sum = text_trit() + mask_.token.value;
    masked_ = sum >= 3 ? sum - 3 : sum;
    joined_.present = moving;
    joined_.token = r_.token;
    joined_.token.flawed = mask_.token.flawed;

    const bool group_spent = second_ || r_.token.last;
    if (moving) second_ = !group_spent;
    r_.refill(blinded, moving);
    mask_.refill(masks, moving);
    group_.refill(groups, moving && group_spent);
  }

 private:
  /// Three bits of value v stand for v div 3, and then v mod 3.
  int text_trit() const {
    NTRU_INLINE
    const int value = group_.token.value;
    const int high = int(value >= 3) + int(value >= 6);
    return ap_uint<2>(second_ ? value - 3 * high : high);
  }

  Configuration suite_;
  Held<Item<kQBits>> r_;
  Held<Item<2>> mask_;
  Held<Item<3>> group_;
  bool second_ = false;

  Held<Item<kQBits>> joined_;
  ap_uint<2> masked_ = 0;
  Held<Item<kQBits>> counted_;
  ap_uint<11> counts_[3];
};

/// Sends each operation's result, and then a slot that is 1 if it failed.
///
/// A ciphertext is good if its candidate text is well formed and encrypts to the very same bytes.
/// That covers every check of the specification, and all failures take the same path: the length
/// and the message leave as zeros.
class Judge {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Suite>& suite, In<Slot>& sealed, In<Slot>& originals, In<Slot>& messages,
            In<Signal>& text_flaws, In<Signal>& list_flaws, Out<Slot>& results) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const bool decrypting = suite_.decrypting;
    const bool taking = phase_ == kTaking && sealed_.ready() && (original_.present || !decrypting);
    const bool deciding = phase_ == kDeciding && text_flaw_.present && list_flaw_.present;
    const bool releasing = phase_ == kReleasing && message_.present;
    done = phase_ == kTaking && sealed_.ended() && original_.ended() && message_.ended() &&
           text_flaw_.ended() && list_flaw_.ended();

    Slot slot;
    slot.end = done;
    if (phase_ == kFlagging) slot.value = int(failed_);
    if (taking && !decrypting) slot.value = sealed_.token.value;
    if (releasing && !failed_) slot.value = message_.token.value;
    if (done || phase_ == kFlagging || releasing || (taking && !decrypting)) results.write(slot);

    if (taking) {
      const Slot& made = sealed_.token;
      const bool differs = decrypting && made.value != original_.token.value;
      failed_ = failed_ || differs || (made.last && made.flawed);
      if (made.last) phase_ = kDeciding;
    } else if (deciding) {
      failed_ = failed_ || text_flaw_.token.flawed || list_flaw_.token.flawed;
      phase_ = decrypting ? kReleasing : kFlagging;
    } else if (releasing) {
      if (message_.token.last) phase_ = kFlagging;
    } else if (phase_ == kFlagging) {
      failed_ = false;
      phase_ = kTaking;
    }
    sealed_.refill(sealed, taking);
    original_.refill(originals, taking && decrypting);
    message_.refill(messages, releasing);
    text_flaw_.refill(text_flaws, deciding);
    list_flaw_.refill(list_flaws, deciding);
  }

 private:
  enum Phase { kTaking, kDeciding, kReleasing, kFlagging };

  Configuration suite_;
  UpTo<kFlagging> phase_ = kTaking;
  bool failed_ = false;
  Held<Slot> sealed_;
  Held<Slot> original_;
  Held<Slot> message_;
  Held<Signal> text_flaw_;
  Held<Signal> list_flaw_;
};

}  // namespace sves
}  // namespace ntru
