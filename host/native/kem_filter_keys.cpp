// A private key as the KEM overlay's filters hold it. ntru_accel/_operations/kem/filter_keys.py has
// the model. No branch or address depends on a coefficient.
#include "binding.hpp"

namespace {

using namespace ntru;
using In = const Rows<const u16>&;

// For a residue of -1, 0 or 1 modulo 4. The digit 2 means -1.
u8 digit_of(u8 residue) { return (residue & 1) + (residue & residue >> 1 & 1); }

// g is ternary, so its residues modulo 4 are enough. There, dividing by 3 is negating.
void recover_g(size_t n, bool is_hrss, const u16* h, const u16* f, u8* g) {
  const Buffer<u16> twice(2 * n), product(n);
  u16* __restrict sums = product;
  for (size_t i = 0; i < n; ++i) twice[i] = twice[n + i] = h[i];
  for (size_t j = 0; j < n; ++j) {
    const u16* __restrict turned = twice + (n - j);
    const u32 factor = f[j];
    for (size_t i = 0; i < n; ++i) sums[i] += factor * turned[i];
  }
  u8 running = 0;
  for (size_t i = 0; i < n; ++i) {
    running += sums[i];
    g[i] = digit_of(is_hrss ? running : -sums[i]);
  }
}

// Modulo 3 and Phi. Adding t Phi makes the sum zero, and N is its own inverse modulo 3.
void divide_by_x_minus_one(size_t n, u8* digits) {
  const Buffer<u16> shifted(n);
  u32 total = 0;
  for (size_t i = 0; i < n; ++i) total += digits[i];
  const u32 t = total * u32(3 - n % 3) % 3;
  // Added before the running sums: as a loop's step, clang would test t for overflow.
  for (size_t i = 0; i < n; ++i) shifted[i] = digits[i] + t;
  u32 running = 0;
  for (size_t i = 0; i < n; ++i) {
    running += shifted[i];
    digits[i] = 2 * running % 3;
  }
}

}  // namespace

NTRU_EXPORT int ntru_derive(size_t count, size_t is_hrss, In h, In f, In fp, In hq,
                            const Rows<u8>& keys) {
  return guarded([&] {
    const size_t n = keys.width;
    const Buffer<u8> g(n), k(n);
    for (size_t row = 0; row < count; ++row) {
      recover_g(n, is_hrss, h[row], f[row], g);
      for (size_t i = 0; i < n; ++i) k[i] = digit_of(fp[row][i]);
      if (is_hrss) divide_by_x_minus_one(n, k);
      for (size_t i = 0; i < n; ++i) {
        keys[row][n - 1 - i] = digit_of(f[row][i]) | g[i] << 2 | k[i] << 4 | hq[row][i] << 6;
      }
    }
  });
}
