// Bit fields, delay lines and width arithmetic for steps.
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

using Byte = ap_uint<8>;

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

/// A whole value of at most 64 bits. Past 32, an ap_uint does not convert by itself.
template <int Width>
unsigned long long bits_of(const ap_uint<Width>& value) {
  NTRU_INLINE
  return value.range(Width - 1, 0).to_uint64();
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

/// The low `To` bits of each of `Slots` fields of `From` bits, side by side.
template <int Slots, int From, int To, class Word>
ap_uint<Slots * To> narrow_slots(const Word& word) {
  NTRU_INLINE
  ap_uint<Slots * To> narrowed = 0;
  for (int slot = 0; slot < Slots; ++slot) {
    NTRU_UNROLL
    set_field<To>(narrowed, slot * To, get_field<To>(word, slot * From));
  }
  return narrowed;
}

/// The reverse, with zeros above each field.
template <int Slots, int From, int To, class Word>
ap_uint<Slots * To> widen_slots(const Word& word) {
  NTRU_INLINE
  ap_uint<Slots * To> widened = 0;
  for (int slot = 0; slot < Slots; ++slot) {
    NTRU_UNROLL
    set_field<From>(widened, slot * To, get_field<From>(word, slot * From));
  }
  return widened;
}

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

}  // namespace ntru
