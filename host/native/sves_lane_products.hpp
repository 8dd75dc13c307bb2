// SVES's two products for a group of operations. They are dense, and so constant-time, unless the
// caller has allowed secret indices to address memory. The dense ones need a vector unit.
#pragma once

#include <optional>

#include "lane_ternary.hpp"
#include "sves_lane_steps.hpp"
#include "ternary.hpp"
#include "toeplitz.hpp"

namespace ntru::sves {

inline Rows<const u16> reading(const Rows<u16>& rows) {
  return {rows.data, rows.stride, rows.width};
}

// The indices of a group's r, taken out of their lanes.
class IndexRows {
 public:
  explicit IndexRows(const Suite& suite)
      : suite_(suite), weight_(suite.weight()), indices_(kLanes * weight_) {}

  void assign(const Vector* indices) {
    from_lanes(indices, kLanes, weight_, {indices_, std::ptrdiff_t(weight_), weight_});
  }
  Small operator[](size_t way) const {
    return suite_.small(indices_ + way * weight_, suite_.draws_minus_first);
  }

 private:
  const Suite& suite_;
  size_t weight_;
  Buffer<u16> indices_;
};

// The variable-time way, a row at a time.
class SparseProducts {
 public:
  explicit SparseProducts(size_t n)
      : n_(n), multiply_(n, kQ), rotations_(n), rows_(kLanes * (n + kLanes)), products_(n) {}

  // With slack, for a result or for an operand that its result replaces.
  Rows<u16> rows() const { return {rows_, std::ptrdiff_t(n_ + kLanes), n_}; }

  void use(const u16* dense) { rotations_.assign(dense); }
  void multiply(const Small& r, size_t way) { multiply_.small(r, rotations_, rows()[way]); }

  Shifted products(size_t ways) {
    to_lanes(reading(rows()), ways, n_, products_);
    return {products_, 0};
  }

 private:
  size_t n_;
  Multiplier multiply_;
  Rotations rotations_;
  Buffer<u16> rows_;
  Buffer<Vector> products_;
};

// r*h. A result lasts until the next call.
class Blinder {
 public:
  Blinder(const Suite& suite, const Rows<const u16>& h, bool variable_time)
      : suite_(suite), h_(h), coefficients_(suite.n, suite.weight(), suite.factors > 1), r_(suite) {
    if (variable_time) {
      sparse_.emplace(suite.n);
    } else if (kHasVectorUnit && h.stride) {
      own_keys_.emplace(suite.n, kQ);
    } else if (kHasVectorUnit) {
      one_key_.emplace(h.data, suite.n, kQ);
    }
  }

  // For the `ways` rows from `first` on.
  Shifted multiply(const Vector* indices, size_t first, size_t ways) {
    if (kHasVectorUnit && one_key_) return dense(indices, *one_key_);
    if (kHasVectorUnit && own_keys_) {
      to_lanes(h_.from(first), ways, suite_.n, own_keys_->h());
      return dense(indices, *own_keys_);
    }
    if (!sparse_) __builtin_trap();
    SparseProducts& sparse = *sparse_;
    r_.assign(indices);
    for (size_t way = 0; way < ways; ++way) {
      if (!way || h_.stride) sparse.use(h_[first + way]);
      sparse.multiply(r_[way], way);
    }
    return sparse.products(ways);
  }

 private:
  template <typename Products>
  Shifted dense(const Vector* indices, Products& products) {
    lanes::Factor r[3] = {};
    for (size_t f = 0; f < suite_.factors; indices += 2 * suite_.d[f++]) {
      const size_t d = suite_.d[f], plus = suite_.draws_minus_first ? d : 0;
      r[f] = {indices + plus, indices + (d - plus), d};
    }
    if (suite_.factors == 1) {
      coefficients_.write(r[0], products.x());
    } else {
      coefficients_.write(r[0], r[1], r[2], products.x());
    }
    return {products.multiply(), products.lost_bits()};
  }

  const Suite& suite_;
  Rows<const u16> h_;
  lanes::Coefficients coefficients_;
  IndexRows r_;
  std::optional<Toeplitz> one_key_;
  std::optional<LaneProducts> own_keys_;
  std::optional<SparseProducts> sparse_;
};

// F*e.
class Unblinder {
 public:
  Unblinder(const Suite& suite, const u16* secret, bool variable_time)
      : n_(suite.n), secret_(suite.small(secret, false)), f_(n_), e_(variable_time ? n_ : 0) {
    if (variable_time) {
      sparse_.emplace(n_);
    } else if (kHasVectorUnit) {
      Coefficients(n_, suite.weight()).write(secret_, f_);
      dense_.emplace(f_, n_, kQ);
    }
  }

  // Where e goes. Up to 15 zeros may follow it.
  Vector* e() const { return dense_ ? dense_->x() : e_; }

  Shifted multiply(size_t ways) {
    if (kHasVectorUnit && dense_) return {dense_->multiply(), dense_->lost_bits()};
    if (!sparse_) __builtin_trap();
    SparseProducts& sparse = *sparse_;
    from_lanes(e_, kLanes, n_, sparse.rows());
    for (size_t way = 0; way < ways; ++way) {
      sparse.use(sparse.rows()[way]);
      sparse.multiply(secret_, way);
    }
    return sparse.products(ways);
  }

 private:
  size_t n_;
  Small secret_;
  Buffer<u16> f_;
  Buffer<Vector> e_;
  std::optional<Toeplitz> dense_;
  std::optional<SparseProducts> sparse_;
};

}  // namespace ntru::sves
