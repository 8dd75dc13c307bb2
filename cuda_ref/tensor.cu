// r*h on the tensor cores, for a batch that shares h or shares r: the matrix whose rows are the
// other operand, times the circulant matrix of the shared one. Needs compute capability 8.0.
//
// It is exact because it uses integers. A coefficient is low + 256 high, in signed bytes, and
// modulo 2^16 a product is low low + 256 (low high + high low). The circulant matrix is never
// written out: each of its diagonals is one word of shared memory.
#include "batch.cuh"

constexpr bool kWideR = NTRU_WIDE_R;  // Whether a coefficient of r may need its high byte.
constexpr int kRowPlanes = kKeyPerOperation || kWideR ? 2 : 1;
constexpr int kCirculantPlanes = !kKeyPerOperation || kWideR ? 2 : 1;

// A block takes kRows operations, and a warp kColumns of their results at a time.
constexpr int kWarps = 8;
constexpr int kRows = 32;
constexpr int kColumns = 64;
constexpr int kRowTiles = kRows / 16;
constexpr int kColumnTiles = kColumns / 8;
constexpr int kDiagonals = kPadded + round_up(kN, kColumns);

// Four more words to a row put the eight rows of a fragment in different banks.
using RowPlane = u32[kRows][kPadded / 4 + 4];
using Sums = int[kRowTiles][kColumnTiles][4];

union Scratch {
  alignas(16) int coefficients[kPadded];
  u16 products[kRows][kColumns + 8];
};

struct Shared {
  Scratch scratch[kWarps];
  RowPlane rows[kRowPlanes];
  // Word kPadded + d has a byte of coefficients d, d - 1, d - 2 and d - 3, modulo N.
  u32 diagonals[kCirculantPlanes][kDiagonals];
};

extern "C" __device__ const LaunchShape launch_shape{kWarps * kLanes, kRows, sizeof(Shared)};

// The low (plane 0) or the high (plane 1) bytes of four coefficients.
__device__ inline u32 bytes_of(int4 four, int plane) {
  const auto byte = [plane](u32 value) { return (plane == 0 ? value : (value + 128) >> 8) & 0xff; };
  return byte(four.x) | byte(four.y) << 8 | byte(four.z) << 16 | byte(four.w) << 24;
}

__device__ inline void expand_operand(const Batch& batch, bool is_h, i64 operation, int* out) {
  __syncwarp();
  is_h ? expand(batch.h, operation, out) : expand_r(batch, operation, out);
}

__device__ inline void store_circulant(const Batch& batch, Shared& shared) {
  int* coefficients = shared.scratch[0].coefficients;
  if (warp() == 0) expand_operand(batch, !kKeyPerOperation, 0, coefficients);
  __syncthreads();
  for (int word = threadIdx.x; word < kDiagonals; word += kWarps * kLanes) {
    const auto at = [&](int back) {
      return coefficients[(word - kPadded - back + round_up(kPadded + 3, kN)) % kN];
    };
    for (int plane = 0; plane < kCirculantPlanes; ++plane) {
      shared.diagonals[plane][word] = bytes_of({at(0), at(1), at(2), at(3)}, plane);
    }
  }
}

__device__ inline void store_rows(const Batch& batch, i64 first, Shared& shared) {
  int* coefficients = shared.scratch[warp()].coefficients;
  for (int row = warp(); row < kRows && first + row < batch.count; row += kWarps) {
    prefetch(batch.add, first + row);
    expand_operand(batch, kKeyPerOperation, first + row, coefficients);
    for (int word = lane(); word < kPadded / 4; word += kLanes) {
      const int4 four = reinterpret_cast<const int4*>(coefficients)[word];
      for (int plane = 0; plane < kRowPlanes; ++plane) {
        shared.rows[plane][row][word] = bytes_of(four, plane);
      }
    }
  }
}

