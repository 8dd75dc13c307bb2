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
        size_(round_up(ceil_div(n, 4) + sizeof(size_t), kVectorBytes)),
        words_(2 * weight),
        terms_(2 * weight),
        fields_(4 * size_ + 4 * kVectorBytes),
        windows_((weight + 3) * size_),
        sums_(4 * size_) {}

  // Each factor has distinct indices, and every coefficient is within -128..127 of its bias. `out`
  // has slack.
  void write(const Small& r, u16* __restrict out) {
    size_t plus = 0, minus = 0;
    if (r.count > 1) {
      const Sparse& r1 = r.factors[0];
      plus = r1.plus_count, minus = r1.minus_count;
      scatter(r.factors[1], 2);
      const auto start = [&](size_t i) {
        return n_ - (i < plus ? r1.plus[i] : r1.minus[i - plus]);
      };
      // In two rounds, so that no load has to wait for the stores just before it.
      for (size_t i = 0; i < plus + minus; ++i) take_words(start(i), windows_ + i * size_);
      for (size_t i = 0; i < plus + minus; ++i) shift_down(start(i), windows_ + i * size_);
    }
    scatter(r.factors[r.count - 1], 1);
    add_up(plus, minus);

    const u8 bias = 1 + plus - minus;
    const u8* sums = sums_;
    const size_t size = size_;
    for (size_t j = 0, end = round_up(ceil_div(n_, 4), 16); j < end; ++j) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): a negative sum is meant to extend its sign.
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

  // These two take the N fields from `start` on, which are x^(N - start) times the polynomial.
  // The first also uses the two windows after its own.
  void take_words(size_t start, u8* window) const {
    copy_window(fields_, start / kFieldsInWord, n_ / kFieldsInWord, sizeof(size_t),
                ceil_div(n_, 4) + sizeof(size_t), window);
  }

  void shift_down(size_t start, u8* window) const {
    const unsigned down = 2 * (start % kFieldsInWord), up = 8 * sizeof(size_t) - 1 - down;
    auto low = load<size_t>(window);
#pragma GCC unroll 4
    for (size_t at = 0, size = ceil_div(n_, 4); at < size; at += sizeof(size_t)) {
      auto high = load<size_t>(window + at + sizeof(size_t));
      __asm__("" : "+r"(high));  // Valgrind refuses a secret count in a vector's shift.
      store(window + at, low >> down | high << 1 << up);
      low = high;
    }
  }

  // fields_, plus the first windows, minus the next. Field k of byte j goes to sums_[k * size_ +
  // j].
  void add_up(size_t plus, size_t minus) {
    using Bytes = VectorOf<u8>;
    const u8 *fields = fields_, *windows = windows_;
    u8* out = sums_;
    for (size_t j = 0, size = size_; j < size; j += kVectorBytes) {
      const auto field = [j](const u8* string, int k) {
        return Bytes(load<Vector>(string + j) >> 2 * k) & 3;
      };
      Bytes sums[4];
      for (int k = 0; k < 4; ++k) sums[k] = field(fields, k);
      for (size_t i = 0; i < plus; ++i) {
        for (int k = 0; k < 4; ++k) sums[k] += field(windows + i * size, k);
      }
      for (size_t i = plus; i < plus + minus; ++i) {
        for (int k = 0; k < 4; ++k) sums[k] -= field(windows + i * size, k);
      }
      for (int k = 0; k < 4; ++k) store(out + k * size + j, sums[k]);
    }
  }

  size_t n_;
  size_t size_;  // Of N fields and a word more, in bytes that fill whole vectors.
  Buffer<u32> words_, terms_;
  Buffer<u8> fields_, windows_, sums_;
};

}  // namespace ntru
