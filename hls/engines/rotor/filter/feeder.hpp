// Keeps h and r in RAM, and gives the filter a coefficient of each a step: h upwards and r
// downwards, both from 0. No address depends on a coefficient.
#pragma once

#include "point.hpp"

namespace ntru {
namespace rotor {

/// The low `Bits` of an operand's coefficients. Loads go to the page that no product is reading.
template <class Design, int Bits>
class PagedOperand {
  static constexpr int kSlots = Design::kSlots;
  static constexpr int kPageRows = 1 << bits_for(Design::kWords - 1);

 public:
  using Ram = RamShape<ap_uint<kSlots * Bits>, 1, 2 * kPageRows, RamKind::kBlock>;
  bool loaded = false;

  /// The coefficient that the step before fetched.
  ap_uint<Bits> value() const {
    NTRU_INLINE
    return select_field<Bits, kSlots>(word_, slot_);
  }

  void fetch(Banks<Ram>& ram, unsigned position) {
    NTRU_INLINE
    word_ = ram[0][read_page_ * kPageRows + position / kSlots % kPageRows];
    slot_ = position;
  }

  void store(Banks<Ram>& ram, unsigned row, const Work<Design>& token) {
    NTRU_INLINE
    ram[0][written_page_ * kPageRows + row] =
        narrow_slots<kSlots, Design::kPayloadSlotBits, Bits>(token.payload);
  }

  void open_load() {
    NTRU_INLINE
    loaded = true;
    written_page_ = !read_page_;
  }

  void open_product() {
    NTRU_INLINE
    read_page_ = written_page_;
  }

 private:
  bool written_page_ = false;
  bool read_page_ = false;
  typename Ram::Word word_ = 0;
  UpTo<kSlots - 1> slot_ = 0;
};

template <class Design>
class Feeder {
  using Dense = PagedOperand<Design, Design::kCoefficientBits>;
  using Small = PagedOperand<Design, 2>;
  using Pair = OperandsOf<typename Design::Group>;

 public:
  using Ram = Memories<typename Dense::Ram, typename Small::Ram>;
  bool done = false;

  void step(Banks<typename Dense::Ram>& h_ram, Banks<typename Small::Ram>& r_ram,
            In<Work<Design>>& work, In<StatusCode>& decoded, Out<Pair>& operands,
            Out<StatusCode>& verdict) {
    NTRU_INLINE
    const Work<Design>& token = work_.token;
    const bool listed = work_.present && token.list;
    const bool storing = work_.present && token.dense;
    const bool starting = listed && !running_ && settled_.expired();

    StatusCode status = protocol::kOk;
    done = work_.ended() && !running_ && !fetched_ && decoded.read_nb(status);
    if (status == protocol::kOk && lacks_operand_) status = protocol::kBadOperand;
    if (done) verdict.write(status);
    if (done || fetched_) operands.write(pair());

    fetched_ = running_;
    if (running_ && !lacks_operand_) {
      h_.fetch(h_ram, rising_);
      r_.fetch(r_ram, falling_);
    }
    if (storing && loading_ == kH) h_.store(h_ram, row_, token);
    if (storing && loading_ == kR) r_.store(r_ram, row_, token);
    if (storing) row_ = row_ + 1;
    settled_.step(storing);

    advance();
    if (starting) start();
    if (work_.present && token.load) open_load(token.pass.operand);
    work_.refill(work, starting || !(token.list || token.end));
  }

 private:
  /// Modulo 4, -1 is 3. The filter's is 2.
  Pair pair() const {
    NTRU_INLINE
    Pair pair;
    pair.held = get_bit(r_.value(), 1) ? 2 : int(r_.value());
    pair.line = h_.value();
    pair.end = done;
    return pair;
  }

  void advance() {
    NTRU_INLINE
    falling_ = !running_ ? 0 : rising_ == 0 ? Design::kN - 1 : int(falling_) - 1;
    running_ = running_ && rising_ != Design::kN - 1;
    rising_ = running_ ? int(rising_) + 1 : 0;
  }

  /// The decoder checks only one operand. The product still runs, to take out its addend.
  void start() {
    NTRU_INLINE
    running_ = true;
    if (!h_.loaded || !r_.loaded) lacks_operand_ = true;
    h_.open_product();
    r_.open_product();
  }

  void open_load(unsigned operand) {
    NTRU_INLINE
    loading_ = operand;
    row_ = 0;
    if (loading_ == kH) h_.open_load();
    if (loading_ == kR) r_.open_load();
  }

  Held<Work<Design>> work_;
  ap_uint<1> loading_ = kH;
  typename Design::RowIndex row_ = 0;
  // It expires one step after its count, and the first read comes one step after the start.
  Timer<NTRU_RAM_DISTANCE - 2> settled_;
  bool lacks_operand_ = false;

  bool running_ = false;
  bool fetched_ = false;
  UpTo<Design::kN - 1> rising_ = 0;
  UpTo<Design::kN - 1> falling_ = 0;
  Dense h_;
  Small r_;
};

}  // namespace rotor
}  // namespace ntru
