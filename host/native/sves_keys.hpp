// Key generation, as in ntru_accel/sves/_key_pairs.py.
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

  // No two labels are equal, or the result is dropped, so thresholds choose the positions.
  const Buffer<u16> chosen(n);
  const auto choose = [&](size_t first, size_t count) {
    const u32 lowest = order[first] >> 32, span = u32(order[first + count - 1] >> 32) - lowest;
    u16* to = chosen;
    for (size_t i = 0; i < n; ++i) {
      *to = i;
      to += label(i) - lowest <= span;
    }
    std::memcpy(indices + first, chosen, count * sizeof(u16));
  };
  choose(0, plus);
  choose(plus, minus);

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

// Takes each ternary polynomial in turn from the next 4N bytes of `labels`, or from the next after
// those if they tie. Returns false if they run out. F goes to `secret`, as Batch::secret has it.
inline bool generate(const Suite& suite, const u8* labels, size_t size, u16* secret, u16* h) {
  const size_t n = suite.n;
  const auto sample = [&](size_t plus, size_t minus, u16* indices) {
    while (size >= 4 * n) {
      const bool found = select(labels, n, plus, minus, indices);
      labels += 4 * n, size -= 4 * n;
      if (found) return true;
    }
    return false;
  };

  const Buffer<u16> f_inverse(n), g(n), product(n);
  do {
    u16* indices = secret;
    for (size_t f = 0; f < suite.factors; indices += 2 * suite.d[f++]) {
      if (!sample(suite.d[f], suite.d[f], indices)) return false;
    }
  } while (!invert_f(suite, secret, f_inverse));
  if (!sample(suite.g_plus, suite.g_minus, g)) return false;

  Rotations rotations(n);
  rotations.assign(f_inverse);
  Multiplier(n).small({{{g, suite.g_plus, g + suite.g_plus, suite.g_minus}}, 1}, rotations,
                      product);
  for (size_t k = 0; k < n; ++k) h[k] = 3 * product[k] & (kQ - 1);
  return true;
}

}  // namespace ntru::sves
