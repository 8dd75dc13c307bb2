// A whole product in one warp, on the tensor cores. No branch or address depends on a coefficient.
// It needs compute capability 8.0.
//
// Coefficient i + 16 j of a*b is the sum over k of a[i - k] b[k + 16 j]. That is a matrix product,
// in which a gives 16 rows and b gives N / 16 columns, so neither need be shared by a batch.
// Neither matrix is written out: their fragments are windows on the two polynomials.
//
// It is exact because it uses integers. A coefficient is low + 256 high, in signed bytes that we
// call limbs, and modulo 2^16 a product is low low + 256 (low high + high low).
#pragma once

#include "warp.cuh"

constexpr int kDepth = round_up(kN + 15, 32);  // k runs from 16 - kDepth to 15.
constexpr int kTiles = ceil_div(kN, 128);      // Of 16 rows and 8 columns.

__device__ inline u8 limb_of(u32 value, int limb) { return limb == 0 ? value : (value + 128) >> 8; }

// The first operand. Its memory must start as zeros, which stay before and after the coefficients.
template <int kLimbs>
struct Padded {
  alignas(16) u8 bytes[kLimbs][16 + kDepth];

  __device__ void set(int i, u32 value) {
    for (int limb = 0; limb < kLimbs; ++limb) bytes[limb][16 + i] = limb_of(value, limb);
  }

  __device__ int get(int i) const {
    const i8 low = static_cast<i8>(bytes[0][16 + i]);
    return kLimbs == 1 ? low : low + 256 * bytes[kLimbs - 1][16 + i];
  }
};

// The second operand, repeated. Byte y is of coefficient y + 16 - kDepth, modulo N.
template <int kLimbs>
struct Periodic {
  static constexpr int kSize = kDepth + 128 * kTiles;
  alignas(16) u8 bytes[kLimbs][kSize];

  __device__ void set(int i, u32 value) {
#pragma unroll 4
    for (int start = (kDepth - 16) % kN - kN; start < kSize; start += kN) {
      if (start + i < 0 || start + i >= kSize) continue;
      for (int limb = 0; limb < kLimbs; ++limb) bytes[limb][start + i] = limb_of(value, limb);
    }
  }
};

// Modulo 2^16. Those from N up hold nothing of use.
struct Coefficients {
  alignas(16) u16 values[128 * kTiles + 16];

  __device__ u16& operator[](int i) { return values[i]; }
  __device__ u16 operator[](int i) const { return values[i]; }
};

__device__ inline void multiply_tile(const u32 (&left)[4], uint2 right, int (&sum)[4]) {
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right.x), "r"(right.y));
}

// Lane 4 g + t has rows g and g + 8 of the left fragment and column g of the right, at eight
// depths, and columns 2 t and 2 t + 1 of the sums. We take those rows for i = 2 g and 2 g + 1, the
// depths for 8 t onwards, and column c for j = c / 2 + 4 (c % 2). No access has a bank conflict.
template <int kFirstLimbs, int kSecondLimbs>
__device__ void multiply(const Padded<kFirstLimbs>& a, const Periodic<kSecondLimbs>& b,
                         Coefficients& product) {
  const int g = lane() / 4, t = lane() % 4;
  const int top = kDepth + 1 + 2 * g - 8 * t, column = t + 2 * (g / 2 + 4 * (g % 2));
  const u32 even = 0x0123 + 0x1111 * (top % 4), odd = even + 0x1111;  // Four bytes, downwards.
  int sums[2][kTiles][4] = {};

  const auto accumulate = [&](int step, int first_limb) {
    const u32* window = reinterpret_cast<const u32*>(a.bytes[first_limb]) + top / 4 - 8 * step;
    const u32 high = window[0], middle = window[-1], low = window[-2];
    const u32 left[4] = {__byte_perm(middle, high, even), __byte_perm(middle, high, odd),
                         __byte_perm(low, middle, even), __byte_perm(low, middle, odd)};
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) {
#pragma unroll
      for (int limb = 0; limb < kSecondLimbs && first_limb + limb < 2; ++limb) {
        const uint2* right = reinterpret_cast<const uint2*>(b.bytes[limb]) + column;
        multiply_tile(left, right[4 * step + 16 * tile], sums[first_limb + limb][tile]);
      }
    }
  };

  // Four steps further on, a tile needs what the next one has just used, so registers keep that.
#pragma unroll
  for (int phase = 0; phase < 4; ++phase) {
#pragma unroll
    for (int step = phase; step < kDepth / 32; step += 4) {
      accumulate(step, 0);
      if (kFirstLimbs == 2) accumulate(step, kFirstLimbs - 1);
    }
  }

  u32* pairs = reinterpret_cast<u32*>(product.values) + g + 8 * t;
#pragma unroll
  for (int half = 0; half < 2 * kTiles; ++half) {
    const auto sum = [&](int k) { return sums[0][half / 2][k] + 256U * sums[1][half / 2][k]; };
    pairs[32 * half] = __byte_perm(sum(half % 2), sum(half % 2 + 2), 0x5410);
  }
  __syncwarp();
}
