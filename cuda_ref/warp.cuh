// What all kernels share: their arguments, and how a warp or a thread takes an operation.
#pragma once

using i8 = signed char;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using i64 = long long;
using u64 = unsigned long long;

constexpr int kN = NTRU_N;
constexpr int kLanes = 32;
inline constexpr u32 kAllLanes = ~0U;

constexpr int ceil_div(int value, int step) { return (value + step - 1) / step; }
constexpr int round_up(int value, int step) { return ceil_div(value, step) * step; }

// A row for each operation. With a pitch of 0, they all have the same. An operand that is absent
// has no data.
template <typename T>
struct Rows {
  T* data;
  i64 pitch;
  i64 width;

  __device__ T* row(i64 operation) const { return data + operation * pitch; }
};

// A kernel's argument is this, its operands, its results and its settings, as `Job.words` in
// jobs.py lays them out. Every field has 64 bits.
template <typename Work = void>
struct Chunk {
  i64 count;
  i64 first;    // The number of its first operation in the whole batch.
  int* failed;  // Set to 1 by bad input. The host then discards the results.
  Work* work;   // For each operation, what one kernel leaves for the next.
};

// The host reads NAME_shape from the module for each kernel NAME.
struct LaunchShape {
  int threads;
  int operations;  // That a block works on at a time. It strides over the rest.
  int shared_bytes = 0;
  int work_bytes = 0;
};

__device__ inline int lane() { return threadIdx.x % kLanes; }
__device__ inline int warp() { return threadIdx.x / kLanes; }

template <typename Layout>
__device__ Layout& shared_memory() {
  extern __shared__ uint4 memory[];
  return *reinterpret_cast<Layout*>(memory);
}

// A block's shared memory, which starts as zeros and is left as zeros.
template <typename Layout>
struct Wiped {
  __device__ Wiped() { wipe(); }
  __device__ ~Wiped() { wipe(); }
  Wiped(const Wiped&) = delete;

  __device__ Layout& operator*() const { return shared_memory<Layout>(); }
  __device__ Layout* operator->() const { return &shared_memory<Layout>(); }

 private:
  __device__ static void wipe() {
    __syncthreads();
    volatile u32* words = &shared_memory<u32>();
    for (u32 i = threadIdx.x; i < sizeof(Layout) / 4; i += blockDim.x) words[i] = 0;
    __syncthreads();
  }
};

template <typename Step>
__device__ void a_warp_each(i64 count, Step step) {
  const int warps = blockDim.x / kLanes;
  for (i64 i = blockIdx.x * warps + warp(); i < count; i += gridDim.x * warps) step(i);
}

template <typename Step>
__device__ void a_thread_each(i64 count, Step step) {
  for (i64 i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    step(i);
  }
}

// The lanes of a warp share the steps from 0 to kCount - 1, and then see each other's writes.
template <int kCount, typename Step>
__device__ void in_lanes(Step step) {
#pragma unroll
  for (int first = 0; first < kCount; first += kLanes) {
    if (first + kLanes <= kCount || first + lane() < kCount) step(first + lane());
  }
  __syncwarp();
}

// Has a warp call set(i, coefficient) for a factor that is a list of +1 and a list of -1 indices.
// Every index is compared with every position, so that none becomes an address.
template <typename Set>
__device__ void expand_secretly(const Rows<const u16>* signs, i64 operation, Set set) {
  int mine[ceil_div(kN, kLanes)] = {};
#pragma unroll
  for (int sign = 0; sign < 2; ++sign) {
    for (int j = 0; j < signs[sign].width; ++j) {
      const int offset = signs[sign].row(operation)[j] - lane();
#pragma unroll
      for (int i = 0; i < kN; i += kLanes) mine[i / kLanes] += (offset == i) * (1 - 2 * sign);
    }
  }
#pragma unroll
  for (int i = 0; i < kN; i += kLanes) {
    if (i + lane() < kN) set(i + lane(), mine[i / kLanes]);
  }
  __syncwarp();
}
