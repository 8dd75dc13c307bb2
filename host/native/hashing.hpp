// Seeds expanded to hash blocks, on bare compression functions.
//
// Every block of a seed starts from one midstate, and nothing is fetched or allocated for a hash.
// No branch or address depends on a seed, nor on its size where that is secret.
#pragma once

#include "oblivious.hpp"
#include "sha.hpp"

namespace ntru {

struct Hash {
  void (*compress)(u32* state, const u8* block);  // OpenSSL's SHA*_Transform, or null for ours.
  size_t size;                                    // Of a digest: 20 or 32.

  const u32* start() const { return size == 20 ? sha::kSha1Start : sha::kSha256Start; }
  Hash or_ours() const {
    return {compress ? compress : size == 20 ? sha::transform<20> : sha::transform<32>, size};
  }
};

// Block j is H(seed || j), or H(H(seed) || j). j is below 256, and is big-endian only in the
// second.
struct Stream {
  size_t hashes_seed;
  size_t counter_size;
  size_t counter_big;
};

// Its bytes are followed by zeros, up to a block past `most`.
struct Seed {
  const u8* bytes;
  size_t size;
  size_t most;       // The public limit of a secret size. Otherwise the size itself.
  bool secret_size;  // Then every size costs the same compressions.
};

class Expander {
 public:
  static constexpr size_t kBlock = sha::kBlock;

  Expander(const Hash& hash, size_t most_blocks)
      : hash_(hash.or_ours()),
        midstate_(1),
        states_(most_blocks),
        short_states_(most_blocks),
        tail_(2 * kBlock),
        counter_mask_(2 * kBlock),
        tails_(2 * kBlock * most_blocks),
        digest_(2 * kBlock) {}

  void start(const Stream& stream, const Seed& seed) {
    if (!stream.hashes_seed) return absorb(seed, stream);
    absorb(seed, {});
    blocks(0, 1, digest_);
    absorb({digest_, hash_.size, hash_.size, false}, stream);
  }

  // Writes `count` blocks from number `first` on, and 12 bytes more after a SHA-1 digest.
  void blocks(size_t first, size_t count, u8* out) {
    finish(first, count);
    const State* states = states_;
    for (size_t j = 0, size = hash_.size; j < count; ++j, out += size) {
      State state = states[j];
      for (u32& word : state.words) word = __builtin_bswap32(word);
      store(out, state);
    }
  }

  // Writes the same bytes, last to first.
  void blocks_reversed(size_t first, size_t count, u8* out) {
    finish(first, count);
    const State* states = states_;
    for (size_t j = count, size = hash_.size; j-- > 0; out += size) {
      const u32* last = states[j].words + (size / sizeof(u32) - 1);
      for (size_t w = 0; w < 5; ++w) store(out + w * sizeof(u32), *(last - w));
      if (size == 20) continue;
      for (size_t w = 5; w < 8; ++w) store(out + w * sizeof(u32), *(last - w));
    }
  }

 private:
  using Bytes = VectorOf<u8>;

  struct State {
    u32 words[8];
  };

  static void take_if(u32 mask, const State& from, State& to) {
    for (size_t w = 0; w < 8; ++w) to.words[w] ^= (to.words[w] ^ from.words[w]) & mask;
  }

  // Compresses the seed's whole blocks, and pads the rest with room for a counter.
  void absorb(const Seed& seed, const Stream& stream) {
    State& running = states_[0];
    midstate_[0] = running = load<State>(hash_.start());
    u8* tail = tail_;
    std::memcpy(tail, seed.bytes, kBlock);
    std::memset(tail + kBlock, 0, kBlock);
    for (size_t end = kBlock; end <= seed.most; end += kBlock) {
      hash_.compress(running.words, seed.bytes + (end - kBlock));
      const u32 is_whole = mask_if<u32>(end <= seed.size);
      take_if(is_whole, running, midstate_[0]);
      choose_bytes(is_whole, tail, seed.bytes + end, kBlock, tail);
    }

    const u8 padding_at = seed.size % kBlock + stream.counter_size;
    const u8 counter_at = stream.counter_big ? padding_at - 1 : seed.size % kBlock;
    for (size_t at = 0; at < 2 * kBlock; at += kVectorBytes) {
      const Bytes places = lane_numbers<u8>() + u8(at);
      store(tail + at, load<Bytes>(tail + at) | (Bytes(places == padding_at) & 0x80));
      store(counter_mask_ + at, places == counter_at);
    }

    // The length ends the first block if it fits there, and otherwise a second.
    constexpr size_t kLengthAt = kBlock - sizeof(u64);
    const u64 length = __builtin_bswap64(8 * u64(seed.size + stream.counter_size));
    const u64 fits = mask_if<u64>(padding_at < kLengthAt);
    store(tail + kLengthAt, load<u64>(tail + kLengthAt) | (length & fits));
    store(tail + kBlock + kLengthAt, length);
    is_short_ = fits;
    may_be_long_ = seed.secret_size || seed.most % kBlock + stream.counter_size >= kLengthAt;
  }

