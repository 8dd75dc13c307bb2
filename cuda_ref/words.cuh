// Byte strings as words: in a thread's registers, in shared memory, and between kernels.
#pragma once

#include "warp.cuh"

__device__ inline u32 byte_swapped(u32 word) { return __byte_perm(word, 0, 0x0123); }

// By a mask, which no compiler turns into a branch.
__device__ inline u32 choose(bool first, u32 a, u32 b) { return b ^ ((a ^ b) & -u32{first}); }

// The first byte is the lowest of word 0. It is aligned so that a thread moves 16 bytes at a time.
template <int kSize>
struct alignas(16) String {
  static constexpr int kWords = round_up(kSize, 16) / 4;
  u32 words[kWords];

  // In registers, `i` must be known to the compiler, and a byte must be 0 before it is put.
  __device__ u32 byte(int i) const { return words[i / 4] >> 8 * (i % 4) & 0xff; }
  __device__ void put(int i, u32 byte) { words[i / 4] |= byte << 8 * (i % 4); }

  // The rest are for a warp, on memory.
  __device__ u8* bytes() { return reinterpret_cast<u8*>(words); }

  __device__ void copy(const String& from) {
    in_lanes<kWords>([&](int i) { words[i] = from.words[i]; });
  }

  // A caller's rows have any alignment.
  template <int kCount = kSize>
  __device__ void load(const u8* from, int start = 0) {
    in_lanes<kCount>([&](int i) { bytes()[start + i] = __ldg(from + i); });
  }

  __device__ void store(u8* to) {
    in_lanes<kSize>([&](int i) { to[i] = bytes()[i]; });
  }
};

// kCount values of kBits each, end to end. Big-endian ones fill each byte from its top bit.
template <int kBits, int kCount, bool kBigEndian = false>
struct Fields {
  static constexpr int kSize = ceil_div(kBits * kCount, 8);
  static constexpr u32 kMask = (1U << kBits) - 1;

  __device__ static u32 get(const u32* words, u32 i) {
    // So written, a lane's offset and shift are plainly the same for every 32 fields. Otherwise the
    // compiler keeps them all, and runs out of registers.
    const u32 bit = kBits * (i % 32);
    words += kBits * (i / 32);
    const u32 first = words[bit / 32], second = words[(bit + kBits - 1) / 32];
    if (!kBigEndian) return __funnelshift_r(first, second, bit) & kMask;
    return __funnelshift_l(byte_swapped(second), byte_swapped(first), bit) >> (32 - kBits);
  }

  // The bits of the last byte that belong to no field.
  __device__ static u32 spare_bits(const u8* bytes) {
    constexpr int kUsed = kBits * kCount - 8 * (kSize - 1);
    return bytes[kSize - 1] & (kBigEndian ? 0xff >> kUsed : 0xff << kUsed);
  }

  // Four bytes of the packed values. It reads up to 15 values past the last, and ignores them.
  template <typename Values>
  __device__ static u32 word(const Values& values, int number) {
    constexpr int kTouched = 32 % kBits == 0 ? 32 / kBits : ceil_div(31, kBits) + 1;
    const u32 first = 32U * number / kBits, skipped = 32U * number % kBits;
    u64 bits = 0;
#pragma unroll
    for (int k = 0; k < kTouched; ++k) {
      const u64 value = values[first + k] & (first + k < kCount ? kMask : 0);
      bits |= value << kBits * (kBigEndian ? kTouched - 1 - k : k);
    }
    return kBigEndian ? byte_swapped(bits >> (kBits * kTouched - 32 - skipped)) : bits >> skipped;
  }

  // For a warp.
  template <typename Values>
  __device__ static void pack(const Values& values, u32* words) {
#pragma unroll 1  // Unrolled, each word's offset and shift would stay in registers.
    for (int i = lane(); i < ceil_div(kSize, 4); i += kLanes) words[i] = word(values, i);
    __syncwarp();
  }
};

// How many of a warp's digits are 1, and how many are 2.
class Tally {
 public:
  __device__ void add(u32 digit) { counts_ += (digit & 1) | (digit & 2) << 15; }
  __device__ void total() { counts_ = __reduce_add_sync(kAllLanes, counts_); }
  __device__ int ones() const { return counts_ & 0xffff; }
  __device__ int twos() const { return counts_ >> 16; }

 private:
  u32 counts_ = 0;
};

// The digits 0, 1 and 2 stand for 0, 1 and -1.
__device__ inline int trit_of(u32 digit) { return static_cast<int>(digit - 3 * (digit >> 1)); }
