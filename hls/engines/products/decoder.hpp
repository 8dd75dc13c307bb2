// The first stage of an engine for products: checks its commands and routes them.
//
// Later stages trust what they get. Whatever arrives, they see a valid prefix of a call and then
// an end token, so they never read an unwritten cell and never wait for words that will not come.
// After the first error the rest of the stream is discarded.
#pragma once

#include "../../shell/envelope.hpp"
#include "tokens.hpp"

namespace ntru {

template <class Design>
class Decoder {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Beat<Design>>& commands, Out<Work<Design>>& work, Out<Coefficients<Design>>& addends,
            Out<Finish<Design>>& finish, Out<StatusCode>& verdict) {
    NTRU_INLINE
    Beat<Design> beat;
    if (!commands.read_nb(beat)) return;

    // The payload of every token is filled in whatever the phase, which costs no multiplexer.
    const Header header = get_field<64>(beat.word, 0);
    bool bad_entry = false;
    Work<Design> token;
    token.n = protocol::Degree::get(header);
    token.pass = pass_in(header);
    token.payload = payload_in(beat.word, bad_entry);
    token.last_word = words_left_ == 0;
    token.end = beat.end;
    Coefficients<Design> addend;
    addend.word = narrow_slots<kSlots, protocol::kSlotBits, Design::kCoefficientBits>(beat.word);
    addend.end = beat.end;

    const bool opening = envelope_.at_start();
    if (opening) finish.write(finish_in(header));
    if (beat.end || phase_ == kInAddend) addends.write(addend);
    if (beat.end) {
      verdict.write(saw_bad_entry_ ? StatusCode(protocol::kBadEntry) : envelope_.verdict());
      done = true;
    } else {
      if (envelope_.admit(beat.word, phase_ == kAtHeader)) advance(opening, header, token);
      if (bad_entry) saw_bad_entry_ = true;
    }
    if (token.ring || token.load || token.dense || token.list || token.entries || token.end) {
      work.write(token);
    }
  }

 private:
  static constexpr int kSlots = Design::kSlots;
  static constexpr int kMostWords =
      larger(Design::kMaxWords + Design::kMarginWords, Design::kMaxEntries / kSlots);
  using Header = ap_uint<64>;
  using BusWord = typename Design::BusWord;
  using Payload = decltype(Work<Design>::payload);
  using Words = UpTo<kMostWords>;
  enum Phase { kAtHeader, kInDense, kInList, kInAddend };

  void advance(bool opening, const Header& header, Work<Design>& token) {
    NTRU_INLINE
    const int opcode = protocol::Operation::get(header);
    const bool last_word = words_left_ == 0;
    if (opening) {
      token.ring = open(opcode, header);
    } else if (phase_ == kAtHeader) {
      start_command(opcode, header, token);
    } else {
      token.dense = phase_ == kInDense;
      token.entries = phase_ == kInList;
      words_left_ = last_word ? Words(last_word_) : Words(words_left_ - 1);
      if (last_word) phase_ = token.entries && addend_follows_ ? kInAddend : kAtHeader;
    }
  }

  /// Returns whether a ring was set.
  bool open(int opcode, const Header& header) {
    NTRU_INLINE
    const int n = protocol::Degree::get(header);
    const int modulus_bits = protocol::ModulusBits::get(header);
    n_ = n;
    pages_ = Design::pages(n_);
    last_word_ = unsigned(n - 1) / kSlots;
    add_ = protocol::Add::get(header) != 0;
    if (opcode != protocol::kBegin) {
      envelope_.fail(protocol::kBadOpcode);
    } else if (n < Design::kMinN || n > Design::kMaxN || modulus_bits == 0 ||
               modulus_bits > Design::kCoefficientBits) {
      envelope_.fail(protocol::kBadRing);
    } else {
      return true;
    }
    return false;
  }

