// A batch of products, as `Product` in ntru_accel/_operations/product.py defines it.
#pragma once

#include <optional>

#include "ring.hpp"
#include "toeplitz.hpp"

namespace ntru {

enum Centre : size_t { kNoCentre, kHalfPositive, kHalfNegative };

struct Products {
  size_t count;
  size_t q;
  size_t triple;
  Centre centre;
  size_t factors;  // 0 if r is dense.
  Rows<const u16> h;
  Rows<const u16> add;   // Null if there is none.
  Rows<const u16> r[6];  // The coefficients, or each factor's plus and minus.
  Rows<u16> out;
};

inline void evaluate(const Products& batch) {
  const size_t n = batch.h.width;
  const u16 scale = batch.triple ? 3 : 1;
  const u16 low_bits = batch.q - 1;
  const Centring centred(batch.q, batch.centre == kHalfPositive);
  Multiplier multiply(n, batch.q);
  Rotations h(n);
  const Buffer<u16> sum(n);
  const Buffer<u16> zeros(n);
  std::optional<SharedProducts> shared_h;
  if (!batch.factors && !batch.h.stride) shared_h.emplace(batch.h[0], n, batch.q, batch.count);

  for (size_t row = 0; row < batch.count; ++row) {
    if (row == 0 || batch.h.stride) h.assign(batch.h[row]);
    const u16* product = sum;
    if (shared_h) {
      product = shared_h->product(batch.r[0], row, batch.count);
    } else if (batch.factors) {
      Small r{{}, batch.factors};
      for (size_t f = 0; f < r.count; ++f) {
        const auto &plus = batch.r[2 * f], &minus = batch.r[2 * f + 1];
        r.factors[f] = {plus[row], plus.width, minus[row], minus.width};
      }
      multiply.small(r, h, sum);
    } else {
      multiply.dense(batch.r[0][row], h, sum);
    }

    const u16* add = batch.add.data ? batch.add[row] : zeros;
    u16* __restrict out = batch.out[row];
    const auto residue = [&](size_t k) { return u16((product[k] * scale + add[k]) & low_bits); };
    if (batch.centre == kNoCentre) {
      for (size_t k = 0; k < n; ++k) out[k] = residue(k);
    } else {
      for (size_t k = 0; k < n; ++k) out[k] = centred(residue(k));
    }
  }
}

}  // namespace ntru
