// The KEM's steps between its products, for a warp, as in _operations/kem/model.py.
#pragma once

#include "circulant.cuh"
#include "hashes.cuh"

inline constexpr int kBits = NTRU_BITS;
inline constexpr int kWeight = NTRU_WEIGHT;  // Of m. HRSS fixes none.
inline constexpr bool kHrss = kWeight == 0;
inline constexpr int kCoinsSize = NTRU_COINS_SIZE;
inline constexpr int kTernarySize = ceil_div(kN - 1, 5);
inline constexpr int kSecretSize = 32;
inline constexpr int kSortedInALane = kN <= 513 ? 16 : kN <= 1025 ? 32 : 64;

using Dense = Fields<kBits, kN - 1>;
using Transcript = Sha3Input<2 * kTernarySize>;

// A ternary polynomial, with zeros from N - 1 up.
struct Digits {
  alignas(16) u8 values[kLanes * kSortedInALane + 16];

  __device__ u8& operator[](int i) { return values[i]; }

  __device__ void pack(u8* bytes) const {
    in_lanes<kTernarySize>([&](int j) {
      const u8* five = &values[5 * j];
      bytes[j] = five[0] + 3 * five[1] + 9 * five[2] + 27 * five[3] + 81 * five[4];
    });
  }
};

__device__ inline int centred(u32 value) {
  return static_cast<int>(value << (32 - kBits)) >> (32 - kBits);
}

__device__ inline u32 digit_of(int value) { return static_cast<u32>(value + 3 * 0x8000) % 3; }

// Calls set(i, coefficient) for a public key or a ciphertext. Their coefficients sum to zero.
template <typename Set>
__device__ void unpack_dense(const u32* words, Set set) {
  u32 sum = 0;
  in_lanes<kN - 1>([&](int i) {
    const u32 value = Dense::get(words, i);
    set(i, value);
    sum += value;
  });
  sum = __reduce_add_sync(kAllLanes, sum);
  in_lanes<1>([&](int /*lane*/) { set(kN - 1, -sum); });
}

// Each key meets the one whose place differs by the bits of `mask`, and the lower place gets the
// smaller. A key's place is its lane's number times kSortedInALane, plus its own.
__device__ inline void exchange(int (&keys)[kSortedInALane], int mask) {
  const int lanes = mask / kSortedInALane, within = mask % kSortedInALane;
  int others[kSortedInALane];
#pragma unroll
  for (int k = 0; k < kSortedInALane; ++k) {
    others[k] = lanes == 0 ? keys[k ^ within] : __shfl_xor_sync(kAllLanes, keys[k ^ within], lanes);
  }
#pragma unroll
  for (int k = 0; k < kSortedInALane; ++k) {
    const bool lower = lanes == 0 ? k < (k ^ within) : lane() < (lane() ^ lanes);
    keys[k] = lower ? min(keys[k], others[k]) : max(keys[k], others[k]);
  }
}

// A bitonic network, which sorts each run of kRun places.
template <int kRun>
__device__ void sort(int (&keys)[kSortedInALane]) {
  if constexpr (kRun > 2) sort<kRun / 2>(keys);
  exchange(keys, kRun - 1);
#pragma unroll
  for (int distance = kRun / 4; distance > 0; distance /= 2) exchange(keys, distance);
}

// HPS's m: random keys of 30 bits carry the digits to their places.
__device__ inline void sample_fixed_weight(const u32* coins, Digits& m) {
  int keys[kSortedInALane];
#pragma unroll
  for (int k = 0; k < kSortedInALane; ++k) {
    const int i = k * kLanes + lane(), digit = i < kWeight / 2 ? 1 : i < kWeight ? 2 : 0;
    keys[k] = 0x7fffffff;  // It goes last, and its 3 becomes a 0.
    if (i < kN - 1) keys[k] = Fields<30, kN - 1>::get(coins, i) << 2 | digit;
  }
  sort<kLanes * kSortedInALane>(keys);
#pragma unroll
  for (int k = 0; k < kSortedInALane; ++k) m[lane() * kSortedInALane + k] = (keys[k] & 3U) % 3;
  __syncwarp();
}

// Calls use(i, coefficient) for lift(m). For HRSS that is (x - 1) u, and -u is a running sum of m +
// t.
template <typename Use>
__device__ void lift(Digits& m, Use use) {
  if (!kHrss) return in_lanes<kN>([&](int i) { use(i, trit_of(m[i])); });
  u32 sum = 0, before = 0;
  in_lanes<kN>([&](int i) { sum += m[i]; });
  const u32 t = 2 * (kN % 3) * __reduce_add_sync(kAllLanes, sum) % 3;
#pragma unroll
  for (int first = 0; first < kN; first += kLanes) {
    const u32 i = first + lane(), digit = m[i], earlier = (1U << lane()) - 1;
    const u32 ones = __ballot_sync(kAllLanes, digit & 1);
    const u32 twos = __ballot_sync(kAllLanes, digit & 2);
    const u32 running = before + __popc(ones & earlier) + 2 * __popc(twos & earlier) + i * t;
    if (i < kN) use(i, trit_of((running + digit + t) % 3) - trit_of(running % 3));
    before += __popc(ones) + 2 * __popc(twos);
  }
  __syncwarp();
}