  void finish(size_t first, size_t count) {
    // A vector's worth of SHA-1 costs about what three blocks do one by one.
    const bool suits_lanes = kHasVectorUnit && hash_.size == 20;
    const size_t rest = !suits_lanes                ? count
                        : count % kLanesOf<u32> < 3 ? count % kLanesOf<u32>
                                                    : 0;
    finish_in_lanes(first, count - rest);
    finish_one_by_one(first + count - rest, rest, states_ + (count - rest));
  }

  void finish_one_by_one(size_t first, size_t count, State* states) {
    // All inputs are laid out first, and then independent compressions follow one another, so that
    // the processor overlaps them.
    u8* tails = tails_;
    const u8 *tail = tail_, *counter_mask = counter_mask_;
    for (size_t j = 0; j < count; ++j) {
      states[j] = midstate_[0];
      for (size_t at = 0; at < 2 * kBlock; at += kVectorBytes) {
        const Bytes counter = load<Bytes>(counter_mask + at) & u8(first + j);
        store(tails + 2 * kBlock * j + at, load<Bytes>(tail + at) | counter);
      }
    }
    for (size_t j = 0; j < count; ++j) hash_.compress(states[j].words, tails + 2 * kBlock * j);
    if (!may_be_long_) return;
    std::memcpy(short_states_, states, count * sizeof(State));
    for (size_t j = 0; j < count; ++j) {
      hash_.compress(states[j].words, tails + 2 * kBlock * j + kBlock);
    }
    for (size_t j = 0; j < count; ++j) take_if(is_short_, short_states_[j], states[j]);
  }

  void finish_in_lanes(size_t first, size_t count) {
    using sha::Words;
    const auto word = [](const u8* at) { return __builtin_bswap32(load<u32>(at)); };
    for (size_t done = 0; done < count; done += kLanesOf<u32>) {
      const Words counters = (lane_numbers<u32>() + u32(first + done)) * 0x01010101;
      Words state[5], block[sha::kSchedule];
      const auto compress = [&](size_t at, Words* into) {
        for (size_t w = 0; w < 16; ++w, at += 4) {
          block[w] = (counters & word(counter_mask_ + at)) | word(tail_ + at);
        }
        sha::sha1(into, block);
      };
      for (size_t w = 0; w < 5; ++w) state[w] = Words{} + midstate_[0].words[w];
      compress(0, state);
      if (may_be_long_) {
        Words longer[5];
        std::memcpy(longer, state, sizeof state);
        compress(kBlock, longer);
        for (size_t w = 0; w < 5; ++w) state[w] = longer[w] ^ ((longer[w] ^ state[w]) & is_short_);
      }
      State* states = states_ + done;
      for (size_t lane = 0; lane < kLanesOf<u32>; ++lane) {
        for (size_t w = 0; w < 5; ++w) states[lane].words[w] = state[w][lane];
      }
    }
  }

  Hash hash_;
  Buffer<State> midstate_, states_, short_states_;
  Buffer<u8> tail_;          // The last one or two blocks, with a counter of 0.
  Buffer<u8> counter_mask_;  // All ones at the counter's low byte.
  Buffer<u8> tails_, digest_;
  u32 is_short_ = 0;  // All ones if the tail is one block.
  bool may_be_long_ = false;
};

}  // namespace ntru
