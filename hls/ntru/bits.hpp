// Bit fields, multiplexers and width arithmetic for steps.
#pragma once

#include "dataflow.hpp"

namespace ntru {

constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }
constexpr int larger(int a, int b) { return a > b ? a : b; }
constexpr bool is_power_of_two(int a) { return a > 0 && (a & (a - 1)) == 0; }

/// The bits needed to hold 0..highest; at least one.
constexpr int bits_for(int highest) {
  int bits = 1;
  while (highest >> bits != 0) ++bits;
  return bits;
}

/// An unsigned integer that holds 0..Highest.
template <int Highest>
using UpTo = ap_uint<bits_for(Highest)>;

/// `Width` bits, at most 64, from bit `low` upwards. `low` is a constant once loops are unrolled.
template <int Width, class Word>
ap_uint<Width> get_field(const Word& word, int low) {
  NTRU_INLINE
  return ap_uint<Width>(word.range(low + Width - 1, low).to_uint64());
}

template <int Width, class Word>
void set_field(Word& word, int low, unsigned long long value) {
  NTRU_INLINE
  word.range(low + Width - 1, low) = value;
}

template <class Word>
bool get_bit(const Word& word, int position) {
  NTRU_INLINE
  return word.range(position, position).to_uint64() != 0;
}

/// One of four values, by the low two bits of `choice`. It fills one 6-input LUT a bit.
template <class Value>
Value mux4(unsigned choice, Value a, Value b, Value c, Value d) {
  NTRU_INLINE
  const Value low = (choice & 1U) != 0 ? b : a;
  const Value high = (choice & 1U) != 0 ? d : c;
  return (choice & 2U) != 0 ? high : low;
}

/// at(choice) for a choice below Count, as a tree of multiplexers over constant indices.
template <int Count>
struct Select {
  static constexpr int kHalf = 1 << (bits_for(Count - 1) - 1);

  template <class Value, int Size>
  static Value from(const Value (&values)[Size], unsigned choice, int first = 0, int stride = 1) {
    NTRU_INLINE
    const Value low = Select<kHalf>::from(values, choice, first, stride);
    const Value high = Select<Count - kHalf>::from(values, choice, first + kHalf * stride, stride);
    return (choice & unsigned(kHalf)) != 0 ? high : low;
  }
};

template <>
struct Select<1> {
  template <class Value, int Size>
  static Value from(const Value (&values)[Size], unsigned /*choice*/, int first = 0,
                    int /*stride*/ = 1) {
    NTRU_INLINE
    return values[first];
  }
};

}  // namespace ntru
