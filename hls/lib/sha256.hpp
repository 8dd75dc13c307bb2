// SHA-256 (FIPS 180-4), a round a clock: 70 clocks a block.
//
// Between blocks the state turns over, two words a clock: the old one shifts out through two
// adders while the new one shifts in. So nothing is 256 bits wide but flip-flops.
//
//   step      0          1          2 .. 65   66 .. 69
//   schedule  word 0     word 1 ...
//   state     stands     last shift rounds    turns over, (d, h) first
#pragma once

#include "sha_blocks.hpp"

namespace ntru {

// The fractions of the square roots of the first 8 primes, and of the cube roots of the first 64.
constexpr unsigned kInitialState[8] = {0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A,
                                       0x510E527F, 0x9B05688C, 0x1F83D9AB, 0x5BE0CD19};
constexpr unsigned kRoundConstants[64] = {
    0x428A2F98, 0x71374491, 0xB5C0FBCF, 0xE9B5DBA5, 0x3956C25B, 0x59F111F1, 0x923F82A4, 0xAB1C5ED5,
    0xD807AA98, 0x12835B01, 0x243185BE, 0x550C7DC3, 0x72BE5D74, 0x80DEB1FE, 0x9BDC06A7, 0xC19BF174,
    0xE49B69C1, 0xEFBE4786, 0x0FC19DC6, 0x240CA1CC, 0x2DE92C6F, 0x4A7484AA, 0x5CB0A9DC, 0x76F988DA,
    0x983E5152, 0xA831C66D, 0xB00327C8, 0xBF597FC7, 0xC6E00BF3, 0xD5A79147, 0x06CA6351, 0x14292967,
    0x27B70A85, 0x2E1B2138, 0x4D2C6DFC, 0x53380D13, 0x650A7354, 0x766A0ABB, 0x81C2C92E, 0x92722C85,
    0xA2BFE8A1, 0xA81A664B, 0xC24B8B70, 0xC76C51A3, 0xD192E819, 0xD6990624, 0xF40E3585, 0x106AA070,
    0x19A4C116, 0x1E376C08, 0x2748774C, 0x34B0BCB5, 0x391C0CB3, 0x4ED8AA4A, 0x5B9CCA4F, 0x682E6FF3,
    0x748F82EE, 0x78A5636F, 0x84C87814, 0x8CC70208, 0x90BEFFFA, 0xA4506CEB, 0xBEF9A3F7, 0xC67178F2};

struct RoundConstants : RomShape<32, 64, RamKind::kLut> {
  static constexpr unsigned at(int row) { return kRoundConstants[row]; }
};

class Sha256 {
 public:
  using Ram = RoundConstants;
  bool done = false;

  Sha256() {
    NTRU_INLINE
    NTRU_REGISTERS(schedule_)
    NTRU_REGISTERS(working_)
    NTRU_REGISTERS(entry_)
    NTRU_REGISTERS(kept_)
    clear(schedule_);
    plan_.restarts = true;
  }

  void step(Rom<RoundConstants>& constants, In<HashWord>& words, Out<DigestPair>& digests) {
    NTRU_INLINE
    const bool wants_word = wants_word_;
    const bool moving = !wants_word || word_.ready();
    DigestPair digest;
    digest.early = sum_.early;
    digest.late = sum_.late;
    digest.last = plan_.last && step_ == kLastStep;
    digest.end = wants_word && word_.ended();
    if (digest.end || (turning_ && plan_.emit)) digests.write(digest);
    done = digest.end;

    // The pair of the kept or initial state that is due: 0 upwards in a message, else 3 downwards.
    const unsigned due = turning_ ? kLastStep - unsigned(step_) : unsigned(step_);
    const Pair kept = select_element<4>(kept_, due);
    const Pair loaded = entry_[0];
    const Word next_h = working_[2].late;
    turn(due, kept);
    if (moving && !opening_) shift_in(working_, loading_ ? loaded : round());
    if (moving) {
      prepared_ = unsigned(next_h) + unsigned(schedule_[0]) + unsigned(constant_);
      constant_ = constants[ap_uint<6>(step_)];
      shift_in(schedule_, wants_word ? message_word(kept) : expanded_word());
      if (wants_word) plan_ = word_.token.plan;
      advance();
    }
    word_.refill(words, wants_word && moving);
  }

