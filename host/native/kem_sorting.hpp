// The fixed-weight sampler: it sorts the coefficients by random keys, a polynomial in each lane.
#pragma once

#include "sorting.hpp"

namespace ntru::kem {

class Shuffler {
 public:
  static constexpr size_t kWays = SortingNetwork::kWays;
  static constexpr size_t kFewest = kWays / 2 + 1;  // That repay the empty lanes.

  // Of `count` coefficients, weight / 2 become 1 and as many become 2.
  Shuffler(size_t count, size_t weight)
      : count_(count),
        weight_(weight),
        network_(count),
        bytes_(kWays * 4 * count),
        tags_(count / 16) {}

  // Takes `count` fields of 30 bits.
  void assign(size_t way, const u8* coins) {
    std::memcpy(bytes_ + way * 4 * count_, coins, ceil_div(30 * count_, 8));
  }

  void run() {
    make_keys();
    network_.sort();
    gather_tags();
  }

  // `out` has slack.
  void digits(size_t way, u8* __restrict out) const {
    const Words* tags = tags_;
    for (size_t i = 0, count = count_; i < count; i += 16, ++tags) {
      const u64 low = (*tags)[way], both = low | low >> 2 << 32;
      store(out + i, both & 0x0303030303030303);
      store(out + i + 8, both >> 4 & 0x0303030303030303);
    }
    std::memset(out + count_, 0, 16);
  }

 private:
  using Keys = SortingNetwork::Keys;
  using Words = VectorOf<u32>;

  // Four fields fill 15 bytes.
  void make_keys() {
    Keys* __restrict keys = network_.keys();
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
  }

  // Tag 4 j + b of every 16 goes to bit 2 j of byte b.
  void gather_tags() {
    const Keys* keys = network_.keys();
    for (size_t word = 0; 16 * word < count_; ++word, keys += 16) {
      Words tags = {};
#pragma GCC unroll 16
      for (int i = 0; i < 16; ++i) tags |= (Words(keys[i]) & 3) << (i % 4 * 8 + i / 4 * 2);
      tags_[word] = tags;
    }
  }

  size_t count_, weight_;
  SortingNetwork network_;
  Buffer<u8> bytes_;
  Buffer<Words> tags_;
};

// The same for one polynomial, which is spread over the lanes.
inline void shuffle_one(size_t count, size_t weight, const u8* coins, u8* __restrict digits) {
  constexpr size_t kWays = SortingNetwork::kWays;
  const size_t size = ceil_div(30 * count, 8), rows = SortingNetwork::rows_of_one(count);
  const Buffer<u8> bytes(size);
  std::memcpy(bytes, coins, size);
  SortingNetwork network(rows);
  auto* keys = reinterpret_cast<u32*>(network.keys());
  const u8* from = bytes;
  for (size_t i = 0; i < count; i += 4, from += 15) {
    const u64 low = load<u64>(from), high = load<u64>(from + 7);
    keys[i] = low << 2, keys[i + 1] = low >> 30 << 2;
    keys[i + 2] = high >> 4 << 2, keys[i + 3] = high >> 34 << 2;
  }
  for (size_t i = 0; i < weight; ++i) keys[i] |= i < weight / 2 ? 1 : 2;
  for (size_t i = count; i < rows * kWays; ++i) keys[i] = INT32_MAX;
  network.sort_one();
  for (size_t way = 0; way * rows < count; ++way) {
    const size_t left = count - way * rows;
    for (size_t i = 0, end = left < rows ? left : rows; i < end; ++i) {
      digits[way * rows + i] = keys[i * kWays + way] & 3;
    }
  }
}

}  // namespace ntru::kem
