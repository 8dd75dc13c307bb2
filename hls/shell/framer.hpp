// The last stage: delivers exactly the number of words that the host asked for.
//
// Surplus results are dropped and missing ones are padded, and the last word is a status. So the
// mover behind it always finishes, whatever the commands were.
#pragma once

#include "identity.hpp"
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
    } else if (has_verdict_) {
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
    if (!has_verdict_) has_verdict_ = verdict.read_nb(verdict_);
  }

 private:
  /// An identify call has no results, so its answer takes the place of the padding.
  unsigned long long padding() const {
    NTRU_INLINE
    if (verdict_ != protocol::kIdentified) return 0;
    return IdentityTable<Design>::word(identity_word_);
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
  bool has_verdict_ = false;
  StatusCode verdict_ = protocol::kOk;
  bool drained_ = false;
  bool miscounted_ = false;
  ap_uint<2> identity_word_ = 0;
};

}  // namespace ntru
