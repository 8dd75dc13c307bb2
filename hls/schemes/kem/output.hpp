// The way out: each operation's results, and the framing of the call.
#pragma once

#include "../../lib/routing.hpp"
#include "../../shell/framer.hpp"
#include "point.hpp"

namespace ntru {
namespace kem {

/// An encapsulation gives its ciphertext, its secret, and a word that is 1 if r was all zeros. A
/// decapsulation gives one of its two digests: the flaw steers only a multiplexer of data.
template <class Design>
class ResultSelector {
 public:
  using Ram = NoRam;
  bool done = false;

  ResultSelector() {
    NTRU_INLINE
    NTRU_REGISTERS(rejection_)
    clear(rejection_);
  }

  void step(In<Mode>& mode, In<Word>& ciphertexts, In<Word>& digests, In<Signal>& flaws,
            Out<Beat<Design>>& results) {
    NTRU_INLINE
    if (!mode_.arrived(mode)) return;
    // The end takes the way of an encapsulation, through an end token of each channel.
    const bool decapsulating = mode_.decapsulating && !flaw_.token.end;
    const bool in_ciphertext = phase_ == kFirst && !decapsulating;
    const bool in_flag = phase_ == kThird;
    Word ciphertext;
    Word digest;
    const bool got_ciphertext = flaw_.present && in_ciphertext && ciphertexts.read_nb(ciphertext);
    const bool got_digest = flaw_.present && !in_ciphertext && !in_flag && digests.read_nb(digest);

    const bool rejecting = decapsulating && flaw_.token.flawed;
    const ap_uint<kWordBits> secret = rejecting ? rejection_[kSecretWords - 1] : digest.value;
    Beat<Design> result;
    result.word = in_ciphertext ? ciphertext.value : secret;
    if (in_flag) result.word = ap_uint<kWordBits>(flaw_.token.flawed);
    result.end = done = in_flag && flaw_.token.end;
    const bool sending = got_ciphertext || (got_digest && phase_ == kSecond);
    if (in_flag || (sending && !flaw_.token.end)) results.write(result);
    if (got_digest) shift_in(rejection_, digest.value);

    const bool part_ends = (got_ciphertext && (ciphertext.last || ciphertext.end)) ||
                           (got_digest && (digest.last || digest.end));
    const bool finished = in_flag || (part_ends && decapsulating && phase_ == kSecond);
    phase_ = finished ? 0 : int(phase_) + int(part_ends);
    flaw_.refill(flaws, finished);
  }

 private:
  enum Phase { kFirst, kSecond, kThird };

  Latched<Mode> mode_;
  Held<Signal> flaw_;
  UpTo<kThird> phase_ = kFirst;
  ap_uint<kWordBits> rejection_[kSecretWords];
};

template <class Design>
void output_graph(Channel<Mode>& mode, Channel<Word>& ciphertexts, Channel<Word>& digests,
                  Channel<Signal>& all_zeros, Channel<Signal>& bad_ciphertexts,
                  Channel<WordCount>& result_count, Channel<StatusCode>& verdict,
                  Channel<Beat<Design>>& results) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(Signal, flaws, 16);
  NTRU_CHANNEL(Beat<Design>, words, 4);

  NTRU_STAGE(merge, Merge<Signal>, all_zeros, bad_ciphertexts, flaws);
  NTRU_STAGE(selector, ResultSelector<Design>, mode, ciphertexts, digests, flaws, words);
  NTRU_STAGE(framer, Framer<Design>, result_count, verdict, words, results);
}

}  // namespace kem
}  // namespace ntru
