// SVES's steps on whole polynomials, with a warp to each operation.
#pragma once

#include "circulant.cuh"
#include "sves_expansion.cuh"

constexpr int kWarps = 4, kThreads = kWarps * kLanes;

template <typename Workspace>
struct PerWarp {
  Workspace warps[kWarps];

  __device__ Workspace& mine() { return warps[warp()]; }
};

template <typename Shared>
constexpr LaunchShape kWarpEach{kThreads, kWarps, sizeof(Shared), sizeof(Work)};
constexpr LaunchShape kThreadEach{kThreads, kThreads};

// Makes a small polynomial of its factors: s1, or s1*s2 + s3. Its coefficients fit a signed byte.
struct Factors {
  Padded<1> small;
  Periodic<1> second;
  Coefficients product;

  // expand(factor, set) must call set(i, coefficient) for each coefficient of that factor.
  template <typename Expand>
  __device__ void combine(Expand expand) {
    expand(0, [&](int i, int value) { small.set(i, value); });
    if constexpr (kFactors == 3) {
      expand(1, [&](int i, int value) { second.set(i, value); });
      multiply(small, second, product);
      expand(2, [&](int i, int value) { small.set(i, product[i] + value); });
    }
  }
};

// R = r*h, which it leaves in `product`.
struct Blinder : Factors {
  Periodic<2> h;
  String<sizeof(Work::drawn)> drawn;

  __device__ void load_key(const u16* key) {
    in_lanes<kN>([&](int i) { h.set(i, __ldg(key + i)); });
  }

  __device__ void blind(const Work& work) {
    drawn.copy(reinterpret_cast<const decltype(drawn)&>(work.drawn));
    combine([&](int factor, auto set) {
      const u32* first = &drawn.words[2 * factor * Positions::kWords];
      in_lanes<kN>([&](int i) {
        const int word = (i - lane()) / kLanes;
        const int is_first = first[word] >> lane() & 1;
        const int is_any = first[Positions::kWords + word] >> lane() & 1;
        set(i, kReference ? 2 * is_first - is_any : is_any - 2 * is_first);
      });
    });
    multiply(small, h, product);
  }
};

// Hands R on, with the low bits that seed the mask.
__device__ inline void keep_blinded(const Coefficients& blinded, Work& work) {
  work.blinded.copy(reinterpret_cast<const String<2 * kN>&>(blinded));
  constexpr int kUsed = ceil_div(LowBits::kSize, 4);
  in_lanes<decltype(work.low_bits)::kWords>(
      [&](int i) { work.low_bits.words[i] = i < kUsed ? LowBits::word(blinded, i) : 0; });
}

// R, and the digits of its mask.
struct Masker {
  Coefficients blinded;
  u8 mask[5 * kTritBytes];

  __device__ void load(Work& work) {
    reinterpret_cast<String<2 * kN>&>(blinded).copy(work.blinded);
    in_lanes<kTritBytes>([&](int j) {
      u32 byte = work.mask.bytes()[j];
#pragma unroll
      for (int k = 0; k < 5; ++k, byte /= 3) mask[5 * j + k] = byte % 3;
    });
  }
};

// What a digit of m' adds to R.
__device__ inline int lifted(u32 digit) { return kReference ? trit_of(digit) : digit; }

// The dm0 test.
__device__ inline bool is_unbalanced(Tally masked) {
  masked.total();
  return min(min(masked.ones(), masked.twos()), kN - masked.ones() - masked.twos()) < kDm0;
}
