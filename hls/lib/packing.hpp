// Stages that change the width of a stream.
//
// `Length` names a type of `Settings`, and `Length::of(settings)` is the count of values in each
// operation, below 2,048. A `Word` is a token with the members `word` and `end`.
#pragma once

#include "select.hpp"
#include "streams.hpp"

namespace ntru {

/// Cuts a little-endian string of bits anew. Each operation gives exactly its length in values,
/// which must be more than one: missing bits are zero, and surplus ones are dropped.
template <int From, int To, class Length>
class Gearbox {
 public:
  using Settings = typename Length::Settings;
  using Ram = NoRam;
  bool done = false;

  void step(In<Settings>& settings, In<Item<From>>& in, Out<Item<To>>& out) {
    NTRU_INLINE
    if (!settings_.arrived(settings)) return;
    const bool at_last = sent_ == last_index_ && sent_ != 0;
    const bool sending = spent_ || (filled_ >= To && !at_last);
    last_index_ = Length::of(settings_) - 1;

    Item<To> item;
    item.value = bits_;
    item.last = at_last;
    item.flawed = flawed_;
    if (sending) {
      bits_ = at_last ? 0U : unsigned(bits_) >> To;
      filled_ = at_last || filled_ < To ? 0 : int(filled_) - To;
      sent_ = at_last ? 0 : int(sent_) + 1;
    }

    Item<From> input;
    if (spent_) {
      spent_ = !at_last;
    } else if ((filled_ < To || at_last) && in.read_nb(input)) {
      if (filled_ < To) {
        bits_ = unsigned(bits_) | unsigned(input.value) << unsigned(UpTo<To - 1>(filled_));
        filled_ = filled_ + From;
      }
      spent_ = input.last;
      flawed_ = input.flawed;
      done = input.end;
    }
    item.end = done;
    if (sending || done) out.write(item);
  }

 private:
  Latched<Settings> settings_;
  ap_uint<11> last_index_ = 0;
  ap_uint<11> sent_ = 0;
  ap_uint<From + To - 1> bits_ = 0;
  UpTo<From + To - 1> filled_ = 0;
  bool spent_ = false;  // The operation's last input is in.
  bool flawed_ = false;
};

/// Fills words with a call's values, lowest first, and the last word with zeros.
template <int Bits, int Slots, class Word>
class WordPacker {
 public:
  static_assert(is_power_of_two(Slots) && Slots > 1, "the slot counter wraps");
  using Ram = NoRam;
  bool done = false;

  void step(In<Item<Bits>>& items, Out<Word>& words) {
    NTRU_INLINE
    Word filled;
    filled.word = word_;
    filled.end = ended_ && !full_;
    if (full_ || filled.end) words.write(filled);
    done = filled.end;
    if (full_) word_ = 0;
    full_ = false;

    Item<Bits> item;
    if (!items.read_nb(item)) return;
    ended_ = item.end;
    full_ = item.end ? slot_ != 0 : slot_ == Slots - 1;
    if (!item.end) put_field<Bits, Slots>(word_, slot_, item.value);
    slot_ = slot_ + 1;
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
    const unsigned slot = unsigned(index_) % Slots;
    Item<Bits> item;
    item.value = select_field<Bits, Slots>(word_.token.word, slot);
    item.last = unsigned(index_ + 1) == Length::of(settings_);
    item.end = word_.ended();
    if (word_.present) {
      items.write(item);
      index_ = item.last ? 0 : int(index_) + 1;
    }
    done = item.end;
    word_.refill(words, item.last || slot == Slots - 1);
  }

 private:
  Latched<Settings> settings_;
  Held<Word> word_;
  ap_uint<11> index_ = 0;
};

}  // namespace ntru
