// r*h on the tensor cores, a warp to each operation, for r as coefficients or as one pair of lists.
#include "batch.cuh"
#include "circulant.cuh"

constexpr int kLimbsOfR = NTRU_WIDE_R ? 2 : 1;
constexpr int kWarps = 4;

struct Shared {
  union {
    int expanded[kPadded];
    Coefficients product;
  } scratch[kWarps];
  Padded<kLimbsOfR> r[kWarps];
  Periodic<2> keys[kKeyPerOperation ? kWarps : 1];
};

extern "C" __device__ const LaunchShape convolve_shape{kWarps * kLanes, kWarps, sizeof(Shared)};

extern "C" __global__ void __launch_bounds__(kWarps* kLanes) convolve(const Batch batch) {
  const Wiped<Shared> shared;
  auto& scratch = shared->scratch[warp()];
  auto& r = shared->r[warp()];
  auto& h = shared->keys[kKeyPerOperation ? warp() : 0];
  const auto load_key = [&](const u16* row) {
    in_lanes<kN>([&](int i) { h.set(i, __ldg(row + i)); });
  };
  if (!kKeyPerOperation) {
    if (warp() == 0) load_key(batch.h.data);
    __syncthreads();
  }

  a_warp_each(batch.count, [&](i64 operation) {
    prefetch_addend(batch, operation);
    if (kKeyPerOperation) load_key(batch.h.row(operation));
    expand(batch, 0, operation, scratch.expanded);
    in_lanes<kN>([&](int i) { r.set(i, scratch.expanded[i]); });
    multiply(r, h, scratch.product, batch.q > 256);

    // All addends are loaded before any result is stored, so that the loads overlap.
    u32 added[kPadded / kLanes] = {};
    if (batch.add.data != nullptr) {
      const Addend* addend = batch.add.row(operation);
      in_lanes<kN>([&](int i) { added[(i - lane()) / kLanes] = __ldg(addend + i); });
    }
    u16* results = batch.results.row(operation);
    in_lanes<kN>([&](int i) {
      results[i] = reduced(batch, scratch.product[i], added[(i - lane()) / kLanes]);
    });
  });
}
