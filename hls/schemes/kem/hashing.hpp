// The shared secret, which is the digest of r and m, and the rejection secret, of s and c.
//
// One SHA3 core makes both. It takes the rejection's message first, since that is ready long
// before r is.
#pragma once

#include "../../lib/routing.hpp"
#include "../../lib/sha3.hpp"
#include "point.hpp"

namespace ntru {
namespace kem {

/// Five trits to a byte, the first one lowest. Coefficient N - 1 is not stored.
class TritPacker {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Trit>& trits, Out<Item<8>>& bytes) {
    NTRU_INLINE
    Trit trit;
    if (!trits.read_nb(trit)) return;
    Item<8> byte;
    byte.value = byte_;
    byte.last = trit.last;
    byte.end = done = trit.end;
    const bool full = place_ == kPlaces;
    if (full || trit.last || trit.end) bytes.write(byte);

    const unsigned weight = place_ == 4 ? 81U : mux4(place_, 1U, full ? 1U : 3U, 9U, 27U);
    const unsigned term = mux4(trit.value, 0U, weight, 2 * weight, 0U);
    byte_ = trit.last ? 0U : (full ? 0U : unsigned(byte_)) + term;
    place_ = trit.last ? 0 : full ? 1 : int(place_) + 1;
  }

 private:
  static constexpr int kPlaces = 5;

  Byte byte_ = 0;
  UpTo<kPlaces> place_ = 0;  // The trits that it holds.
};

/// Makes one message of the bytes of r and then of m.
template <int Bytes>
class MessageJoiner {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Item<8>>& blinding, In<Item<8>>& message, Out<Sha3Word>& words) {
    NTRU_INLINE
    word_.bytes = (Bytes - 1) % kWordBytes + 1;
    if (due_) words.write(word_);
    done = due_ && word_.end;

    Item<8> of_r;
    Item<8> of_m;
    const bool got_r = !in_m_ && blinding.read_nb(of_r);
    const bool got_m = in_m_ && message.read_nb(of_m);
    word_.last = got_m && of_m.last;
    word_.end = got_m && of_m.end;
    due_ = word_.last || word_.end || (slot_ == kWordBytes - 1 && (got_r || got_m));
    if (!got_r && !got_m) return;
    put_field<8, kWordBytes>(word_.value, slot_, in_m_ ? of_m.value : of_r.value);
    slot_ = word_.last ? 0 : int(slot_) + 1;
    in_m_ = got_r ? of_r.last || of_r.end : !of_m.last;
  }

 private:
  bool in_m_ = false;
  UpTo<kWordBytes - 1> slot_ = 0;
  Sha3Word word_;
  bool due_ = false;
};

/// To decapsulate, the two kinds of message take turns.
class MessageAlternator {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Mode>& mode, In<Sha3Word>& rejections, In<Sha3Word>& acceptances,
            Out<Sha3Word>& messages) {
    NTRU_INLINE
    if (!mode_.arrived(mode)) return;
    const bool rejecting = ended_ || (mode_.decapsulating && !second_);
    Sha3Word rejection;
    Sha3Word acceptance;
    const bool got_rejection = rejecting && rejections.read_nb(rejection);
    const bool got_acceptance = !rejecting && acceptances.read_nb(acceptance);
    if (!got_rejection && !got_acceptance) return;

    // Of the two end tokens, only the later goes on.
    const Sha3Word word = rejecting ? rejection : acceptance;
    done = word.end && (ended_ || second_);
    if (!word.end || done) messages.write(word);
    ended_ = word.end && !rejecting;
    if (word.last || word.end) second_ = rejecting;
  }

 private:
  Latched<Mode> mode_;
  bool second_ = false;  // A rejection's message has gone, and its partner has not.
  bool ended_ = false;   // The acceptances have.
};

/// r and m come from sampling or from recovery.
template <class Design>
void hashing_graph(Channel<Mode>& mode, Channel<Trit>& drawn_r, Channel<Trit>& drawn_m,
                   Channel<Trit>& recovered_r, Channel<Trit>& recovered_m,
                   Channel<Sha3Word>& rejections, Channel<Word>& digests) {
  constexpr int kBytes = 2 * Design::kTernaryBytes;
  constexpr int kWaitingBytes = depth_for(2, Design::kTernaryBytes);
  constexpr int kWaitingWords = depth_for(1, ceil_div(kBytes, kWordBytes));
  NTRU_DATAFLOW
  NTRU_CHANNEL(Trit, r, 4);
  NTRU_CHANNEL(Trit, m, 4);
  NTRU_CHANNEL(Item<8>, r_bytes, kWaitingBytes);
  NTRU_CHANNEL(Item<8>, m_bytes, kWaitingBytes);
  NTRU_CHANNEL(Sha3Word, acceptances, kWaitingWords);
  NTRU_CHANNEL(Sha3Word, messages, 4);

  NTRU_STAGE(r_merge, Merge<Trit>, drawn_r, recovered_r, r);
  NTRU_STAGE(m_merge, Merge<Trit>, drawn_m, recovered_m, m);
  NTRU_STAGE(r_packer, TritPacker, r, r_bytes);
  NTRU_STAGE(m_packer, TritPacker, m, m_bytes);
  NTRU_STAGE(joiner, MessageJoiner<kBytes>, r_bytes, m_bytes, acceptances);
  NTRU_STAGE(alternator, MessageAlternator, mode, rejections, acceptances, messages);
  NTRU_STAGE(sha3, Sha3, messages, digests);
}

}  // namespace kem
}  // namespace ntru
