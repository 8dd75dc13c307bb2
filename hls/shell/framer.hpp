// The last stage: delivers exactly the number of words that the host asked for.
//
// Surplus results are dropped and missing ones are padded, and the last word is a status. So the
// mover behind it always finishes, whatever the commands were.
#pragma once

#include "identity.hpp"
#include "tokens.hpp"

namespace ntru {

template <class Design>
class Framer {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<WordCount>& result_count, In<StatusCode>& verdict, In<Beat<Design>>& finished,
            Out<Beat<Design>>& results) {
    NTRU_INLINE
    Beat<Design> leaving;
    leaving.word = word_;
    set_field<64>(leaving.word, 0, word_.range(63, 0).to_uint64() | own_bits());
    leaving.end = sending_ == kEndToken;
    if (sending_ != kNothing) results.write(leaving);
    done = leaving.end;

    // Padding is this register cleared, which takes no multiplexer.
    Beat<Design> beat;
    const bool arrived = phase_ == kPassing && finished.read_nb(beat);
    const bool is_result = arrived && !beat.end;
    word_ = is_result ? beat.word : typename Design::BusWord(0);

    const bool reached = next_place_ == count_;
    const bool opening = phase_ == kOpening;
    sending_ = kNothing;
    if (phase_ == kAwaitingCount) {
      if (result_count.read_nb(count_)) phase_ = kOpening;
    } else if (opening) {
      owes_status_ = !reached;
      phase_ = kPassing;
    } else if (phase_ == kPassing) {
      if (is_result && !reached) sending_ = kResult;
      if (is_result && reached) miscounted_ = true;
      if (arrived && beat.end) phase_ = kClosing;
    } else if (has_verdict_ && !reached) {
      sending_ = kPadding;
      miscounted_ = true;
    } else if (has_verdict_) {
      sending_ = owes_status_ ? kStatus : kEndToken;
      owes_status_ = false;
    }
    if (!reached && (opening || sending_ != kNothing)) next_place_ = next_place_ + 1;
    if (!has_verdict_) has_verdict_ = verdict.read_nb(verdict_);
  }

 private:
  enum Phase { kAwaitingCount, kOpening, kPassing, kClosing };
  enum Sending { kNothing, kResult, kPadding, kStatus, kEndToken };

  /// An identify call has no results, so its answer takes the place of the padding.
  unsigned long long own_bits() const {
    NTRU_INLINE
    if (sending_ == kPadding && verdict_ == protocol::kIdentified) {
      return IdentityTable<Design>::word(unsigned(next_place_) - 2);
    }
    const bool wrong_count = verdict_ == protocol::kOk && miscounted_;
    ap_uint<32> word = 0;
    protocol::StatusMagic::set(word, protocol::kMagic);
    protocol::StatusCode::set(word,
                              wrong_count ? StatusCode(protocol::kWrongResultCount) : verdict_);
    return sending_ == kStatus ? (unsigned long long)word : 0;
  }

  UpTo<kClosing> phase_ = kAwaitingCount;
  // Counting up beside the count needs no multiplexer, as counting it down would.
  WordCount count_ = 0;
  WordCount next_place_ = 0;  // From 1, once the call is open. It stops at the count.
  bool owes_status_ = false;
  bool miscounted_ = false;
  bool has_verdict_ = false;
  StatusCode verdict_ = protocol::kOk;

  UpTo<kEndToken> sending_ = kNothing;
  typename Design::BusWord word_ = 0;
};

}  // namespace ntru
