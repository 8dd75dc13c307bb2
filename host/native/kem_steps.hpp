// The KEM's work between its products, a batch at a time. ntru_accel/_operations/kem/model.py is
// the model, and describes each step. Matrices of u16 hold residues modulo 2^16.
#pragma once

#include <optional>

#include "inverse.hpp"
#include "kem_hashing.hpp"
#include "kem_inverse.hpp"
#include "kem_polynomials.hpp"
#include "kem_sorting.hpp"

namespace ntru::kem {

using BytesIn = const Rows<const u8>&;
using BytesOut = const Rows<u8>&;
using In = const Rows<const u16>&;
using Out = const Rows<u16>&;

constexpr size_t fewer(size_t a, size_t b) { return a < b ? a : b; }

template <typename T>
Rows<T> from(const Rows<T>& rows, size_t first) {
  return {rows[first], rows.stride, rows.width};
}

// Draws f and g, or r and m. Rows must be asked for in order, from 0.
class Sampler {
 public:
  Sampler(const Parameters& set, BytesIn coins, size_t count)
      : first(set.n), second(set.n), set_(set), coins_(coins), count_(count) {
    if (set.weight && count >= Shuffler::kFewest) shuffler_.emplace(set.n - 1, set.weight);
  }

  const Buffer<u8> first, second;

  void draw(const Polynomials& ring, size_t row) {
    const size_t split = ring.n - 1, way = row % Shuffler::kWays;
    const size_t ways = fewer(count_ - (row - way), Shuffler::kWays);
    ring.sample_iid(coins_[row], first);
    if (!set_.weight) return ring.sample_iid(coins_[row] + split, second);
    if (!shuffler_ || ways < Shuffler::kFewest)
      return shuffle_one(split, set_.weight, coins_[row] + split, second);
    if (way == 0) {
      for (size_t i = 0; i < ways; ++i) shuffler_->assign(i, coins_[row + i] + split);
      shuffler_->run();
    }
    shuffler_->digits(way, second);
  }

 private:
  Parameters set_;
  Rows<const u8> coins_;
  size_t count_;
  std::optional<Shuffler> shuffler_;
};

// Calls `visit(first, ways)` for each group of up to `most` rows.
template <typename Visit>
void in_groups(size_t count, size_t most, Visit visit) {
  for (size_t first = 0; first < count; first += most) visit(first, fewer(count - first, most));
}

inline void sample_pairs(const Parameters& set, size_t count, BytesIn coins, Out f, Out g) {
  const Polynomials ring(set);
  Sampler sampler(set, coins, count);
  for (size_t row = 0; row < count; ++row) {
    sampler.draw(ring, row);
    if (!set.weight) {
      ring.correlate(sampler.first);
      ring.correlate(sampler.second);
    }
    ring.widen(sampler.first, f[row]);
    ring.widen(sampler.second, g[row]);
  }
}

inline void sample_keys(const Parameters& set, size_t count, BytesIn coins, Out f, Out fp, Out g) {
  sample_pairs(set, count, coins, f, g);
  const Polynomials ring(set);
  const Buffer<u8> digits(set.n), inverse(set.n);
  for (size_t row = 0; row < count; ++row) {
    ring.narrow(f[row], digits);
    invert_mod3(digits, set.n, inverse);
    ring.widen(inverse, fp[row]);
  }
}

inline void invert_mod2(const Parameters& set, size_t count, In a, Out inverse) {
  const Buffer<u16> odd(set.n);
  for (size_t row = 0; row < count; ++row) {
    // Adding Phi where the sum is even removes the factor x - 1.
    u16 sum = 0;
    for (size_t i = 0; i < set.n; ++i) sum += a[row][i];
    for (size_t i = 0; i < set.n; ++i) odd[i] = a[row][i] + sum + 1;
    ntru::invert_mod2(odd, set.n, inverse[row]);
  }
}

inline void sample_messages(const Parameters& set, size_t count, BytesIn coins, Out r, Out lifted,
                            BytesOut secrets) {
  const Polynomials ring(set);
  Sampler sampler(set, coins, count);
  Sha3 hash(2 * ring.ternary_size, count);
  in_groups(count, Sha3::kWays, [&](size_t first, size_t ways) {
    for (size_t way = 0; way < ways; ++way) {
      sampler.draw(ring, first + way);
      ring.widen(sampler.first, r[first + way]);
      ring.lift(sampler.second, lifted[first + way]);
      ring.pack3(sampler.first, hash.message(way));
      ring.pack3(sampler.second, hash.message(way) + ring.ternary_size);
    }
    hash.run();
    for (size_t way = 0; way < ways; ++way) hash.digest(way, secrets[first + way]);
  });
}

inline void pack3(const Parameters& set, size_t count, In values, BytesOut packed) {
  const Polynomials ring(set);
  const Buffer<u8> digits(set.n);
  for (size_t row = 0; row < count; ++row) {
    ring.narrow(values[row], digits);
    ring.pack3(digits, packed[row]);
  }
}

inline void unpack3(const Parameters& set, size_t count, BytesIn packed, Out values) {
  const Polynomials ring(set);
  for (size_t row = 0; row < count; ++row) ring.unpack3(packed[row], values[row]);
}

inline void packq(const Parameters& set, size_t count, In values, BytesOut packed) {
  Polynomials ring(set);
  for (size_t row = 0; row < count; ++row) ring.packq(values[row], packed[row]);
}

inline void unpackq(const Parameters& set, size_t count, BytesIn packed, Out values) {
  Polynomials ring(set);
  for (size_t row = 0; row < count; ++row) ring.unpackq(packed[row], values[row]);
}

inline void remove_messages(const Parameters& set, size_t count, In c, In m, Out blinded) {
  const Polynomials ring(set);
  const Buffer<u8> digits(set.n);
  for (size_t row = 0; row < count; ++row) {
    const u16* __restrict from = c[row];
    u16* out = blinded[row];
    ring.reduce_mod3(m[row], digits);
    ring.lift(digits, out);
    for (size_t i = 0, n = set.n; i < n; ++i) out[i] = from[i] - out[i];
  }
}

inline void choose_secrets(const Parameters& set, size_t count, In r, In m, BytesIn ciphertexts,
                           BytesIn s, BytesOut secrets) {
  const Polynomials ring(set);
  const Buffer<u8> digits(set.n);
  Sha3 accepted(2 * ring.ternary_size, count), rejected(s.width + ring.dense_size, count);
  in_groups(count, Sha3::kWays, [&](size_t first, size_t ways) {
    u64 good[Sha3::kWays] = {};
    for (size_t way = 0; way < ways; ++way) {
      const size_t row = first + way;
      u16 error = ring.spare_bits(ciphertexts[row]) | ring.narrow(r[row], digits);
      ring.pack3(digits, accepted.message(way));
      ring.reduce_mod3(m[row], digits);
      error |= ring.weight_error(digits);
      ring.pack3(digits, accepted.message(way) + ring.ternary_size);
      good[way] = mask_if<u64>(error == 0);
      std::memcpy(rejected.message(way), s[row], s.width);
      std::memcpy(rejected.message(way) + s.width, ciphertexts[row], ring.dense_size);
    }
    rejected.run_or(accepted, good);
    for (size_t way = 0; way < ways; ++way) rejected.digest(way, secrets[first + way]);
  });
}

}  // namespace ntru::kem