// In a fragment of mma.m16n8k32, lane 4 g + t has rows g and g + 8 of the left matrix and column g
// of the right, at depths 4 t to 4 t + 3 and 16 more; and columns 2 t and 2 t + 1 of the sums.
__device__ inline void accumulate(const RowPlane& rows, const u32* diagonals, int column,
                                  Sums& sums) {
  const int g = lane() / 4, t = lane() % 4;
#pragma unroll 8
  for (int depth = 0; depth < kPadded; depth += 32) {
    const u32* right = &diagonals[kPadded + column + g - depth - 4 * t];
#pragma unroll
    for (int m = 0; m < kRowTiles; ++m) {
      const u32* upper = &rows[16 * m + g][depth / 4 + t];
      const u32* lower = &rows[16 * m + g + 8][depth / 4 + t];
#pragma unroll
      for (int n = 0; n < kColumnTiles; ++n) {
        int* sum = sums[m][n];
        asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
            "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])
            : "r"(upper[0]), "r"(lower[0]), "r"(upper[4]), "r"(lower[4]), "r"(right[8 * n]),
              "r"(right[8 * n - 16]));
      }
    }
  }
}

__device__ inline void multiply(const Batch& batch, const Shared& shared, int column, Sums& sums) {
  if (batch.q > 256) {
    if (kCirculantPlanes == 2) {
      accumulate(shared.rows[0], shared.diagonals[kCirculantPlanes - 1], column, sums);
    }
    if (kRowPlanes == 2) accumulate(shared.rows[kRowPlanes - 1], shared.diagonals[0], column, sums);
#pragma unroll
    for (int i = 0; i < kRowTiles * kColumnTiles; ++i) {
      for (int& sum : sums[i / kColumnTiles][i % kColumnTiles]) sum = (sum & 0xff) << 8;
    }
  }
  accumulate(shared.rows[0], shared.diagonals[0], column, sums);
}

// Through shared memory, so that a warp's accesses to global memory run along a row.
__device__ inline void finish(const Batch& batch, i64 first, int column, const Sums& sums,
                              Scratch& scratch) {
  __syncwarp();
#pragma unroll
  for (int i = 0; i < 2 * kRowTiles * kColumnTiles; ++i) {
    const int eighth = i / kColumnTiles, n = i % kColumnTiles;
    const int* pair = &sums[eighth / 2][n][eighth % 2 * 2];
    u32* row = reinterpret_cast<u32*>(scratch.products[8 * eighth + lane() / 4]);
    row[4 * n + lane() % 4] = __byte_perm(pair[0], pair[1], 0x5410);
  }
  __syncwarp();

  constexpr int kGroup = 16;  // Rows whose addends are loaded before any of them is stored.
  const int rows = min(batch.count - first, i64{kRows});
#pragma unroll 1
  for (int i = lane(); i < kColumns && column + i < kN; i += kLanes) {
#pragma unroll 1
    for (int top = 0; top < rows; top += kGroup) {
      const u16* addends = batch.add.row(first + top) + column + i;
      u16* results = batch.results + (first + top) * kN + column + i;
      u32 added[kGroup] = {};
#pragma unroll
      for (int j = 0; j < kGroup; ++j, addends += batch.add.pitch) {
        if (batch.add.data != nullptr && top + j < rows) added[j] = __ldg(addends);
      }
#pragma unroll
      for (int j = 0; j < kGroup; ++j) {
        const u16 result = reduced(batch, scratch.products[top + j][i], added[j]);
        if (top + j < rows) results[j * kN] = result;
      }
    }
  }
}

extern "C" __global__ void __launch_bounds__(kWarps* kLanes, 2) convolve(const Batch batch) {
  Shared& shared = shared_memory<Shared>();
  store_circulant(batch, shared);
  for (i64 first = blockIdx.x * kRows; first < batch.count; first += gridDim.x * kRows) {
    __syncthreads();
    store_rows(batch, first, shared);
    __syncthreads();
    for (int column = warp() * kColumns; column < kN; column += kWarps * kColumns) {
      Sums sums = {};
      multiply(batch, shared, column, sums);
      finish(batch, first, column, sums, shared.scratch[warp()]);
    }
  }
}
