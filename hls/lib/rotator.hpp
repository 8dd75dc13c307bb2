// Reads a window of values from any place in a banked RAM, aligned and signed, once a clock.
//
// Every stage is a registered 4:1 multiplexer, which fills a 6-input LUT; 2:1 stages would take
// over a third more area. The last is 2:1, and its spare input applies the sign.
#pragma once

#include "select.hpp"

namespace ntru {

/// An unaligned window touches one word more than it fills, so with one bank more it takes one read
/// of each.
constexpr int banks_for(int lanes, int slots) { return lanes / slots + 1; }

/// How a sequence lies in RAM: its word w is in bank w mod kBanks.
///
/// \tparam Bits   width of a value
/// \tparam Slots  values in a word
/// \tparam Lanes  values in a window; a multiple of `Slots`
/// \tparam Rows   words in a bank
template <int Bits, int Slots, int Lanes, int Rows>
struct BankLayout {
  static constexpr int kCoefficientBits = Bits;
  static constexpr int kSlots = Slots;
  static constexpr int kLanes = Lanes;
  static constexpr int kBanks = banks_for(Lanes, Slots);
  static constexpr int kRowCoefficients = kBanks * Slots;
  /// The rotator registers the RAM's output, takes two bits of the shift a step, and then the
  /// lowest bit with the sign.
  static constexpr int kRotateSteps = 2 + bits_for(kRowCoefficients - 1) / 2;

  using Coefficient = ap_uint<Bits>;
  using Packed = ap_uint<Slots * Bits>;
  using Row = UpTo<Rows - 1>;
  using Shift = UpTo<kRowCoefficients - 1>;
};

/// Where to read: from coefficient `shift` of `row`, running on into the next row.
template <class Layout>
struct BankWindow {
  bool enabled = false;
  bool negative = false;
  typename Layout::Row row = 0;
  typename Layout::Shift shift = 0;
};

/// Rotates by the bits of the shift from `Low` upwards, two a step, highest first.
template <class Layout, int Low, bool IsSource = (Low >= bits_for(Layout::kRowCoefficients - 1))>
struct CoarseRotator;

/// The two registers behind the banks. A block RAM's output comes too late in the clock for any
/// logic to follow it.
template <class Layout, int Low>
struct CoarseRotator<Layout, Low, true> {
  static constexpr int kWidth = Layout::kRowCoefficients;

  CoarseRotator() {
    NTRU_INLINE
    NTRU_REGISTERS(words)
    NTRU_REGISTERS(coefficients)
    clear(words);
    clear(coefficients);
  }

  template <class Ram>
  void step(Ram& ram, int first_bank, const BankWindow<Layout>& next) {
    NTRU_INLINE
    constexpr int kBits = Layout::kCoefficientBits;
    for (int bank = 0; bank < Layout::kBanks; ++bank) {
      NTRU_UNROLL
      for (int slot = 0; slot < Layout::kSlots; ++slot) {
        NTRU_UNROLL
        coefficients[bank * Layout::kSlots + slot] = get_field<kBits>(words[bank], slot * kBits);
      }
    }
    window = words_window;

    const int start_bank = unsigned(next.shift) / Layout::kSlots;
    const typename Layout::Row next_row = next.row + 1;
    for (int bank = 0; bank < Layout::kBanks; ++bank) {
      NTRU_UNROLL
      const typename Layout::Row row = bank < start_bank ? next_row : next.row;
      if (next.enabled) words[bank] = ram[first_bank + bank][row];
    }
    words_window = next;
  }

  typename Layout::Packed words[Layout::kBanks];
  BankWindow<Layout> words_window;
  typename Layout::Coefficient coefficients[kWidth];
  BankWindow<Layout> window;
};

template <class Layout, int Low>
struct CoarseRotator<Layout, Low, false> {
  using Coefficient = typename Layout::Coefficient;
  using Coarser = CoarseRotator<Layout, (Low + 2)>;
  static constexpr int kUnit = 1 << Low;
  static constexpr int kLastChoice = smaller(3, (Layout::kRowCoefficients - 1) >> Low);
  /// Finer stages move less than kUnit, so they need no more than this.
  static constexpr int kWidth = smaller(Layout::kRowCoefficients, Layout::kLanes + kUnit - 1);

  CoarseRotator() {
    NTRU_INLINE
    NTRU_REGISTERS(coefficients)
    clear(coefficients);
  }

  template <class Ram>
  void step(Ram& ram, int first_bank, const BankWindow<Layout>& next) {
    NTRU_INLINE
    // Only wires: the input, and its start again where a choice runs past the end of a row.
    constexpr int kReach = larger(kWidth + kLastChoice * kUnit, Coarser::kWidth);
    static_assert(kReach <= 1024, "Vitis partitions no array beyond 1024 elements");
    Coefficient row[kReach];
    NTRU_REGISTERS(row)
    for (int lane = 0; lane < Coarser::kWidth; ++lane) {
      NTRU_UNROLL
      row[lane] = coarser.coefficients[lane];
    }
    for (int lane = Coarser::kWidth; lane < kReach; ++lane) {
      NTRU_UNROLL
      row[lane] = row[lane - Coarser::kWidth];
    }

    window = coarser.window;
    Select<kLastChoice + 1>::copy(coefficients, row, unsigned(window.shift) >> Low, kUnit);
    coarser.step(ram, first_bank, next);
  }

  Coarser coarser;
  Coefficient coefficients[kWidth];
  BankWindow<Layout> window;
};

/// A part of a stage, which passes its RAM to `step`. A negative window leaves complemented, which
/// is 1 short of negated: adding the count of them later is cheaper than a subtracting accumulator.
template <class Layout>
struct BankRotator {
  using Coefficient = typename Layout::Coefficient;

  BankRotator() {
    NTRU_INLINE
    NTRU_REGISTERS(terms)
    clear(terms);
  }

  template <class Ram>
  void step(Ram& ram, int first_bank, const BankWindow<Layout>& next) {
    NTRU_INLINE
    const BankWindow<Layout>& window = coarse.window;
    Select<2>::copy(terms, coarse.coefficients, unsigned(window.shift), 1);
    const Coefficient sign = window.negative ? ~0U : 0U;
    for (int lane = 0; lane < Layout::kLanes; ++lane) {
      NTRU_UNROLL
      terms[lane] = terms[lane] ^ sign;
    }
    if (!window.enabled) clear(terms);
    coarse.step(ram, first_bank, next);
  }

  CoarseRotator<Layout, 1> coarse;
  Coefficient terms[Layout::kLanes];
};

}  // namespace ntru
