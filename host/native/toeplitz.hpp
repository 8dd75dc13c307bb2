// Many dense products with one h, by Karatsuba's method. Each vector lane holds an operation.
//
// Multiplying by h is multiplying by a Toeplitz matrix, whose entry (k, j) is h[(k - j) mod N].
// Its quarters are Toeplitz too, and two of them are equal, so three products replace four:
//
//   | D U | |x0|   | D (x0 + x1) + (U - D) x1 |
//   | L D | |x1| = | D (x0 + x1) + (L - D) x0 |
//
// The differences are taken once for the batch. Nothing is divided, so all 16 bits are exact, and
// no branch or address depends on a coefficient.
#pragma once

#include <optional>

#include "ring.hpp"

namespace ntru {

class Toeplitz {
 public:
  // Whether this beats `Multiplier::dense`, with a table of a sensible size.
  static bool suits(size_t n, size_t count) { return n >= 128 && n <= 4096 && count >= 8; }

  Toeplitz(const u16* h, size_t n)
      : n_(n),
        shape_(n),
        table_(shape_.leaves * (2 * shape_.leaf - 1)),
        vectors_(3 * shape_.size),
        results_(kLanes * n) {
    const size_t size = shape_.size;
    const Buffer<u32> diagonals(4 * size);
    // Each entry holds its coefficient twice, because a 32-bit broadcast is a plain load.
    for (size_t d = 0, k = (2 * n + 1 - size) % n; d < 2 * size - 1; ++d) {
      diagonals[d] = h[k] * u32(0x10001);
      if (++k == n) k = 0;
    }
    tabulate(size, diagonals, diagonals + 2 * size, table_);
  }

  // Returns h times row `row` of `r`. Rows must be asked for in order, from 0.
  const u16* product(const Rows<const u16>& r, size_t row, size_t count) {
    if (row % kLanes == 0) {
      Vector *x = vectors_, *y = x + shape_.size, *scratch = y + shape_.size;
      gather(r, row, count, x);
      const auto multiply = shape_.leaf == 8    ? halves<8>
                            : shape_.leaf == 10 ? halves<10>
                            : shape_.leaf == 11 ? halves<11>
                            : shape_.leaf == 12 ? halves<12>
                                                : halves<13>;
      multiply(shape_.size, table_, x, y, scratch);
      scatter(y);
    }
    return results_ + row % kLanes * n_;
  }

 private:
  using Eight = u16 __attribute__((vector_size(16)));
  using Pairs = u32 __attribute__((vector_size(sizeof(Vector))));

  // N is padded to `size`, which halves down to `leaves` matrices of `leaf` rows.
  struct Shape {
    size_t leaf, leaves = 1, size;

    explicit Shape(size_t n) {
      size_t parts = 1;
      for (; ceil_div(n, parts) > 13; parts *= 2) leaves *= 3;
      const size_t least = ceil_div(n, parts);
      leaf = least <= 8 ? 8 : least <= 10 ? 10 : least;
      size = leaf * parts;
    }
  };

  // A matrix is its 2 size - 1 diagonals, from the top right corner. Returns the table's end.
  u32* tabulate(size_t size, const u32* matrix, u32* scratch, u32* table) const {
    if (size == shape_.leaf) {
      std::memcpy(table, matrix, (2 * size - 1) * sizeof(u32));
      return table + 2 * size - 1;
    }
    const size_t half = size / 2;
    const u32* centre = matrix + half;
    table = tabulate(half, centre, scratch, table);
    for (size_t corner = 0; corner <= size; corner += size) {
      for (size_t d = 0; d < size - 1; ++d) {
        scratch[d] = u16(matrix[corner + d] - centre[d]) * u32(0x10001);
      }
      table = tabulate(half, scratch, scratch + size, table);
    }
    return table;
  }

  // y = start + matrix x, with every sum in a register.
  template <int kLeaf>
  __attribute__((noinline)) static void leaf(const u32* matrix, const Vector* start,
                                             const Vector* x, Vector* y) {
    Vector sums[kLeaf];
#pragma GCC unroll 16
    for (int k = 0; k < kLeaf; ++k) sums[k] = start[k];
#pragma GCC unroll 32
    for (int d = 1 - kLeaf; d < kLeaf; ++d) {
      const auto entry = Vector(Pairs{} + matrix[d + kLeaf - 1]);
      __asm__("" : "+r"(x));  // Or the compiler hoists every x and spills the sums.
#pragma GCC unroll 16
      for (int k = 0; k < kLeaf; ++k) {
        if (k - d >= 0 && k - d < kLeaf) sums[k] += entry * x[k - d];
        keep_in_register(sums[k]);
      }
    }
#pragma GCC unroll 16
    for (int k = 0; k < kLeaf; ++k) y[k] = sums[k];
  }

