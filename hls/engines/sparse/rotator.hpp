// Turns the words read from the banks into an aligned, signed window.
//
// Every stage is a registered 4:1 multiplexer, which fills a 6-input LUT; 2:1 stages would take
// over a third more area. The last is 2:1, and its spare input applies the sign.
#pragma once

#include "point.hpp"

namespace ntru {
namespace sparse {

/// Rotates by the bits of the shift from `Low` upwards, two a step, highest first.
template <class Design, int Low, bool IsSource = (Low >= bits_for(Design::kRowCoefficients - 1))>
struct CoarseRotator;

/// The two registers behind the banks. A block RAM's output comes too late in the clock for any
/// logic to follow it.
template <class Design, int Low>
struct CoarseRotator<Design, Low, true> {
  static constexpr int kWidth = Design::kRowCoefficients;

  CoarseRotator() {
    NTRU_INLINE
    NTRU_REGISTERS(words)
    NTRU_REGISTERS(coefficients)
    clear(words);
    clear(coefficients);
  }

  template <class Ram>
  void step(Ram& ram, int first_bank, const Window<Design>& next) {
    NTRU_INLINE
    constexpr int kBits = Design::kCoefficientBits;
    for (int bank = 0; bank < Design::kBanks; ++bank) {
      NTRU_UNROLL
      for (int slot = 0; slot < Design::kSlots; ++slot) {
        NTRU_UNROLL
        coefficients[bank * Design::kSlots + slot] = get_field<kBits>(words[bank], slot * kBits);
      }
    }
    window = words_window;

    const int start_bank = unsigned(next.shift) / Design::kSlots;
    const typename Design::Row next_row = next.row + 1;
    for (int bank = 0; bank < Design::kBanks; ++bank) {
      NTRU_UNROLL
      const typename Design::Row row = bank < start_bank ? next_row : next.row;
      if (next.enabled) words[bank] = ram[first_bank + bank][row];
    }
    words_window = next;
  }

  typename Design::Packed words[Design::kBanks];
  Window<Design> words_window;
  typename Design::Coefficient coefficients[kWidth];
  Window<Design> window;
};

template <class Design, int Low>
struct CoarseRotator<Design, Low, false> {
  using Coefficient = typename Design::Coefficient;
  using Coarser = CoarseRotator<Design, (Low + 2)>;
  static constexpr int kUnit = 1 << Low;
  static constexpr int kLastChoice = smaller(3, (Design::kRowCoefficients - 1) >> Low);
  /// Finer stages move less than kUnit, so they need no more than this.
  static constexpr int kWidth = smaller(Design::kRowCoefficients, Design::kLanes + kUnit - 1);

  CoarseRotator() {
    NTRU_INLINE
    NTRU_REGISTERS(coefficients)
    clear(coefficients);
  }

  template <class Ram>
  void step(Ram& ram, int first_bank, const Window<Design>& next) {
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
  Window<Design> window;
};

/// One tap. A negative window leaves complemented, which is 1 short of negated; the datapath adds
/// the count of them once a block, where a subtracting accumulator would cost a LUT a bit.
template <class Design>
struct Rotator {
  using Coefficient = typename Design::Coefficient;

  Rotator() {
    NTRU_INLINE
    NTRU_REGISTERS(terms)
    clear(terms);
  }

  template <class Ram>
  void step(Ram& ram, int first_bank, const Window<Design>& next) {
    NTRU_INLINE
    const Window<Design>& window = coarse.window;
    Select<2>::copy(terms, coarse.coefficients, unsigned(window.shift), 1);
    const Coefficient sign = window.negative ? ~0U : 0U;
    for (int lane = 0; lane < Design::kLanes; ++lane) {
      NTRU_UNROLL
      terms[lane] = terms[lane] ^ sign;
    }
    if (!window.enabled) clear(terms);
    coarse.step(ram, first_bank, next);
  }

  CoarseRotator<Design, 1> coarse;
  Coefficient terms[Design::kLanes];
};

}  // namespace sparse
}  // namespace ntru
