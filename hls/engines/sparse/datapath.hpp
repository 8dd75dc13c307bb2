// The sparse engine's arithmetic. It decides nothing: the sequencer's instructions do.
//
//   .------------------------- for each tap -------------------------.
//   banks -> rotator -> accumulators -> closed block -> one word a step -> adder tree
//     ^                                                                        |
//     '------- dense words from the host, or an intermediate's words <---------+--> sums
//
// Within a step each register is read before it is written, so the code runs from last to first.
#pragma once

#include "point.hpp"

namespace ntru {
namespace sparse {

/// The sum of `Taps` taps' drained words, one level of adders a step. Adding words rather than
/// windows leaves each tap's last choice and its sign in the LUTs of its own accumulators.
template <class Design, int Taps>
struct TapTree {
  TapTree() {
    NTRU_INLINE
    NTRU_REGISTERS(drained)
    clear(drained);
  }

  template <class Ram>
  void step(Ram& ram, int first_tap, const Instruction<Design>& instruction, bool closing) {
    NTRU_INLINE
    for (int slot = 0; slot < Design::kSlots; ++slot) {
      NTRU_UNROLL
      drained[slot] = low.drained[slot] + high.drained[slot];
    }
    low.step(ram, first_tap, instruction, closing);
    high.step(ram, first_tap + Taps / 2, instruction, closing);
  }

  TapTree<Design, Taps / 2> low;
  TapTree<Design, Taps / 2> high;
  typename Design::Coefficient drained[Design::kSlots];
};

template <class Design>
struct TapTree<Design, 1> {
  using Coefficient = typename Design::Coefficient;

  TapTree() {
    NTRU_INLINE
    NTRU_REGISTERS(sums)
    NTRU_REGISTERS(block)
    NTRU_REGISTERS(drained)
    clear(sums);
    clear(block);
    clear(drained);
  }

  template <class Ram>
  void step(Ram& ram, int tap, const Instruction<Design>& instruction, bool closing) {
    NTRU_INLINE
    Select<Design::kBlockWords>::copy(drained, block, instruction.drain_word, Design::kSlots);
    accumulate();
    if (closing) {
      Select<1>::copy(block, sums, 0, 0);
      clear(sums);
    }
    rotator.step(ram, tap * Design::kBanks, instruction.windows[tap]);
  }

  /// A bit is one LUT only if the sum feeds the carry chain directly, and only a subtraction keeps
  /// synthesis from swapping the operands. So sum + term is sum - ~term - 1, and an extra low bit
  /// brings in that borrow.
  void accumulate() {
    NTRU_INLINE
    Coefficient terms[Design::kLanes];
    NTRU_REGISTERS(terms)
    rotator.read(terms);
    const unsigned flip = rotator.window.negative ? 0U : ~0U;
    for (int lane = 0; lane < Design::kLanes; ++lane) {
      NTRU_UNROLL
      const unsigned subtracted = (unsigned(terms[lane]) << 1) ^ flip;
      sums[lane] = ((unsigned(sums[lane]) << 1) - subtracted) >> 1;
    }
  }

  BankRotator<typename Design::Layout> rotator;
  Coefficient sums[Design::kLanes];
  Coefficient block[Design::kLanes];
  Coefficient drained[Design::kSlots];
};

template <class Design>
class Datapath {
 public:
  using Ram = RamShape<typename Design::Packed, Design::kTaps * Design::kBanks, Design::kRows,
                       Design::kStorage>;
  bool done = false;

  Datapath() {
    NTRU_INLINE
    NTRU_REGISTERS(closes_block_)
    NTRU_REGISTERS(store_rows_)
    clear(closes_block_);
    clear(store_rows_);
  }

  void step(Banks<Ram>& ram, In<Instruction<Design>>& instructions,
            Out<Coefficients<Design>>& sums) {
    NTRU_INLINE
    Instruction<Design> instruction;
    if (!instructions.read_nb(instruction)) return;

    Coefficients<Design> sum;
    for (int slot = 0; slot < Design::kSlots; ++slot) {
      NTRU_UNROLL
      set_field<kBits>(sum.word, slot * kBits, taps_.drained[slot]);
    }
    sum.end = instruction.end;
    if (instruction.send_drained || instruction.end) sums.write(sum);
    done = instruction.end;

    taps_.step(ram, 0, instruction, closes_block_[Design::kSumSteps - 1]);
    shift_in(closes_block_, instruction.closes_block);

    store(ram);
    store_word_ = instruction.store_drained ? sum.word : instruction.dense;
    store_banks_ = instruction.store.banks;
    for (int bank = 0; bank < Design::kBanks; ++bank) {
      NTRU_UNROLL
      store_rows_[bank] = instruction.store.row_in(bank);
    }
  }

 private:
  static constexpr int kBits = Design::kCoefficientBits;

  void store(Banks<Ram>& ram) const {
    NTRU_INLINE
    for (int copy = 0; copy < Ram::kBanks; ++copy) {
      NTRU_UNROLL
      const int bank = copy % Design::kBanks;
      if (get_bit(store_banks_, bank)) ram[copy][store_rows_[bank]] = store_word_;
    }
  }

  TapTree<Design, Design::kTaps> taps_;
  bool closes_block_[Design::kSumSteps];

  typename Design::Packed store_word_ = 0;
  typename Design::Row store_rows_[Design::kBanks];
  ap_uint<Design::kBanks> store_banks_ = 0;
};

}  // namespace sparse
}  // namespace ntru
