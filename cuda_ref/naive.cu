// r*h by all N^2 multiplications, for any coefficients.
#include "rotations.cuh"

constexpr int kWarps = warps_for(kPadded * sizeof(int));

struct Shared {
  // First, so that it is aligned: the compiler's 16-byte loads would reach into another warp's row.
  int r[kWarps][kPadded];
  Rotations keys[kKeyPerOperation ? kWarps : 1];
};

extern "C" __device__ const LaunchShape launch_shape{kWarps * kLanes, kWarps, sizeof(Shared)};

extern "C" __global__ void __launch_bounds__(kWarps* kLanes) convolve(const Batch batch) {
  Shared& shared = shared_memory<Shared>();
  for_each_operation<kWarps>(batch, shared.keys, [&](i64 operation, const Rotations& h) {
    int* r = shared.r[warp()];
    __syncwarp();
    expand_r(batch, operation, r);

    u32 low[kWordsPerLane] = {}, high[kWordsPerLane] = {};
    for (int shift = 0; shift < kN; ++shift) {
      const u32 coefficient = r[shift];
#pragma unroll
      for (int k = 0; k < kWordsPerLane; ++k) {
        const u32 word = h.word(shift, k);
        low[k] += coefficient * word;  // The high half cannot reach the 16 bits that count.
        high[k] += coefficient * (word >> 16);
      }
    }

    Polynomial product;
#pragma unroll
    for (int k = 0; k < kWordsPerLane; ++k) product.words[k] = (low[k] & 0xffff) | high[k] << 16;
    return product;
  });
}
