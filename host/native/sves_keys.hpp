// The steps of key generation, as in ntru_accel/sves/_key_pairs.py.
#pragma once

#include "inverse.hpp"
#include "sves_expansion.hpp"

namespace ntru::sves {

// Orders N positions by their 32-bit labels. Writes the first `plus` of them in ascending order,
// then the next `minus` likewise. Returns false if two labels are equal.
inline bool select(const u8* labels, size_t n, size_t plus, size_t minus, u16* indices) {
  // A counting sort on the top bits leaves random labels all but sorted.
  constexpr unsigned kBucketBits = 11;
  const auto label = [&](size_t i) { return load<u32>(labels + 4 * i); };
  const Buffer<u16> starts(1 << kBucketBits);
  const Buffer<u64> order(n);  // A label above its position.
  for (size_t i = 0; i < n; ++i) ++starts[(label(i) >> (32 - kBucketBits)) + 1];
  for (size_t i = 1; i < 1 << kBucketBits; ++i) starts[i] += starts[i - 1];
  for (size_t i = 0; i < n; ++i) {
    order[starts[label(i) >> (32 - kBucketBits)]++] = u64(label(i)) << 32 | i;
  }
  for (size_t i = 1; i < n; ++i) {
    const u64 entry = order[i];
    size_t place = i;
    for (; place && order[place - 1] > entry; --place) order[place] = order[place - 1];
    order[place] = entry;
  }

  const Buffer<u8> signs(n);
  for (size_t i = 0; i < plus + minus; ++i) signs[u32(order[i])] = i < plus ? 1 : 2;
  const Buffer<u16> chosen(plus + minus);
  size_t count = 0;
  for (u8 sign = 1; sign <= 2; ++sign) {
    for (size_t i = 0; i < n; ++i) {
      chosen[count] = i;
      count += signs[i] == sign;
    }
  }
  std::memcpy(indices, chosen, count * sizeof(u16));

  bool tie = false;
  for (size_t i = 1; i < n; ++i) tie |= order[i] >> 32 == order[i - 1] >> 32;
  return !tie;
}

// Inverts f = 1 + 3F modulo q, and says whether it has an inverse.
inline bool invert_f(const Suite& suite, const u16* secret, u16* inverse) {
  const size_t n = suite.n;
  const Small small = suite.small(secret, false);
  Multiplier multiply(n);
  Rotations rotations(n);
  const Buffer<u16> v_buffer(n), product(n);
  u16* v = v_buffer;
  const auto times_f = [&] {
    rotations.assign(v);
    multiply.small(small, rotations, product);
    for (size_t k = 0; k < n; ++k) product[k] = v[k] + 3 * product[k];
  };

  v[0] = 1;
  times_f();
  if (!invert_mod2(product, n, v)) return false;
  // Newton's step v <- v (2 - f v) doubles the number of bits in which f v = 1 holds.
  for (unsigned bits = 1; bits < kQBits; bits *= 2) {
    times_f();
    multiply.dense(product, rotations, product);
    for (size_t k = 0; k < n; ++k) v[k] = 2 * v[k] - product[k];
  }
  for (size_t k = 0; k < n; ++k) inverse[k] = v[k] & (kQ - 1);
  return true;
}

// h = 3 g / f.
inline void public_key(const Sparse& g, const u16* f_inverse, size_t n, u16* h) {
  Rotations rotations(n);
  const Buffer<u16> product(n);
  rotations.assign(f_inverse);
  Multiplier(n).small({{g}, 1}, rotations, product);
  for (size_t k = 0; k < n; ++k) h[k] = 3 * product[k] & (kQ - 1);
}

}  // namespace ntru::sves
