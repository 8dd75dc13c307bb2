// Toom's method for a Toeplitz matrix of kParts x kParts blocks: 2 kParts - 1 products of a block.
//
// The vector's parts are evaluated at some points, last part lowest. Each value is multiplied by a
// combination of the blocks, with the coefficients of its point's Lagrange polynomial. Part k of
// the result is the sum of those products, each times its point to the power k.
//
// The Lagrange polynomials have even denominators, so the result comes out shifted up by kLostBits.
#pragma once

#include "memory.hpp"

namespace ntru {

// Modulo 2^16.
constexpr u32 odd_inverse(u32 odd) {
  u32 inverse = odd;  // Right in 3 bits, and each of Newton's steps doubles that.
  for (int step = 0; step < 3; ++step) inverse *= 2 - odd * inverse;
  return inverse & 0xffff;
}

}  // namespace ntru

namespace ntru::toom {

using Vector = VectorOf<u16>;

// A fraction with an odd denominator, modulo 2^16, in every lane.
template <int kNumerator, u32 kDenominator>
inline Vector fraction() {
  u32 inverse = kNumerator * odd_inverse(kDenominator);
  __asm__("" : "+r"(inverse));  // Or GCC multiplies by it in a dozen shifts and additions.
  return Vector{} + u16(inverse);
}

// A matrix is its 2 rows - 1 diagonals, from the top right corner, and junk up to a whole vector.
constexpr size_t matrix_size(size_t rows) { return round_up(2 * rows, kLanesOf<u16>); }

template <int kParts>
struct Split;

// In both, the first point is 0 and the last is infinity. Those take one part of x as it is, and
// their products go straight to the ends of y. The others have `size` vectors each in `inner`.
//
// `combine_blocks` takes a matrix whose blocks have `part` rows, and gives that of each point.
template <>
struct Split<3> {
  static constexpr unsigned kLostBits = 1;

  // For 0, 1, -1, 2 and infinity.
  static void combine_blocks(size_t part, const u16* __restrict a, u16* __restrict out) {
    const Vector third = fraction<1, 3>();
    const size_t apart = matrix_size(part);
    for (size_t d = 0; d < apart; d += kLanesOf<u16>) {
      const auto block = [&](size_t b) { return load<Vector>(a + b * part + d); };
      const Vector a1 = block(1), a2 = block(2), odd = block(3) - a1;
      store(out + d, 2 * (block(0) - a2) + odd);
      store(out + apart + d, a1 + a2 - odd);
      store(out + 2 * apart + d, a2 - a1 - odd * third);
      store(out + 3 * apart + d, odd * third);
      store(out + 4 * apart + d, 2 * (block(4) - a2 - 2 * odd));
    }
  }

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

  // For 0, 1, -1, 2, -2, 1/2 and infinity.
  static void combine_blocks(size_t part, const u16* __restrict a, u16* __restrict out) {
    const Vector third = fraction<1, 3>(), ninth = fraction<1, 9>();
    const Vector fifteenth = fraction<1, 15>(), forty_fifth = fraction<1, 45>();
    const size_t apart = matrix_size(part);
    for (size_t d = 0; d < apart; d += kLanesOf<u16>) {
      const auto block = [&](size_t b) { return load<Vector>(a + b * part + d); };
      const Vector a2 = block(2), a3 = block(3), a4 = block(4);
      const Vector low = block(1) - a3, high = block(5) - a3, odd = 4 * (4 * low + high);
      const Vector even_at_one = 4 * (4 * a2 - a4), even_at_two = (a4 - a2) * third;
      store(out + d, 2 * (4 * (block(0) - a2) + (a4 - a2)) - odd);
      store(out + apart + d, (even_at_one - 8 * (2 * low + high)) * third + 4 * a3);
      store(out + 2 * apart + d, even_at_one * third + 8 * (high - 2 * low) * ninth - 4 * a3);
      store(out + 3 * apart + d, even_at_two + 2 * (low + high) * ninth);
      store(out + 4 * apart + d, even_at_two + 2 * (low - high) * fifteenth);
      store(out + 5 * apart + d, odd * forty_fifth);
      store(out + 6 * apart + d, 8 * (block(6) - a4 - 4 * (a4 - a2)) - odd);
    }
  }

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

// How a product is cut, level by level, down to `leaves` matrices of `leaf` rows. Toom's levels
// come first, and any others halve by Karatsuba's method, which loses no bit.
struct Shape {
  static constexpr size_t kLevels = 16;  // More than N = 2^16 needs.

  u8 parts[kLevels] = {};  // Zero after the last level.
  size_t levels = 0, leaves = 1, leaf = 0, lost_bits = 0;
  size_t size = 1;  // The rows of the whole, with its padding.

  // `Leaves` gives their smallest and largest size, how many halvings they need, and their cost.
  template <typename Leaves>
  static Shape quickest(size_t rows, size_t q) {
    Shape best;
    size_t lowest = SIZE_MAX;
    for (size_t choice = 0; choice < (kHasVectorUnit ? 8 : 1); ++choice) {
      Shape shape;
      if (choice / 4) shape.add_level(4, Split<4>::kLostBits);
      for (size_t i = 0; i < choice % 4; ++i) shape.add_level(3, Split<3>::kLostBits);
      if (q << shape.lost_bits > 0x10000) continue;
      for (size_t i = 0; i < Leaves::kHalvings; ++i) shape.add_level(2, 0);
      while (shape.levels < kLevels - 1 && shape.size * Leaves::kLargest < rows)
        shape.add_level(2, 0);
      const size_t leaf = ceil_div(rows, shape.size);
      shape.leaf = leaf < Leaves::kSmallest ? Leaves::kSmallest : leaf;
      shape.size *= shape.leaf;
      const size_t cost = shape.cost<Leaves>();
      if (cost < lowest) best = shape, lowest = cost;
    }
    return best;
  }

 private:
  void add_level(u8 count, size_t bits) {
    parts[levels++] = count;
    leaves *= 2 * count - 1, size *= count, lost_bits += bits;
  }

  template <typename Leaves>
  size_t cost() const {
    size_t total = Leaves::leaf_cost(leaf);
    for (size_t level = levels, part = leaf; level--; part *= parts[level]) {
      total = (2 * parts[level] - 1) * (total + part * Leaves::row_cost(parts[level]));
    }
    return total;
  }
};

// Stops the compiler from regrouping the additions into trees, which need more registers.
inline void keep_in_register([[maybe_unused]] Vector& sum) {
#if defined(__SSE2__)
  __asm__("" : "+x"(sum));
#elif defined(__ARM_NEON)
  __asm__("" : "+w"(sum));
#endif
}

}  // namespace ntru::toom
