// SHA-1, SHA-256, SHA3-256 and ChaCha20, each in the registers of one thread.
#pragma once

#include "../host/native/rounds.hpp"
#include "words.cuh"

// SHA-1 if a digest has 5 words, and SHA-256 if it has 8. Its words are numbers, not bytes.
template <int kWords>
struct Sha {
  u32 state[kWords];

  __device__ Sha() {
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      state[i] = kWords == 5 ? ntru::sha::kSha1Start[i] : ntru::sha::kSha256Start[i];
    }
  }

  // Takes in the block whose word t is word_at(t), unless `taken` is false.
  template <typename WordAt>
  __device__ void absorb(WordAt word_at, bool taken = true) {
    constexpr int kRounds = kWords == 5 ? 80 : 64;
    const auto old = [&](int i) { return state[i % kWords]; };
    ntru::sha::Variables<u32> v{old(0), old(1), old(2), old(3), old(4), old(5), old(6), old(7)};
    u32 w[kRounds];
#pragma unroll
    for (int t = 0; t < 16; ++t) w[t] = word_at(t);
#pragma unroll
    for (int t = 0; t < kRounds; ++t) {
      if (t >= 16) w[t] = kWords == 5 ? ntru::sha::sha1_word(w, t) : ntru::sha::sha256_word(w, t);
      kWords == 5 ? v.sha1_round(t, w[t]) : v.sha256_round(t, w[t]);
    }
    const u32 added[] = {v.a, v.b, v.c, v.d, v.e, v.f, v.g, v.h};
#pragma unroll
    for (int i = 0; i < kWords; ++i) state[i] += choose(taken, added[i], 0);
  }

  // H(this digest || counter), for a big-endian counter of 2 or 4 bytes.
  template <int kCounterSize>
  __device__ Sha stream(u32 counter) const {
    const u64 ending = (u64{counter} << 1 | 1) << (63 - 8 * kCounterSize);
    Sha next;
    next.absorb([&](int t) -> u32 {
      if (t < kWords) return state[t];
      if (t < kWords + 2) return ending >> 32 * (kWords + 1 - t);
      return t == 15 ? 32 * kWords + 8 * kCounterSize : 0;
    });
    return next;
  }
};

__device__ inline void keccak_round(u64 (&state)[25], u64 constant) {
  using namespace ntru::keccak;
  u64 parity[5], theta[5], rows[5][5];
#pragma unroll
  for (int x = 0; x < 5; ++x) {
    parity[x] = state[x] ^ state[x + 5] ^ state[x + 10] ^ state[x + 15] ^ state[x + 20];
  }
#pragma unroll
  for (int x = 0; x < 5; ++x) theta[x] = theta_of(parity, x);
#pragma unroll
  for (int i = 0; i < 25; ++i) rows[i / 5][i % 5] = moved(state, theta, i % 5, i / 5);
#pragma unroll
  for (int i = 0; i < 25; ++i) state[i] = chi(rows[i / 5], i % 5);
  state[0] ^= constant;
}

// A message of kSize bytes with room for SHA3-256's padding. It must start as zeros.
template <int kSize>
struct Sha3Input : String<round_up(kSize + 1, 136)> {
  static constexpr int kBlocks = kSize / 136 + 1;

  __device__ void pad() {
    this->bytes()[kSize] = 0x06;
    this->bytes()[136 * kBlocks - 1] |= 0x80;
  }

  __device__ String<32> digest() const {
    const auto* next = reinterpret_cast<const uint2*>(this->words);
    u64 state[25] = {};
#pragma unroll 1
    for (int block = 0; block < kBlocks; ++block, next += 17) {
#pragma unroll
      for (int i = 0; i < 17; ++i) state[i] ^= next[i].x | u64{next[i].y} << 32;
#pragma unroll 1
      for (const u64 constant : ntru::keccak::kConstants.round) keccak_round(state, constant);
    }
    String<32> result;
#pragma unroll
    for (int i = 0; i < 8; ++i) result.words[i] = state[i / 2] >> 32 * (i % 2);
    return result;
  }
};

// A block of ChaCha20 (RFC 8439), with the call's seed as its key and the operation's number as its
// nonce.
__device__ inline String<64> random_block(const u32* seed, i64 operation, u32 block) {
  u32 start[16] = {}, x[16];
#pragma unroll
  for (int i = 0; i < 12; ++i) start[i] = i < 4 ? ntru::chacha::kConstants[i] : seed[i - 4];
  start[12] = block, start[13] = operation, start[14] = operation >> 32;
#pragma unroll
  for (int i = 0; i < 16; ++i) x[i] = start[i];
#pragma unroll 1
  for (int pair = 0; pair < 10; ++pair) ntru::chacha::double_round(x);
  String<64> result;
#pragma unroll
  for (int i = 0; i < 16; ++i) result.words[i] = x[i] + start[i];
  return result;
}
