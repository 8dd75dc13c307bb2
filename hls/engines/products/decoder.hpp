// The first stage of an engine for products: checks its commands, unpacks and routes them.
//
// Later stages trust what they get. Whatever arrives, they see a valid prefix of a call and then
// an end token, so they never read an unwritten cell and never wait for words that will not come.
// After the first error the rest of the stream is discarded.
//
// A step decodes one header or one row, and notes what is wrong with it. The next step sends it,
// unless the call has failed. So no check lies on the path to the phase, or to a read.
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
    flaws_.entries = 0;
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
    bool unknown = false;
    bool end = false;
  };

  /// Each counts only for its own kind of row.
  struct Flaws {
    bool ring = false;
    bool load = false;
    bool operands = false;
    bool length = false;
    SlotFlags entries = 0;
  };

  void send(Out<Work<Design>>& work, Out<Coefficients<Design>>& addends, Out<StatusCode>& verdict) {
    NTRU_INLINE
    if (row_.end) verdict.write(envelope_.verdict());
    done = row_.end;

    const bool bad_ring = row_.ring && flaws_.ring;
    const bool bad_operand = (row_.load && flaws_.load) || (row_.list && flaws_.operands);
    const bool bad_length = row_.list && flaws_.length;
    const bool bad_entry = flaws_.entries != 0;
    const bool sound = !envelope_.failed() && !bad_ring && !bad_operand && !bad_length;
    const bool is_work = row_.ring || row_.load || row_.dense || row_.list || row_.entries;
    const bool sends_work = (is_work && sound && !bad_entry) || row_.end;
    const bool sends_addend = (row_.addend && !envelope_.failed()) || row_.end;
    if (row_.unknown) envelope_.fail(protocol::kBadOpcode);
    if (bad_ring) envelope_.fail(protocol::kBadRing);
    if (bad_operand) envelope_.fail(protocol::kBadOperand);
    if (bad_length) envelope_.fail(protocol::kBadLength);
    if (bad_entry) envelope_.fail(protocol::kBadEntry);
    if (!sends_work && !sends_addend) return;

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
    if (sends_work) work.write(token);

    Coefficients<Design> addend;
    addend.word =
        narrow_slots<kSlots, Design::kPayloadSlotBits, Design::kCoefficientBits>(token.payload);
    addend.end = row_.end;
    if (sends_addend) addends.write(addend);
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
    check_header(header);
    check_entries(beat.word, phase_ == kInList && !beat.end);
    count_row(opcode, header);

    row_.end = beat.end;
    if (beat.end) return;
    const bool is_command = word_is_new_ && envelope_.take(beat.word, at_header);
    if (!at_header) {
      row_.dense = phase_ == kInDense;
      row_.entries = phase_ == kInList;
      row_.addend = phase_ == kInAddend;
      if (was_last_row_) phase_ = row_.entries && addend_follows_ ? kInAddend : kAtHeader;
    } else if (opening) {
      set_ring(header);
      row_.ring = opcode == protocol::kBegin;
      row_.unknown = is_command && !row_.ring;
    } else {
      start_command(opcode);
      row_.unknown = is_command && !row_.load && !row_.list;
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

  void set_ring(const Header& header) {
    NTRU_INLINE
    n_ = protocol::Degree::get(header);
    pages_ = Design::pages(n_);
    last_ring_row_ = last_row_in(header);
    add_ = protocol::Add::get(header) != 0;
  }

  void start_command(int opcode) {
    NTRU_INLINE
    row_.load = opcode == protocol::kLoad;
    row_.list = opcode == protocol::kFactor || opcode == protocol::kProduct;
    phase_ = row_.load ? kInDense : row_.list ? kInList : kAtHeader;
    reads_intermediate_ = pass_.reads_intermediate;
    addend_follows_ = add_ && !pass_.writes_intermediate;
    if (row_.load) loaded_ = unsigned(loaded_) | 1U << unsigned(pass_.operand);
    if (pass_.writes_intermediate) computed_ = unsigned(computed_) | intermediate_bit();
  }

  /// As if it were of every kind.
  void check_header(const Header& header) {
    NTRU_INLINE
    const int n = protocol::Degree::get(header);
    const int modulus_bits = protocol::ModulusBits::get(header);
    flaws_.ring = n < Design::kMinN || n > Design::kMaxN || modulus_bits == 0 ||
                  modulus_bits > Design::kCoefficientBits || !results_fit(header);

    flaws_.load =
        pass_.operand >= Design::kOperands || pass_.operand + pages_of(computed_) >= pages_;
    const bool can_read = (unsigned(computed_) & intermediate_bit()) != 0;
    const bool can_write = Design::kHasIntermediates && !pass_.reads_intermediate &&
                           int(pass_.intermediate) + pages_of(loaded_) < pages_;
    flaws_.operands = (unsigned(loaded_) >> unsigned(pass_.operand) & 1U) == 0 ||
                      (pass_.reads_intermediate && !can_read) ||
                      (pass_.writes_intermediate && !can_write);

    const unsigned entries = protocol::Entries::get(header);
    flaws_.length = entries == 0 || entries > Design::kMaxEntries || entries % Design::kTaps != 0;
  }

  unsigned intermediate_bit() const {
    NTRU_INLINE
    return pass_.intermediate ? 2U : 1U;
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
      set_field<1>(flaws_.entries, index, !usable && position != protocol::kSkip);
      set_field<1>(of_intermediate_, index, of_intermediate);
      set_field<1>(negative_, index, protocol::Negative::get(slot));
    }
    if (!in_list) flaws_.entries = 0;
  }

  /// Coefficients, or in a list its entries.
  decltype(Work<Design>::payload) payload() const {
    NTRU_INLINE
    decltype(Work<Design>::payload) payload = 0;
    for (int index = 0; index < kSlots; ++index) {
      NTRU_UNROLL
      ap_uint<Design::kPayloadSlotBits> value = unpacker_.value(index);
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
  Flaws flaws_;
  bool was_last_row_ = false;
  Pass<Design> pass_;
  ColumnUnpacker<kSlots, larger(kPositionBits, Design::kCoefficientBits)> unpacker_;
  SlotFlags of_intermediate_ = 0;
  SlotFlags negative_ = 0;
};

}  // namespace ntru
