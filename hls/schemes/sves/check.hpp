// The end of an operation: deciding what leaves the chip.
#pragma once

#include "tokens.hpp"

namespace ntru {
namespace sves {

/// Sends each operation's result, and then a slot that is 1 if it failed.
///
/// A ciphertext is good if its candidate text is well formed and encrypts to the very same bytes.
/// That covers every check of the specification, and all failures take the same path: the length
/// and the message leave as zeros.
class ReencryptionCheck {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Suite>& suite, In<Slot>& encrypted, In<Slot>& originals, In<Slot>& messages,
            In<Signal>& text_flaws, In<Signal>& list_flaws, Out<Slot>& results) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const bool decrypting = suite_.decrypting;
    const bool taking =
        phase_ == kTaking && encrypted_.ready() && (original_.present || !decrypting);
    const bool deciding = phase_ == kDeciding && text_flaw_.present && list_flaw_.present;
    const bool releasing = phase_ == kReleasing && message_.present;
    done = phase_ == kTaking && encrypted_.ended() && original_.ended() && message_.ended() &&
           text_flaw_.ended() && list_flaw_.ended();

    Slot slot;
    slot.end = done;
    if (phase_ == kFlagging) slot.value = int(failed_);
    if (taking && !decrypting) slot.value = encrypted_.token.value;
    if (releasing && !failed_) slot.value = message_.token.value;
    if (done || phase_ == kFlagging || releasing || (taking && !decrypting)) results.write(slot);

    if (taking) {
      const Slot& ours = encrypted_.token;
      const bool differs = decrypting && ours.value != original_.token.value;
      failed_ = failed_ || differs || (ours.last && ours.flawed);
      if (ours.last) phase_ = kDeciding;
    } else if (deciding) {
      failed_ = failed_ || text_flaw_.token.flawed || list_flaw_.token.flawed;
      phase_ = decrypting ? kReleasing : kFlagging;
    } else if (releasing) {
      if (message_.token.last) phase_ = kFlagging;
    } else if (phase_ == kFlagging) {
      failed_ = false;
      phase_ = kTaking;
    }
    encrypted_.refill(encrypted, taking);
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
  Held<Slot> encrypted_;
  Held<Slot> original_;
  Held<Slot> message_;
  Held<Signal> text_flaw_;
  Held<Signal> list_flaw_;
};

/// From each e, and in decryption what it is checked against, to the result's slots.
inline void check_graph(Channel<Suite>& suite, Channel<Slot>& encrypted, Channel<Slot>& originals,
                        Channel<Item<8>>& messages, Channel<Signal>& text_flaws,
                        Channel<Signal>& list_flaws, Channel<Slot>& results) {
  using Packer = Gearbox<8, protocol::kSlotBits, MessageSlotCount>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Suite, for_packer, 4);
  NTRU_CHANNEL(Suite, for_reencryption, 4);
  NTRU_CHANNEL(Slot, message_slots, 1024);

  NTRU_STAGE(settings, SuiteFanOut<2>, suite, for_packer, for_reencryption);
  NTRU_STAGE(packer, Packer, for_packer, messages, message_slots);
  NTRU_STAGE(reencryption, ReencryptionCheck, for_reencryption, encrypted, originals, message_slots,
             text_flaws, list_flaws, results);
}

}  // namespace sves
}  // namespace ntru
