// Many dense products with one h, by Toom's and Karatsuba's methods. Each vector lane holds an
// operation.
//
// Multiplying by h is multiplying by a Toeplitz matrix, whose entry (k, j) is h[(k - j) mod N].
// Its quarters are Toeplitz too, and two of them are equal, so three products replace four:
//
//   | D U | |x0|   | D (x0 + x1) + (U - D) x1 |
//   | L D | |x1| = | D (x0 + x1) + (L - D) x0 |
//
// The differences are taken once for the batch. That step is exact in all 16 bits. Where q leaves
// some to spare, the first steps are Toom's. No branch or address depends on a coefficient.
#pragma once

#include <optional>

#include "ring.hpp"
#include "toom.hpp"

namespace ntru {

class Toeplitz {
 public:
  // Whether this beats `Multiplier::dense`, with a table of a sensible size.
  static bool suits(size_t n, size_t count) { return n >= 128 && n <= 4096 && count >= 8; }

  // Results are right modulo q.
  Toeplitz(const u16* h, size_t n, size_t q)
      : n_(n),
        shape_(Shape::quickest(n, q)),
        table_(shape_.leaves * (2 * shape_.leaf - 1)),
        vectors_(5 * shape_.size),
        results_(kLanes * n) {
    const size_t size = shape_.size;
    const Buffer<u16> diagonals(4 * size + kLevels * kLanes);
    for (size_t d = 0, k = (2 * n + 1 - size) % n; d < 2 * size - 1; ++d) {
      diagonals[d] = h[k];
      if (++k == n) k = 0;
    }
    tabulate(shape_.parts, size, diagonals, diagonals + 2 * size, table_);
  }

  // Returns h times row `row` of `r`. Rows must be asked for in order, from 0.
  const u16* product(const Rows<const u16>& r, size_t row, size_t count) {
    if (row % kLanes == 0) {
      Vector *x = vectors_, *y = x + shape_.size, *scratch = y + shape_.size;
      gather(r, row, count, x);
      multiply(shape_.parts, shape_.size, table_, x, y, scratch);
      scatter(y);
    }
    return results_ + row % kLanes * n_;
  }

 private:
  using Eight = u16 __attribute__((vector_size(16)));
  using Pairs = u32 __attribute__((vector_size(sizeof(Vector))));

  static constexpr size_t kLevels = 12, kSmallestLeaf = 8, kLargestLeaf = 13;

  // N is padded to `size`, which is cut into parts, level by level, down to `leaves` matrices of
  // `leaf` rows. Toom's levels come first, and at least one level halves.
  struct Shape {
    u8 parts[kLevels] = {};
    size_t levels = 0, leaves = 1, leaf = 0, size = 1, lost_bits = 0;

    void add_level(u8 count, size_t bits) {
      parts[levels++] = count;
      leaves *= 2 * count - 1, size *= count, lost_bits += bits;
    }

    // In multiplications. A level costs some for each vector that it makes, and so does a leaf.
    size_t cost() const {
      size_t total = leaves * (leaf * (leaf + 3) + 16);
      for (size_t level = 0, vectors = size; level < levels; ++level) {
        vectors = vectors / parts[level] * (2 * parts[level] - 1);
        total += (parts[level] == 2 ? 2 : 4) * vectors;
      }
      return total;
    }

    static Shape quickest(size_t n, size_t q) {
      Shape best;
      for (size_t choice = 0; choice < 8; ++choice) {
        Shape shape;
        if (choice / 4) shape.add_level(4, toom::Split<4>::kLostBits);
        for (size_t i = 0; i < choice % 4; ++i) shape.add_level(3, toom::Split<3>::kLostBits);
        do shape.add_level(2, 0);
        while (ceil_div(n, shape.size) > kLargestLeaf);
        shape.leaf =
            ceil_div(n, shape.size) < kSmallestLeaf ? kSmallestLeaf : ceil_div(n, shape.size);
        shape.size *= shape.leaf;
        const bool fits = q << shape.lost_bits <= 0x10000 && shape.size <= 2 * n;
        if (fits && (!choice || shape.cost() < best.cost())) best = shape;
      }
      return best;
    }
  };

  // A matrix is as in toom.hpp. Returns the table's end.
  static u32* tabulate(const u8* parts, size_t size, const u16* __restrict matrix,
                       u16* __restrict scratch, u32* table) {
    if (*parts == 3) return tabulate_toom<3>(parts, size / 3, matrix, scratch, table);
    if (*parts == 4) return tabulate_toom<4>(parts, size / 4, matrix, scratch, table);
    if (!*parts) {
      // Each entry holds its coefficient twice, because a 32-bit broadcast is a plain load.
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
    for (int point = 0; point < 2 * kParts - 1; ++point) {
      toom::combine_blocks<kParts>(point, part, matrix, scratch);
      table = tabulate(parts + 1, part, scratch, scratch + 2 * part + kLanes, table);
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
    return kHalves[shape_.leaf - kSmallestLeaf](size, table, x, y, scratch);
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

  // y = start + matrix x, with every sum in a register.
  template <int kLeaf>
  __attribute__((noinline)) static void leaf(const u32* matrix, const Vector* start,
                                             const Vector* x, Vector* y) {
    Vector sums[kLeaf];
#pragma GCC unroll 16
    for (int k = 0; k < kLeaf; ++k) sums[k] = start[k];
    // Where registers allow, each load of x serves two diagonals.
    constexpr int kHeld = kLeaf <= 12 ? 2 : 1;
#pragma GCC unroll 32
    for (int first = 1 - kLeaf; first < kLeaf; first += kHeld) {
      Vector entries[kHeld] = {};
#pragma GCC unroll 2
      for (int i = 0; i < kHeld; ++i) {
        if (first + i < kLeaf) entries[i] = Vector(Pairs{} + matrix[first + i + kLeaf - 1]);
      }
      __asm__("" : "+r"(x));  // Or the compiler hoists every x and spills the sums.
#pragma GCC unroll 16
      for (int j = 0; j < kLeaf; ++j) {
#pragma GCC unroll 2
        for (int i = 0; i < kHeld; ++i) {
          const int k = j + first + i;
          if (k < 0 || k >= kLeaf) continue;
          sums[k] += entries[i] * x[j];
          keep_in_register(sums[k]);
        }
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
  static void transpose(From from, To to, unsigned shift = 0) {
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
    for (int i = 0; i < 8; ++i) store(to(i), rows[i] >> shift);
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
    const size_t n = n_, shift = shape_.lost_bits;
    each_block([&](size_t lane, size_t k) {
      transpose([&](int i) { return reinterpret_cast<const u16*>(y + k + i) + lane; },
                [&](int i) { return results + (lane + i) * n + k; }, shift);
    });
  }

  size_t n_;
  Shape shape_;
  Buffer<u32> table_;
  Buffer<Vector> vectors_;
  Buffer<u16> results_;
};

// `count` dense products modulo q with one h, by whichever method is quicker. Both are
// constant-time.
class SharedProducts {
 public:
  SharedProducts(const u16* h, size_t n, size_t q, size_t count)
      : multiply_(n, q), h_(n), result_(n) {
    h_.assign(h);
    if (kHasVectorUnit && Toeplitz::suits(n, count)) toeplitz_.emplace(h, n, q);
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