 private:
  using Word = ap_uint<32>;
  static constexpr unsigned kLastRound = 65;
  static constexpr unsigned kLastStep = 69;

  /// Words i and 4 + i of a state, which move together.
  struct Pair {
    Word early = 0;
    Word late = 0;
  };

  /// ROTR(a) xor ROTR(b), as every sigma function has them.
  static unsigned mix(unsigned value, int a, int b) {
    NTRU_INLINE
    return rotate_left(value, 32 - a) ^ rotate_left(value, 32 - b);
  }

  Word message_word(const Pair& kept) const {
    NTRU_INLINE
    if (!word_.token.kept) return word_.token.word;
    return get_bit(step_, 2) ? kept.late : kept.early;
  }

  Word expanded_word() const {
    NTRU_INLINE
    const unsigned recent = unsigned(schedule_[1]);
    const unsigned early = unsigned(schedule_[14]);
    return (mix(recent, 17, 19) ^ recent >> 10) + unsigned(schedule_[6]) +
           (mix(early, 7, 18) ^ early >> 3) + unsigned(schedule_[15]);
  }

  /// The new a and e.
  Pair round() const {
    NTRU_INLINE
    const unsigned a = unsigned(working_[0].early);
    const unsigned b = unsigned(working_[1].early);
    const unsigned c = unsigned(working_[2].early);
    const unsigned e = unsigned(working_[0].late);
    const unsigned choice = (e & unsigned(working_[1].late)) ^ (~e & unsigned(working_[2].late));
    const unsigned majority = (a & b) ^ (a & c) ^ (b & c);
    const unsigned t1 = unsigned(prepared_) + (mix(e, 6, 11) ^ rotate_left(e, 32 - 25)) + choice;
    const unsigned t2 = (mix(a, 2, 13) ^ rotate_left(a, 32 - 22)) + majority;
    Pair next;
    next.early = t1 + t2;
    next.late = unsigned(working_[3].early) + t1;
    return next;
  }

  /// The sum is taken a place and a step early, from (c, g), so that it has a register.
  void turn(unsigned due, const Pair& kept) {
    NTRU_INLINE
    Pair initial;
    initial.early =
        mux4(due, kInitialState[0], kInitialState[1], kInitialState[2], kInitialState[3]);
    initial.late =
        mux4(due, kInitialState[4], kInitialState[5], kInitialState[6], kInitialState[7]);
    const Pair sum = sum_;
    sum_.early = unsigned(working_[2].early) + unsigned(entry_[3].early);
    sum_.late = unsigned(working_[2].late) + unsigned(entry_[3].late);
    if (turning_ && plan_.keep) shift_in(kept_, sum);
    if (summing_) shift_in(entry_, plan_.restarts ? initial : plan_.resumes ? kept : sum);
  }

  /// Each of these flags enables hundreds of flip-flops, so each is a register.
  void advance() {
    NTRU_INLINE
    const bool closing = step_ == kLastStep;
    loading_ = summing_ || opening_;
    turning_ = summing_ && !closing;
    summing_ = turning_ || step_ == kLastRound - 1;
    wants_word_ = closing || step_ < 15;
    opening_ = closing;
    step_ = closing ? 0 : int(step_) + 1;
  }

  Held<HashWord> word_;
  BlockPlan plan_;
  UpTo<kLastStep> step_ = kLastRound + 1;
  bool opening_ = false;     // step 0
  bool wants_word_ = false;  // 0 to 15
  bool summing_ = true;      // 65 to 69
  bool turning_ = true;      // 66 to 69
  bool loading_ = true;      // 66 to 1

  Word schedule_[16];  // newest first
  Word constant_ = 0;
  Word prepared_ = 0;  // h + K + W of the next round
  Pair working_[4];    // (a, e) to (d, h)
  Pair entry_[4];      // the state before the block
  Pair kept_[4];
  Pair sum_;
};

}  // namespace ntru
