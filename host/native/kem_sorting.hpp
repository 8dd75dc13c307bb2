// The fixed-weight sampler: a bitonic sorting network, with a polynomial in each vector lane.
// Which keys are compared depends only on their number.
#pragma once

#include "memory.hpp"

namespace ntru::kem {

class Shuffler {
 public:
#if defined(__AVX2__)
  static constexpr size_t kWays = 8;
#else
  static constexpr size_t kWays = 4;
#endif

  // Of `count` coefficients, weight / 2 become 1 and as many become 2.
  Shuffler(size_t count, size_t weight)
      : count_(count), weight_(weight), keys_(2 * count), bytes_(kWays * 4 * count) {}

  // Takes `count` fields of 30 bits.
  void assign(size_t way, const u8* coins) {
    std::memcpy(bytes_ + way * 4 * count_, coins, ceil_div(30 * count_, 8));
  }

  void run() {
    size_t size = 8;
    while (size < count_) size *= 2;
    make_keys(size);
    for (size_t block = 2, layers = 1; block <= size; block *= 2, ++layers) {
      // The first pass takes the odd layers, so that every later one has three.
      const size_t first = (layers - 1) % 3 + 1;
      if (first == 1) pass<1, true>(block);
      if (first == 2) pass<2, true>(block);
      if (first == 3) pass<3, true>(block);
      for (size_t rest = block >> first; rest > 1; rest /= 8) pass<3, false>(rest);
    }
  }

  void digits(size_t way, u8* __restrict out) const {
    const Keys* keys = keys_;
    for (size_t i = 0, count = count_; i < count; ++i) out[i] = keys[i][way] & 3;
  }

 private:
  using Keys = std::int32_t __attribute__((vector_size(4 * kWays)));
  using Words = u32 __attribute__((vector_size(4 * kWays)));

  // Four fields fill 15 bytes. The padding up to `size` sorts last, and so never moves.
  void make_keys(size_t size) {
    Keys* __restrict keys = keys_;
    const u8* bytes = bytes_;
    const size_t count = count_;
    for (size_t i = 0; i < count; i += 4, bytes += 15) {
      Words words[4] = {};
#pragma GCC unroll 4
      for (size_t w = 0; w < 4; ++w) {
        for (size_t way = 0; way < kWays; ++way) {
          words[w][way] = load<u32>(bytes + way * 4 * count + 4 * w);
        }
      }
      keys[i] = Keys(words[0] << 2);
      keys[i + 1] = Keys((words[0] >> 30 | words[1] << 2) << 2);
      keys[i + 2] = Keys((words[1] >> 28 | words[2] << 4) << 2);
      keys[i + 3] = Keys((words[2] >> 26 | words[3] << 6) << 2);
    }
    for (size_t i = 0, weight = weight_; i < weight; ++i) keys[i] |= i < weight / 2 ? 1 : 2;
    for (size_t i = count; i < size; ++i) keys[i] = Keys{} + INT32_MAX;
  }

  static void order(Keys& low, Keys& high) {
    const Keys a = low, b = high;
    low = a < b ? a : b;
    high = a < b ? b : a;
  }

  // The first kLayers layers of merging each block, in registers. With kMirror the block is two
  // sorted halves, and its first layer pairs keys that are equally far from the middle.
  template <int kLayers, bool kMirror>
  void pass(size_t block) {
    constexpr int kHeld = 1 << kLayers;
    const size_t stride = block / kHeld;
    for (Keys *keys = keys_, *end = keys + count_; keys < end; keys += block) {
      if (keys + stride >= end) break;  // Every pair has padding above it.
      for (size_t offset = 0; offset < stride; ++offset) {
        const size_t upper = kMirror ? stride - 1 - offset : offset;
        const auto at = [&](int j) { return j * stride + (j < kHeld / 2 ? offset : upper); };
        Keys held[kHeld];
#pragma GCC unroll 8
        for (int j = 0; j < kHeld; ++j) held[j] = keys[at(j)];
#pragma GCC unroll 3
        for (int layer = 1; layer <= kLayers; ++layer) {
          const int gap = kHeld >> layer, partner = kMirror && layer == 1 ? kHeld - 1 : gap;
#pragma GCC unroll 8
          for (int j = 0; j < kHeld; ++j) {
            if (!(j & gap)) order(held[j], held[j ^ partner]);
          }
        }
#pragma GCC unroll 8
        for (int j = 0; j < kHeld; ++j) keys[at(j)] = held[j];
      }
    }
  }

  size_t count_, weight_;
  Buffer<Keys> keys_;
  Buffer<u8> bytes_;
};

}  // namespace ntru::kem
