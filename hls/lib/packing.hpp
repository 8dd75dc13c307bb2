// Stages that change the width of a stream. A value has at most 64 bits.
//
// `Length` names a type of `Settings`, and `Length::of(settings)` is the count of values in each
// operation, from 2 to 2,047. A `Word` is a token with the members `word` and `end`.
#pragma once

#include "select.hpp"
#include "streams.hpp"

namespace ntru {

constexpr int common_divisor(int a, int b) { return b == 0 ? a : common_divisor(b, a % b); }

/// Reverses the bits of each field of `Width` bits, which costs only wiring.
template <int Width, int Bits>
unsigned long long reverse_fields(unsigned long long value) {
  NTRU_INLINE
  constexpr unsigned long long kLowest = (~0ULL >> (64 - Bits)) / ((1ULL << Width) - 1);
  unsigned long long reversed = 0;
  for (int bit = 0; bit < Width; ++bit) {
    NTRU_UNROLL
    reversed |= (value >> bit & kLowest) << (Width - 1 - bit);
  }
  return reversed;
}

/// The order of a gearbox's bits. Where `of(settings)` holds, each field of its inputs and of its
/// outputs has its highest bit first.
struct LowBitFirst {
  static constexpr int kFromField = 1;
  static constexpr int kToField = 1;
  template <class Settings>
  static bool of(const Settings& /*settings*/) {
    NTRU_INLINE
    return false;
  }
};

/// Cuts a string of bits anew. Each operation gives exactly its length in values: missing bits are
/// zero, and surplus ones are dropped.
///
/// The latest inputs stand in a shift register, and one multiplexer picks the output from them.
template <int From, int To, class Length, class Order = LowBitFirst>
class Gearbox {
 public:
  using Settings = typename Length::Settings;
  using Ram = NoRam;
  bool done = false;

  Gearbox() {
    NTRU_INLINE
    NTRU_REGISTERS(inputs_)
    clear(inputs_);
  }

  void step(In<Settings>& settings, In<Item<From>>& in, Out<Item<To>>& out) {
    NTRU_INLINE
    if (!settings_.arrived(settings)) return;
    const bool at_last = sent_.at_last();
    const bool filled = spent_units_ < kFromUnits;
    const bool sending = filled && (!at_last || closed_);

    Item<To> item;
    item.last = at_last;
    item.flawed = flawed_;
    item.end = ended_;
    if (sending || ended_) {
      item.value = ordered<Order::kToField, To>(picked());
      out.write(item);
    }
    done = ended_;
    if (sending) {
      spent_units_ = at_last ? kUnits : int(spent_units_) + kToUnits;
      sent_.advance(Length::of(settings_));
      closed_ = closed_ && !at_last;
    }

    const bool wanting = spent_units_ >= kFromUnits;
    const bool padding = wanting && closed_;
    Item<From> input;
    const bool got = !closed_ && (wanting || !sending) && in.read_nb(input);
    if (padding || (wanting && got && !input.end)) {
      const auto bits = ordered<Order::kFromField, From>(bits_of(input.value));
      shift_in(inputs_, ap_uint<From>(padding ? 0ULL : bits));
      spent_units_ = spent_units_ - kFromUnits;
    }
    if (got) {
      closed_ = input.last;
      flawed_ = input.flawed;
      ended_ = input.end;
    }
  }

 private:
  static constexpr int kUnit = common_divisor(From, To);
  static constexpr int kFromUnits = From / kUnit;
  static constexpr int kToUnits = To / kUnit;
  static constexpr int kUnits = kFromUnits + kToUnits - 1;  // The most that can be unsent.
  static constexpr int kInputs = ceil_div(kUnits, kFromUnits);

  template <int Width, int Bits>
  unsigned long long ordered(unsigned long long bits) const {
    NTRU_INLINE
    return Order::of(settings_) ? reverse_fields<Width, Bits>(bits) : bits;
  }

  unsigned long long picked() const {
    NTRU_INLINE
    ap_uint<kInputs * From> string = 0;
    for (int age = 0; age < kInputs; ++age) {
      NTRU_UNROLL
      set_field<From>(string, (kInputs - 1 - age) * From, bits_of(inputs_[age]));
    }
    ap_uint<To> choices[kFromUnits];
    NTRU_REGISTERS(choices)
    for (int spent = 0; spent < kFromUnits; ++spent) {
      NTRU_UNROLL
      choices[spent] = get_field<To>(string, kInputs * From - (kUnits - spent) * kUnit);
    }
    return bits_of(select_element<kFromUnits>(choices, spent_units_));
  }

  Latched<Settings> settings_;
  ap_uint<From> inputs_[kInputs];      // newest first
  UpTo<kUnits> spent_units_ = kUnits;  // of the newest kUnits
  Tally sent_;
  bool closed_ = false;  // The operation's last input is in.
  bool flawed_ = false;
  bool ended_ = false;
};

/// Fills words with a call's values, lowest first, and the last word with zeros.
template <int Bits, int Slots, class Word>
class WordPacker {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Item<Bits>>& items, Out<Word>& words) {
    NTRU_INLINE
    Word filled;
    filled.word = word_;
    filled.end = ended_ && !full_ && slot_ == 0;
    if (full_ || filled.end) words.write(filled);
    done = filled.end;

    Item<Bits> item;
    const bool padding = ended_ && slot_ != 0;
    const bool got = items.read_nb(item);
    const bool putting = padding || (got && !item.end);
    full_ = putting && slot_ == Slots - 1;
    if (putting) {
      put_field<Bits, Slots>(word_, slot_, ended_ ? 0ULL : bits_of(item.value));
      slot_ = full_ ? 0 : int(slot_) + 1;
    }
    ended_ = ended_ || (got && item.end);
  }

 private:
  ap_uint<Slots * Bits> word_ = 0;
  UpTo<Slots - 1> slot_ = 0;
  bool full_ = false;
  bool ended_ = false;
};

/// Takes words apart, lowest value first. Each operation starts in a new word.
template <int Bits, int Slots, class Word, class Length>
class WordUnpacker {
 public:
  using Settings = typename Length::Settings;
  using Ram = NoRam;
  bool done = false;

  void step(In<Settings>& settings, In<Word>& words, Out<Item<Bits>>& items) {
    NTRU_INLINE
    if (!settings_.arrived(settings)) return;
    Item<Bits> item;
    item.last = sent_.at_last();
    item.end = word_.ended();
    const bool word_spent = item.last || slot_ == Slots - 1;
    if (word_.present) {
      item.value = select_field<Bits, Slots>(word_.token.word, slot_);
      items.write(item);
      sent_.advance(Length::of(settings_));
      slot_ = word_spent ? 0 : int(slot_) + 1;
    }
    done = item.end;
    word_.refill(words, word_spent);
  }

 private:
  Latched<Settings> settings_;
  Held<Word> word_;
  Tally sent_;
  UpTo<Slots - 1> slot_ = 0;
};

}  // namespace ntru
