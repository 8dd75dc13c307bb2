// The sparse engine's arithmetic. It decides nothing: the sequencer's instructions do.
//
//   banks -> rotators -> adder tree -> accumulators -> closed block -> one word a step
//     ^                                                                     |
//     '---- dense words from the host, or an intermediate's words <---------+--> sums
//
// Within a step each register is read before it is written, so the code runs from last to first.
#pragma once

#include "point.hpp"

namespace ntru {
namespace sparse {

/// The sum of `Taps` rotators' terms, one level of adders a step.
template <class Design, int Taps>
struct TapTree {
  TapTree() {
    NTRU_INLINE
    NTRU_REGISTERS(terms)
    clear(terms);
  }

  template <class Ram>
  void step(Ram& ram, int first_tap, const Instruction<Design>& instruction) {
    NTRU_INLINE
    for (int lane = 0; lane < Design::kLanes; ++lane) {
      NTRU_UNROLL
      terms[lane] = low.terms[lane] + high.terms[lane];
    }
    low.step(ram, first_tap, instruction);
    high.step(ram, first_tap + Taps / 2, instruction);
  }

  TapTree<Design, Taps / 2> low;
  TapTree<Design, Taps / 2> high;
  typename Design::Coefficient terms[Design::kLanes];
};

template <class Design>
struct TapTree<Design, 1> : BankRotator<typename Design::Layout> {
  template <class Ram>
  void step(Ram& ram, int tap, const Instruction<Design>& instruction) {
    NTRU_INLINE
    BankRotator<typename Design::Layout>::step(ram, tap * Design::kBanks, instruction.windows[tap]);
  }
};

template <class Design>
class Datapath {
 public:
  using Ram = RamShape<typename Design::Packed, Design::kTaps * Design::kBanks, Design::kRows,
                       Design::kStorage>;
  bool done = false;

  Datapath() {
    NTRU_INLINE
    NTRU_REGISTERS(tags_)
    NTRU_REGISTERS(accumulators_)
    NTRU_REGISTERS(block_)
    NTRU_REGISTERS(drained_)
    clear(accumulators_);
    clear(block_);
    clear(drained_);
  }

  void step(Banks<Ram>& ram, In<Instruction<Design>>& instructions,
            Out<Coefficients<Design>>& sums) {
    NTRU_INLINE
    Instruction<Design> instruction;
    if (!instructions.read_nb(instruction)) return;

    Coefficients<Design> sum;
    sum.word = drain(instruction.drain_word);
    sum.end = instruction.end;
    if (instruction.send_drained || instruction.end) sums.write(sum);
    done = instruction.end;

    accumulate();
    taps_.step(ram, 0, instruction);
    shift_in(tags_, tag_of(instruction));

    store(ram);
    store_word_ = instruction.store_drained ? sum.word : instruction.dense;
    store_row_ = instruction.store_row;
    for (int bank = 0; bank < Design::kBanks; ++bank) {
      NTRU_UNROLL
      const bool storing = instruction.store_drained || instruction.store_dense;
      set_field<1>(store_banks_, bank, storing && instruction.store_bank == bank);
    }
  }

 private:
  static constexpr int kBits = Design::kCoefficientBits;
  using Coefficient = typename Design::Coefficient;

  struct Tag {
    bool closes_block = false;
    UpTo<Design::kTaps> complemented = 0;
  };

  static Tag tag_of(const Instruction<Design>& instruction) {
    NTRU_INLINE
    Tag tag;
    tag.closes_block = instruction.closes_block;
    for (int tap = 0; tap < Design::kTaps; ++tap) {
      NTRU_UNROLL
      const Window<Design>& window = instruction.windows[tap];
      tag.complemented = tag.complemented + int(window.enabled && window.negative);
    }
    return tag;
  }

  /// Returns the word that the previous instruction picked.
  typename Design::Packed drain(unsigned word) {
    NTRU_INLINE
    typename Design::Packed picked = 0;
    for (int slot = 0; slot < Design::kSlots; ++slot) {
      NTRU_UNROLL
      set_field<kBits>(picked, slot * kBits, Coefficient(drained_[slot] + drained_complemented_));
    }
    Select<Design::kBlockWords>::copy(drained_, block_, word, Design::kSlots);
    drained_complemented_ = block_complemented_;
    return picked;
  }

  void accumulate() {
    NTRU_INLINE
    const Tag tag = tags_[Design::kSumSteps - 1];
    for (int lane = 0; lane < Design::kLanes; ++lane) {
      NTRU_UNROLL
      accumulators_[lane] = accumulators_[lane] + taps_.terms[lane];
    }
    complemented_ = complemented_ + tag.complemented;
    if (!tag.closes_block) return;

    for (int lane = 0; lane < Design::kLanes; ++lane) {
      NTRU_UNROLL
      block_[lane] = accumulators_[lane];
      accumulators_[lane] = 0;
    }
    block_complemented_ = complemented_;
    complemented_ = 0;
  }

  void store(Banks<Ram>& ram) const {
    NTRU_INLINE
    for (int bank = 0; bank < Ram::kBanks; ++bank) {
      NTRU_UNROLL
      if (get_bit(store_banks_, bank % Design::kBanks)) ram[bank][store_row_] = store_word_;
    }
  }

  TapTree<Design, Design::kTaps> taps_;
  Tag tags_[Design::kSumSteps];

  Coefficient accumulators_[Design::kLanes];
  Coefficient complemented_ = 0;
  Coefficient block_[Design::kLanes];
  Coefficient block_complemented_ = 0;
  Coefficient drained_[Design::kSlots];
  Coefficient drained_complemented_ = 0;

  typename Design::Packed store_word_ = 0;
  typename Design::Row store_row_ = 0;
  ap_uint<Design::kBanks> store_banks_ = 0;
};

}  // namespace sparse
}  // namespace ntru
