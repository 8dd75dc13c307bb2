// Enough of CUDA to run our kernels on a processor, and for clang-tidy to read them.
//
// Each thread of a block is a coroutine. The lanes of a warp take turns, and each runs until it
// must wait for the others. So a lane that reads another's result without a barrier gets it wrong.
#pragma once

#include <ucontext.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <vector>

#define __device__
#define __global__
#define __shared__
#define __grid_constant__
#define __launch_bounds__(...)

struct uint2 {
  unsigned x, y;
};
struct uint4 {
  unsigned x, y, z, w;
};
inline uint4 threadIdx, blockIdx, blockDim, gridDim;
alignas(16) inline uint4 memory[(256 << 10) / sizeof(uint4)];

namespace emulation {

enum class Wait { kWarp, kBlock, kDone };

struct Thread {
  ucontext_t context;
  std::vector<char> stack = std::vector<char>(256 << 10);
  Wait wait;
  unsigned turn,
      offered[2][8];  // In turn, so that no lane overwrites what another has yet to read.
};

inline std::vector<Thread> threads(256);
inline ucontext_t scheduler;
inline std::function<void()> kernel;

inline void wait(Wait kind) {
  Thread& self = threads[threadIdx.x];
  self.wait = kind;
  swapcontext(&self.context, &scheduler);
}

// Shows some words to the warp. The function that it returns gives those of any lane.
inline auto offer(std::initializer_list<unsigned> words) {
  Thread& self = threads[threadIdx.x];
  const unsigned turn = self.turn ^= 1;
  std::copy(words.begin(), words.end(), self.offered[turn]);
  wait(Wait::kWarp);
  return [turn](unsigned lane) { return threads[threadIdx.x / 32 * 32 + lane].offered[turn]; };
}

template <typename Combine>
unsigned reduce(unsigned word, Combine combine) {
  const auto of = offer({word});
  unsigned result = 0;
  for (unsigned lane = 0; lane < 32; ++lane) result = combine(result, *of(lane));
  return result;
}

inline void run_block() {
  for (unsigned i = 0; i < blockDim.x; ++i) {
    Thread& thread = threads[i];
    getcontext(&thread.context);
    thread.context.uc_stack = {thread.stack.data(), 0, thread.stack.size()};
    thread.turn = 0;
    makecontext(&thread.context, [] { kernel(), wait(Wait::kDone); }, 0);
  }
  do {
    for (unsigned first = 0; first < blockDim.x; first += 32) {
      do {
        for (threadIdx.x = first; threadIdx.x < first + 32; ++threadIdx.x) {
          swapcontext(&scheduler, &threads[threadIdx.x].context);
        }
      } while (threads[first].wait == Wait::kWarp);
    }
  } while (threads[0].wait != Wait::kDone);
}

// Returns how many bytes of shared memory the last block left other than zero.
template <typename Batch>
int launch(void (*function)(Batch), const void* argument, unsigned blocks, unsigned threads_each,
           int shared_bytes) {
  kernel = [=] { function(*static_cast<const Batch*>(argument)); };
  gridDim.x = blocks, blockDim.x = threads_each;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
    std::memset(memory, 0xa5, shared_bytes);
    run_block();
  }
  const char* bytes = reinterpret_cast<const char*>(memory);
  return shared_bytes - std::count(bytes, bytes + shared_bytes, 0);
}

// mma.m16n8k32 for signed bytes, with the fragments as NVIDIA's PTX manual lays them out.
inline void multiply_tile(const unsigned (&left)[4], uint2 right, int (&sum)[4]) {
  const auto of = offer({left[0], left[1], left[2], left[3], right.x, right.y});
  const unsigned g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  for (unsigned i = 0; i < 4; ++i) {
    for (unsigned quarter = 0; quarter < 4; ++quarter) {
      const auto* a = reinterpret_cast<const signed char*>(of(4 * g + quarter)) + 4 * (i / 2);
      const auto* b = reinterpret_cast<const signed char*>(of(4 * (2 * t + i % 2) + quarter) + 4);
      for (int k = 0; k < 4; ++k) sum[i] += a[k] * b[k] + a[8 + k] * b[4 + k];
    }
  }
}

inline unsigned long long joined(unsigned low, unsigned high) { return low | (high + 0ULL) << 32; }

}  // namespace emulation

using std::max;
using std::min;

template <typename T>
T __ldg(const T* address) {
  return *address;
}

inline void atomicAdd(int* address, int value) { *address += value; }
inline int __popc(unsigned word) { return __builtin_popcount(word); }
inline void __syncwarp() { emulation::wait(emulation::Wait::kWarp); }
inline void __syncthreads() { emulation::wait(emulation::Wait::kBlock); }

inline int __shfl_sync(unsigned /*all*/, int word, int lane) {
  return *emulation::offer({static_cast<unsigned>(word)})(lane);
}

inline int __shfl_xor_sync(unsigned all, int word, int mask) {
  return __shfl_sync(all, word, threadIdx.x % 32 ^ mask);
}

inline unsigned __reduce_add_sync(unsigned /*all*/, unsigned word) {
  return emulation::reduce(word, std::plus<>());
}

inline unsigned __ballot_sync(unsigned /*all*/, bool vote) {
  return emulation::reduce(static_cast<unsigned>(vote) << threadIdx.x % 32, std::bit_or<>());
}

inline bool __any_sync(unsigned all, bool vote) { return __ballot_sync(all, vote) != 0; }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) {
    result |= (emulation::joined(low, high) >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  }
  return result;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return emulation::joined(low, high) >> shift % 32;
}

inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return emulation::joined(low, high) >> min(shift, 32U);
}

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return emulation::joined(low, high) << shift % 32 >> 32;
}

inline unsigned __vadd2(unsigned a, unsigned b) {
  return ((a + b) & 0xffff) | ((a >> 16) + (b >> 16)) << 16;
}