  // Stops the compiler from regrouping the additions into trees, which need more registers.
  static void keep_in_register([[maybe_unused]] Vector& sum) {
#if defined(__SSE2__)
    __asm__("" : "+x"(sum));
#elif defined(__ARM_NEON)
    __asm__("" : "+w"(sum));
#endif
  }

  // y = matrix x. `scratch` has `size` vectors. Returns the end of the matrix in the table.
  template <int kLeaf>
  static const u32* halves(size_t size, const u32* table, const Vector* __restrict x,
                           Vector* __restrict y, Vector* __restrict scratch) {
    if (size == 2 * kLeaf) {
      static constexpr Vector kZeros[kLeaf] = {};
      constexpr size_t kEntries = 2 * kLeaf - 1;
      for (size_t k = 0; k < kLeaf; ++k) scratch[k] = x[k] + x[kLeaf + k];
      leaf<kLeaf>(table, kZeros, scratch, y + kLeaf);
      leaf<kLeaf>(table + kEntries, y + kLeaf, x + kLeaf, y);
      leaf<kLeaf>(table + 2 * kEntries, y + kLeaf, x, y + kLeaf);
      return table + 3 * kEntries;
    }
    const size_t half = size / 2;
    Vector* common = scratch;
    for (size_t k = 0; k < half; ++k) y[k] = x[k] + x[half + k];
    table = halves<kLeaf>(half, table, y, common, scratch + half);
    table = halves<kLeaf>(half, table, x + half, y, scratch + half);
    table = halves<kLeaf>(half, table, x, y + half, scratch + half);
    for (size_t k = 0; k < half; ++k) {
      y[k] += common[k];
      y[half + k] += common[k];
    }
    return table;
  }

  // Three perfect shuffles transpose an 8 x 8 block.
  template <typename From, typename To>
  static void transpose(From from, To to) {
    Eight rows[8], next[8];
    for (int i = 0; i < 8; ++i) rows[i] = load<Eight>(from(i));
#pragma GCC unroll 3
    for (int round = 0; round < 3; ++round) {
      for (int i = 0; i < 4; ++i) {
        const Eight a = rows[i], b = rows[i + 4];
        next[2 * i] = Eight{a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
        next[2 * i + 1] = Eight{a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
      }
      for (int i = 0; i < 8; ++i) rows[i] = next[i];
    }
    for (int i = 0; i < 8; ++i) store(to(i), rows[i]);
  }

  // Visits blocks of eight lanes and eight coefficients. The last overlaps the one before it.
  template <typename Visit>
  void each_block(Visit visit) const {
    for (size_t lane = 0; lane < kLanes; lane += 8) {
      for (size_t k = 0; k < n_; k += 8) visit(lane, k + 8 <= n_ ? k : n_ - 8);
    }
  }

  // Lanes past the end of the batch repeat its last row.
  void gather(const Rows<const u16>& r, size_t first, size_t count, Vector* x) const {
    const u16* rows[kLanes];
    for (size_t i = 0; i < kLanes; ++i) rows[i] = r[first + i < count ? first + i : count - 1];
    each_block([&](size_t lane, size_t k) {
      transpose([&](int i) { return rows[lane + i] + k; },
                [&](int i) { return reinterpret_cast<u16*>(x + k + i) + lane; });
    });
  }

  void scatter(const Vector* y) const {
    u16* results = results_;
    const size_t n = n_;
    each_block([&](size_t lane, size_t k) {
      transpose([&](int i) { return reinterpret_cast<const u16*>(y + k + i) + lane; },
                [&](int i) { return results + (lane + i) * n + k; });
    });
  }

  size_t n_;
  Shape shape_;
  Buffer<u32> table_;
  Buffer<Vector> vectors_;
  Buffer<u16> results_;
};

// `count` dense products with one h, by whichever method is quicker. Both are constant-time.
class SharedProducts {
 public:
  SharedProducts(const u16* h, size_t n, size_t count) : multiply_(n), h_(n), result_(n) {
    h_.assign(h);
    if (kHasVectorUnit && Toeplitz::suits(n, count)) toeplitz_.emplace(h, n);
  }

  // As Toeplitz::product. The result has slack, and lasts until the next call.
  const u16* product(const Rows<const u16>& r, size_t row, size_t count) {
    if (kHasVectorUnit && toeplitz_) return toeplitz_->product(r, row, count);
    multiply_.dense(r[row], h_, result_);
    return result_;
  }

 private:
  std::optional<Toeplitz> toeplitz_;
  Multiplier multiply_;
  Rotations h_;
  Buffer<u16> result_;
};

}  // namespace ntru
