// SHA-1 (FIPS 180-4), a round a clock: 87 clocks a block.
//
// It works as sha256.hpp does, but its state turns over one word a clock, e first, in steps 82 to
// 86.
#pragma once

#include "sha_blocks.hpp"

namespace ntru {

constexpr unsigned kSha1InitialState[5] = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476,
                                           0xC3D2E1F0};

class Sha1 {
 public:
  using Ram = NoRam;
  bool done = false;

  Sha1() {
    NTRU_INLINE
    NTRU_REGISTERS(schedule_)
    NTRU_REGISTERS(working_)
    NTRU_REGISTERS(entry_)
    NTRU_REGISTERS(kept_)
    clear(schedule_);
    clear(working_);
    clear(entry_);
    clear(kept_);
    plan_.restarts = true;
  }

  void step(In<HashWord>& words, Out<DigestPair>& digests) {
    NTRU_INLINE
    const unsigned step = step_;
    const bool wants_word = step < 16;
    const bool turning = step > kLastRound;
    const bool moving = !wants_word || word_.ready();
    DigestPair digest;
    digest.early = sum_;
    digest.late = fifth_;
    digest.last = plan_.last && step == kLastStep;
    digest.end = wants_word && word_.ended();
    if (digest.end || (step > kLastRound + 1 && plan_.emit)) digests.write(digest);
    done = digest.end;

    const unsigned due = turning ? kLastStep - step : step;
    const Word kept = select_element<5>(kept_, due);
    const Word loaded = entry_[0];
    const Word next_e = working_[3];
    turn(turning, due, kept);
    if (moving && step != 0) {
      const bool loading = turning || step == 1;
      shift_in(working_, loading ? loaded : round());
      if (!loading) working_[2] = rotate_left(unsigned(working_[2]), 30);
    }
    if (moving) {
      const unsigned constant = mux4(quarter_, 0x5A827999U, 0x6ED9EBA1U, 0x8F1BBCDCU, 0xCA62C1D6U);
      prepared_ = unsigned(next_e) + unsigned(schedule_[0]) + constant;
      round_quarter_ = quarter_;
      if (step == 20 || step == 40 || step == 60 || step == 80) quarter_ = quarter_ + 1;
      const Word given = word_.token.kept ? kept : word_.token.word;
      shift_in(schedule_, wants_word ? given : expanded_word());
      if (wants_word) plan_ = word_.token.plan;
      step_ = step == kLastStep ? 0U : step + 1;
    }
    word_.refill(words, wants_word && moving);
  }

 private:
  using Word = ap_uint<32>;
  static constexpr unsigned kLastRound = 81;
  static constexpr unsigned kLastStep = 86;

  Word expanded_word() const {
    NTRU_INLINE
    const unsigned recent = unsigned(schedule_[2]) ^ unsigned(schedule_[7]);
    return rotate_left(recent ^ unsigned(schedule_[13]) ^ unsigned(schedule_[15]), 1);
  }

  /// The new a.
  Word round() const {
    NTRU_INLINE
    const unsigned b = unsigned(working_[1]);
    const unsigned c = unsigned(working_[2]);
    const unsigned d = unsigned(working_[3]);
    const unsigned parity = b ^ c ^ d;
    const unsigned mixed =
        mux4(round_quarter_, (b & c) ^ (~b & d), parity, (b & c) ^ (b & d) ^ (c & d), parity);
    return unsigned(prepared_) + rotate_left(unsigned(working_[0]), 5) + mixed;
  }

  void turn(bool turning, unsigned due, Word kept) {
    NTRU_INLINE
    const Word initial = select_element<5>(kSha1InitialState, due);
    const Word sum = sum_;
    sum_ = unsigned(working_[3]) + unsigned(entry_[4]);
    if (step_ == kLastRound + 1) fifth_ = sum;
    if (turning && plan_.keep) shift_in(kept_, sum);
    if (unsigned(step_) >= kLastRound)
      shift_in(entry_, plan_.restarts ? initial : plan_.resumes ? kept : sum);
  }

  Held<HashWord> word_;
  BlockPlan plan_;
  UpTo<kLastStep> step_ = kLastRound + 1;
  ap_uint<2> quarter_ = 0;  // of the 80 rounds, for the one that is being prepared
  ap_uint<2> round_quarter_ = 0;

  Word schedule_[16];  // newest first
  Word prepared_ = 0;  // e + K + W of the next round
  Word working_[4];    // a to d
  Word entry_[5];      // the state before the block
  Word kept_[5];
  Word sum_ = 0;
  Word fifth_ = 0;  // of the digest's words
};

}  // namespace ntru
