// What the NTRU kernels share. The host compiles each of them for one N and one shape of operands.
// Coefficients wrap at 2^16, which every q divides, so one mask at the end reduces them.
#pragma once

using u16 = unsigned short;
using u32 = unsigned int;
using i64 = long long;

constexpr int kN = NTRU_N;
constexpr int kFactors = NTRU_FACTORS;  // 0: r is coefficients. 1: index lists. 3: r1*r2 + r3.
constexpr bool kKeyPerOperation = NTRU_KEY_PER_OPERATION;
constexpr bool kCentred = NTRU_CENTRED;  // Whether results are centred and reduced modulo 3.
constexpr int kLanes = 32;

__host__ __device__ constexpr int round_up(int value, int step) {
  return (value + step - 1) / step * step;
}

// A row for each operation. With a pitch of 0, they all have the same.
struct Rows {
  const u16* data;
  i64 pitch;
  i64 width;

  __device__ const u16* row(i64 operation) const { return data + operation * pitch; }
};

// The argument of every kernel, as `Batch.words` in kernels.py lays it out.
struct Batch {
  Rows h;
  Rows add;   // Its data is null where there is no addend.
  Rows r[6];  // The coefficients, or the +1 and then the -1 indices of each factor.
  u16* results;
  int* bad_index;  // Set to 1 by an index of N or more. The host then discards the results.
  i64 count;
  i64 q;
  i64 scale;    // Of r*h: 1, or 3 for decryption.
  i64 highest;  // The highest residue that centres to itself.
};

// Each kernel defines `launch_shape`, which the host reads from the module.
struct LaunchShape {
  int threads;
  int operations;  // That a block works on at a time. It strides over the rest.
  int shared_bytes;
};

template <typename Layout>
__device__ Layout& shared_memory() {
  extern __shared__ uint4 memory[];
  return *reinterpret_cast<Layout*>(memory);
}

__device__ inline int lane() { return threadIdx.x % kLanes; }
__device__ inline int warp() { return threadIdx.x / kLanes; }

// Has a warp start a row on its way to the L2 cache, a line of 64 elements to each lane.
__device__ inline void prefetch(const Rows& rows, i64 operation) {
  if (64 * lane() < rows.width)
    asm("prefetch.global.L2 [%0];" ::"l"(rows.row(operation) + 64 * lane()));
}

__device__ inline int checked_index(const Batch& batch, u32 index) {
  if (index < kN) return index;
  *batch.bad_index = 1;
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

// The `expand` functions have a warp write a polynomial to shared memory, padded with zeros.
constexpr int kPadded = round_up(kN, kLanes);

__device__ inline void expand(const Rows& coefficients, i64 operation, int* out) {
  const u16* row = coefficients.row(operation) + lane();
#pragma unroll
  for (int i = 0; i < kPadded; i += kLanes) {
    out[i + lane()] = i + lane() < kN ? __ldg(row + i) : 0;
  }
  __syncwarp();
}

__device__ inline void expand_lists(const Batch& batch, i64 operation, int* out) {
  for (int i = lane(); i < kPadded; i += kLanes) out[i] = 0;
  __syncwarp();
  constexpr int kGroup = 8;  // Loads in flight.
  const int plus = batch.r[0].width, weight = plus + batch.r[1].width;
  const u16* lists[] = {batch.r[0].row(operation), batch.r[1].row(operation)};
  for (int first = lane(); first < weight; first += kGroup * kLanes) {
    u32 indices[kGroup];
#pragma unroll
    for (int k = 0, j = first; k < kGroup; ++k, j += kLanes) {
      indices[k] = j < weight ? __ldg(j < plus ? lists[0] + j : lists[1] + (j - plus)) : 0;
    }
#pragma unroll
    for (int k = 0, j = first; k < kGroup; ++k, j += kLanes) {
      if (j < weight) atomicAdd(&out[checked_index(batch, indices[k])], j < plus ? 1 : -1);
    }
  }
  __syncwarp();
}

__device__ inline void expand_r(const Batch& batch, i64 operation, int* out) {
  kFactors == 0 ? expand(batch.r[0], operation, out) : expand_lists(batch, operation, out);
}
