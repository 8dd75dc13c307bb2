// Dense products in Z[x] / (x^N - 1), where neither operand is used again.
//
// Multiplying by h is multiplying by a Toeplitz matrix, whose entry (k, j) is h[(k - j) mod N].
// Its quarters are Toeplitz too, and two of them are equal, so three products replace four:
//
//   | D U | |x0|   | D (x0 + x1) + (U - D) x1 |
//   | L D | |x1| = | D (x0 + x1) + (L - D) x0 |
//
// That step is exact in all 16 bits. Where q leaves some to spare, the first steps are Toom's. No
// branch or address depends on a coefficient.
#pragma once

#include "lanes.hpp"
#include "toom.hpp"

namespace ntru {

// Cuts a product down to `Leaves`, which alone know what a vector's lanes hold. Sizes count
// vectors.
template <typename Leaves>
class Splitter {
 public:
  Splitter(size_t rows, size_t q)
      : shape_(toom::Shape::quickest<Leaves>(rows, q)),
        vectors_(4 * shape_.size + scratch_size()) {}

  // The middle of the matrix, just past its main diagonal, and x. Both stay as they are written.
  Vector* middle() const { return vectors_ + shape_.size; }
  Vector* x() const { return vectors_ + 2 * shape_.size; }

  // The result is shifted up by `lost_bits`.
  const Vector* multiply() {
    Vector* y = x() + shape_.size;
    descend(shape_.parts, shape_.size, vectors_, x(), y, y + shape_.size);
    return y;
  }
  int lost_bits() const { return shape_.lost_bits; }

 private:
  size_t scratch_size() const {
    size_t total = 0;
    for (size_t level = shape_.levels, part = shape_.leaf; level--; part *= shape_.parts[level]) {
      total += (shape_.parts[level] == 2 ? 3 : 6 * shape_.parts[level] - 4) * part;
    }
    return total;
  }

  // y = matrix x, with a matrix as in toom.hpp.
  static void descend(const u8* parts, size_t size, const Vector* matrix, const Vector* x,
                      Vector* y, Vector* scratch) {
    if (!*parts) return leaf_of<Leaves::kLargest>(size, matrix, x, y);
    if constexpr (kHasVectorUnit) {
      if (*parts == 3) return by_toom<3>(parts, size / 3, matrix, x, y, scratch);
      if (*parts == 4) return by_toom<4>(parts, size / 4, matrix, x, y, scratch);
    }
    by_halves(parts, size / 2, matrix, x, y, scratch);
  }

  template <int kParts>
  __attribute__((noinline)) static void by_toom(const u8* parts, size_t part, const Vector* matrix,
                                                const Vector* x, Vector* y, Vector* scratch) {
    Vector *values = scratch + (4 * kParts - 2) * part, *rest = values + (2 * kParts - 2) * part;
    toom::Split<kParts>::combine_blocks(part * kLanes, reinterpret_cast<const u16*>(matrix),
                                        reinterpret_cast<u16*>(scratch));
    toom::multiply<kParts>(part, x, y, values, [&](int point, const Vector* value, Vector* result) {
      descend(parts + 1, part, scratch + 2 * point * part, value, result, rest);
    });
  }

  __attribute__((noinline)) static void by_halves(const u8* parts, size_t half,
                                                  const Vector* __restrict matrix,
                                                  const Vector* __restrict x, Vector* __restrict y,
                                                  Vector* __restrict scratch) {
    // U - D and L - D overlap: the second is minus the first, moved along by `half`.
    Vector *differences = scratch, *rest = scratch + 3 * half;
    for (size_t d = 0; d < 3 * half; ++d) differences[d] = matrix[d] - matrix[half + d];
    for (size_t k = 0; k < half; ++k) y[k] = x[k] + x[half + k];
    descend(parts + 1, half, matrix + half, y, y + half, rest);
    descend(parts + 1, half, differences, x + half, y, rest);
    descend(parts + 1, half, differences + half, x, differences, rest);
    for (size_t k = 0; k < half; ++k) {
      y[k] += y[half + k];
      y[half + k] -= differences[k];
    }
  }

  template <int kMost>
  static void leaf_of(size_t size, const Vector* matrix, const Vector* x, Vector* y) {
    if constexpr (kMost > Leaves::kSmallest) {
      if (size < kMost) return leaf_of<kMost - 1>(size, matrix, x, y);
    }
    Leaves::template multiply<kMost>(matrix, x, y);
  }

  toom::Shape shape_;
  Buffer<Vector> vectors_;
};

// One product, with consecutive coefficients in a vector's lanes. It is right modulo q.
class DenseProduct {
 public:
  DenseProduct(size_t n, size_t q) : n_(n), splitter_(ceil_div(n, kLanes), q) {}

  // `out` has slack, and may be `r` or `h`.
  void multiply(const u16* r, const u16* h, u16* out) {
    u16* diagonal = reinterpret_cast<u16*>(splitter_.middle()) - 1;
    std::memcpy(diagonal - (n_ - 1), h + 1, (n_ - 1) * sizeof(u16));
    std::memcpy(diagonal, h, n_ * sizeof(u16));
    std::memcpy(splitter_.x(), r, n_ * sizeof(u16));
    const Vector* y = splitter_.multiply();
    const int shift = splitter_.lost_bits();
    for (size_t j = 0, end = ceil_div(n_, kLanes); j < end; ++j) {
      store(out + j * kLanes, y[j] >> shift);
    }
  }

 private:
  // Costs count vector instructions.
  struct Leaves {
    static constexpr size_t kSmallest = 1, kLargest = kHasVectorUnit ? 6 : 1, kHalvings = 0;

    static size_t leaf_cost(size_t size) { return kLanes * size * (2 * size + 2) + 100; }
    static size_t row_cost(size_t parts) { return parts == 2 ? 10 : 6 * parts; }

    // Terms of x that lie a whole vector apart read the same diagonals, so each load serves them
    // all.
    template <int kSize>
    __attribute__((noinline)) static void multiply(const Vector* matrix, const Vector* x,
                                                   Vector* y) {
      Vector sums[kSize] = {};
#pragma GCC unroll 2
      for (size_t i = 0; i < kLanes; ++i) {
        const u16* from = reinterpret_cast<const u16*>(matrix) + (kLanes - 1 - i);
        __asm__("" : "+r"(from));  // GCC otherwise keeps a register for each load.
        Vector terms[kSize];
#pragma GCC unroll 8
        for (int t = 0; t < kSize; ++t)
          terms[t] = Vector{} + load<u16>(reinterpret_cast<const u16*>(x + t) + i);
#pragma GCC unroll 16
        for (int d = 0; d < 2 * kSize - 1; ++d) {
          Vector diagonals = load<Vector>(from + d * kLanes);
          toom::keep_in_register(diagonals);
#pragma GCC unroll 8
          for (int t = 0; t < kSize; ++t) {
            const int k = d + t - (kSize - 1);
            if (k < 0 || k >= kSize) continue;
            sums[k] += terms[t] * diagonals;
            toom::keep_in_register(sums[k]);
          }
        }
      }
#pragma GCC unroll 8
      for (int k = 0; k < kSize; ++k) y[k] = sums[k];
    }
  };

  size_t n_;
  Splitter<Leaves> splitter_;
};

}  // namespace ntru
