// The first stage of an engine for products: checks its commands, unpacks and routes them.
//
// Later stages trust what they get. Whatever arrives, they see a valid prefix of a call and then
// an end token, so they never read an unwritten cell and never wait for words that will not come.
// After the first error the rest of the stream is discarded.
//
// A step decodes one header or one row, and the next step sends it, so that no check lies on the
// path to a channel.
#pragma once

#include "../../lib/streams.hpp"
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
    send(work, addends, verdict);

    const bool keeps_word = phase_ != kAtHeader && !at_last_row_ && unpacker_.word_holds_more();
    row_ = Row();
    if (beat_.present) {
      if (envelope_.at_start()) finish.write(finish_in(get_field<64>(beat_.token.word, 0)));
      decode(beat_.token);
      word_is_new_ = !keeps_word;
    }
    beat_.refill(commands, !keeps_word);
  }

 private:
  static constexpr int kSlots = Design::kSlots;
  static constexpr int kPositionBits = Design::kPositionBits;
  static constexpr int kMostRows =
      larger(Design::kMaxWords + Design::kMarginWords, Design::kMaxEntries / kSlots);
  using Header = ap_uint<64>;
  using BusWord = typename Design::BusWord;
  using Rows = UpTo<kMostRows>;
  using SlotFlags = ap_uint<kSlots>;
  enum Phase { kAtHeader, kInDense, kInList, kInAddend };

  /// What was decoded in the step before. At most one is set.
  struct Row {
    bool ring = false;
    bool load = false;
    bool dense = false;
    bool list = false;
    bool entries = false;
    bool addend = false;
    bool end = false;
  };

  void send(Out<Work<Design>>& work, Out<Coefficients<Design>>& addends, Out<StatusCode>& verdict) {
    NTRU_INLINE
    const bool is_work = row_.ring || row_.load || row_.dense || row_.list || row_.entries;
    if (is_work || row_.addend || row_.end) {
      Work<Design> token;
      token.ring = row_.ring;
      token.load = row_.load;
      token.dense = row_.dense;
      token.list = row_.list;
      token.entries = row_.entries;
      token.end = row_.end;
      token.last_word = was_last_row_;
      token.n = n_;
      token.pass = pass_;
      token.payload = payload();
      Coefficients<Design> addend;
      addend.word =
          narrow_slots<kSlots, Design::kPayloadSlotBits, Design::kCoefficientBits>(token.payload);
      addend.end = row_.end;
      if (is_work || row_.end) work.write(token);
      if (row_.addend || row_.end) addends.write(addend);
    }
    if (row_.end) {
      verdict.write(saw_bad_entry_ ? StatusCode(protocol::kBadEntry) : envelope_.verdict());
    }
    done = row_.end;
    if ((unsigned(unusable_) & ~unsigned(skips_)) != 0) saw_bad_entry_ = true;
  }

  /// A header, the end, or the next row of a payload, which may lie in a word already seen.
  void decode(const Beat<Design>& beat) {
    NTRU_INLINE
    // What a token carries is filled in whatever the phase, which costs no multiplexer.
    const Header header = get_field<64>(beat.word, 0);
    const int opcode = protocol::Operation::get(header);
    const bool opening = envelope_.at_start();
    const bool at_header = phase_ == kAtHeader;
    pass_ = pass_in(header);
    was_last_row_ = at_last_row_;
    unpacker_.cut(beat.word);
    check_entries(beat.word, phase_ == kInList && !beat.end);
    count_row(opcode, header);

    row_.end = beat.end;
    if (beat.end) return;
    const bool admitted = word_is_new_ && envelope_.admit(beat.word, at_header);
    if (!at_header) {  // No fault can be found within a payload but a bad entry.
      row_.dense = phase_ == kInDense;
      row_.entries = phase_ == kInList;
      row_.addend = phase_ == kInAddend;
      if (was_last_row_) phase_ = row_.entries && addend_follows_ ? kInAddend : kAtHeader;
    } else if (admitted && opening) {
      row_.ring = open(opcode, header);
    } else if (admitted) {
      start_command(opcode, header);
    }
  }

  /// After a header or a payload's last row, this prepares for the payload that may follow.
  void count_row(int opcode, const Header& header) {
    NTRU_INLINE
    const unsigned entries = protocol::Entries::get(header);
    const Narrowing narrowing = protocol::Narrowing::get(header);
    if (phase_ != kAtHeader && !at_last_row_) {
      unpacker_.advance();
      at_last_row_ = next_row_ == last_row_;
      next_row_ = next_row_ + 1;
      return;
    }
    next_row_ = 1;
    if (phase_ != kAtHeader) {
      unpacker_.restart(addend_narrowing_);
      last_row_ = last_ring_row_;
      at_last_row_ = last_ring_row_ == 0;
    } else if (opcode == protocol::kLoad) {
      unpacker_.restart(narrowing);
      last_row_ = last_ring_row_ + Design::kMarginWords;
      at_last_row_ = Design::kMarginWords == 0 && last_ring_row_ == 0;
    } else {
      unpacker_.restart(0);
      last_row_ = (entries - 1) / kSlots;
      at_last_row_ = entries <= kSlots;
    }
    if (phase_ == kAtHeader) addend_narrowing_ = narrowing;
  }

  /// Returns whether a ring was set.
  bool open(int opcode, const Header& header) {
    NTRU_INLINE
    const int n = protocol::Degree::get(header);
    const int modulus_bits = protocol::ModulusBits::get(header);
    n_ = n;
    pages_ = Design::pages(n_);
    last_ring_row_ = last_row_in(header);
    add_ = protocol::Add::get(header) != 0;
    if (opcode != protocol::kBegin) {
      envelope_.fail(protocol::kBadOpcode);
    } else if (n < Design::kMinN || n > Design::kMaxN || modulus_bits == 0 ||
               modulus_bits > Design::kCoefficientBits || !results_fit(header)) {
      envelope_.fail(protocol::kBadRing);
    } else {
      return true;
    }
    return false;
  }

  static bool results_fit(const Header& header) {
    NTRU_INLINE
    const bool trits = protocol::Centre::get(header) != 0;
    const ap_uint<5> bits = trits ? 2 : int(protocol::ModulusBits::get(header));
    return bits + protocol::Narrowing::get(header) <= protocol::kSlotBits;
  }

  static unsigned last_row_in(const Header& header) {
    NTRU_INLINE
    return (unsigned(protocol::Degree::get(header)) - 1) / kSlots;
  }

  void start_command(int opcode, const Header& header) {
    NTRU_INLINE
    const Pass<Design>& pass = pass_;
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
    if (opcode == protocol::kLoad) loaded_ = unsigned(loaded_) | operand_bit;
    if (pass.writes_intermediate) computed_ = unsigned(computed_) | intermediate_bit;

    if (opcode == protocol::kLoad) {
      if (pass.operand >= Design::kOperands || !has_page) {
        return envelope_.fail(protocol::kBadOperand);
      }
      row_.load = true;
      phase_ = kInDense;
    } else if (opcode != protocol::kFactor && opcode != protocol::kProduct) {
      envelope_.fail(protocol::kBadOpcode);
    } else if (!operands_exist || !has_page) {
      envelope_.fail(protocol::kBadOperand);
    } else if (entries == 0 || entries > Design::kMaxEntries || entries % Design::kTaps != 0) {
      envelope_.fail(protocol::kBadLength);
    } else {
      row_.list = true;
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
    finish.mask = ones_below<Design::kCoefficientBits>(modulus_bits % 32);
    finish.odd_modulus_bits = (modulus_bits & 1) != 0;
    finish.add = protocol::Add::get(header) != 0;
    finish.triple = protocol::Triple::get(header) != 0;
    finish.mod3 = protocol::Centre::get(header) != 0;
    finish.half_positive = protocol::HalfPositive::get(header) != 0;
    finish.narrowing = protocol::Narrowing::get(header);
    finish.last_row = last_row_in(header);
    return finish;
  }

  void check_entries(const BusWord& word, bool in_list) {
    NTRU_INLINE
    for (int index = 0; index < kSlots; ++index) {
      NTRU_UNROLL
      const auto slot = get_field<protocol::kSlotBits>(word, index * protocol::kSlotBits);
      const int position = protocol::Position::get(slot);
      const bool of_intermediate = protocol::OfIntermediate::get(slot) != 0;
      const bool usable = position < n_ && (reads_intermediate_ || !of_intermediate);
      set_field<1>(unusable_, index, !usable);
      set_field<1>(skips_, index, position == protocol::kSkip);
      set_field<1>(of_intermediate_, index, of_intermediate);
      set_field<1>(negative_, index, protocol::Negative::get(slot));
    }
    if (!in_list) unusable_ = 0;
  }

  /// Coefficients, or in a list its entries. A bad entry becomes a skip, so that the check stays
  /// off the path to the phase register; the status reports it.
  decltype(Work<Design>::payload) payload() const {
    NTRU_INLINE
    decltype(Work<Design>::payload) payload = 0;
    for (int index = 0; index < kSlots; ++index) {
      NTRU_UNROLL
      ap_uint<Design::kPayloadSlotBits> value =
          get_bit(unusable_, index) ? ~0U : unpacker_.value(index);
      // Flags that lie above the coefficient's bits can be there in any phase.
      if (row_.entries || kPositionBits >= Design::kCoefficientBits) {
        set_field<1>(value, kPositionBits, get_bit(of_intermediate_, index));
        set_field<1>(value, kPositionBits + 1, get_bit(negative_, index));
      }
      set_field<Design::kPayloadSlotBits>(payload, index * Design::kPayloadSlotBits, value);
    }
    return payload;
  }

  Held<Beat<Design>> beat_;
  bool word_is_new_ = true;
  Envelope<Design::kBusBits> envelope_;
  UpTo<kInAddend> phase_ = kAtHeader;
  bool saw_bad_entry_ = false;

  // The ring.
  typename Design::Position n_ = 0;
  typename Design::RowIndex last_ring_row_ = 0;  // of N coefficients
  bool add_ = false;
  ap_uint<3> pages_ = 0;

  // The command.
  Rows next_row_ = 1;
  Rows last_row_ = 0;
  bool at_last_row_ = false;
  bool reads_intermediate_ = false;
  bool addend_follows_ = false;
  Narrowing addend_narrowing_ = 0;
  ap_uint<Design::kOperands> loaded_ = 0;  // a bit for each operand that holds a polynomial
  ap_uint<2> computed_ = 0;                // the same for intermediates

  // The row that is sent next.
  Row row_;
  bool was_last_row_ = false;
  Pass<Design> pass_;
  ColumnUnpacker<kSlots, larger(kPositionBits, Design::kCoefficientBits)> unpacker_;
  SlotFlags unusable_ = 0;
  SlotFlags skips_ = 0;
  SlotFlags of_intermediate_ = 0;
  SlotFlags negative_ = 0;
};

}  // namespace ntru
