// Packed polynomials. docs/wire-format.md explains the format.
//
// A polynomial is laid out in rows of slots. Each slot's column is its own stream of fields, lowest
// bit first, cut every 16 bits. All columns stand at the same offset, so a slot needs only one
// 16-way shifter: two 4:1 multiplexers in a row, each one LUT a bit.
#pragma once

#include "../../lib/select.hpp"
#include "protocol.hpp"

namespace ntru {

/// 16 less the width of a field. Modulo 16, to add it is to subtract the width.
using Narrowing = ap_uint<4>;
using Offset = ap_uint<4>;

/// Ones below bit `count`.
template <int Bits>
ap_uint<Bits> ones_below(int count) {
  NTRU_INLINE
  ap_uint<Bits> ones = 0;
  for (int bit = 0; bit < Bits; ++bit) {
    NTRU_UNROLL
    set_field<1>(ones, bit, bit < count);
  }
  return ones;
}

/// `value` shifted right by `unit` times the low two bits of `choice`.
inline unsigned shifted(unsigned value, unsigned choice, int unit) {
  NTRU_INLINE
  return mux4(choice, value, value >> unit, value >> 2 * unit, value >> 3 * unit);
}

/// A part of the decoder. It cuts a row out of the word in hand and the one before.
template <int Slots, int Bits>
class ColumnUnpacker {
 public:
  ColumnUnpacker() {
    NTRU_INLINE
    NTRU_REGISTERS(before_)
    NTRU_REGISTERS(near_)
    clear(before_);
    clear(near_);
  }

  /// Whether the row after this one ends in the same word.
  bool word_holds_more() const {
    NTRU_INLINE
    return get_bit(ahead_, 4);
  }

  /// `word` holds the end of this row's fields.
  template <class Word>
  void cut(const Word& word) {
    NTRU_INLINE
    const unsigned shift = unsigned(spare_) ^ 15U;
    for (int slot = 0; slot < Slots; ++slot) {
      NTRU_UNROLL
      const unsigned newest = get_field<protocol::kSlotBits>(word, slot * protocol::kSlotBits);
      // The row starts 16 - spare bits into the word of the row before.
      const unsigned both = newest << 15 | unsigned(before_[slot]) >> 1;
      near_[slot] = shifted(both, shift >> 2, 4);
      before_[slot] = newest;
    }
    for (int bit = 0; bit < Bits; ++bit) {
      NTRU_UNROLL
      set_field<1>(mask_, bit, narrowing_ < protocol::kSlotBits - bit);
    }
    rest_ = shift;
    is_small_ = narrowing_ == protocol::kSlotBits - protocol::kSmallBits;
  }

  /// The next row is the first of a payload.
  void restart(Narrowing narrowing) {
    NTRU_INLINE
    narrowing_ = narrowing;
    spare_ = 0;
    ahead_ = 2 * narrowing;
  }

  void advance() {
    NTRU_INLINE
    spare_ = spare_ + narrowing_;
    ahead_ = Offset(ahead_) + narrowing_;
  }

  /// A value of the row that was cut last.
  unsigned value(int slot) const {
    NTRU_INLINE
    const unsigned field = shifted(near_[slot], rest_, 1);
    return is_small_ && (field & 3U) == 3 ? ~0U : field & unsigned(mask_);
  }

 private:
  Narrowing narrowing_ = 0;
  Offset spare_ = 0;      // bits of a column that had come but were unused, before this row
  ap_uint<5> ahead_ = 0;  // the same two rows on, plus 16 if the next row needs no new word
  ap_uint<protocol::kSlotBits> before_[Slots];

  ap_uint<Bits + 3> near_[Slots];  // A field starts `rest_` bits into each.
  ap_uint<2> rest_ = 0;
  ap_uint<Bits> mask_ = 0;
  bool is_small_ = false;
};

/// A part of the finisher. It takes `Lanes` values of a row at a time, and makes words in two
/// steps.
template <int Slots, int Lanes>
class ColumnPacker {
 public:
  ColumnPacker() {
    NTRU_INLINE
    NTRU_REGISTERS(near_)
    NTRU_REGISTERS(turned_)
    NTRU_REGISTERS(open_)
    clear(near_);
    clear(turned_);
    clear(open_);
  }

  /// The values must fit their fields, which start at `offset`.
  template <class Value>
  void take(const Value (&values)[Lanes], Offset offset) {
    NTRU_INLINE
    for (int lane = 0; lane < Lanes; ++lane) {
      NTRU_UNROLL
      near_[lane] = rotated(unsigned(values[lane]), unsigned(offset), 1);
    }
    nibbles_ = unsigned(offset) / 4;
    below_ = ones_below<protocol::kSlotBits>(offset);
  }

  /// Adds the values last taken to the open word, which it returns in order at the end of a row.
  /// `reopened` says that the row before filled a word, and this one starts with what ran over.
  ap_uint<Slots * protocol::kSlotBits> merge(bool reopened) {
    NTRU_INLINE
    Column turned[Lanes];
    Column merged[Lanes];
    NTRU_REGISTERS(turned)
    NTRU_REGISTERS(merged)
    for (int lane = 0; lane < Lanes; ++lane) {
      NTRU_UNROLL
      const unsigned earlier = reopened ? turned_[lane] : open_[lane];
      turned[lane] = rotated(unsigned(near_[lane]), unsigned(nibbles_), 4);
      merged[lane] = (earlier & unsigned(below_)) | (unsigned(turned[lane]) & ~unsigned(below_));
    }
    push(turned_, turned);
    push(open_, merged);

    ap_uint<Slots * protocol::kSlotBits> word = 0;
    for (int slot = 0; slot < Slots; ++slot) {
      NTRU_UNROLL
      set_field<protocol::kSlotBits>(word, slot * protocol::kSlotBits, open_[slot]);
    }
    return word;
  }

 private:
  using Column = ap_uint<protocol::kSlotBits>;

  /// Left, by `unit` times the low two bits of `choice`.
  static Column rotated(unsigned column, unsigned choice, int unit) {
    NTRU_INLINE
    const unsigned twice = column << 16 | column;
    return shifted(twice >> (16 - 3 * unit), ~choice, unit);
  }

  /// The columns take turns at the lanes, and are back in place after each row.
  static void push(Column (&columns)[Slots], const Column (&entering)[Lanes]) {
    NTRU_INLINE
    for (int slot = 0; slot < Slots; ++slot) {
      NTRU_UNROLL
      columns[slot] =
          slot + Lanes < Slots ? columns[(slot + Lanes) % Slots] : entering[slot % Lanes];
    }
  }

  Column near_[Lanes];  // rotated by the offset's low two bits
  ap_uint<2> nibbles_ = 0;
  Column below_ = 0;

  Column turned_[Slots];  // each column's last field, rotated into place
  Column open_[Slots];
};

}  // namespace ntru
