// Products in Z[x] / (x^N - 1). Arithmetic wraps at 2^16, which every q divides.
//
// A tile of the result stays in vector registers while every term of r passes over it.
#pragma once

#include "memory.hpp"
#include "toom.hpp"

namespace ntru {

constexpr size_t kLanes = kLanesOf<u16>;
using Vector = VectorOf<u16>;

// The sum of x^i over `plus` minus that over `minus`. Every index is below N.
struct Sparse {
  const u16* plus;
  size_t plus_count;
  const u16* minus;
  size_t minus_count;
};

// One factor, or three for r1*r2 + r3.
struct Small {
  Sparse factors[3];
  size_t count;
};

// A polynomial written out twice, so that x^i times it is the N coefficients from window() - i.
class Rotations {
 public:
  explicit Rotations(size_t n) : n_(n), twice_(kFront + 2 * n) {}

  void assign(const u16* a) {
    std::memcpy(twice_ + kFront, a, n_ * sizeof(u16));
    std::memcpy(twice_ + kFront + n_, a, n_ * sizeof(u16));
  }
  const u16* window() const { return twice_ + kFront + n_; }

 private:
  static constexpr size_t kFront = 64;  // Dense products read here, and multiply it by zero.
  size_t n_;
  Buffer<u16> twice_;
};

namespace tiles {

// Both leave two of 16 vector registers for what is being loaded.
constexpr int kSparseVectors = kHasVectorUnit ? 14 : 1;
constexpr int kDenseVectors = kHasVectorUnit ? 10 : 1;
constexpr int kDenseTerms = kHasVectorUnit ? 4 : 1;

// Hides where an address came from. GCC otherwise keeps a register, or an addition, for each load.
inline const u16* opaque(const u16* address) {
  __asm__("" : "+r"(address));
  return address;
}

struct SparseTile {
  const Sparse& r;
  bool accumulate;

  template <int kVectors>
  void run(const u16* window, u16* out) const {
    Vector sums[kVectors];
#pragma GCC unroll 16
    for (int j = 0; j < kVectors; ++j) {
      sums[j] = accumulate ? load<Vector>(out + j * kLanes) : Vector{};
    }
    for (size_t i = 0; i < r.plus_count; ++i) {
      const u16* from = opaque(window - r.plus[i]);
#pragma GCC unroll 16
      for (int j = 0; j < kVectors; ++j) sums[j] += load<Vector>(from + j * kLanes);
    }
    for (size_t i = 0; i < r.minus_count; ++i) {
      const u16* from = opaque(window - r.minus[i]);
#pragma GCC unroll 16
      for (int j = 0; j < kVectors; ++j) sums[j] -= load<Vector>(from + j * kLanes);
    }
#pragma GCC unroll 16
    for (int j = 0; j < kVectors; ++j) store(out + j * kLanes, sums[j]);
  }
};

// Terms that lie a whole vector apart read the same vectors, so each load serves kDenseTerms.
struct DenseTile {
  const u16* r;  // Zero from N to the next multiple of kDenseTerms * kLanes.
  size_t n;

