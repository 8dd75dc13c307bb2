// The checksum of a call's command words.
#pragma once

#include "protocol.hpp"

namespace ntru {

/// An XOR of 32-bit groups. Each is rotated by its place in the word and in the stream, which costs
/// only wiring and makes order count.
template <int BusBits>
class RunningChecksum {
 public:
  void add(const ap_uint<BusBits>& word) {
    NTRU_INLINE
    unsigned sum = rotate_left(unsigned(sum_), 1);
    for (int group = 0; group < BusBits / 32; ++group) {
      NTRU_UNROLL
      const unsigned value = unsigned(get_field<32>(word, 32 * group));
      sum ^= rotate_left(value, protocol::kGroupRotation * group % 32);
    }
    sum_ = sum;
  }

  bool is_zero() const {
    NTRU_INLINE
    return sum_ == 0;
  }

 private:
  ap_uint<32> sum_ = 0;
};

}  // namespace ntru
