// A bitonic sorting network, with a list of keys in each vector lane. Which keys are compared
// depends only on their number.
#pragma once

#include <utility>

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
    sort_eights();
    for (size_t block = 16, layers = 4; block <= size; block *= 2, ++layers) {
      // The first pass takes the odd layers, so that every later one has three.
      const size_t first = (layers - 1) % 3 + 1;
      if (first == 1) pass<1, true>(block);
      if (first == 2) pass<2, true>(block);
      if (first == 3) pass<3, true>(block);
      for (size_t rest = block >> first; rest > 1; rest /= 8) pass<3, false>(rest);
    }
  }

  // The count of a network for `sort_one`, for so many keys.
  static size_t rows_of_one(size_t keys) {
    size_t rows = 8;
    while (rows * kWays < keys) rows *= 2;
    return rows;
  }

  // Sorts the keys of all lanes as one list, which then runs down the first lane, and the next.
  void sort_one() {
    sort();
    merge_lanes<2>();
  }

 private:
  // Merges each run of kBlock lanes, and then the longer runs.
  template <int kBlock>
  void merge_lanes() {
    Keys *low = keys_, *high = low + count_ - 1;
    for (; low < high; ++low, --high) {
      const Keys upper = (lane_numbers<std::int32_t>() & kBlock / 2) != 0;
      Keys least = *low, most = partners<kBlock - 1>(*high);
      order(least, most);
      *low = across<kBlock / 4>(upper ? most : least);
      *high = across<kBlock / 4>(partners<kBlock - 1>(upper ? least : most));
    }
    size_t rest = count_;
    for (; rest >= 8; rest /= 8) pass<3, false>(rest);
    if (rest == 4) pass<2, false>(rest);
    if (rest == 2) pass<1, false>(rest);
    if constexpr (kBlock < int(kWays)) merge_lanes<2 * kBlock>();
  }

  // Orders the lanes that are kGap apart, and then those that are closer.
  template <int kGap>
  static Keys across(Keys keys) {
    if constexpr (kGap == 0) {
      return keys;
    } else {
      Keys other = partners<kGap>(keys);
      order(keys, other);
      return across<kGap / 2>((lane_numbers<std::int32_t>() & kGap) != 0 ? other : keys);
    }
  }

  template <size_t kFlip, size_t... kLane>
  static Keys partners(Keys keys, std::index_sequence<kLane...>) {
    return Keys{keys[kLane ^ kFlip]...};
  }
  template <size_t kFlip>
  static Keys partners(Keys keys) {
    return partners<kFlip>(keys, std::make_index_sequence<kWays>());
  }

  static void order(Keys& low, Keys& high) {
    const Keys a = low, b = high;
    low = a < b ? a : b;
    high = a < b ? b : a;
  }

  // Batcher's 19 comparisons, in one pass over memory.
  void sort_eights() {
    static constexpr u8 kPairs[19][2] = {{0, 1}, {2, 3}, {4, 5}, {6, 7}, {0, 2}, {1, 3}, {4, 6},
                                         {5, 7}, {1, 2}, {5, 6}, {0, 4}, {1, 5}, {2, 6}, {3, 7},
                                         {2, 4}, {3, 5}, {1, 2}, {3, 4}, {5, 6}};
    for (Keys *keys = keys_, *end = keys + count_; keys < end; keys += 8) {
#pragma GCC unroll 19
      for (const auto& pair : kPairs) order(keys[pair[0]], keys[pair[1]]);
    }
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
