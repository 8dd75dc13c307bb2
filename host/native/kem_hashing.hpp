// SHA3-256 (FIPS 202) of several messages of one length, a message in each vector lane.
//
// OpenSSL hashes one message at a time, which took as long as the rest of a decapsulation.
#pragma once

#include "keccak.hpp"

namespace ntru::kem {

class Sha3 {
 public:
  static constexpr size_t kWays = kLanesOf<u64>;

  // For up to `count` messages at a time.
  Sha3(size_t size, size_t count)
      : padded_(round_up(size + 1, kRate)),
        room_(count == 1 ? 1 : kWays),
        messages_(room_ * padded_),
        state_(50 * room_) {
    for (size_t way = 0; way < room_; ++way) {
      message(way)[size] = 0x06;
      message(way)[padded_ - 1] |= 0x80;
    }
  }

  // Where the caller writes exactly `size` bytes before each `run`.
  u8* message(size_t way) const { return messages_ + way * padded_; }

  void run() { run_or(*this, nullptr); }

  // Where a mask is all ones, it hashes the message of `shorter` instead. That takes the place of
  // the last blocks, before which the state is cleared, so the choice shows in nothing.
  void run_or(const Sha3& shorter, const u64* masks) {
    if (room_ == 1) return absorb<u64>(shorter, masks);
    absorb<VectorOf<u64>>(shorter, masks);
  }

  void digest(size_t way, u8* out) const {
    for (size_t w = 0; w < 4; ++w) store(out + 8 * w, state_[w * room_ + way]);
  }

 private:
  static constexpr size_t kRate = 136;

  template <typename Words>
  Words words_at(size_t offset) const {
    if constexpr (sizeof(Words) == sizeof(u64)) {
      return load<u64>(messages_ + offset);
    } else {
      Words words = {};
      for (size_t way = 0; way < kWays; ++way) words[way] = load<u64>(message(way) + offset);
      return words;
    }
  }

  template <typename Words>
  void absorb(const Sha3& shorter, const u64* masks) {
    auto* state = reinterpret_cast<Words*>(static_cast<u64*>(state_));
    const size_t fork = masks ? padded_ - shorter.padded_ : padded_;
    const Words mask = masks ? load<Words>(masks) : Words{};
    for (size_t i = 0; i < 25; ++i) state[i] = Words{};
    for (size_t block = 0; block < padded_; block += kRate) {
      for (size_t i = 0; block == fork && i < 25; ++i) state[i] &= ~mask;
      for (size_t i = 0, at = block; i < kRate / 8; ++i, at += 8) {
        Words words = words_at<Words>(at);
        if (block >= fork) words ^= (words ^ shorter.words_at<Words>(at - fork)) & mask;
        state[i] ^= words;
      }
      keccak::permute(state);
    }
  }

  size_t padded_, room_;
  Buffer<u8> messages_;
  Buffer<u64> state_;
};

}  // namespace ntru::kem
