// The last stage: delivers exactly the number of words that the host asked for.
//
// Surplus results are dropped and missing ones are padded, and the last word is a status. So the
// mover behind it always finishes, whatever the commands were.
#pragma once

#include "tokens.hpp"

namespace ntru {

/// `Payload` gives the width of the values that arrive, where they are not coefficients.
template <class Design, class Payload = Design>
class Framer {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<WordCount>& result_count, In<StatusCode>& verdict,
            In<Coefficients<Payload>>& finished, Out<Beat<Design>>& results) {
    NTRU_INLINE
    const bool room_before_status = owed_ > 1;
    Beat<Design> beat;
    bool sending = false;

    if (!counted_) {
      counted_ = result_count.read_nb(owed_);
    } else if (!drained_) {
      Coefficients<Payload> coefficients;
      if (finished.read_nb(coefficients)) {
        drained_ = coefficients.end;
        sending = !coefficients.end && room_before_status;
        if (!coefficients.end && !room_before_status) miscounted_ = true;
      }
      beat.word = widen_slots<Design::kSlots, Payload::kCoefficientBits, protocol::kSlotBits>(
          coefficients.word);
    } else if (judged_) {
      sending = true;
      beat.end = owed_ == 0;
      done = beat.end;
      set_field<64>(beat.word, 0, room_before_status ? padding() : status_word());
      identity_word_ = identity_word_ + 1;
      if (room_before_status) miscounted_ = true;
    }

    if (sending) {
      results.write(beat);
      owed_ = owed_ - 1;
    }
    if (!judged_) judged_ = verdict.read_nb(verdict_);
  }

 private:
  /// An identify call has no results, so its answer takes the place of the padding.
  unsigned long long padding() const {
    NTRU_INLINE
    static_assert(protocol::kIdentityWords == 4, "one multiplexer holds the identity");
    constexpr unsigned long long kFirst = identity_word(0);
    constexpr unsigned long long kSecond = identity_word(1);
    constexpr unsigned long long kThird = identity_word(2);
    constexpr unsigned long long kFourth = identity_word(3);
    if (verdict_ != protocol::kIdentified) return 0;
    return mux4(unsigned(identity_word_), kFirst, kSecond, kThird, kFourth);
  }

  static constexpr unsigned long long identity_word(int index) {
    constexpr int kSlotsInWord = 64 / protocol::kSlotBits;
    unsigned long long word = 0;
    for (int slot = kSlotsInWord - 1; slot >= 0; --slot) {
      word = word << protocol::kSlotBits | unsigned(identity(index * kSlotsInWord + slot));
    }
    return word;
  }

  static constexpr int identity(int slot) {
    switch (slot) {
      case protocol::kMagicNumber:
        return protocol::kMagic;
      case protocol::kProtocolVersion:
        return protocol::kVersion;
      case protocol::kBusBits:
        return Design::kBusBits;
      case protocol::kMaxN:
        return Design::kMaxN;
      case protocol::kCoefficientBits:
        return Design::kCoefficientBits;
      default:
        return Design::identity(slot);
    }
  }

  unsigned long long status_word() const {
    NTRU_INLINE
    const bool wrong_count = verdict_ == protocol::kOk && miscounted_;
    ap_uint<32> word = 0;
    protocol::StatusMagic::set(word, protocol::kMagic);
    protocol::StatusCode::set(word,
                              wrong_count ? StatusCode(protocol::kWrongResultCount) : verdict_);
    return word;
  }

  bool counted_ = false;
  WordCount owed_ = 0;
  bool judged_ = false;
  StatusCode verdict_ = protocol::kOk;
  bool drained_ = false;
  bool miscounted_ = false;
  ap_uint<2> identity_word_ = 0;
};

}  // namespace ntru
