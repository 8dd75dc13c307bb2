// SHA3-256 (FIPS 202) of several messages of one length, a message in each vector lane.
//
// OpenSSL hashes one message at a time, which took as long as the rest of a decapsulation.
#pragma once

#include "memory.hpp"

namespace ntru::kem {

class Sha3 {
 public:
#if defined(__AVX2__)
  static constexpr size_t kWays = 4;
#else
  static constexpr size_t kWays = 2;
#endif

  explicit Sha3(size_t size)
      : padded_(round_up(size + 1, kRate)), messages_(kWays * padded_), state_(50) {
    for (size_t way = 0; way < kWays; ++way) {
      message(way)[size] = 0x06;
      message(way)[padded_ - 1] |= 0x80;
    }
  }

  // Where the caller writes exactly `size` bytes before each `run`.
  u8* message(size_t way) const { return messages_ + way * padded_; }

  void run() {
    Words* state = state_;
    for (size_t i = 0; i < 25; ++i) state[i] = Words{};
    for (size_t block = 0; block < padded_; block += kRate) {
      for (size_t i = 0; i < kRate / 8; ++i) {
        Words words = {};
        for (size_t way = 0; way < kWays; ++way) {
          words[way] = load<u64>(message(way) + block + 8 * i);
        }
        state[i] ^= words;
      }
      for (size_t pair = 0; pair < 12; ++pair) {
        round(state, state + 25, kConstants.round[2 * pair]);
        round(state + 25, state, kConstants.round[2 * pair + 1]);
      }
    }
  }

  u64 digest_word(size_t way, size_t word) const { return state_[word][way]; }

 private:
  using Words = u64 __attribute__((vector_size(8 * kWays)));
  static constexpr size_t kRate = 136;

  struct Constants {
    u64 round[24];
    unsigned rotation[25];
  };

  // Algorithms 2 and 5 of the standard.
  static constexpr Constants kConstants = [] {
    Constants all = {};
    for (unsigned t = 0, x = 1, y = 0; t < 24; ++t) {
      all.rotation[x + 5 * y] = (t + 1) * (t + 2) / 2 % 64;
      const unsigned next_y = (2 * x + 3 * y) % 5;
      x = y;
      y = next_y;
    }
    for (unsigned t = 0, lfsr = 1; t < 24 * 7; ++t) {
      all.round[t / 7] |= u64(lfsr & 1) << ((1 << t % 7) - 1);
      lfsr = lfsr << 1 ^ (lfsr >> 7) * 0x171;
    }
    return all;
  }();

  static Words rotated(Words words, unsigned by) { return words << by | words >> (64 - by) % 64; }

  __attribute__((noinline)) static void round(const Words* __restrict from, Words* __restrict to,
                                              u64 constant) {
    Words parity[5], theta[5];
#pragma GCC unroll 5
    for (int x = 0; x < 5; ++x) {
      parity[x] = from[x] ^ from[x + 5] ^ from[x + 10] ^ from[x + 15] ^ from[x + 20];
    }
#pragma GCC unroll 5
    for (int x = 0; x < 5; ++x) theta[x] = parity[(x + 4) % 5] ^ rotated(parity[(x + 1) % 5], 1);
    __asm__("" : "+r"(from));  // Loading the state again is cheaper than spilling it.
#pragma GCC unroll 5
    for (int y = 0; y < 5; ++y) {
      Words row[5];
#pragma GCC unroll 5
      for (int x = 0; x < 5; ++x) {
        const int column = (x + 3 * y) % 5, source = column + 5 * x;
        row[x] = rotated(from[source] ^ theta[column], kConstants.rotation[source]);
      }
#pragma GCC unroll 5
      for (int x = 0; x < 5; ++x) to[x + 5 * y] = row[x] ^ (~row[(x + 1) % 5] & row[(x + 2) % 5]);
    }
    to[0] ^= constant;
  }

  size_t padded_;
  Buffer<u8> messages_;
  Buffer<Words> state_;
};

}  // namespace ntru::kem
