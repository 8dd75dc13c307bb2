// Making and importing keys. No branch or address depends on one.
#pragma once

#include "kem_products.hpp"

namespace ntru::kem {

// Inverts modulo Phi, and modulo 3 or q. Modulo 3, polynomials are signed digits that end in 0.
class Inverter {
 public:
  enum Modulus { kThree, kQ };

  Inverter(const Parameters& set, RowProducts& products)
      : set_(set), ring_(set), products_(products), digits_(set.n), inverse_digits_(set.n) {}

  // Montgomery's trick: the inverse of a b gives those of a and b, for three products in all. One
  // zero spoils every row. `out` needs slack.
  void invert(Modulus modulus, In a, size_t count, Out out) {
    if (count == 1) return modulus == kQ ? invert_mod_q(a[0], out[0]) : invert_mod_3(a[0], out[0]);
    const size_t pairs = count / 2, rest = count - pairs, bytes = set_.n * sizeof(u16);
    const Matrix both(rest, set_.n), inverses(rest, set_.n);
    multiply(modulus, a, from(a, rest), pairs, both);
    if (rest > pairs) std::memcpy(both[pairs], a[pairs], bytes);
    invert(modulus, both, rest, inverses);
    multiply(modulus, inverses, from(a, rest), pairs, out);
    multiply(modulus, inverses, a, pairs, from(out, rest));
    if (rest > pairs) std::memcpy(out[pairs], inverses[pairs], bytes);
  }

  void multiply(Modulus modulus, In a, In b, size_t count, Out out) {
    products_.multiply(a, b, count, out);
    for (size_t row = 0; modulus == kThree && row < count; ++row) {
      ring_.centre_mod3(out[row], 0);
      ring_.reduce_mod3(out[row], digits_);
      ring_.widen(digits_, out[row]);
    }
  }

 private:
  void invert_mod_3(const u16* a, u16* out) {
    ring_.narrow(a, digits_);
    invert_mod3(digits_, set_.n, inverse_digits_);
    ring_.widen(inverse_digits_, out);
  }

  // Each of Newton's steps, v <- v (2 - a v), doubles the bits that are right.
  void invert_mod_q(const u16* a, u16* v) {
    const size_t n = set_.n;
    invert_mod2(set_, 1, {a, 0, n}, {v, 0, n});
    const Buffer<u16> buffer(n);
    u16* step = buffer;
    for (size_t bits = 1; bits < set_.bits; bits *= 2) {
      products_.multiply(a, v, step);
      for (size_t i = 0; i < n; ++i) step[i] = -step[i];
      step[0] += 2;
      products_.multiply(step, v, v);
    }
  }

