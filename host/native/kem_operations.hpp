// Whole encapsulations and decapsulations, as the recipes in
// ntru_accel/_operations/kem/operations.py. A group goes from start to end while it is in the
// cache.
#pragma once

#include "coins.hpp"
#include "kem_products.hpp"

namespace ntru::kem {

// Each row's coins, as they are given or from a seed.
class CoinSource {
 public:
  CoinSource(BytesIn given) : given_(given) {}
  CoinSource(const Parameters& set, size_t count, u8* seed)
      : given_{nullptr, 0, set.coins_size()}, seed_(seed), count_(count) {
    drawn_.emplace(fewer(count, kLanes) * given_.width + ciphers::kSeedSize);
  }

  // Groups go in order. Each but the last also draws the seed of the next.
  Rows<const u8> group(size_t first, size_t ways) {
    if (!drawn_) return from(given_, first);
    const size_t size = ways * given_.width;
    Coins::stretch(seed_, size + (first + ways < count_ ? ciphers::kSeedSize : 0), *drawn_);
    seed_ = *drawn_ + size;
    return {*drawn_, std::ptrdiff_t(given_.width), given_.width};
  }

 private:
  Rows<const u8> given_;
  u8* seed_ = nullptr;
  size_t count_ = 0;
  std::optional<Buffer<u8>> drawn_;
};

// `keys` are packed. Returns 1 if any r is zero.
inline int encapsulate(const Parameters& set, size_t count, BytesIn keys, CoinSource coins,
                       BytesOut ciphertexts, BytesOut secrets) {
  const size_t n = set.n, most = fewer(count, kLanes);
  Polynomials ring(set);
  const Matrix h(keys.stride ? most : 1, n), r(most, n), lifted(most, n);
  if (count && !keys.stride) ring.unpackq(keys[0], h[0]);
  RowProducts products(set, keys.stride ? count : 1);
  Factor key(set, keys.stride ? h.view() : Rows<const u16>{h[0], 0, n}, count);
  int fault = 0;
  in_groups(count, kLanes, [&](size_t first, size_t ways) {
    if (keys.stride) unpackq(set, ways, from(keys, first), h);
    sample_messages(set, ways, coins.group(first, ways), r, lifted, from(secrets, first));
    for (size_t way = 0; way < ways; ++way) fault |= ring.is_zero(r[way]);
    key.multiply(products, 0, ways, r);
    for (size_t way = 0; way < ways; ++way) {
      u16* __restrict c = r[way];
      const u16* __restrict m = lifted[way];
      for (size_t i = 0; i < n; ++i) c[i] += m[i];
      ring.packq(c, ciphertexts[first + way]);
    }
  });
  return fault;
}

inline void decapsulate(const Parameters& set, size_t count, const PrivateKeys& keys,
                        BytesIn ciphertexts, BytesOut secrets) {
  const size_t n = set.n, most = fewer(count, kLanes);
  const Polynomials ring(set);
  const Matrix c(most, n), m(most, n), r(most, n);
  RowProducts products(set, keys.f.stride ? count : 1);
  Factor f(set, keys.f, count), fp(set, keys.fp, count), hq(set, keys.hq, count);
  in_groups(count, kLanes, [&](size_t first, size_t ways) {
    unpackq(set, ways, from(ciphertexts, first), c);
    for (size_t way = 0; way < ways; ++way) std::memcpy(m[way], c[way], n * sizeof(u16));
    f.multiply(products, first, ways, m);
    // Less 1 is equal modulo Phi, and in -1..1, so that the next product stays below q/2.
    for (size_t way = 0; way < ways; ++way) ring.centre_mod3(m[way], 1);
    fp.multiply(products, first, ways, m);
    for (size_t way = 0; way < ways; ++way) ring.centre_mod3(m[way], 0);
    remove_messages(set, ways, c, m, r);
    hq.multiply(products, first, ways, r);
    choose_secrets(set, ways, r, m, from(ciphertexts, first), from(keys.s, first),
                   from(secrets, first));
  });
}

}  // namespace ntru::kem
