// Making and reading keys, as in ntru_accel/_operations/sves/key_pairs.py and key_formats.py.
//
// No branch or address depends on a key or on its labels. Verdicts are returned, not acted on.
// F is written as each factor's +1 indices, then its -1 indices.
#pragma once

#include "inverse.hpp"
#include "sorting.hpp"
#include "sves_expansion.hpp"
#include "ternary.hpp"

namespace ntru::sves {

// Lists the places at which a polynomial has a given coefficient.
class Places {
 public:
  explicit Places(size_t n) : n_(n), compactor_(n), places_(n), marks_(n) {
    for (size_t k = 0; k < n; ++k) places_[k] = k;
  }

  // Writes the first `wanted` in ascending order, and says whether there are just so many.
  bool list(const u16* coefficients, u16 value, size_t wanted, u16* indices) {
    for (size_t k = 0; k < n_; ++k) marks_[k] = mask_below((coefficients[k] ^ value) & 3, 1) & 1;
    return compactor_.run(places_, marks_, n_, wanted, indices) == wanted;
  }

 private:
  size_t n_;
  IndexCompactor compactor_;
  Buffer<u16> places_, marks_;
};

// Samples up to four ternary polynomials, each by ordering its N places by 32-bit labels.
class TernarySampler {
 public:
  TernarySampler(const u8* labels, size_t n, size_t count) : labels_(labels), n_(n), network_(n) {
    SortingNetwork::Keys* keys = network_.keys();
    for (size_t way = 0; way < count; ++way) {
      for (size_t k = 0; k < n; ++k) keys[k][way] = std::int32_t(label(way, k) ^ kSign);
    }
    network_.sort();
    for (size_t k = 1; k < n; ++k) ties_ |= keys[k] == keys[k - 1];
  }

  // 1 if two labels are equal, which would bias the order.
  unsigned has_tie(size_t way) const { return ties_[way] & 1; }

  // The first `plus` places in the order get 1, and the next `minus` get -1.
  void write(size_t way, size_t plus, size_t minus, u16* __restrict coefficients) const {
    const SortingNetwork::Keys* keys = network_.keys();
    const u64 last_plus = u32(keys[plus - 1][way]) ^ kSign;
    const u64 last_minus = u32(keys[plus + minus - 1][way]) ^ kSign;
    for (size_t k = 0; k < n_; ++k) {
      const u64 own = label(way, k);
      coefficients[k] = 1 - 2 * ((last_plus - own) >> 63) + ((last_minus - own) >> 63);
    }
  }

 private:
  static constexpr u32 kSign = 0x80000000;  // The network compares signed keys.

  u32 label(size_t way, size_t k) const { return load<u32>(labels_ + 4 * (way * n_ + k)); }

  const u8* labels_;
  size_t n_;
  SortingNetwork network_;
  SortingNetwork::Keys ties_{};
};

// f = 1 + 3F.
inline void write_f(const Suite& suite, const u16* secret, const Buffer<u16>& f) {
  Coefficients(suite.n, suite.weight()).write(suite.small(secret, false), f);
  for (size_t k = 0; k < suite.n; ++k) f[k] *= 3;
  f[0] += 1;
}

constexpr unsigned kNoInverse = 1 << 4;

// `labels` has 4N bytes for each factor of F, and then for g. Returns 0, or bit i for a tie in
// polynomial i, or kNoInverse.
inline unsigned generate(const Suite& suite, const u8* labels, u16* secret, u16* h) {
  const size_t n = suite.n;
  const TernarySampler sampler(labels, n, suite.factors + 1);
  const Buffer<u16> ternary(n), f(n), v(n), product(n);
  Places places(n);
  unsigned faults = 0;
  u16* indices = secret;
  for (size_t way = 0; way < suite.factors; indices += 2 * suite.d[way++]) {
    const size_t d = suite.d[way];
    faults |= sampler.has_tie(way) << way;
    sampler.write(way, d, d, ternary);
    places.list(ternary, 1, d, indices);
    places.list(ternary, -1, d, indices + d);
  }

  write_f(suite, secret, f);
  faults |= kNoInverse & ~mask_if<unsigned>(invert_mod2(f, n, v));
  // Newton's step v <- v (2 - f v) doubles the number of bits in which f v = 1 holds.
  Multiplier multiply(n, kQ);
  Rotations rotations(n);
  rotations.assign(v);
  for (unsigned bits = 1; bits < kQBits; bits *= 2) {
    multiply.dense(f, rotations, product);
    multiply.dense(product, rotations, product);
    for (size_t k = 0; k < n; ++k) v[k] = 2 * v[k] - product[k];
    rotations.assign(v);
  }

  faults |= sampler.has_tie(suite.factors) << suite.factors;
  sampler.write(suite.factors, suite.g_plus, suite.g_minus, ternary);
  multiply.dense(ternary, rotations, product);
  for (size_t k = 0; k < n; ++k) h[k] = 3 * product[k] & (kQ - 1);
  return faults;
}

enum SecretForm : size_t { kBlocks, kIndices, kTrits, kWide };

// In the order of `KeyFault` in key_formats.py.
enum KeyFault : unsigned {
  kCounts = 1,
  kTritByte = 2,
  kPadding = 4,
  kRange = 8,
  kRepeat = 16,
  kConstant = 32,
  kSum = 64,
  kNoPair = 128
};

inline unsigned fault_if(bool condition, KeyFault fault) {
  return fault & mask_if<unsigned>(condition);
}

// Reads the bytes after a public key's header.
class PublicReader {
 public:
  explicit PublicReader(const Suite& suite)
      : h(suite.n), n_(suite.n), packer_(n_, suite.big_order) {}

