// Products in Z[x] / (x^N - 1). Arithmetic wraps at 2^16, which every q divides.
//
// A tile of the result stays in vector registers while every term of r passes over it.
#pragma once

#include <optional>

#include "dense.hpp"
#include "memory.hpp"

namespace ntru {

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
  explicit Rotations(size_t n) : n_(n), twice_(2 * n) {}

  void assign(const u16* a) {
    std::memcpy(twice_, a, n_ * sizeof(u16));
    std::memcpy(twice_ + n_, a, n_ * sizeof(u16));
  }
  const u16* window() const { return twice_ + n_; }

 private:
  size_t n_;
  Buffer<u16> twice_;
};

namespace tiles {

// This leaves two of 16 vector registers for what is being loaded.
constexpr int kSparseVectors = kHasVectorUnit ? 14 : 1;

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

template <int kMost>
inline void run_one(const SparseTile& tile, size_t vectors, const u16* window, u16* out) {
  if constexpr (kMost > 1) {
    if (vectors < kMost) return run_one<kMost - 1>(tile, vectors, window, out);
  }
  tile.run<kMost>(window, out);
}

// Covers N coefficients with the fewest tiles, of nearly equal sizes.
inline void cover(const SparseTile& tile, size_t n, const u16* window, u16* out) {
  size_t left = ceil_div(n, kLanes);
  const size_t size = ceil_div(left, ceil_div(left, kSparseVectors));
  for (size_t done = 0; left; done += size * kLanes) {
    const size_t vectors = left < size ? left : size;
    run_one<kSparseVectors>(tile, vectors, window + done, out + done);
    left -= vectors;
  }
}

}  // namespace tiles

// Results need the slack of a Buffer, which is left holding junk.
class Multiplier {
 public:
  // Results are right modulo q.
  Multiplier(size_t n, size_t q) : n_(n), q_(q), intermediate_(n) {}

  // The addresses that are read depend on r; the number of instructions does not.
  void small(const Small& r, const Rotations& h, u16* out) {
    sparse(r.factors[0], h, out, false);
    if (r.count == 1) return;
    intermediate_.assign(out);
    sparse(r.factors[1], intermediate_, out, false);
    sparse(r.factors[2], h, out, true);
  }

  // No branch or address depends on a coefficient. `out` may be `r`.
  void dense(const u16* r, const u16* h, u16* out) {
    if (!dense_) dense_.emplace(n_, q_);
    dense_->multiply(r, h, out);
  }
  void dense(const u16* r, const Rotations& h, u16* out) { dense(r, h.window(), out); }

 private:
  void sparse(const Sparse& r, const Rotations& h, u16* out, bool accumulate) const {
    tiles::cover({r, accumulate}, n_, h.window(), out);
  }

  size_t n_, q_;
  Rotations intermediate_;
  std::optional<DenseProduct> dense_;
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
