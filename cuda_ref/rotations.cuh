// A polynomial spread over one warp, and a table from which the warp reads any rotation of it.
//
// A word pairs coefficient i, in its low half, with coefficient i + kHalf. Neighbours would put
// every odd rotation off alignment; with these pairs each read is a whole word, free of conflicts.
#pragma once

#include "batch.cuh"

constexpr int kHalf = (kN + 1) / 2;
constexpr int kWordsPerLane = round_up(kHalf, kLanes) / kLanes;

// Word k of a lane is pair lane + 32 k. Pairs from kHalf up hold nothing of use.
struct Polynomial {
  u32 words[kWordsPerLane];
};

// For an odd N, the last pair's high half is coefficient 0 again.
template <typename T>
__device__ Polynomial load(const Rows<const T>& rows, i64 operation) {
  const T* row = rows.row(operation);
  const T* mine = row + lane();
  Polynomial result = {};
#pragma unroll
  for (int k = 0; k < kWordsPerLane; ++k) {
    const int i = k * kLanes;
    if (i + lane() >= kHalf) break;
    const u32 high = __ldg(i + lane() + kHalf < kN ? mine + i + kHalf : row);
    result.words[k] = __byte_perm(__ldg(mine + i), high, 0x5410);
  }
  return result;
}

__device__ inline void finish(const Batch& batch, i64 operation, const Polynomial& product) {
  const Polynomial addend = batch.add.data != nullptr ? load(batch.add, operation) : Polynomial{};
  u16* mine = batch.results.row(operation) + lane();
#pragma unroll
  for (int k = 0; k < kWordsPerLane; ++k) {
    const int i = k * kLanes;
    const u32 word = product.words[k], added = addend.words[k];
    if (i + lane() < kHalf) mine[i] = reduced(batch, word, added);
    if (i + lane() + kHalf < kN) mine[i + kHalf] = reduced(batch, word >> 16, added >> 16);
  }
}

// Word j pairs coefficients j and j + kHalf, modulo N. It runs past N, so that no read wraps.
class Rotations {
 public:
  __device__ void store(const Polynomial& polynomial) {
    u16* halves = reinterpret_cast<u16*>(words_);
    __syncwarp();
#pragma unroll
    for (int k = 0; k < kWordsPerLane; ++k) {
      const int i = lane() + k * kLanes;
      const u32 word = polynomial.words[k];
      if (i >= kHalf) break;
      words_[i] = words_[i + kN] = word;
      // Words kHalf to N - 1 have the same coefficients, each in the other half.
      if (i + kHalf < kN) halves[2 * (i + kHalf)] = word >> 16;
      if (i + kN >= 2 * kHalf) halves[2 * (i + kN - kHalf) + 1] = word;
    }
    __syncwarp();
  }

  // This lane's word k of the polynomial times x^shift.
  __device__ u32 word(int shift, int k) const { return words_[kN - shift + lane() + k * kLanes]; }

 private:
  u32 words_[kN + kWordsPerLane * kLanes];
};

// As many warps to a block, up to 4, as fit the 48 KB of shared memory that every GPU gives it.
constexpr int warps_for(int bytes_each) {
  const int fitting = (48 * 1024 - (kKeyPerOperation ? 0 : sizeof(Rotations))) /
                      (bytes_each + (kKeyPerOperation ? sizeof(Rotations) : 1));
  return fitting < 4 ? fitting : 4;
}

// Calls multiply(operation, h) for each operation, a warp to each, and finishes what it returns.
template <int kWarps, typename Multiply>
__device__ void for_each_operation(const Batch& batch, Rotations* keys, Multiply multiply) {
  Rotations& h = keys[kKeyPerOperation ? warp() : 0];
  if (!kKeyPerOperation) {
    if (warp() == 0) h.store(load(batch.h, 0));
    __syncthreads();
  }
  for (i64 i = blockIdx.x * kWarps + warp(); i < batch.count; i += gridDim.x * kWarps) {
    prefetch(batch.add, i);
    if (kKeyPerOperation) h.store(load(batch.h, i));
    finish(batch, i, multiply(i, h));
  }
}
