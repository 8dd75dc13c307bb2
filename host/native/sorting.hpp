// A bitonic sorting network, with a list of keys in each vector lane. Which keys are compared
// depends only on their number.
#pragma once

#include "memory.hpp"

namespace ntru {

class SortingNetwork {
 public:
  using Keys = VectorOf<std::int32_t>;
  static constexpr size_t kWays = kLanesOf<std::int32_t>;

  explicit SortingNetwork(size_t count) : count_(count), keys_(2 * count) {}

  // `count` of them, with slack.
  Keys* keys() const { return keys_; }

  void sort() {
    size_t size = 8;
    while (size < count_) size *= 2;
    // The padding sorts last, and so never moves.
    for (size_t i = count_; i < size; ++i) keys_[i] = Keys{} + INT32_MAX;
    for (size_t block = 2, layers = 1; block <= size; block *= 2, ++layers) {
      // The first pass takes the odd layers, so that every later one has three.
      const size_t first = (layers - 1) % 3 + 1;
      if (first == 1) pass<1, true>(block);
      if (first == 2) pass<2, true>(block);
      if (first == 3) pass<3, true>(block);
      for (size_t rest = block >> first; rest > 1; rest /= 8) pass<3, false>(rest);
    }
  }

 private:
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

  size_t count_;
  Buffer<Keys> keys_;
};

}  // namespace ntru
