// Masks, byte strings and bit fields, with an operation in each vector lane. A string is an array
// of vectors, each with 16 of its bits. No branch or address depends on a lane's value.
#pragma once

#include "lanes.hpp"

namespace ntru::lanes {

inline Vector all(size_t value) {
  const u16 low = value;
  return Vector{} + low;
}

// Each gives all ones or zero in a lane. `less` reads its arguments as signed.
inline Vector equal(Vector a, Vector b) { return Vector(a == b); }
inline Vector has_bit(Vector a, size_t bit) { return equal(a & all(bit), all(bit)); }
inline Vector less(Vector a, Vector b) {
  return Vector(VectorOf<std::int16_t>(a) < VectorOf<std::int16_t>(b));
}

inline Vector select(Vector mask, Vector if_set, Vector if_clear) {
#if defined(__AVX2__)
  return Vector(_mm256_blendv_epi8(__m256i(if_clear), __m256i(if_set), __m256i(mask)));
#else
  return if_clear ^ ((if_clear ^ if_set) & mask);
#endif
}

// The top 16 bits of a times b.
inline Vector high_product(Vector a, Vector b) {
#if defined(__AVX2__)
  return Vector(_mm256_mulhi_epu16(__m256i(a), __m256i(b)));
#else
  const auto x = VectorOf<u32>(a), y = VectorOf<u32>(b);
  return Vector((x & 0xffff) * (y & 0xffff) >> 16 | ((x >> 16) * (y >> 16) & 0xffff0000));
#endif
}

// Two to the power of the low four bits.
inline Vector power_of_two(Vector exponent) {
  Vector power = (exponent & 1) + 1;
  power = select(has_bit(exponent, 2), power << 2, power);
  power = select(has_bit(exponent, 4), power << 4, power);
  return select(has_bit(exponent, 8), power << 8, power);
}

inline Vector swapped(Vector word) { return word << 8 | word >> 8; }

inline void swap_bytes(Vector* words, size_t count) {
  for (size_t j = 0; j < count; ++j) words[j] = swapped(words[j]);
}

// In the big order, a word's first bit is its highest. In the little order it is its lowest.

// The field that starts at that bit. It may read the next word.
template <bool kBig>
__attribute__((always_inline)) inline Vector field_at(const Vector* words, size_t bit,
                                                      unsigned width) {
  const Vector* word = words + bit / 16;
  const unsigned skip = bit % 16;
  Vector bits = kBig ? word[0] << skip : word[0] >> skip;
  if (skip + width > 16) bits |= kBig ? word[1] >> (16 - skip) : word[1] << (16 - skip);
  return kBig ? bits >> (16 - width) : bits & all((1 << width) - 1);
}

// Sixteen fields fill kWidth words, so each place in such a run has shifts of its own.
template <unsigned kWidth>
class Fields {
 public:
  // Writes zeros for up to 15 fields past the end.
  static void unpack(bool big, const Vector* words, size_t count, Vector* fields) {
    (big ? unpack_runs<true> : unpack_runs<false>)(words, ceil_div(count, 16), fields);
    for (size_t k = count; k % 16; ++k) fields[k] = Vector{};
  }

  // Takes kWidth bits of each value, from bit `shift` up. It reads up to 15 values past the end,
  // and the string ends with zeros.
  static void pack(bool big, const Vector* values, size_t count, Vector* words, int shift = 0) {
    const size_t runs = ceil_div(count, 16), bits = count * kWidth;
    (big ? pack_runs<true> : pack_runs<false>)(values, runs, words, shift);
    words[bits / 16] &= all(big ? 0xffff0000 >> bits % 16 : (1U << bits % 16) - 1);
    for (size_t j = bits / 16 + 1; j < runs * kWidth; ++j) words[j] = Vector{};
  }

 private:
  template <bool kBig>
  static void unpack_runs(const Vector* __restrict words, size_t runs, Vector* __restrict fields) {
    for (; runs--; words += kWidth, fields += 16) {
#pragma GCC unroll 16
      for (size_t k = 0; k < 16; ++k) fields[k] = field_at<kBig>(words, k * kWidth, kWidth);
    }
  }

  template <bool kBig>
  static void pack_runs(const Vector* __restrict values, size_t runs, Vector* __restrict words,
                        int shift) {
    for (; runs--; values += 16) {
      Vector word{};
#pragma GCC unroll 16
      for (unsigned k = 0; k < 16; ++k) {
        const unsigned used = k * kWidth % 16, left = 16 - used;
        const Vector value = values[k] >> shift;
        const Vector field = kBig ? value << (16 - kWidth) : value & all((1 << kWidth) - 1);
        word |= kBig ? field >> used : field << used;
        if (kWidth < left) continue;
        *words++ = word;
        word = kBig ? field << left : field >> left;
      }
    }
  }
};

// Carries byte strings of any size and alignment to and from the lanes, as little-endian words.
class ByteRows {
 public:
  explicit ByteRows(size_t size) : words_(ceil_div(size, 2)), rows_(kLanes * words_) {}

  // At least 16 bytes, of an even number.
  u8* operator[](size_t lane) const { return reinterpret_cast<u8*>(rows_ + lane * words_); }
  size_t words() const { return words_; }
  void clear() { rows_.clear(); }

  void to_lanes(size_t ways, Vector* words) const {
    ntru::to_lanes({rows_, std::ptrdiff_t(words_), words_}, ways, words_, words);
  }
  void from_lanes(const Vector* words) {
    ntru::from_lanes(words, kLanes, words_, {rows_, std::ptrdiff_t(words_), words_});
  }

 private:
  size_t words_;
  Buffer<u16> rows_;
};

}  // namespace ntru::lanes