  // Fills `h`, and returns its KeyFaults.
  unsigned read(const u8* packed) {
    packer_.unpack(packed, n_, kQBits, h);
    const u16* values = h;
    u16 sum = 0, differences = 0;
    for (size_t k = 0; k < n_; ++k) sum += values[k], differences |= values[k] ^ values[0];
    return fault_if(packer_.spare_bits(packed, n_, kQBits), kPadding) |
           fault_if(!differences, kConstant) | fault_if(sum % kQ != 0 && sum % kQ != 3, kSum);
  }

  const Buffer<u16> h;

 private:
  size_t n_;
  Packer packer_;
};

inline unsigned read_trits(const Suite& suite, const u8* data, u16* secret) {
  const size_t n = suite.n, d = suite.d[0], size = ceil_div(n, kTritsInByte);
  const Buffer<u16> values(n);
  const Buffer<u8> trits(n);
  u16 too_large = 0, padding = 0;
  for (size_t i = 0; i < size; ++i) {
    values[i] = data[i];
    too_large |= ~mask_below(data[i], kTritByteLimit);
  }
  TritUnpacker(size).unpack(values, trits);
  for (size_t k = 0; k < n; ++k) values[k] = trits[k];
  for (size_t k = n; k < kTritsInByte * size; ++k) padding |= trits[k];
  Places places(n);
  return fault_if(too_large, kTritByte) | fault_if(padding, kPadding) |
         fault_if(!places.list(values, 1, d, secret), kCounts) |
         fault_if(!places.list(values, 2, d, secret + d), kCounts);
}

// Decodes F from bytes of the form's size. Returns its KeyFaults.
inline unsigned read_secret(const Suite& suite, SecretForm form, const u8* data, u16* secret) {
  if (form == kTrits) return read_trits(suite, data, secret);
  const size_t n = suite.n, weight = suite.weight();
  unsigned width = 1, faults = 0;
  while ((n - 1) >> width) ++width;
  Packer packer(weight, form == kIndices);
  const Buffer<u16> indices(weight), marks(weight);
  const auto read = [&](size_t count, u16* to) {
    packer.unpack(data, count, width, indices);
    faults |= fault_if(packer.spare_bits(data, count, width), kPadding);
    std::memcpy(to, indices, count * sizeof(u16));
    data += packed_size(count, width);
  };
  if (form == kIndices) read(weight, secret);

  Newcomers newcomers(n, weight);
  for (size_t f = 0; f < suite.factors; secret += 2 * suite.d[f++]) {
    const size_t d = suite.d[f];
    if (form != kIndices) {
      faults |= fault_if(__builtin_bswap32(load<u32>(data)) != d * 0x10001, kCounts);
      data += sizeof(u32);
    }
    if (form == kBlocks) read(2 * d, secret);
    if (form == kWide) {
      for (size_t i = 0; i < 2 * d; ++i, data += 2) secret[i] = data[0] << 8 | data[1];
    }
    std::memcpy(indices, secret, 2 * d * sizeof(u16));
    newcomers.mark(indices, 2 * d, marks);
    u16 all_in_range = 1, all_new = 1;
    for (size_t i = 0; i < 2 * d; ++i) {
      all_in_range &= (indices[i] - u32(n)) >> 31;
      all_new &= marks[i];
    }
    faults |= fault_if(!all_in_range, kRange) | fault_if(!all_new, kRepeat);
  }
  return faults;
}

// Whether f*h is 3g, for a g of any dialect: with as many +1s as -1s, or one more. Or, from
// libntru 0.4, in product form, where few of the terms cancel.
inline bool is_pair(const Suite& suite, const u16* secret, const u16* h) {
  const size_t n = suite.n;
  const Buffer<u16> f(n), three_g(n);
  Rotations rotations(n);
  write_f(suite, secret, f);
  rotations.assign(h);
  Multiplier(n, kQ).dense(f, rotations, three_g);
  const auto count = [&](u16 value) {
    u16 found = 0;
    for (size_t k = 0; k < n; ++k) found -= mask_below((three_g[k] ^ value) & (kQ - 1), 1);
    return found;
  };
  const size_t plus = count(3), minus = count(-3);
  const bool is_ternary =
      !((plus + minus + count(0) - n) | (minus - suite.g_minus) | (plus - minus) >> 1);

  constexpr u16 kThird = 683;  // 3 * 683 = q + 1.
  u32 terms = 0;
  for (size_t k = 0; k < n; ++k) {
    const u16 g = three_g[k] * kThird, is_negative = -(g >> (kQBits - 1) & 1);
    terms += u16((g ^ is_negative) - is_negative) & (kQ - 1);
  }
  const u32 most = suite.product_terms;
  return unsigned(is_ternary) | ((most / 4 - terms) & ~(most - terms)) >> 31;
}

// Decodes F, and checks it against the public key. Returns the KeyFaults.
inline unsigned read_private(const Suite& suite, SecretForm form, const u8* data,
                             const u8* packed_h, u16* secret) {
  PublicReader public_key(suite);
  public_key.read(packed_h);
  const unsigned faults = read_secret(suite, form, data, secret);
  return faults | fault_if(!is_pair(suite, secret, public_key.h), kNoPair);
}

}  // namespace ntru::sves