  Parameters set_;
  Polynomials ring_;
  RowProducts& products_;
  Buffer<u8> digits_, inverse_digits_;
};

// Returns 1 if any f or g is zero, and the keys are then junk.
inline int generate(const Parameters& set, size_t count, BytesIn coins, Out h, Out f, Out fp,
                    Out hq) {
  constexpr size_t kBlock = 64;  // Keys that share two inversions, and still fit in the cache.
  const size_t n = set.n, most = fewer(count, kBlock);
  const Polynomials ring(set);
  RowProducts products(set, count);
  Inverter inverter(set, products);
  const Matrix big_g(most, n), v(most, n), product(most, n);
  int fault = 0;
  in_groups(count, kBlock, [&](size_t first, size_t ways) {
    const Rows<const u16> own_f{f[first], f.stride, n};
    sample_pairs(set, ways, from(coins, first), from(f, first), product);
    inverter.invert(Inverter::kThree, own_f, ways, v);
    for (size_t way = 0; way < ways; ++way) {
      fault |= ring.is_zero(own_f[way]) | ring.is_zero(product[way]);
      std::memcpy(fp[first + way], v[way], n * sizeof(u16));
      ring.scale_g(product[way], big_g[way]);
    }
    products.multiply(big_g, own_f, ways, product);
    inverter.invert(Inverter::kQ, product, ways, v);

    products.multiply(v, big_g, ways, product);
    products.multiply(product, big_g, ways, product);
    for (size_t way = 0; way < ways; ++way) ring.subtract(product[way], 0, h[first + way]);
    products.multiply(v, own_f, ways, product);
    products.multiply(product, own_f, ways, product);
    for (size_t way = 0; way < ways; ++way) {
      ring.subtract(product[way], product[way][n - 1], hq[first + way]);
    }
  });
  return fault;
}

// Makes one key from its coins and s. `key` gets f, fp, hq and s, end to end.
inline int generate_one(const Parameters& set, const u8* coins, u8* public_key, u16* key) {
  const size_t n = set.n;
  const Matrix h(1, n);
  const int fault =
      generate(set, 1, {coins, 0, 0}, h, {key, 0, n}, {key + n, 0, n}, {key + 2 * n, 0, n});
  std::memcpy(key + 3 * n, coins + set.coins_size(), kSecretSize);
  Polynomials(set).packq(h[0], public_key);
  return fault;
}

inline void write_private(const Parameters& set, const PrivateKeys& key, u8* data) {
  const size_t size = ceil_div(set.n - 1, 5);
  pack3(set, 1, key.f, {data, 0, 0});
  pack3(set, 1, key.fp, {data + size, 0, 0});
  packq(set, 1, key.hq, {data + 2 * size, 0, 0});
  std::memcpy(data + 2 * size + packed_size(set.n - 1, set.bits), key.s[0], kSecretSize);
}

// As `read_private` in ntru_accel/_operations/kem/key_formats.py, with the results of
// `generate_one`. Returns 1 if the parts of the key do not agree.
inline int read_private(const Parameters& set, const u8* data, u8* public_key, u16* key) {
  const size_t n = set.n;
  Polynomials ring(set);
  RowProducts products(set, 1);
  Inverter inverter(set, products);
  const Matrix work(1, n), public_h(1, n);
  u16 *f = key, *fp = f + n, *hq = fp + n, *a = work[0], *h = public_h[0];
  const size_t size = 2 * ring.ternary_size + ring.dense_size;
  ring.unpack3(data, f);
  ring.unpack3(data + ring.ternary_size, fp);
  ring.unpackq(data + 2 * ring.ternary_size, hq);
  hq[n - 1] = 0;
  std::memcpy(hq + n, data + size, kSecretSize);

  u16 error = 0;
  const Buffer<u8> again(size + kSecretSize);
  write_private(set, {{f, 0, n}, {fp, 0, n}, {hq, 0, n}, {data + size, 0, 0}}, again);
  for (size_t i = 0; i < size; ++i) error |= again[i] ^ data[i];

  inverter.multiply(Inverter::kThree, {f, 0, n}, {fp, 0, n}, 1, work);
  a[0] -= 1;
  error |= ring.is_zero(a) ^ 1;

  // Of the inverses modulo Phi, h is the one whose coefficients sum to zero.
  inverter.invert(Inverter::kQ, {hq, 0, n}, 1, work);
  u16 sum = 0;
  for (size_t i = 0; i < n; ++i) sum += a[i];
  ring.subtract(a, u32(sum) * odd_inverse(n), h);
  ring.packq(h, public_key);

  // h f is 3 g, and for HRSS times x - 1, whose sign does not matter here.
  products.multiply(h, f, a);
  for (size_t i = 1; !set.weight && i < n; ++i) a[i] += a[i - 1];
  for (size_t i = 0; i < n; ++i) {
    a[i] *= odd_inverse(3);
    error |= (a[i] - signed_digit(digit_of(a[i]))) & ring.low_bits;
  }
  error |= ring.is_zero(a);
  return (u32(error) + 0xffff) >> 16;
}

}  // namespace ntru::kem
