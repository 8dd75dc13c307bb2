// r*h for r as index lists, plain or in product form: one rotation of h added for each index.
// Its limit is the bandwidth of shared memory, from which it reads 2 N bytes an index.
#include "rotations.cuh"

constexpr bool kProductForm = kFactors == 3;
constexpr int kWarps = warps_for(kProductForm ? sizeof(Rotations) : 0);

struct Shared {
  Rotations keys[kKeyPerOperation ? kWarps : 1];
  Rotations intermediates[kProductForm ? kWarps : 1];
};

extern "C" __device__ const LaunchShape convolve_shape{
    kWarps * kLanes, kWarps, sizeof(Shared) - (kProductForm ? 0 : sizeof(Rotations))};

// An index list, which a warp loads 32 at a time and ahead of their use.
struct List {
  const u16* indices;
  int length;
  u32 loaded;

  __device__ void load(int first) {
    loaded = first + lane() < length ? __ldg(indices + first + lane()) : 0;
  }
};

// A shuffle would take a turn at the port of shared memory, which a reduction does not.
__device__ inline int broadcast(int value, int from) {
#if __CUDA_ARCH__ >= 800
  return __reduce_or_sync(kAllLanes, lane() == from ? value : 0);
#else
  return __shfl_sync(kAllLanes, value, from);
#endif
}

__device__ inline void add_rotations(const Batch& batch, List list, const Rotations& rotations,
                                     Polynomial& sum) {
  for (int first = 0; first < list.length; first += kLanes) {
    const int count = min(kLanes, list.length - first);
    const int mine = checked_index(batch, list.loaded);
    list.load(first + kLanes);
#pragma unroll 1
    for (int j = 0; j < count; ++j) {
      const int shift = broadcast(mine, j);
#pragma unroll
      for (int k = 0; k < kWordsPerLane; ++k) {
        sum.words[k] = __vadd2(sum.words[k], rotations.word(shift, k));
      }
    }
  }
}

// Returns sum + factor * rotations. The halves of a word can be added in one instruction but not
// subtracted, so this uses a - b = ~(~a + b).
__device__ inline Polynomial add_product(const Batch& batch, const List* factor,
                                         const Rotations& rotations, Polynomial sum = {}) {
#pragma unroll
  for (int sign = 0; sign < 2; ++sign) {
    add_rotations(batch, factor[sign], rotations, sum);
#pragma unroll
    for (u32& word : sum.words) word = ~word;
  }
  return sum;
}

extern "C" __global__ void __launch_bounds__(kWarps* kLanes) convolve(const Batch batch) {
  Shared& shared = shared_memory<Shared>();
  for_each_operation<kWarps>(batch, shared.keys, [&](i64 operation, const Rotations& h) {
    List lists[6];
#pragma unroll
    for (int i = 0; i < 2 * kFactors; ++i) {
      lists[i] = {batch.r[i].row(operation), static_cast<int>(batch.r[i].width), 0};
      lists[i].load(0);
    }
    const Polynomial first = add_product(batch, &lists[0], h);
    if (!kProductForm) return first;
    Rotations& t = shared.intermediates[warp()];
    t.store(first);
    return add_product(batch, &lists[4], h, add_product(batch, &lists[2], t));
  });
}
