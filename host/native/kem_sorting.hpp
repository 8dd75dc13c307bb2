// The fixed-weight sampler: it sorts the coefficients by random keys, a polynomial in each lane.
#pragma once

#include "sorting.hpp"

namespace ntru::kem {

class Shuffler {
 public:
  static constexpr size_t kWays = SortingNetwork::kWays;

  // Of `count` coefficients, weight / 2 become 1 and as many become 2.
  Shuffler(size_t count, size_t weight)
      : count_(count), weight_(weight), network_(count), bytes_(kWays * 4 * count) {}

  // Takes `count` fields of 30 bits.
  void assign(size_t way, const u8* coins) {
    std::memcpy(bytes_ + way * 4 * count_, coins, ceil_div(30 * count_, 8));
  }

  void run() {
    make_keys();
    network_.sort();
  }

  void digits(size_t way, u8* __restrict out) const {
    const Keys* keys = network_.keys();
    for (size_t i = 0, count = count_; i < count; ++i) out[i] = keys[i][way] & 3;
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

  size_t count_, weight_;
  SortingNetwork network_;
  Buffer<u8> bytes_;
};

}  // namespace ntru::kem
