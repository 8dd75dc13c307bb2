// What NVRTC has built in and the kernels use, declared so that clang-tidy needs no toolkit.
#pragma once

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __grid_constant__ __attribute__((grid_constant))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

struct int4 {
  int x, y, z, w;
};
struct uint4 {
  unsigned x, y, z, w;
};
extern const __device__ uint4 threadIdx, blockIdx, gridDim;

template <typename T>
__device__ T __ldg(const T*);
template <typename T>
__device__ T min(T, T);
__device__ int atomicAdd(int*, int);
__device__ int __shfl_sync(unsigned, int, int);
__device__ void __syncwarp();
__device__ unsigned __byte_perm(unsigned, unsigned, unsigned);
__device__ unsigned __funnelshift_r(unsigned, unsigned, unsigned);
__device__ unsigned __vadd2(unsigned, unsigned);
