// r*h by all N^2 multiplications, for any coefficients.
#include "rotations.cuh"

constexpr bool kProductForm = kFactors == 3;
constexpr int kWarps = warps_for(kPadded * sizeof(int) + (kProductForm ? sizeof(Rotations) : 0));

struct Shared {
  // First, so that it is aligned: the compiler's 16-byte loads would reach into another warp's row.
  int r[kWarps][kPadded];
  Rotations keys[kKeyPerOperation ? kWarps : 1];
  Rotations intermediates[kProductForm ? kWarps : 1];
};

extern "C" __device__ const LaunchShape convolve_shape{kWarps * kLanes, kWarps, sizeof(Shared)};

__device__ inline Polynomial add_product(const int* r, const Rotations& h, Polynomial sum = {}) {
  u32 high[kWordsPerLane];
#pragma unroll
  for (int k = 0; k < kWordsPerLane; ++k) high[k] = sum.words[k] >> 16;
  for (int shift = 0; shift < kN; ++shift) {
    const u32 coefficient = r[shift];
#pragma unroll
    for (int k = 0; k < kWordsPerLane; ++k) {
      const u32 word = h.word(shift, k);
      sum.words[k] += coefficient * word;  // The high half cannot reach the 16 bits that count.
      high[k] += coefficient * (word >> 16);
    }
  }
#pragma unroll
  for (int k = 0; k < kWordsPerLane; ++k) sum.words[k] = (sum.words[k] & 0xffff) | high[k] << 16;
  return sum;
}

extern "C" __global__ void __launch_bounds__(kWarps* kLanes) convolve(const Batch batch) {
  const Wiped<Shared> shared;
  for_each_operation<kWarps>(batch, shared->keys, [&](i64 operation, const Rotations& h) {
    const auto factor = [&](int number) {
      expand(batch, number, operation, shared->r[warp()]);
      return shared->r[warp()];
    };
    const Polynomial first = add_product(factor(0), h);
    if (!kProductForm) return first;
    Rotations& t = shared->intermediates[warp()];
    t.store(first);
    const Polynomial second = add_product(factor(1), t);
    return add_product(factor(2), h, second);
  });
}
