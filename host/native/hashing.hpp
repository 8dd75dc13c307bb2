// Seeds expanded to hash blocks, on OpenSSL's bare compression functions.
//
// Every block of a seed starts from one midstate, and nothing is fetched or allocated for a hash.
#pragma once

#include "memory.hpp"

namespace ntru {

struct Hash {
  void (*compress)(u32* state, const u8* block);  // SHA1_Transform or SHA256_Transform.
  size_t size;                                    // Of a digest: 20 or 32.
};

// Block j is H(seed || j), or H(H(seed) || j).
struct Stream {
  size_t hashes_seed;
  size_t counter_size;  // At most 4.
  size_t counter_big;
};

class Expander {
 public:
  static constexpr size_t kBlock = 64;

  Expander(const Hash& hash, size_t most_blocks)
      : hash_(hash),
        midstate_(1),
        states_(most_blocks),
        short_states_(most_blocks),
        tail_(2 * kBlock),
        tails_(2 * kBlock * most_blocks),
        digest_(2 * kBlock) {}

  // The seed is followed by zeros up to kBlock bytes past `most`. If `size` is secret, `most` is
  // its public limit, and every size then costs the same compressions; if not, they are equal.
  void start(const Stream& stream, const u8* seed, size_t size, size_t most, bool secret_size) {
    counter_big_ = stream.counter_big;
    if (!stream.hashes_seed) return absorb(seed, size, most, secret_size, stream.counter_size);
    absorb(seed, size, most, secret_size, 0);
    blocks(0, 1, digest_);
    absorb(digest_, hash_.size, hash_.size, false, stream.counter_size);
  }

  // Writes `count` blocks from number `first` on.
  void blocks(size_t first, size_t count, u8* out) {
    finish(first, count);
    const State* states = states_;
    for (size_t j = 0, size = hash_.size; j < count; ++j, out += size) {
      State state = states[j];
      for (u32& word : state.words) word = __builtin_bswap32(word);
      store(out, state);
    }
  }

  // Writes the same bytes, last to first. Both forms write 12 zeros after a SHA-1 digest.
  void blocks_reversed(size_t first, size_t count, u8* out) {
    finish(first, count);
    const State* states = states_;
    for (size_t j = count, size = hash_.size; j-- > 0; out += size) {
      const u32* w = states[j].words;
      store(out, size == 20 ? State{{w[4], w[3], w[2], w[1], w[0]}}
                            : State{{w[7], w[6], w[5], w[4], w[3], w[2], w[1], w[0]}});
    }
  }

 private:
  struct State {
    u32 words[8];
  };

  struct Tail {
    u8 bytes[2 * kBlock];
  };

  static void take_if(bool condition, const State& from, State& to) {
    const u32 mask = mask_if<u32>(condition);
    for (size_t w = 0; w < 8; ++w) to.words[w] ^= (to.words[w] ^ from.words[w]) & mask;
  }

  // Compresses the seed's whole blocks, and pads the rest with room for a counter.
  void absorb(const u8* seed, size_t size, size_t most, bool secret_size, size_t counter_size) {
    // FIPS 180-4, section 5.3.
    static constexpr State kSha1 = {{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0}};
    static constexpr State kSha256 = {{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f,
                                       0x9b05688c, 0x1f83d9ab, 0x5be0cd19}};
    State& running = states_[0];
    midstate_[0] = running = hash_.size == 20 ? kSha1 : kSha256;
    for (size_t block = 0; block < most / kBlock; ++block) {
      hash_.compress(running.words, seed + block * kBlock);
      take_if(block < size / kBlock, running, midstate_[0]);
    }

    counter_at_ = size % kBlock;
    counter_size_ = counter_size;
    secret_size_ = secret_size;
    long_tail_ = counter_at_ + counter_size + 1 + sizeof(u64) > kBlock;
    std::memcpy(tail_, seed + (size - counter_at_), kBlock);
    std::memset(tail_ + kBlock, 0, kBlock);
    tail_[counter_at_ + counter_size] = 0x80;
    const size_t end = kBlock + (kBlock & mask_if<size_t>(long_tail_));
    store(tail_ + (end - sizeof(u64)), __builtin_bswap64(8 * u64(size + counter_size)));
  }

  // All inputs are laid out first, and then independent compressions follow one another, so that
  // the processor overlaps them.
  void finish(size_t first, size_t count) {
    State* states = states_;
    u8* tails = tails_;
    const State midstate = midstate_[0];
    const Tail tail = load<Tail>(tail_);
    const size_t counter_at = counter_at_;
    const u32 after_counter = load<u32>(tail_ + counter_at);
    const bool big = counter_big_;
    const unsigned unused_bits = 32 - 8 * counter_size_;
    for (size_t j = 0; j < count; ++j) {
      const u32 counter = big ? u64(__builtin_bswap32(first + j)) >> unused_bits : first + j;
      states[j] = midstate;
      store(tails + sizeof tail * j, tail);
      store(tails + sizeof tail * j + counter_at, after_counter | counter);
    }
    for (size_t j = 0; j < count; ++j) hash_.compress(states[j].words, tails + 2 * kBlock * j);
    if (secret_size_) {
      std::memcpy(short_states_, states, count * sizeof(State));
    } else if (!long_tail_) {
      return;
    }
    for (size_t j = 0; j < count; ++j) {
      hash_.compress(states[j].words, tails + 2 * kBlock * j + kBlock);
    }
    if (!secret_size_) return;
    for (size_t j = 0; j < count; ++j) take_if(!long_tail_, short_states_[j], states[j]);
  }

  Hash hash_;
  Buffer<State> midstate_, states_, short_states_;
  Buffer<u8> tail_, tails_, digest_;
  size_t counter_at_ = 0, counter_size_ = 0;
  bool counter_big_ = false, secret_size_ = false, long_tail_ = false;
};

}  // namespace ntru
