// r*h on the tensor cores, a warp to each operation, for r as coefficients or as one pair of lists.
#include "batch.cuh"
#include "circulant.cuh"

constexpr bool kShortLists = NTRU_SHORT_LISTS;  // Whether each coefficient of r fits a signed byte.
constexpr int kLimbsOfH = NTRU_WIDE_Q ? 2 : 1, kLimbsOfR = kShortLists ? 1 : kLimbsOfH;
constexpr int kWarps = 4;
constexpr bool kInBytes = kShortLists && !kSecretIndices;
// Left free, the compiler spills a few registers to fit one more block. Secrets must not spill.
[[maybe_unused]] constexpr int kLeastBlocks = kInBytes ? 0 : 1;

struct Shared {
  union {
    int expanded[kPadded];
    Coefficients product;
  } scratch[kWarps];
  Padded<kLimbsOfR> r[kWarps];
  Periodic<kLimbsOfH> keys[kKeyPerOperation ? kWarps : 1];
};

extern "C" __device__ const LaunchShape convolve_shape{kWarps * kLanes, kWarps, sizeof(Shared)};

// Sums the entries in place, four to a word. A bias of 128 keeps each byte from its neighbours.
__device__ inline void expand_in_bytes(const Batch& batch, i64 operation, u8* bytes) {
  constexpr u32 kBias = 0x80808080;
  auto* fours = reinterpret_cast<uint4*>(bytes);
  in_lanes<ceil_div(kN, 16)>([&](int i) { fours[i] = {kBias, kBias, kBias, kBias}; });
  for_each_entry(batch, batch.r, operation, [&](u32 i, int sign) {
    atomicAdd(reinterpret_cast<int*>(bytes) + i / 4, sign * (1 << 8 * (i % 4)));
  });
  in_lanes<ceil_div(kN, 16)>([&](int i) {
    const uint4 four = fours[i];
    fours[i] = {four.x ^ kBias, four.y ^ kBias, four.z ^ kBias, four.w ^ kBias};
  });
}

extern "C" __global__ void __launch_bounds__(kWarps* kLanes, kLeastBlocks)
    convolve(const Batch batch) {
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
    prefetch(batch.add, operation);
    if (kKeyPerOperation) load_key(batch.h.row(operation));
    if (kInBytes) {
      expand_in_bytes(batch, operation, &r.bytes[0][16]);
    } else {
      expand(batch, 0, operation, scratch.expanded);
      in_lanes<kN>([&](int i) { r.set(i, scratch.expanded[i]); });
    }
    multiply(r, h, scratch.product);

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
