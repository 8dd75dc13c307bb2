// Reads a window of values from any place in a banked RAM, once a clock.
//
// The RAM does the coarse rotation, by holding each word many times over: row r of bank b holds
// word r * Spread + b of a sequence. So one row of all the banks is a run of words that starts at
// any multiple of Spread, and only the place within those first Spread words is left to rotate by.
//
//            bank 0  1  2  3        Spread = 1, and windows of three words
//   row 0      w0   w1 w2 w3
//   row 1      w1   w2 w3 w4
#pragma once

#include "select.hpp"

namespace ntru {

/// \tparam Bits    width of a value
/// \tparam Slots   values in a word
/// \tparam Lanes   values in a window; a multiple of `Slots`
/// \tparam Spread  words from one row to the next. Doubling it halves the rows that a sequence
///                 takes, for more banks and another bit of rotation.
/// \tparam Rows    words in a bank
template <int Bits, int Slots, int Lanes, int Spread, int Rows>
struct BankLayout {
  static_assert(is_power_of_two(Slots * Spread), "a place's low bits are its shift");
  static_assert(Slots * Spread >= 4, "the rotator has at least one stage");
  static_assert(is_power_of_two(Rows), "rows wrap round");

  static constexpr int kBits = Bits;
  static constexpr int kSlots = Slots;
  static constexpr int kLanes = Lanes;
  static constexpr int kSpread = Spread;
  static constexpr int kRows = Rows;
  static constexpr int kWindowWords = Lanes / Slots;
  static constexpr int kBanks = kWindowWords + Spread;
  static constexpr int kRowStride = Slots * Spread;  // in values
  static constexpr int kShiftBits = bits_for(kRowStride - 1);
  /// One for the RAM's output, and one for each two bits of the shift above its lowest.
  static constexpr int kRotateSteps = 1 + kShiftBits / 2;

  using Value = ap_uint<Bits>;
  using Packed = ap_uint<Slots * Bits>;
  using Row = UpTo<Rows - 1>;
  using Shift = ap_uint<kShiftBits>;
};

/// Where a word goes: to each bank that is marked, Spread banks to a row, from `row` downwards.
template <class Layout>
struct BankPlaces {
  typename Layout::Row row = 0;
  ap_uint<Layout::kBanks> banks = 0;

  bool has(int bank) const {
    NTRU_INLINE
    return get_bit(banks, bank);
  }
  typename Layout::Row row_in(int bank) const {
    NTRU_INLINE
    return row - bank / Layout::kSpread;
  }
};

/// The places of a sequence's words, in turn. Windows start in its first `words` words, and
/// kWindowWords more follow. It takes only ceil(words / Spread) rows, since a bank skips the words
/// that no window needs from it.
template <class Layout, class Count>
class BankCursor {
 public:
  const BankPlaces<Layout>& places() const {
    NTRU_INLINE
    return places_;
  }

  void open(typename Layout::Row first_row) {
    NTRU_INLINE
    places_.row = first_row;
    places_.banks = 1;
    count_ = 1;
    in_margin_ = false;
  }

  /// Each bank does with the next word what the bank below did with this one.
  void advance(Count words) {
    NTRU_INLINE
    const bool opens_row = unsigned(count_) % Layout::kSpread == 0;
    in_margin_ = in_margin_ || count_ == words;
    for (int bank = Layout::kBanks - 1; bank > 0; --bank) {
      NTRU_UNROLL
      set_field<1>(places_.banks, bank, places_.has(bank - 1));
    }
    set_field<1>(places_.banks, 0, opens_row && !in_margin_);
    if (opens_row) places_.row = places_.row + 1;
    count_ = count_ + 1;
  }

