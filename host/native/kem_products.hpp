// The KEM's products on matrices, each by whichever method is quicker for so many rows.
#pragma once

#include <optional>

#include "kem_steps.hpp"
#include "toeplitz.hpp"

namespace ntru::kem {

struct PrivateKeys {
  Rows<const u16> f, fp, hq;
  Rows<const u8> s;
};

// Polynomials, each with slack.
class Matrix {
 public:
  Matrix(size_t count, size_t n) : n_(n), stride_(round_up(n, 32)), data_(count * stride_) {}

  u16* operator[](size_t row) const { return data_ + row * stride_; }
  Rows<u16> rows(size_t first = 0) const { return {(*this)[first], std::ptrdiff_t(stride_), n_}; }
  operator Rows<u16>() const { return rows(); }
  operator Rows<const u16>() const { return view(); }
  Rows<const u16> view(size_t first = 0) const {
    return {(*this)[first], std::ptrdiff_t(stride_), n_};
  }

 private:
  size_t n_, stride_;
  Buffer<u16> data_;
};

// Results are right modulo q. They need slack, and may take the place of an operand.
class RowProducts {
 public:
  RowProducts(const Parameters& set, size_t count) : n_(set.n), alone_(n_, size_t(1) << set.bits) {
    if (kHasVectorUnit && count >= kFewest) lanes_.emplace(n_, size_t(1) << set.bits);
  }

  void multiply(In a, In b, size_t count, Out out) {
    size_t row = 0;
    for (; kHasVectorUnit && lanes_ && row + kFewest <= count; row += kLanes) {
      to_lanes(from(a, row), count - row, n_, lanes_->x());
      to_lanes(from(b, row), count - row, n_, lanes_->h());
      from_lanes(lanes_->multiply(), count - row, n_, from(out, row), lanes_->lost_bits());
    }
    for (; row < count; ++row) multiply(a[row], b[row], out[row]);
  }

  void multiply(const u16* a, const u16* b, u16* out) { alone_.multiply(a, b, out); }

 private:
  static constexpr size_t kFewest = kLanes - kLanes / 8;  // That repay the empty lanes.

  size_t n_;
  DenseProduct alone_;
  std::optional<LaneProducts> lanes_;
};

// A part of a key. If one serves the batch, its share of the work is done once.
class Factor {
 public:
  Factor(const Parameters& set, In key, size_t count) : key_(key) {
    if (kHasVectorUnit && !key.stride && count >= kFewest) {
      shared_.emplace(key[0], set.n, size_t(1) << set.bits);
    }
  }

  // Multiplies the rows of a group, which are those of the batch from `first` on, in place.
  void multiply(RowProducts& products, size_t first, size_t ways, const Matrix& group) {
    if (!kHasVectorUnit || !shared_ || ways <= kLanes / 2) {
      return products.multiply(group, from(key_, first), ways, group);
    }
    to_lanes(group, ways, key_.width, shared_->x());
    from_lanes(shared_->multiply(), ways, key_.width, group, shared_->lost_bits());
  }

 private:
  static constexpr size_t kFewest = kLanes - kLanes / 8;  // That repay the table.

  Rows<const u16> key_;
  std::optional<Toeplitz> shared_;
};

}  // namespace ntru::kem
