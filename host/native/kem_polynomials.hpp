// What the KEM does to one polynomial, as in ntru_accel/_operations/kem/model.py.
//
// A ternary polynomial is N digits in 0..2, where 2 means -1, and the last is 0. No branch or
// address depends on a coefficient, and every division is by a constant, so none is executed.
#pragma once

#include "packing.hpp"

namespace ntru::kem {

constexpr size_t kSecretSize = 32;  // Of a shared secret, and of s.

struct Parameters {
  size_t n;
  size_t bits;    // Of q.
  size_t weight;  // Of g and m for HPS. 0 means HRSS.

  size_t coins_size() const { return n - 1 + ceil_div((weight ? 30 : 8) * (n - 1), 8); }
};

// For 0..5.
inline u8 below_three(u8 value) {
  const u8 less = value - 3;
  return value < less ? value : less;
}

// 16 and 4 are 1 modulo 3. Unlike `%`, this stays within bytes when it is vectorised.
inline u8 mod3(u8 value) {
  value = (value >> 4) + (value & 15);
  value = (value >> 2) + (value & 3);
  const u8 less = value - 6;
  return below_three(value < less ? value : less);
}

inline u16 signed_digit(u16 digit) { return (digit & 1) - (digit >> 1); }

// For a residue of -1, 0 or 1. Any other gives some digit.
inline u8 digit_of(u16 residue) { return (residue & 1) + (residue & residue >> 1 & 1); }

class Polynomials {
 public:
  explicit Polynomials(const Parameters& set)
      : n(set.n),
        low_bits((1 << set.bits) - 1),
        ternary_size(ceil_div(n - 1, 5)),
        dense_size(packed_size(n - 1, set.bits)),
        set_(set),
        packer_(n, false),
        wide_(n),
        sums_(n) {}

  const size_t n;
  const u16 low_bits;
  const size_t ternary_size, dense_size;

  void sample_iid(const u8* __restrict coins, u8* __restrict digits) const {
    for (size_t i = 0, count = n - 1; i < count; ++i) digits[i] = mod3(coins[i]);
  }

  // Negates the even coefficients if neighbours are negatively correlated.
  void correlate(u8* __restrict digits) const {
    const size_t count = n - 1;
    u16 sum = 0;
    for (size_t i = 0; i < count; ++i)
      sum += u32(signed_digit(digits[i])) * signed_digit(digits[i + 1]);
    const u8 negate = mask_if<u8>(sum >> 15);
    for (size_t i = 0; i < count; i += 2) digits[i] = below_three(digits[i] + (digits[i] & negate));
  }

  void widen(const u8* __restrict digits, u16* __restrict out) const {
    for (size_t i = 0, count = n; i < count; ++i) out[i] = signed_digit(digits[i]);
  }

  // 1 if it is zero modulo q.
  int is_zero(const u16* __restrict values) const {
    u16 any = 0;
    for (size_t i = 0, count = n; i < count; ++i) any |= values[i];
    return (u32(any & low_bits) - 1) >> 31;
  }

  // Takes `constant` from every coefficient, modulo q.
  void subtract(const u16* __restrict values, u16 constant, u16* __restrict out) const {
    const u16 mask = low_bits;
    for (size_t i = 0, count = n; i < count; ++i) out[i] = (values[i] - constant) & mask;
  }

  // G is 3 g, and for HRSS times x - 1.
  void scale_g(const u16* __restrict g, u16* __restrict out) const {
    if (set_.weight) {
      for (size_t i = 0, count = n; i < count; ++i) out[i] = 3 * g[i];
      return;
    }
    out[0] = 3 * (g[n - 1] - g[0]);
    for (size_t i = 1, count = n; i < count; ++i) out[i] = 3 * (g[i - 1] - g[i]);
  }

  // Centres residues in -q/2..q/2 - 1, reduces them to 0..2, and takes `less` from that. It works
  // in whole vectors.
  void centre_mod3(u16* __restrict values, u16 less) const {
    const u16 mask = low_bits, half = mask / 2 + 1, minus_half = 2 * half;  // Modulo 3.
    for (size_t i = 0, count = round_up(n, 16); i < count; ++i) {
      values[i] = u16(((values[i] + half) & mask) + minus_half) % 3 - less;
    }
  }

