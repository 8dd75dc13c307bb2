// Toom's method for a Toeplitz matrix of kParts x kParts blocks: 2 kParts - 1 products of a block.
//
// The vector's parts are evaluated at some points, last part lowest. Each value is multiplied by a
// combination of the blocks, with the coefficients of its point's Lagrange polynomial. Part k of
// the result is the sum of those products, each times its point to the power k.
//
// The Lagrange polynomials have even denominators, so the result comes out shifted up by kLostBits.
#pragma once

#include "memory.hpp"

namespace ntru::toom {

using Vector = VectorOf<u16>;

struct Point {
  int numerator, denominator;
};

template <int kParts>
struct Split;

// In both, the first point is 0 and the last is infinity. Those take one part of x as it is, and
// their products go straight to the ends of y. The others have `size` vectors each in `inner`.
template <>
struct Split<3> {
  static constexpr unsigned kLostBits = 1;
  static constexpr Point kPoints[] = {{0, 1}, {1, 1}, {-1, 1}, {2, 1}, {1, 0}};

  static void evaluate(size_t size, const Vector* __restrict x, Vector* __restrict inner) {
    for (size_t k = 0; k < size; ++k) {
      const Vector x2 = x[k], x1 = x[size + k], x0 = x[2 * size + k];
      inner[k] = x0 + x2 + x1;
      inner[size + k] = x0 + x2 - x1;
      inner[2 * size + k] = x0 + 2 * (x1 + 2 * x2);
    }
  }

  static void combine(size_t size, const Vector* __restrict inner, Vector* __restrict y) {
    for (size_t k = 0; k < size; ++k) {
      const Vector one = inner[k], minus_one = inner[size + k], two = inner[2 * size + k];
      y[k] += one + minus_one + two;
      y[size + k] = one - minus_one + 2 * two;
      y[2 * size + k] += one + minus_one + 4 * two;
    }
  }
};

template <>
struct Split<4> {
  static constexpr unsigned kLostBits = 3;
  static constexpr Point kPoints[] = {{0, 1}, {1, 1}, {-1, 1}, {2, 1}, {-2, 1}, {1, 2}, {1, 0}};

  static void evaluate(size_t size, const Vector* __restrict x, Vector* __restrict inner) {
    for (size_t k = 0; k < size; ++k) {
      const Vector x3 = x[k], x2 = x[size + k], x1 = x[2 * size + k], x0 = x[3 * size + k];
      const Vector even = x0 + x2, odd = x1 + x3;
      const Vector even_at_two = x0 + 4 * x2, odd_at_two = 2 * (x1 + 4 * x3);
      inner[k] = even + odd;
      inner[size + k] = even - odd;
      inner[2 * size + k] = even_at_two + odd_at_two;
      inner[3 * size + k] = even_at_two - odd_at_two;
      inner[4 * size + k] = x3 + 2 * (x2 + 2 * (x1 + 2 * x0));
    }
  }

  static void combine(size_t size, const Vector* __restrict inner, Vector* __restrict y) {
    for (size_t k = 0; k < size; ++k) {
      const Vector one = inner[k], minus_one = inner[size + k], half = inner[4 * size + k];
      const Vector two = inner[2 * size + k], minus_two = inner[3 * size + k];
      y[k] += (one + minus_one) + (two + minus_two) + 8 * half;
      y[size + k] = (one - minus_one) + 2 * (two - minus_two) + 4 * half;
      y[2 * size + k] = (one + minus_one) + 4 * (two + minus_two) + 2 * half;
      y[3 * size + k] += (one - minus_one) + 8 * (two - minus_two) + half;
    }
  }
};

// of[p] is 2^kLostBits times the Lagrange polynomial of point p, modulo 2^16.
template <int kParts>
struct Lagrange {
  static constexpr int kCount = 2 * kParts - 1;
  u16 of[kCount][kCount] = {};

  constexpr Lagrange() {
    for (int p = 0; p < kCount; ++p) {
      const Point own = Split<kParts>::kPoints[p];
      int product[kCount] = {1}, divisor = 1;
      for (int q = 0; q < kCount; ++q) {
        if (q == p) continue;
        const Point other = Split<kParts>::kPoints[q];
        for (int d = kCount - 1; d >= 0; --d) {
          product[d] = (d ? product[d - 1] * other.denominator : 0) - product[d] * other.numerator;
        }
        divisor *= own.numerator * other.denominator - own.denominator * other.numerator;
      }
      u32 scale = 1 << Split<kParts>::kLostBits;
      for (; divisor % 2 == 0; divisor /= 2) scale /= 2;
      u32 inverse = divisor;  // Right in 3 bits, and each of Newton's steps doubles that.
      for (int step = 0; step < 3; ++step) inverse *= 2 - u32(divisor) * inverse;
      for (int d = 0; d < kCount; ++d) of[p][d] = u16(u32(product[d]) * scale * inverse);
    }
  }
};

// The matrix for one point. A matrix is its 2 size - 1 diagonals, from the top right corner, and
// `part` is the size of a block. It works in whole vectors.
template <int kParts>
inline void combine_blocks(int point, size_t part, const u16* matrix, u16* out) {
  static constexpr Lagrange<kParts> kLagrange;
  for (size_t d = 0; d < 2 * part; d += kLanesOf<u16>) {
    Vector sum{};
    for (int block = 0; block < 2 * kParts - 1; ++block) {
      sum += kLagrange.of[point][block] * load<Vector>(matrix + block * part + d);
    }
    store(out + d, sum);
  }
}

// y = matrix x, given `product(point, value, result)`, which is called for the points in order.
// `part` counts vectors, and `scratch` has 2 kParts - 2 parts.
template <int kParts, typename Product>
inline void multiply(size_t part, const Vector* x, Vector* y, Vector* scratch, Product product) {
  constexpr int kInner = 2 * kParts - 3;
  Vector* values = scratch + part;  // Each product takes the place of the value before its own.
  Split<kParts>::evaluate(part, x, values);
  product(0, x + (kParts - 1) * part, y);
  for (int i = 0; i < kInner; ++i) product(1 + i, values + i * part, scratch + i * part);
  product(1 + kInner, x, y + (kParts - 1) * part);
  Split<kParts>::combine(part, scratch, y);
}

}  // namespace ntru::toom