  template <int kVectors>
  void run(const u16* window, u16* out) const {
    Vector sums[kVectors] = {};
    for (size_t first = 0; first < n; first += kDenseTerms * kLanes) {
      for (size_t i = first; i < first + kLanes && i < n; ++i) {
        const u16* from = opaque(window - i);
        Vector terms[kDenseTerms];
#pragma GCC unroll 16
        for (int t = 0; t < kDenseTerms; ++t) terms[t] = Vector{} + r[i + t * kLanes];
#pragma GCC unroll 16
        for (int j = 1 - kDenseTerms; j < kVectors; ++j) {
          const Vector x = load<Vector>(from + j * int(kLanes));
#pragma GCC unroll 16
          for (int t = 0; t < kDenseTerms; ++t) {
            if (j + t >= 0 && j + t < kVectors) sums[j + t] += terms[t] * x;
          }
        }
      }
    }
#pragma GCC unroll 16
    for (int j = 0; j < kVectors; ++j) store(out + j * kLanes, sums[j]);
  }
};

template <int kMost, typename Tile>
inline void run_one(const Tile& tile, size_t vectors, const u16* window, u16* out) {
  if constexpr (kMost > 1) {
    if (vectors < kMost) return run_one<kMost - 1>(tile, vectors, window, out);
  }
  tile.template run<kMost>(window, out);
}

// Covers N coefficients with the fewest tiles, of nearly equal sizes.
template <int kMost, typename Tile>
void cover(const Tile& tile, size_t n, const u16* window, u16* out) {
  size_t left = ceil_div(n, kLanes);
  const size_t size = ceil_div(left, ceil_div(left, kMost));
  for (size_t done = 0; left; done += size * kLanes) {
    const size_t vectors = left < size ? left : size;
    run_one<kMost>(tile, vectors, window + done, out + done);
    left -= vectors;
  }
}

}  // namespace tiles

// Results need the slack of a Buffer, which is left holding junk.
class Multiplier {
 public:
  // Results are right modulo q.
  Multiplier(size_t n, size_t q)
      : n_(n),
        part_(kHasVectorUnit && n >= 256 && q << kLostBits <= 0x10000 ? ceil_div(n, 4 * kLanes)
                                                                      : 0),
        intermediate_(n),
        terms_(n),
        matrix_(2 * part_ * kLanes + kFront),
        vectors_(14 * part_) {}

  // The addresses that are read depend on r; the number of instructions does not.
  void small(const Small& r, const Rotations& h, u16* out) {
    sparse(r.factors[0], h, out, false);
    if (r.count == 1) return;
    intermediate_.assign(out);
    sparse(r.factors[1], intermediate_, out, false);
    sparse(r.factors[2], h, out, true);
  }

  // No branch or address depends on a coefficient. `out` may be `r`.
  void dense(const u16* r, const Rotations& h, u16* out) {
    if (!kHasVectorUnit || !part_) return schoolbook(r, n_, h.window(), out);
    const size_t part = part_ * kLanes;
    Vector *x = vectors_, *y = x + 4 * part_, *scratch = y + 4 * part_;
    u16* matrix = matrix_ + kFront;
    std::memcpy(x, r, n_ * sizeof(u16));
    toom::multiply<4>(part_, x, y, scratch, [&](int point, const Vector* value, Vector* result) {
      toom::combine_blocks<4>(point, part, h.window() - (4 * part - 1), matrix);
      schoolbook(value, part, matrix + (part - 1), reinterpret_cast<u16*>(result));
    });
    for (size_t j = 0; j < 4 * part_; ++j) store(out + j * kLanes, y[j] >> kLostBits);
  }

 private:
  static constexpr unsigned kLostBits = toom::Split<4>::kLostBits;
  static constexpr size_t kFront = tiles::kDenseTerms * kLanes;

  // Every call has the same `size`, so the terms past it stay zero.
  void schoolbook(const void* r, size_t size, const u16* window, u16* out) {
    std::memcpy(terms_, r, size * sizeof(u16));
    tiles::cover<tiles::kDenseVectors>(tiles::DenseTile{terms_, size}, size, window, out);
  }

  void sparse(const Sparse& r, const Rotations& h, u16* out, bool accumulate) const {
    tiles::cover<tiles::kSparseVectors>(tiles::SparseTile{r, accumulate}, n_, h.window(), out);
  }

  size_t n_;
  size_t part_;  // A quarter of N in whole vectors, or 0 where Toom's method does not serve.
  Rotations intermediate_;
  Buffer<u16> terms_, matrix_;
  Buffer<Vector> vectors_;
};

// Centres a residue modulo q, with `highest` the last that stays positive, and reduces it to 0..2.
struct Centring {
  u16 highest;
  u16 minus_q;  // Modulo 3.

  Centring(u32 q, bool half_positive) : highest(q / 2 - !half_positive), minus_q(3 - q % 3) {}

  u16 operator()(u16 residue) const {
    const u16 sum = u16(residue % 3) + (minus_q & -u16(residue > highest));
    const u16 less = sum - 3;
    return sum < less ? sum : less;
  }
};

}  // namespace ntru
