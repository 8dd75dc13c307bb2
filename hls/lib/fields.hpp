// Stages between 64-bit words and the fields that fill them, lowest bit first, a field a clock.
//
// Each operation has `Count` fields of `Bits` bits, and starts in a new word.
#pragma once

#include "select.hpp"
#include "streams.hpp"

namespace ntru {

namespace fields {

using Limb = unsigned long long;

/// `value >> places` for up to 15 places, as two rows of 4:1 multiplexers.
inline Limb lowered(Limb value, unsigned places) {
  NTRU_INLINE
  const Limb coarse = mux4(places >> 2, value, value >> 4, value >> 8, value >> 12);
  return mux4(places, coarse, coarse >> 1, coarse >> 2, coarse >> 3);
}

}  // namespace fields

/// An operation's last field is flawed if any bit above it in its word is set.
template <int Bits, int Count>
class FieldUnpacker {
 public:
  static_assert(Bits >= 2 && Bits <= 32, "a field is at most half a word");
  using Ram = NoRam;
  bool done = false;

  void step(In<Item<64>>& words, Out<Item<Bits>>& items) {
    NTRU_INLINE
    using fields::Limb;
    const Limb word = word_.token.value.range(63, 0).to_uint64();
    const Limb low = word << kCarried | unsigned(carried_);
    const Limb near = mux4(unsigned(top_) >> 4, low, low >> 16, Limb(word >> (32 - kCarried)),
                           Limb(word >> (48 - kCarried)));
    Item<Bits> item;
    item.value = fields::lowered(near, top_);
    item.last = index_ == Count - 1;
    item.flawed = word >> kLastTop >> 1 != 0;
    item.end = done = word_.ended();

    const bool spent = item.last || top_ >= 64 - Bits;
    if (word_.present) {
      items.write(item);
      if (spent) carried_ = word >> (64 - kCarried);
      top_ = item.last ? Bits - 1 : int(top_) + Bits;
      index_ = item.last ? 0 : int(index_) + 1;
    }
    word_.refill(words, spent);
  }

 private:
  static constexpr int kCarried = Bits - 1;
  static constexpr int kLastTop = (Bits * Count - 1) % 64;

  Held<Item<64>> word_;
  ap_uint<kCarried> carried_ = 0;  // The top of the word before.
  ap_uint<6> top_ = Bits - 1;      // Where the next field's highest bit lies.
  UpTo<Count - 1> index_ = 0;
};

/// Zeros fill an operation's last word, at a field a clock.
template <int Bits, int Count>
class FieldPacker {
 public:
  static_assert(Bits <= 16, "a field completes at most one quarter of a word");
  using Ram = NoRam;
  bool done = false;

  void step(In<Item<Bits>>& items, Out<Item<64>>& words) {
    NTRU_INLINE
    if (full_ || word_.end) words.write(word_);
    done = word_.end;

    if (cut_.due) put_field<16, 4>(word_.value, quarter_, fields::lowered(window_, cut_.places));
    full_ = cut_.due && quarter_ == 3;
    word_.last = cut_.last;
    word_.end = cut_.end;
    if (cut_.due) quarter_ = quarter_ + 1;

    Item<Bits> item;
    const bool got = !padding_ && items.read_nb(item);
    const bool moving = padding_ || (got && !item.end);
    cut_.due = moving && pending_ >= 16 - Bits;
    cut_.places = 15 - pending_;
    cut_.last = index_ == kSteps - 1;
    cut_.end = got && item.end;
    if (!moving) return;
    window_ = unsigned(window_) >> Bits | (padding_ ? 0U : unsigned(item.value)) << 15;
    pending_ = cut_.last ? 0 : int(pending_) + Bits;
    padding_ = !cut_.last && (padding_ || index_ == Count - 1);
    index_ = cut_.last ? 0 : int(index_) + 1;
  }

 private:
  static constexpr int kSteps = ceil_div(64 * ceil_div(Bits * Count, 64), Bits);

  /// Sixteen bits of the window, on their way to the word.
  struct Cut {
    bool due = false;
    ap_uint<4> places = 0;
    bool last = false;
    bool end = false;
  };

  UpTo<kSteps - 1> index_ = 0;
  bool padding_ = false;
  ap_uint<15 + Bits> window_ = 0;  // The newest field, above the 15 bits before it.
  ap_uint<4> pending_ = 0;         // The bits that no quarter has taken yet.
  Cut cut_;
  ap_uint<2> quarter_ = 0;
  Item<64> word_;
  bool full_ = false;
};

}  // namespace ntru
