// Between rows of 16-bit words, and vectors that hold the same word of every row.
#pragma once

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

#include "memory.hpp"

namespace ntru {

constexpr size_t kLanes = kLanesOf<u16>;
using Vector = VectorOf<u16>;

namespace lanes {

// Interleaves a and b within each run of eight lanes. A vector holds eight words of one row or,
// with 16 lanes, of two rows that are eight apart.
#if defined(__AVX2__)
inline void zip(Vector a, Vector b, Vector& low, Vector& high) {
  low = Vector(_mm256_unpacklo_epi16(__m256i(a), __m256i(b)));
  high = Vector(_mm256_unpackhi_epi16(__m256i(a), __m256i(b)));
}

inline Vector load_eight(const u16* const* rows, size_t word) {
  const __m256i low = _mm256_castsi128_si256(load<__m128i>(rows[0] + word));
  return Vector(_mm256_inserti128_si256(low, load<__m128i>(rows[8] + word), 1));
}

inline void store_eight(u16* const* rows, size_t word, Vector value) {
  store(rows[0] + word, _mm256_castsi256_si128(__m256i(value)));
  store(rows[8] + word, _mm256_extracti128_si256(__m256i(value), 1));
}
#else
inline void zip(Vector a, Vector b, Vector& low, Vector& high) {
#if defined(__ARM_NEON)
  const uint16x8x2_t both = vzipq_u16(uint16x8_t(a), uint16x8_t(b));
  low = Vector(both.val[0]), high = Vector(both.val[1]);
#else
  low = Vector{a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
  high = Vector{a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
#endif
}

inline Vector load_eight(const u16* const* rows, size_t word) {
  return load<Vector>(rows[0] + word);
}

inline void store_eight(u16* const* rows, size_t word, Vector value) {
  store(rows[0] + word, value);
}
#endif

// Three perfect shuffles transpose 8 x 8 words.
inline void transpose(Vector (&block)[8]) {
#pragma GCC unroll 3
  for (int round = 0; round < 3; ++round) {
    Vector next[8];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) zip(block[i], block[i + 4], next[2 * i], next[2 * i + 1]);
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) block[i] = next[i];
  }
}

// The last block overlaps the one before it.
inline size_t block_at(size_t word, size_t words) { return word + 8 <= words ? word : words - 8; }

}  // namespace lanes

// The first `words`, at least 8, of `ways` rows. The remaining lanes repeat the last row.
inline void to_lanes(const Rows<const u16>& rows, size_t ways, size_t words, Vector* out) {
  const u16* from[kLanes];
  for (size_t lane = 0; lane < kLanes; ++lane) from[lane] = rows[lane < ways ? lane : ways - 1];
  for (size_t word = 0; word < words; word += 8) {
    const size_t at = lanes::block_at(word, words);
    Vector block[8];
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) block[i] = lanes::load_eight(from + i, at);
    lanes::transpose(block);
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) out[at + i] = block[i];
  }
}

// The reverse, with each word shifted down. The remaining lanes are dropped.
inline void from_lanes(const Vector* vectors, size_t ways, size_t words, const Rows<u16>& rows,
                       int shift = 0) {
  const Buffer<u16> dropped(ways < kLanes ? words : 0);
  u16* to[kLanes];
  for (size_t lane = 0; lane < kLanes; ++lane) to[lane] = lane < ways ? rows[lane] : dropped;
  for (size_t word = 0; word < words; word += 8) {
    const size_t at = lanes::block_at(word, words);
    Vector block[8];
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) block[i] = vectors[at + i] >> shift;
    lanes::transpose(block);
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) lanes::store_eight(to + i, at, block[i]);
  }
}

}  // namespace ntru
