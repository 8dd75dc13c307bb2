// Multiplexers: how a step picks among registers or fields by a variable.
#pragma once

#include "bits.hpp"

namespace ntru {

/// One of four values, by the low two bits of `choice`. It fills one 6-input LUT a bit.
template <class Value>
Value mux4(unsigned choice, Value a, Value b, Value c, Value d) {
  NTRU_INLINE
  const Value low = (choice & 1U) != 0 ? b : a;
  const Value high = (choice & 1U) != 0 ? d : c;
  return (choice & 2U) != 0 ? high : low;
}

/// Fills `to` from `values`, starting at first + choice * stride, for a choice below Count.
///
/// In hardware this is a tree of multiplexers. Branching outside the copy lets the emulator move
/// whole vectors.
template <int Count>
struct Select {
  static constexpr int kHalf = 1 << (bits_for(Count - 1) - 1);

  template <class Value, int Width, int Size>
  static void copy(Value (&to)[Width], const Value (&values)[Size], unsigned choice, int stride,
                   int first = 0) {
    NTRU_INLINE
    if ((choice & unsigned(kHalf)) != 0) {
      Select<Count - kHalf>::copy(to, values, choice, stride, first + kHalf * stride);
    } else {
      Select<kHalf>::copy(to, values, choice, stride, first);
    }
  }
};

template <>
struct Select<1> {
  template <class Value, int Width, int Size>
  static void copy(Value (&to)[Width], const Value (&values)[Size], unsigned /*choice*/,
                   int /*stride*/, int first = 0) {
    NTRU_INLINE
    for (int i = 0; i < Width; ++i) {
      NTRU_UNROLL
      to[i] = values[first + i];
    }
  }
};

/// values[choice], for a choice below Count.
template <int Count, class Value, int Size>
Value select_element(const Value (&values)[Size], unsigned choice) {
  NTRU_INLINE
  Value picked[1];
  NTRU_REGISTERS(picked)
  Select<Count>::copy(picked, values, choice, 1);
  return picked[0];
}

/// Field number `choice` of a word that holds `Count` fields of `Width` bits.
template <int Width, int Count, class Word>
ap_uint<Width> select_field(const Word& word, unsigned choice) {
  NTRU_INLINE
  ap_uint<Width> fields[Count];
  NTRU_REGISTERS(fields)
  for (int index = 0; index < Count; ++index) {
    NTRU_UNROLL
    fields[index] = get_field<Width>(word, index * Width);
  }
  return select_element<Count>(fields, choice);
}

/// Sets that field. In a register this takes only clock enables.
template <int Width, int Count, class Word>
void put_field(Word& word, int choice, unsigned long long value) {
  NTRU_INLINE
  for (int index = 0; index < Count; ++index) {
    NTRU_UNROLL
    if (choice == index) set_field<Width>(word, index * Width, value);
  }
}

}  // namespace ntru
