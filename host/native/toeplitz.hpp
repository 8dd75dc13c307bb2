// Many dense products, by the methods of dense.hpp, with an operation in each vector lane. No
// branch or address depends on a coefficient.
#pragma once

#include <optional>

#include "ring.hpp"
#include "toom.hpp"

namespace ntru {

namespace lanes {

// A shared coefficient is stored twice over, because a 32-bit broadcast is a plain load.
inline Vector in_every_lane(u32 twice) { return Vector(VectorOf<u32>{} + twice); }
inline Vector in_every_lane(Vector own) { return own; }

inline constexpr Vector kZeros[16] = {};

// Rows kFirst to kEnd of y = start + matrix x, with every sum in a register.
template <int kLeaf, int kFirst, int kEnd, typename Entry>
__attribute__((always_inline)) inline void leaf_rows(const Entry* matrix, const Vector* start,
                                                     const Vector* x, Vector* y) {
  constexpr int kRows = kEnd - kFirst;
  constexpr int kHeld = kRows > 11  ? 2
                        : kRows > 7 ? 3
                                    : 5;  // Diagonals that each load of x serves.
  Vector sums[kRows];
#pragma GCC unroll 16
  for (int k = 0; k < kRows; ++k) sums[k] = start[kFirst + k];
#pragma GCC unroll 32
  for (int first = 1 - kLeaf; first < kRows; first += kHeld) {
    Vector entries[kHeld] = {};
#pragma GCC unroll 8
    for (int i = 0; i < kHeld; ++i) {
      if (first + i < kRows) entries[i] = in_every_lane(matrix[kFirst + first + i + kLeaf - 1]);
    }
    __asm__("" : "+r"(x));  // Or the compiler hoists every x and spills the sums.
#pragma GCC unroll 16
    for (int j = 0; j < kLeaf; ++j) {
#pragma GCC unroll 8
      for (int i = 0; i < kHeld; ++i) {
        const int k = j + first + i;
        if (k < 0 || k >= kRows) continue;
        sums[k] += entries[i] * x[j];
        toom::keep_in_register(sums[k]);
      }
    }
  }
#pragma GCC unroll 16
  for (int k = 0; k < kRows; ++k) y[kFirst + k] = sums[k];
}

// y = start + matrix x.
template <int kLeaf, typename Entry>
__attribute__((noinline)) void leaf(const Entry* matrix, const Vector* start, const Vector* x,
                                    Vector* y) {
  constexpr int kMiddle = kLeaf <= 11 ? kLeaf : (kLeaf + 1) / 2;
  leaf_rows<kLeaf, 0, kMiddle>(matrix, start, x, y);
  if constexpr (kMiddle < kLeaf) leaf_rows<kLeaf, kMiddle, kLeaf>(matrix, start, x, y);
}

}  // namespace lanes

// Every lane has the same h, so the matrices of the leaves are worked out once.
class Toeplitz {
 public:
  // Whether this beats `Multiplier::dense`, with a table of a sensible size.
  static bool suits(size_t n, size_t count) { return n >= 128 && n <= 4096 && count >= 8; }

  // Results are right modulo q.
  Toeplitz(const u16* h, size_t n, size_t q)
      : shape_(toom::Shape::quickest<Leaves>(n, q)),
        table_(shape_.leaves * (2 * shape_.leaf - 1)),
        vectors_(5 * shape_.size) {
    const size_t size = shape_.size;
    const Buffer<u16> diagonals(10 * size + 32 * kLanes);
    for (size_t d = 0, k = (2 * n + 1 - size) % n; d < 2 * size - 1; ++d) {
      diagonals[d] = h[k];
      if (++k == n) k = 0;
    }
    tabulate(shape_.parts, size, diagonals, diagonals + 2 * size, table_);
  }

  // N vectors, which stay as they are written.
  Vector* x() const { return vectors_; }

  // The result is shifted up by `lost_bits`.
  const Vector* multiply() {
    Vector* y = x() + shape_.size;
    multiply(shape_.parts, shape_.size, table_, x(), y, y + shape_.size);
    return y;
  }
  int lost_bits() const { return shape_.lost_bits; }

 private:
  // Costs count multiplications.
  struct Leaves {
    static constexpr size_t kSmallest = 8, kLargest = 13, kHalvings = 1;

    static size_t leaf_cost(size_t size) { return size * (size + 3) + 16; }
    static size_t row_cost(size_t parts) { return parts == 2 ? 2 : 4; }
  };

  // A matrix is as in toom.hpp. Returns the table's end.
  static u32* tabulate(const u8* parts, size_t size, const u16* __restrict matrix,
                       u16* __restrict scratch, u32* table) {
    if (*parts == 3) return tabulate_toom<3>(parts, size / 3, matrix, scratch, table);
    if (*parts == 4) return tabulate_toom<4>(parts, size / 4, matrix, scratch, table);
    if (!*parts) {
      for (size_t d = 0; d < round_up(2 * size, 16); ++d) table[d] = matrix[d] * u32(0x10001);
      return table + 2 * size - 1;
    }
    const size_t half = size / 2;
    const u16* centre = matrix + half;
    table = tabulate(parts + 1, half, centre, scratch, table);
    for (size_t corner = 0; corner <= size; corner += size) {
      for (size_t d = 0; d < size; d += kLanes) {
        store(scratch + d, load<Vector>(matrix + corner + d) - load<Vector>(centre + d));
      }
      table = tabulate(parts + 1, half, scratch, scratch + size + kLanes, table);
    }
    return table;
  }

