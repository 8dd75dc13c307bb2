// What the kernels for products share. The host compiles each for one N and one shape of operands.
// Coefficients wrap at 2^16, which every q divides, so one mask at the end reduces them.
#pragma once

#include "warp.cuh"

constexpr int kFactors = NTRU_FACTORS;  // 0: r is coefficients. 1: index lists. 3: r1*r2 + r3.
constexpr bool kKeyPerOperation = NTRU_KEY_PER_OPERATION;
constexpr bool kCentred = NTRU_CENTRED;  // Whether results are centred and reduced modulo 3.
constexpr bool kSecretIndices = NTRU_SECRET_INDICES;
using Addend = NTRU_ADDEND;

struct Batch : Chunk<> {
  Rows<const u16> h;
  Rows<const Addend> add;
  Rows<const u16> r[6];  // The coefficients, or the +1 and then the -1 indices of each factor.
  Rows<u16> results;
  i64 q;
  i64 scale;    // Of r*h: 1, or 3 for decryption.
  i64 highest;  // The highest residue that centres to itself.
};

// Has a warp start a row on its way to the L2 cache, a line to each lane.
template <typename T>
__device__ void prefetch(const Rows<T>& rows, i64 operation) {
  const int start = 128 / sizeof(T) * lane();
  if (start < rows.width) asm("prefetch.global.L2 [%0];" ::"l"(rows.row(operation) + start));
}

__device__ inline int checked_index(const Batch& batch, u32 index) {
  if (index < kN) return index;
  *batch.failed = 1;
  return 0;
}

// scale * product + addend, modulo q and then, for decryption, modulo 3.
__device__ inline u16 reduced(const Batch& batch, u32 product, u32 addend) {
  const u32 q = batch.q;
  const u32 highest = batch.highest;
  const u32 value = (product * static_cast<u32>(batch.scale) + addend) & (q - 1);
  // Centring subtracts q, which modulo 3 is adding 2q.
  return kCentred ? (value > highest ? value + 2 * q : value) % 3 : value;
}

inline constexpr int kPadded = round_up(kN, kLanes);

// Calls add(index, sign) for each entry of a factor, in any lane.
template <typename Add>
__device__ void for_each_entry(const Batch& batch, const Rows<const u16>* signs, i64 operation,
                               Add add) {
  constexpr int kGroup = 8;  // Loads in flight.
  const int plus = signs[0].width, weight = plus + signs[1].width;
  const u16* lists[] = {signs[0].row(operation), signs[1].row(operation)};
  for (int first = lane(); first < weight; first += kGroup * kLanes) {
    u32 indices[kGroup];
#pragma unroll
    for (int k = 0, j = first; k < kGroup; ++k, j += kLanes) {
      indices[k] = j < weight ? __ldg(j < plus ? lists[0] + j : lists[1] + (j - plus)) : 0;
    }
#pragma unroll
    for (int k = 0, j = first; k < kGroup; ++k, j += kLanes) {
      if (j < weight) add(checked_index(batch, indices[k]), j < plus ? 1 : -1);
    }
  }
  __syncwarp();
}

// Has a warp write out a factor, or all of r where that is coefficients.
__device__ inline void expand(const Batch& batch, int factor, i64 operation, int* out) {
  const Rows<const u16>* signs = &batch.r[2 * factor];
  __syncwarp();
  if (kFactors == 0) {
    in_lanes<kN>([&](int i) { out[i] = __ldg(signs[0].row(operation) + i); });
  } else if (kSecretIndices) {
    expand_secretly(signs, operation, [&](int i, int value) { out[i] = value; });
  } else {
    in_lanes<kN>([&](int i) { out[i] = 0; });
    for_each_entry(batch, signs, operation, [&](int i, int sign) { atomicAdd(&out[i], sign); });
  }
}