 private:
  BankPlaces<Layout> places_;
  Count count_ = 0;  // the words so far, with the one that `places_` is for
  bool in_margin_ = false;
};

/// Where to read: from value `shift` of `row`. A window that is not enabled is all zeros.
template <class Layout>
struct BankWindow {
  bool enabled = false;
  bool negative = false;  // Only carried along, for whoever takes the values.
  typename Layout::Row row = 0;
  typename Layout::Shift shift = 0;
};

/// Rotates by the bits of the shift from `Low` upwards, highest first. Each stage takes two bits
/// in a registered 4:1 multiplexer, which fills a 6-input LUT.
template <class Layout, int Low, bool IsSource = (Low >= Layout::kShiftBits)>
struct CoarseRotator;

/// The banks' output registers.
template <class Layout, int Low>
struct CoarseRotator<Layout, Low, true> {
  static constexpr int kWidth = Layout::kBanks * Layout::kSlots;

  CoarseRotator() {
    NTRU_INLINE
    NTRU_REGISTERS(words)
    clear(words);
  }

  template <class Ram>
  void step(Ram& ram, int first_bank, const BankWindow<Layout>& next) {
    NTRU_INLINE
    // The banks beyond the window may lie beyond the sequence too.
    const int last_bank = int(next.shift) / Layout::kSlots + Layout::kWindowWords;
    for (int bank = 0; bank < Layout::kBanks; ++bank) {
      NTRU_UNROLL
      const bool needed = bank <= Layout::kWindowWords || bank <= last_bank;
      if (next.enabled && needed) words[bank] = ram[first_bank + bank][next.row];
    }
    window = next;
  }

  void copy_to(typename Layout::Value (&to)[kWidth]) const {
    NTRU_INLINE
    for (int bank = 0; bank < Layout::kBanks; ++bank) {
      NTRU_UNROLL
      for (int slot = 0; slot < Layout::kSlots; ++slot) {
        NTRU_UNROLL
        to[bank * Layout::kSlots + slot] =
            get_field<Layout::kBits>(words[bank], slot * Layout::kBits);
      }
    }
  }

  typename Layout::Packed words[Layout::kBanks];
  BankWindow<Layout> window;
};

template <class Layout, int Low>
struct CoarseRotator<Layout, Low, false> {
  using Coarser = CoarseRotator<Layout, (Low + 2)>;
  static constexpr int kUnit = 1 << Low;
  static constexpr int kChoices = smaller(4, Layout::kRowStride >> Low);
  /// Finer stages move less than kUnit, so they need no more than this.
  static constexpr int kWidth = Layout::kLanes + kUnit - 1;
  static_assert(Coarser::kWidth <= 1024, "Vitis partitions no array beyond 1024 elements");

  CoarseRotator() {
    NTRU_INLINE
    NTRU_REGISTERS(values)
    clear(values);
  }

  template <class Ram>
  void step(Ram& ram, int first_bank, const BankWindow<Layout>& next) {
    NTRU_INLINE
    typename Layout::Value from[Coarser::kWidth];  // Only wires.
    NTRU_REGISTERS(from)
    coarser.copy_to(from);
    window = coarser.window;
    Select<kChoices>::copy(values, from, unsigned(window.shift) >> Low, kUnit);
    if (Low == 1 && !window.enabled) clear(values);  // By the flip-flops' resets.
    coarser.step(ram, first_bank, next);
  }

  void copy_to(typename Layout::Value (&to)[kWidth]) const {
    NTRU_INLINE
    Select<1>::copy(to, values, 0, 0);
  }

  Coarser coarser;
  typename Layout::Value values[kWidth];
  BankWindow<Layout> window;
};

/// A part of a stage, which passes its RAM to `step`. `read` gives the window of kRotateSteps steps
/// ago. Its last 2:1 choice has no register, so that it can share the LUTs of the adder it feeds.
template <class Layout>
struct BankRotator : CoarseRotator<Layout, 1> {
  void read(typename Layout::Value (&lanes)[Layout::kLanes]) const {
    NTRU_INLINE
    Select<2>::copy(lanes, this->values, unsigned(this->window.shift), 1);
  }
};

}  // namespace ntru