  template <int kParts>
  static u32* tabulate_toom(const u8* parts, size_t part, const u16* matrix, u16* scratch,
                            u32* table) {
    const size_t apart = toom::matrix_size(part), points = 2 * kParts - 1;
    toom::Split<kParts>::combine_blocks(part, matrix, scratch);
    for (size_t point = 0; point < points; ++point) {
      table = tabulate(parts + 1, part, scratch + point * apart, scratch + points * apart, table);
    }
    return table;
  }

  // y = matrix x. `scratch` has 3 `size` vectors. Returns the end of the matrix in the table.
  const u32* multiply(const u8* parts, size_t size, const u32* table, const Vector* x, Vector* y,
                      Vector* scratch) const {
    if (*parts == 3) return multiply_toom<3>(parts, size / 3, table, x, y, scratch);
    if (*parts == 4) return multiply_toom<4>(parts, size / 4, table, x, y, scratch);
    static constexpr decltype(&halves<8>) kHalves[] = {halves<8>,  halves<9>,  halves<10>,
                                                       halves<11>, halves<12>, halves<13>};
    return kHalves[shape_.leaf - Leaves::kSmallest](size, table, x, y, scratch);
  }

  template <int kParts>
  const u32* multiply_toom(const u8* parts, size_t part, const u32* table, const Vector* x,
                           Vector* y, Vector* scratch) const {
    Vector* rest = scratch + (2 * kParts - 2) * part;
    toom::multiply<kParts>(part, x, y, scratch, [&](int, const Vector* value, Vector* result) {
      table = multiply(parts + 1, part, table, value, result, rest);
    });
    return table;
  }

  // y = matrix x. `scratch` has `size` vectors. Returns the end of the matrix in the table.
  template <int kLeaf>
  static const u32* halves(size_t size, const u32* table, const Vector* __restrict x,
                           Vector* __restrict y, Vector* __restrict scratch) {
    if (size == 2 * kLeaf) {
      constexpr size_t kEntries = 2 * kLeaf - 1;
      for (size_t k = 0; k < kLeaf; ++k) scratch[k] = x[k] + x[kLeaf + k];
      lanes::leaf<kLeaf>(table, lanes::kZeros, scratch, y + kLeaf);
      lanes::leaf<kLeaf>(table + kEntries, y + kLeaf, x + kLeaf, y);
      lanes::leaf<kLeaf>(table + 2 * kEntries, y + kLeaf, x, y + kLeaf);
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

  toom::Shape shape_;
  Buffer<u32> table_;
  Buffer<Vector> vectors_;
};

// Every lane has its own h.
class LaneProducts {
 public:
  LaneProducts(size_t n, size_t q) : n_(n), splitter_(n, q) {}

  // As in Toeplitz.
  Vector* h() const { return splitter_.middle() - 1; }
  Vector* x() const { return splitter_.x(); }
  const Vector* multiply() {
    std::memcpy(h() - (n_ - 1), h() + 1, (n_ - 1) * sizeof(Vector));
    return splitter_.multiply();
  }
  int lost_bits() const { return splitter_.lost_bits(); }

 private:
  struct Leaves {
    static constexpr size_t kSmallest = kHasVectorUnit ? 8 : 1, kLargest = kHasVectorUnit ? 13 : 1;
    static constexpr size_t kHalvings = 0;

    static size_t leaf_cost(size_t size) { return size * (size + 3) + 24; }
    static size_t row_cost(size_t parts) { return parts == 2 ? 5 : 3 * parts; }

    template <int kSize>
    static void multiply(const Vector* matrix, const Vector* x, Vector* y) {
      lanes::leaf<kSize>(matrix, lanes::kZeros, x, y);
    }
  };

  size_t n_;
  Splitter<Leaves> splitter_;
};

// `count` dense products modulo q with one h, by whichever method is quicker. Both are
// constant-time.
class SharedProducts {
 public:
  SharedProducts(const u16* h, size_t n, size_t q, size_t count)
      : n_(n), multiply_(n, q), h_(n), results_(Toeplitz::suits(n, count) ? kLanes * n : n) {
    std::memcpy(h_, h, n * sizeof(u16));
    if (kHasVectorUnit && Toeplitz::suits(n, count)) toeplitz_.emplace(h, n, q);
  }

  // Returns h times row `row` of the `count` in `r`. Rows must be asked for in order, from 0. The
  // result has slack, and lasts until the next call.
  const u16* product(const Rows<const u16>& r, size_t row, size_t count) {
    if (!kHasVectorUnit || !toeplitz_) {
      multiply_.dense(r[row], h_, results_);
      return results_;
    }
    if (row % kLanes == 0) {
      to_lanes({r[row], r.stride, n_}, count - row, n_, toeplitz_->x());
      const Rows<u16> results{results_, std::ptrdiff_t(n_), n_};
      from_lanes(toeplitz_->multiply(), kLanes, n_, results, toeplitz_->lost_bits());
    }
    return results_ + row % kLanes * n_;
  }

 private:
  size_t n_;
  std::optional<Toeplitz> toeplitz_;
  Multiplier multiply_;
  Buffer<u16> h_, results_;
};

}  // namespace ntru
