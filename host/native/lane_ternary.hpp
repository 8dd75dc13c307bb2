// As ternary.hpp, with an operation in each vector lane: writes out a polynomial that is given by
// its indices, with no branch or address that follows one.
#pragma once

#include "lane_choosing.hpp"

namespace ntru::lanes {

// The sum of x^i over `plus` minus that over `minus`: d distinct indices each, all below N.
struct Factor {
  const Vector *plus, *minus;
  size_t d;
};

class Coefficients {
 public:
  // No factor has more than `weight` indices.
  Coefficients(size_t n, size_t weight, bool is_product_form)
      : n_(n),
        words_(ceil_div(n, 8)),
        apart_(words_ + 2),
        places_(weight),
        terms_(weight),
        strings_(4 * apart_),
        windows_(is_product_form ? (kAtOnce + 2) * apart_ : 0),
        sums_(is_product_form ? 4 * words_ : 0) {}

  // Both write zeros for up to 15 coefficients past the end.
  void write(const Factor& r, Vector* __restrict out) {
    const size_t words = ceil_div(n_, 16);
    Vector *plus = strings_, *minus = strings_ + 2 * apart_;
    write_bitmap(r.plus, r.d, words, plus);
    write_bitmap(r.minus, r.d, words, minus);
    for (size_t j = 0; j < words; ++j, out += 16) {
      Vector ones = plus[j], minus_ones = minus[j];
#pragma GCC unroll 4
      for (size_t k = 16; k--; ones += ones, minus_ones += minus_ones) {
        out[k] = less(minus_ones, Vector{}) - less(ones, Vector{});
      }
    }
  }

  // r1*r2 + r3. r1 becomes a string of 2-bit fields, each its coefficient plus 1, which is written
  // twice over. Each index of r2 takes a window of that, or of its negative.
  void write(const Factor& r1, const Factor& r2, const Factor& r3, Vector* __restrict out) {
    Vector *twice = strings_, *negated = strings_ + 2 * apart_;
    write_fields(r1, twice);
    repeat(twice);
    for (size_t j = 0; j < 2 * apart_; ++j) negated[j] = 2 * kAllFieldsOne - twice[j];

    std::memset(sums_, 0, 4 * words_ * sizeof(Vector));
    write_fields(r3, windows_ + 1);
    Vector scales[kAtOnce] = {all(1)};
    size_t held = 1;
    for (size_t i = 0; i < 2 * r2.d; ++i) {
      // The window starts 1 to 8 fields into a word, and multiplying shifts those out.
      const Vector before = all(n_ - 1) - (i < r2.d ? r2.plus[i] : r2.minus[i - r2.d]);
      take_words(i < r2.d ? twice : negated, before >> 3, windows_ + held * apart_);
      scales[held++] = power_of_two(14 - 2 * before);
      if (held == kAtOnce || i + 1 == 2 * r2.d) add_up(scales, held), held = 0;
    }

    const Vector* sums = sums_;
    const u16 bias = 2 * r2.d + 1;
    for (size_t j = 0; j < words_; ++j) {
      for (size_t k = 0; k < 4; ++k) {
        out[8 * j + k] = (sums[4 * j + k] & 0xff) - bias;
        out[8 * j + k + 4] = (sums[4 * j + k] >> 8) - bias;
      }
    }
    for (size_t k = n_; k < 8 * words_; ++k) out[k] = Vector{};
  }

 private:
  static constexpr u16 kAllFieldsOne = 0x5555;
  static constexpr size_t kAtOnce = 7;  // The sum of so many fields fits in four bits.

  void write_bitmap(const Vector* indices, size_t count, size_t words, Vector* bitmap) {
    for (size_t i = 0; i < count; ++i) {
      places_[i] = indices[i] >> 4, terms_[i] = power_of_two(indices[i]);
    }
    scatter(places_, terms_, count, 0, words, bitmap);
  }

  void write_fields(const Factor& r, Vector* string) {
    for (size_t i = 0; i < r.d; ++i) {
      places_[i] = r.plus[i] >> 3, terms_[i] = power_of_two(2 * r.plus[i]);
      places_[r.d + i] = r.minus[i] >> 3, terms_[r.d + i] = -power_of_two(2 * r.minus[i]);
    }
    scatter(places_, terms_, 2 * r.d, kAllFieldsOne, words_, string);
  }

  // Puts a copy of the first N fields after them. N is odd, so that is never at a word's start.
  void repeat(Vector* string) const {
    const size_t last = n_ / 8;
    const unsigned bits = 2 * (n_ % 8);
    Vector carry = string[last] & all((1 << bits) - 1);
    for (size_t j = 0; j <= words_; ++j) {  // The end reads fields that this has just written.
      const Vector word = string[j];
      string[last + j] = carry | word << bits;
      carry = word >> (16 - bits);
    }
  }

  // A barrel shifter, for a word more than N fields. It also uses the two windows after its own.
  void take_words(const Vector* from, Vector offset, Vector* window) const {
    const size_t most = (n_ - 1) / 8;
    size_t step = 1;
    while (2 * step <= most) step *= 2;
    for (; step; step /= 2, from = window) {
      const Vector is_further = has_bit(offset, step);
#pragma GCC unroll 4
      for (size_t j = 0, end = words_ + step; j < end; ++j) {
        window[j] = select(is_further, from[j + step], from[j]);
      }
    }
  }

  // Field k of word j goes to a byte of sums_[4 * j + k % 4].
  void add_up(const Vector* scales, size_t count) {
    Vector* __restrict sums = sums_;
    const Vector* windows = windows_;
    for (size_t j = 0, apart = apart_; j < words_; ++j, sums += 4) {
      Vector even{}, odd{};
      for (size_t i = 0; i < count; ++i) {
        const Vector* word = windows + i * apart + j;
        const Vector fields = high_product(word[0], scales[i]) | word[1] * scales[i];
        even += fields & 0x3333, odd += fields >> 2 & 0x3333;
      }
      sums[0] += even & 0x0f0f, sums[1] += odd & 0x0f0f;
      sums[2] += even >> 4 & 0x0f0f, sums[3] += odd >> 4 & 0x0f0f;
    }
  }

  size_t n_;
  size_t words_, apart_;  // Of N fields, and of a window.
  Buffer<Vector> places_, terms_, strings_, windows_, sums_;
};

}  // namespace ntru::lanes
