// The compression functions of FIPS 180-4, for one message or for one in each vector lane. No
// branch or address depends on the state or the block.
//
// `Word` is u32 or Words. `w` starts with the block, and has room for the whole message schedule.
// Without kExpand it holds that already, from an earlier call with the same block.
#pragma once

#include "memory.hpp"
#include "rounds.hpp"

namespace ntru::sha {

using Words = VectorOf<u32>;

constexpr size_t kBlock = 64;     // In bytes.
constexpr size_t kSchedule = 80;  // In words: the longer of the two.

// It needs so few operations that in lanes it beats a processor's own SHA instructions.
template <bool kExpand = true, class Word>
__attribute__((noinline)) void sha1(Word* __restrict state, Word* __restrict w) {
  Variables<Word> v{state[0], state[1], state[2], state[3], state[4], {}, {}, {}};
#pragma GCC unroll 80
  for (int t = 0; t < 80; ++t) {
    if (kExpand && t >= 16) w[t] = sha1_word(w, t);
    v.sha1_round(t, w[t]);
  }
  state[0] += v.a, state[1] += v.b, state[2] += v.c, state[3] += v.d, state[4] += v.e;
}

template <bool kExpand = true, class Word>
__attribute__((noinline)) void sha256(Word* __restrict state, Word* __restrict w) {
  Variables<Word> v{state[0], state[1], state[2], state[3], state[4], state[5], state[6], state[7]};
  for (int first = 0; first < 64; first += 8) {
#pragma GCC unroll 8
    for (int t = first; t < first + 8; ++t) {
      if (kExpand && first < 48) w[t + 16] = sha256_word(w, t + 16);
      v.sha256_round(t, w[t]);
    }
  }
  state[0] += v.a, state[1] += v.b, state[2] += v.c, state[3] += v.d;
  state[4] += v.e, state[5] += v.f, state[6] += v.g, state[7] += v.h;
}

// Either of them as OpenSSL offers it, for where OpenSSL does not.
template <size_t kDigestSize>
void transform(u32* state, const u8* block) {
  u32 w[kSchedule];
  for (size_t t = 0; t < 16; ++t) w[t] = __builtin_bswap32(load<u32>(block + 4 * t));
  kDigestSize == 20 ? sha1(state, w) : sha256(state, w);
}

}  // namespace ntru::sha
