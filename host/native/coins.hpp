// Stretches a seed from the operating system into the kilobytes that sampling needs. The seed is
// the key of a stream cipher, whose nonce and counter start from zero.
#pragma once

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#include "memory.hpp"
#include "rounds.hpp"

namespace ntru {
namespace ciphers {

constexpr size_t kSeedSize = 32;

// Each vector lane makes a block, and the words are stored as they lie in the vectors: the first
// word of every block, then the second, and so on.
class ChaCha20 {
 public:
  static constexpr size_t kGroupSize = 16 * kVectorBytes;

  explicit ChaCha20(const u8* seed) {
    for (size_t i = 0; i < 4; ++i) start_[i] += chacha::kConstants[i];
    for (size_t i = 0; i < 8; ++i) start_[4 + i] += load<u32>(seed + 4 * i);
    start_[12] = lane_numbers<u32>();
  }

  __attribute__((noinline, flatten)) void next_group(u8* out) {
    Words x[16];
#pragma GCC unroll 16
    for (int i = 0; i < 16; ++i) x[i] = start_[i];
    for (int pair = 0; pair < 10; ++pair) chacha::double_round(x);
#pragma GCC unroll 16
    for (int i = 0; i < 16; ++i) store(out + i * kVectorBytes, x[i] + start_[i]);
    start_[12] += u32(kLanesOf<u32>);
  }

 private:
  using Words = VectorOf<u32>;

  Words start_[16] = {};
};

#if defined(__AVX2__)
// With a little-endian counter. Where the processor has AES, this is twice as fast.
class Aes256 {
 public:
  static constexpr size_t kGroupSize = 8 * 16;

  __attribute__((target("aes"))) explicit Aes256(const u8* seed) {
    std::memcpy(keys_, seed, kSeedSize);
    for (int i = 2; i <= kRounds; ++i) {
      // With four equal columns, the last round only substitutes, and adds the constant.
      const __m128i last = _mm_shuffle_epi32(keys_[i - 1], 0xff);
      const __m128i word = i % 2 ? _mm_aesenclast_si128(last, __m128i{})
                                 : _mm_aesenclast_si128(_mm_alignr_epi8(last, last, 1),
                                                        _mm_set1_epi32(1 << (i / 2 - 1)));
      const __m128i pairs = keys_[i - 2] ^ _mm_slli_si128(keys_[i - 2], 4);
      keys_[i] = pairs ^ _mm_slli_si128(pairs, 8) ^ word;
    }
  }

  __attribute__((target("aes"))) void next_group(u8* out) {
    __m128i blocks[8];
#pragma GCC unroll 8
    for (int j = 0; j < 8; ++j) blocks[j] = (counter_ + __m128i{j, 0}) ^ keys_[0];
    counter_ += __m128i{8, 0};
#pragma GCC unroll 16
    for (int i = 1; i < kRounds; ++i) {
#pragma GCC unroll 8
      for (__m128i& block : blocks) block = _mm_aesenc_si128(block, keys_[i]);
    }
#pragma GCC unroll 8
    for (int j = 0; j < 8; ++j)
      store(out + 16 * j, _mm_aesenclast_si128(blocks[j], keys_[kRounds]));
  }

 private:
  static constexpr int kRounds = 14;

  __m128i keys_[kRounds + 1], counter_ = {};
};
#endif

// Writes `size` bytes, at most 2^38, and wipes the seed. The cipher is left on the stack.
template <typename Cipher>
void stretch_by(u8* seed, size_t size, u8* out) {
  Cipher cipher(seed);
  wipe(seed, kSeedSize);
  for (; size >= Cipher::kGroupSize; size -= Cipher::kGroupSize, out += Cipher::kGroupSize) {
    cipher.next_group(out);
  }
  if (!size) return;
  u8 last[Cipher::kGroupSize];
  cipher.next_group(last);
  std::memcpy(out, last, size);
}

}  // namespace ciphers

struct Coins {
  // As `stretch_by`, with the quickest cipher here.
  static void stretch(u8* seed, size_t size, u8* out) {
#if defined(__AVX2__)
    if (__builtin_cpu_supports("aes")) return ciphers::stretch_by<ciphers::Aes256>(seed, size, out);
#endif
    ciphers::stretch_by<ciphers::ChaCha20>(seed, size, out);
  }
};

}  // namespace ntru
