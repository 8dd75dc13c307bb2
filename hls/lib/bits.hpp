// Bit fields, multiplexers and width arithmetic for steps.
#pragma once

#include "../dataflow/dataflow.hpp"

namespace ntru {

constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }
constexpr int larger(int a, int b) { return a > b ? a : b; }
constexpr int smaller(int a, int b) { return a < b ? a : b; }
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

/// `places` is below 32, and a constant once loops are unrolled.
inline unsigned rotate_left(unsigned value, int places) {
  NTRU_INLINE
  return value << places | value >> (32 - places) % 32;
}

/// A named field of a bus word.
template <int Low, int Width>
struct Field {
  template <class Word>
  static ap_uint<Width> get(const Word& word) {
    NTRU_INLINE
    return get_field<Width>(word, Low);
  }
  template <class Word>
  static void set(Word& word, unsigned long long value) {
    NTRU_INLINE
    set_field<Width>(word, Low, value);
  }
};

/// For constructors: ap_uint starts unset, even under {}.
template <class Value, int Size>
void clear(Value (&values)[Size]) {
  NTRU_INLINE
  for (int i = 0; i < Size; ++i) {
    NTRU_UNROLL
    values[i] = 0;
  }
}

/// Moves a delay line on by one. What enters in step s is in line[d] during step s + d + 1.
template <class Value, int Size>
void shift_in(Value (&line)[Size], const Value& entering) {
  NTRU_INLINE
  for (int i = Size - 1; i > 0; --i) {
    NTRU_UNROLL
    line[i] = line[i - 1];
  }
  line[0] = entering;
}

/// Expired once `Steps` steps have passed without `hold`.
template <int Steps>
class Timer {
 public:
  bool expired() const {
    NTRU_INLINE
    return left_ == 0;
  }
  void step(bool hold) {
    NTRU_INLINE
    if (hold) {
      left_ = Steps;
    } else if (left_ != 0) {
      left_ = left_ - 1;
    }
  }

 private:
  UpTo<Steps> left_ = 0;
};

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
void put_field(Word& word, int choice, unsigned value) {
  NTRU_INLINE
  for (int index = 0; index < Count; ++index) {
    NTRU_UNROLL
    if (choice == index) set_field<Width>(word, index * Width, value);
  }
}

}  // namespace ntru
