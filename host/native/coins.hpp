// Stretches a seed from the operating system into the kilobytes that sampling needs, by ChaCha20.
//
// The seed is the key, and the nonce is zero. Each vector lane makes a block, and the words are
// stored as they lie in the vectors: the first word of every block, then the second, and so on.
#pragma once

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#include "memory.hpp"

namespace ntru {

class Coins {
 public:
  static constexpr size_t kSeedSize = 32;
  static constexpr size_t kGroupSize = 16 * kVectorBytes;

  // Writes `size` bytes, at most 2^38, and wipes the seed.
  static void stretch(u8* seed, size_t size, u8* out) {
    Words start[16] = {};
    for (size_t i = 0; i < 4; ++i) start[i] += load<u32>(&"expand 32-byte k"[4 * i]);
    for (size_t i = 0; i < 8; ++i) start[4 + i] += load<u32>(seed + 4 * i);
    start[12] = lane_numbers<u32>();
    wipe(seed, kSeedSize);
    for (; size >= kGroupSize; size -= kGroupSize, out += kGroupSize) next_group(start, out);
    if (!size) return;
    u8 last[kGroupSize];
    next_group(start, last);
    std::memcpy(out, last, size);
  }

 private:
  using Words = VectorOf<u32>;

  template <int kBits>
  static Words rotated(Words words) {
#if defined(__AVX2__)
    if constexpr (kBits % 8 == 0) {  // One shuffle of bytes, for three instructions.
      const Words order = (lane_numbers<u32>() & 3) * 0x04040404 + 0x03020100;
      return Words(
          _mm256_shuffle_epi8(__m256i(words), __m256i(order << kBits | order >> (32 - kBits))));
    }
#endif
    return words << kBits | words >> (32 - kBits);
  }

  static void quarter_round(Words& a, Words& b, Words& c, Words& d) {
    a += b, d = rotated<16>(d ^ a);
    c += d, b = rotated<12>(b ^ c);
    a += b, d = rotated<8>(d ^ a);
    c += d, b = rotated<7>(b ^ c);
  }

  __attribute__((noinline, flatten)) static void next_group(Words* start, u8* out) {
    Words x[16];
#pragma GCC unroll 16
    for (int i = 0; i < 16; ++i) x[i] = start[i];
    for (int pair = 0; pair < 10; ++pair) {
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) quarter_round(x[i], x[4 + i], x[8 + i], x[12 + i]);
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        quarter_round(x[i], x[4 + (i + 1) % 4], x[8 + (i + 2) % 4], x[12 + (i + 3) % 4]);
      }
    }
#pragma GCC unroll 16
    for (int i = 0; i < 16; ++i) store(out + i * kVectorBytes, x[i] + start[i]);
    start[12] += u32(kLanesOf<u32>);
  }
};

}  // namespace ntru