  void start_command(int opcode, const Header& header, Work<Design>& token) {
    NTRU_INLINE
    const Pass<Design>& pass = token.pass;
    const unsigned entries = protocol::Entries::get(header);
    const unsigned operand_bit = 1U << unsigned(pass.operand);
    const unsigned intermediate_bit = pass.intermediate ? 2U : 1U;
    const bool operands_exist =
        (unsigned(loaded_) & operand_bit) != 0 &&
        (!pass.writes_intermediate || (Design::kHasIntermediates && !pass.reads_intermediate)) &&
        (!pass.reads_intermediate || (unsigned(computed_) & intermediate_bit) != 0);
    const bool has_page =
        opcode == protocol::kLoad
            ? pass.operand + pages_of(computed_) < pages_
            : !pass.writes_intermediate || int(pass.intermediate) + pages_of(loaded_) < pages_;

    // Any error ends the call, so these need not wait for the checks.
    reads_intermediate_ = pass.reads_intermediate;
    addend_follows_ = add_ && !pass.writes_intermediate;
    words_left_ = opcode == protocol::kLoad ? Words(last_word_ + Design::kMarginWords)
                                            : Words((entries - 1) / kSlots);
    if (opcode == protocol::kLoad) loaded_ = unsigned(loaded_) | operand_bit;
    if (pass.writes_intermediate) computed_ = unsigned(computed_) | intermediate_bit;

    if (opcode == protocol::kLoad) {
      if (pass.operand >= Design::kOperands || !has_page) {
        return envelope_.fail(protocol::kBadOperand);
      }
      token.load = true;
      phase_ = kInDense;
    } else if (opcode != protocol::kFactor && opcode != protocol::kProduct) {
      envelope_.fail(protocol::kBadOpcode);
    } else if (!operands_exist || !has_page) {
      envelope_.fail(protocol::kBadOperand);
    } else if (entries == 0 || entries > Design::kMaxEntries || entries % Design::kTaps != 0) {
      envelope_.fail(protocol::kBadLength);
    } else {
      token.list = true;
      phase_ = kInList;
    }
  }

  /// Operands, like intermediates, take a page for each number up to the highest in use.
  static int pages_of(unsigned used) {
    NTRU_INLINE
    return used >= 4 ? 3 : used >= 2 ? 2 : int(used);
  }

  static Pass<Design> pass_in(const Header& header) {
    NTRU_INLINE
    Pass<Design> pass;
    pass.operand = protocol::Operand::get(header);
    pass.intermediate = protocol::Intermediate::get(header) != 0;
    pass.reads_intermediate = protocol::ReadsIntermediate::get(header) != 0;
    pass.writes_intermediate = protocol::Operation::get(header) == protocol::kFactor;
    pass.last_group = unsigned(protocol::Entries::get(header)) / Design::kTaps - 1;
    return pass;
  }

  static Finish<Design> finish_in(const Header& header) {
    NTRU_INLINE
    const int modulus_bits = protocol::ModulusBits::get(header);
    Finish<Design> finish;
    for (int bit = 0; bit < Design::kCoefficientBits; ++bit) {
      NTRU_UNROLL
      set_field<1>(finish.mask, bit, bit < modulus_bits);
    }
    finish.odd_modulus_bits = (modulus_bits & 1) != 0;
    finish.add = protocol::Add::get(header) != 0;
    finish.triple = protocol::Triple::get(header) != 0;
    finish.mod3 = protocol::Centre::get(header) != 0;
    finish.half_positive = protocol::HalfPositive::get(header) != 0;
    return finish;
  }

  /// Coefficients, or in a list its entries. A bad entry becomes a skip, so that the check stays
  /// off the path to the phase register; the status reports it.
  Payload payload_in(const BusWord& word, bool& bad_entry) const {
    NTRU_INLINE
    Payload payload = 0;
    for (int index = 0; index < kSlots; ++index) {
      NTRU_UNROLL
      const auto slot = get_field<protocol::kSlotBits>(word, index * protocol::kSlotBits);
      const int position = protocol::Position::get(slot);
      const bool of_intermediate = protocol::OfIntermediate::get(slot) != 0;
      const bool usable = position < n_ && (reads_intermediate_ || !of_intermediate);

      ap_uint<Design::kPayloadSlotBits> value = slot;
      if (phase_ == kInList) {
        if (!usable) set_field<Design::kPositionBits>(value, 0, Design::kSkip);
        if (!usable && position != protocol::kSkip) bad_entry = true;
      }
      // Flags that lie above the coefficient's bits can be there in any phase.
      if (phase_ == kInList || Design::kPositionBits >= Design::kCoefficientBits) {
        set_field<1>(value, Design::kPositionBits, of_intermediate);
        set_field<1>(value, Design::kPositionBits + 1, protocol::Negative::get(slot));
      }
      set_field<Design::kPayloadSlotBits>(payload, index * Design::kPayloadSlotBits, value);
    }
    return payload;
  }

  Envelope<Design::kBusBits> envelope_;
  UpTo<kInAddend> phase_ = kAtHeader;
  bool saw_bad_entry_ = false;

  typename Design::Position n_ = 0;
  Words last_word_ = 0;  // of N coefficients
  bool add_ = false;
  ap_uint<3> pages_ = 0;

  Words words_left_ = 0;  // after this one
  bool reads_intermediate_ = false;
  bool addend_follows_ = false;
  ap_uint<Design::kOperands> loaded_ = 0;  // a bit for each operand that holds a polynomial
  ap_uint<2> computed_ = 0;                // the same for intermediates
};

}  // namespace ntru