  // Reduces values in 0..2 modulo Phi.
  void reduce_mod3(const u16* __restrict values, u8* __restrict digits) const {
    const u8 shift = 3 - values[n - 1];
    for (size_t i = 0, count = n; i < count; ++i) digits[i] = below_three(values[i] + shift);
  }

  void lift(const Buffer<u8>& digits, u16* __restrict out) const {
    if (set_.weight) return widen(digits, out);
    const size_t count = n;
    const u8* __restrict m = digits;
    u8* __restrict sums = sums_ + 1;
    u16 total = 0;
    for (size_t i = 0; i < count; ++i) total += m[i];
    // t = -total / N, and N is its own inverse modulo 3.
    const u64 t = u32(total) * u32(3 - count % 3) % 3;
    // One multiplication gives the running sums of eight values. 64 is 1 modulo 3, so folding
    // `so_far`, which is at most 4 N, keeps every sum within a byte.
    constexpr u64 kOnes = 0x0101010101010101;
    for (size_t i = 0, so_far = 0; i < count; i += 8) {
      const u64 eight = load<u64>(m + i) + t * kOnes;
      store(sums + i, (eight + (so_far >> 6) + (so_far & 63)) * kOnes);
      so_far += eight * kOnes >> 56;
    }
    // These are -u, plus 1.
    for (size_t i = 0, end = round_up(count, 32); i < end; ++i) sums[i] = mod3(sums[i] + 1);
    sums[-1] = 1;
    for (size_t i = 0; i < count; ++i) out[i] = sums[i] - sums[i - 1];
  }

  // Zero if m is one that encapsulation could have drawn.
  u16 weight_error(const u8* __restrict m) const {
    if (!set_.weight) return 0;
    u16 ones = 0, twos = 0;
    for (size_t i = 0, count = n; i < count; ++i) {
      ones += m[i] & 1;
      twos += m[i] >> 1;
    }
    return (ones ^ set_.weight / 2) | (twos ^ set_.weight / 2);
  }

  // Reduces modulo q and Phi, and returns zero if the result is ternary.
  u16 narrow(const u16* __restrict values, u8* __restrict digits) const {
    const u16 last = values[n - 1], mask = low_bits;
    u16 error = 0;
    for (size_t i = 0, count = n; i < count; ++i) {
      const u16 value = values[i] - last;
      digits[i] = digit_of(value);
      error |= (value - signed_digit(digit_of(value))) & mask;
    }
    return error;
  }

  // Byte 4 of the product is the sum of digit k times 3^k, and no lower byte carries.
  void pack3(const Buffer<u8>& digits, u8* __restrict out) const {
    const u8* from = digits;
    u64 places = 0x0103091b51;
    __asm__("" : "+r"(places));  // Or it becomes a long chain of shifts and additions.
#pragma GCC unroll 4
    for (size_t j = 0, count = ternary_size; j < count; ++j) {
      u64 five = load<u64>(from + 5 * j);
      __asm__("" : "+r"(five));  // No vector unit here multiplies 64 bits.
      out[j] = five * places >> 32;
    }
  }

  void unpack3(const u8* data, u16* out) const {
    for (size_t i = 0; i < n - 1; ++i) {
      // The high half is the byte over 3^k, rounded down.
      static constexpr u32 kReciprocals[] = {65536, 21846, 7282, 2428, 810};
      out[i] = signed_digit((data[i / 5] * kReciprocals[i % 5] >> 16) % 3);
    }
    out[n - 1] = 0;
  }

  void packq(const u16* values, u8* out) {
    std::memcpy(wide_, values, n * sizeof(u16));
    packer_.pack(wide_, n - 1, set_.bits, out);
  }

  // The last coefficient makes the sum zero.
  void unpackq(const u8* data, u16* __restrict out) {
    const size_t count = n - 1;
    packer_.unpack(data, count, set_.bits, wide_);
    const u16* __restrict values = wide_;
    u16 sum = 0;
    for (size_t i = 0; i < count; ++i) sum += out[i] = values[i];
    out[count] = -sum & low_bits;
  }

  u8 spare_bits(const u8* data) const { return packer_.spare_bits(data, n - 1, set_.bits); }

 private:
  Parameters set_;
  Packer packer_;
  Buffer<u16> wide_;
  Buffer<u8> sums_;
};

}  // namespace ntru::kem
