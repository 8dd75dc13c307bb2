// Writes out a polynomial that is given by its indices, with no branch or address that follows one.
//
// A factor first becomes a string of 2-bit fields, each its coefficient plus 1. For r1*r2, that of
// r2 is written twice over, and each index of r1 takes a window of it through a barrel shifter.
#pragma once

#include "oblivious.hpp"
#include "ring.hpp"

namespace ntru {

class Coefficients {
 public:
  Coefficients(size_t n, size_t weight)
      : n_(n),
        size_(round_up(ceil_div(n, 4), kVectorBytes)),
        words_(2 * weight),
        terms_(2 * weight),
        fields_(4 * size_ + 4 * kVectorBytes),
        window_(4 * size_),
        sums_(4 * size_) {}

  // Each factor has distinct indices, and every coefficient is within -128..127 of its bias. `out`
  // has slack.
  void write(const Small& r, u16* __restrict out) {
    std::memset(sums_, 0, 4 * size_);
    scatter(r.factors[r.count - 1], 1);
    accumulate<1>(fields_);
    u8 bias = 1;
    if (r.count > 1) {
      const Sparse& r1 = r.factors[0];
      scatter(r.factors[1], 2);
      for (size_t i = 0; i < r1.plus_count; ++i) accumulate<1>(rotated(r1.plus[i]));
      for (size_t i = 0; i < r1.minus_count; ++i) accumulate<-1>(rotated(r1.minus[i]));
      bias += r1.plus_count - r1.minus_count;
    }

    const u8* sums = sums_;
    const size_t size = size_;
    for (size_t j = 0, end = round_up(ceil_div(n_, 4), 16); j < end; ++j) {
      for (size_t k = 0; k < 4; ++k) out[4 * j + k] = std::int8_t(sums[k * size + j] - bias);
    }
  }

 private:
  using Words = VectorOf<u32>;
  static constexpr u32 kWords = kLanesOf<u32>;
  static constexpr size_t kFieldsInWord = 4 * sizeof(size_t);

  // Every index meets every word of the string, and adds its term to the one that is its own.
  void scatter(const Sparse& r, size_t copies) {
    u32* __restrict words = words_;
    u32* __restrict terms = terms_;
    size_t count = 0;
    const auto append = [&](const u16* indices, size_t size, u32 start, u32 sign) {
      for (size_t i = 0; i < size; ++i) {
        const u32 place = start + indices[i];
        words[count + i] = place / 16;
        terms[count + i] = sign << 2 * (place % 16);
      }
      count += size;
    };
    for (size_t copy = 0; copy < copies; ++copy) {
      append(r.plus, r.plus_count, copy * n_, 1);
      append(r.minus, r.minus_count, copy * n_, -1);
    }

    for (u32 first = 0; 16 * first < copies * n_; first += 2 * kWords) {
      const Words low_words = lane_numbers<u32>() + first, high_words = low_words + kWords;
      Words low = Words{} + 0x55555555, high = low;
#pragma GCC unroll 4
      for (size_t i = 0; i < count; ++i) {
        low += Words(low_words == words[i]) & terms[i];
        high += Words(high_words == words[i]) & terms[i];
      }
      store(fields_ + sizeof(u32) * first, low);
      store(fields_ + sizeof(u32) * (first + kWords), high);
    }
  }

  // The fields of x^index times the polynomial in fields_.
  const u8* rotated(u16 index) {
    const size_t start = n_ - index, size = ceil_div(n_, 4);
    u8* window = window_;
    copy_window(fields_, start / kFieldsInWord, n_ / kFieldsInWord, sizeof(size_t),
                size + sizeof(size_t), window);
    const unsigned down = 2 * (start % kFieldsInWord), up = 8 * sizeof(size_t) - 1 - down;
    auto low = load<size_t>(window);
    for (size_t at = 0; at < size; at += sizeof(size_t)) {
      auto high = load<size_t>(window + at + sizeof(size_t));
      __asm__("" : "+r"(high));  // Valgrind refuses a secret count in a vector's shift.
      store(window + at, low >> down | high << 1 << up);
      low = high;
    }
    return window;
  }

  // Field k of byte j has its sum at sums_[k * size_ + j].
  template <int kSign>
  void accumulate(const u8* fields) {
    using Bytes = VectorOf<u8>;
    u8* sums = sums_;
    for (size_t j = 0, size = size_; j < size; j += kVectorBytes) {
      const auto four = load<Vector>(fields + j);
#pragma GCC unroll 4
      for (size_t k = 0; k < 4; ++k) {
        const Bytes sum = load<Bytes>(sums + k * size + j), term = Bytes(four >> 2 * k) & 3;
        store(sums + k * size + j, kSign > 0 ? sum + term : sum - term);
      }
    }
  }

  size_t n_;
  size_t size_;  // Of a string of N fields, in bytes that fill whole vectors.
  Buffer<u32> words_, terms_;
  Buffer<u8> fields_, window_, sums_;
};

}  // namespace ntru
