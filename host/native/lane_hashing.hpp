// As hashing.hpp, with a seed in each vector lane. Strings have big-endian words. No branch or
// address depends on a seed, nor on where its size lies between two public limits.
#pragma once

#include "hashing.hpp"
#include "lane_fields.hpp"

namespace ntru::lanes {

constexpr size_t kBlockWords = sha::kBlock / 2, kStateWords = 16;

// One block of each lane's message. The even lanes and the odd ones each fill 32-bit vectors.
class Block {
 public:
  explicit Block(const Hash& hash) : hash_(hash.or_ours()), schedules_(2 * sha::kSchedule) {}

  template <typename WordAt>
  void assign(WordAt word_at) {
    Words* __restrict even = schedules_;
    for (size_t t = 0; t < 16; ++t) {
      widen(word_at(2 * t), word_at(2 * t + 1), even[t], even[sha::kSchedule + t]);
    }
    is_expanded_ = false;
  }

  // `to` may be `from`. It is quicker the second time.
  void compress(const Vector* from, Vector* to) {
    Words even[8], odd[8];
    const size_t size = hash_.size / 4;
    for (size_t w = 0; w < size; ++w) widen(from[2 * w], from[2 * w + 1], even[w], odd[w]);
    compress_half(even, schedules_);
    compress_half(odd, schedules_ + sha::kSchedule);
    is_expanded_ = true;
    for (size_t w = 0; w < size; ++w) {
      to[2 * w] = Vector(even[w] >> 16 | (odd[w] & 0xffff0000));
      to[2 * w + 1] = Vector((even[w] & 0xffff) | odd[w] << 16);
    }
  }

 private:
  using Words = sha::Words;

  static void widen(Vector high, Vector low, Words& even, Words& odd) {
    even = Words(high) << 16 | (Words(low) & 0xffff);
    odd = (Words(high) & 0xffff0000) | Words(low) >> 16;
  }

  void compress_half(Words* state, Words* w) const {
    if constexpr (kHasVectorUnit) {
      if (hash_.size == 20) return is_expanded_ ? sha::sha1<false>(state, w) : sha::sha1(state, w);
    }
    // Eight lanes of SHA-256 keep up with a processor's own instructions, and four do not.
    if constexpr (kLanesOf<u32> >= 8) {
      return is_expanded_ ? sha::sha256<false>(state, w) : sha::sha256(state, w);
    }
    for (size_t lane = 0; lane < kLanesOf<u32>; ++lane) {
      u32 own[8], block[16];
      for (size_t t = 0; t < hash_.size / 4; ++t) own[t] = state[t][lane];
      for (size_t t = 0; t < 16; ++t) block[t] = __builtin_bswap32(w[t][lane]);
      hash_.compress(own, reinterpret_cast<const u8*>(block));
      for (size_t t = 0; t < hash_.size / 4; ++t) state[t][lane] = own[t];
    }
  }

  Hash hash_;
  Buffer<Words> schedules_;
  bool is_expanded_ = false;
};

// Its words are followed by zeros, to the end of the block after the last whole one.
struct Seed {
  const Vector* words;
  Vector size;  // In bytes.
  size_t least, most;

  static Seed of_size(const Vector* words, size_t size) { return {words, all(size), size, size}; }
};

class Expander {
 public:
  explicit Expander(const Hash& hash)
      : hash_(hash),
        first_(hash),
        second_(hash),
        midstate_(2 * kStateWords),
        tail_(kBlockWords),
        counter_unit_(kBlockWords),
        digest_(kBlockWords) {}

  void start(const Stream& stream, const Seed& seed) {
    if (!stream.hashes_seed) return absorb(seed, stream);
    absorb(seed, {});
    block(0, digest_);
    absorb(Seed::of_size(digest_, hash_.size), stream);
  }

  // Writes the digest with that counter.
  void block(size_t number, Vector* digest) {
    const Vector *tail = tail_, *counter_unit = counter_unit_;
    first_.assign([=](size_t j) { return tail[j] | counter_unit[j] * all(number); });
    first_.compress(midstate_, digest);
    if (!may_be_long_) return;
    Vector* longer = midstate_ + kStateWords;
    second_.compress(digest, longer);
    for (size_t j = 0; j < hash_.size / 2; ++j) digest[j] = select(is_short_, digest[j], longer[j]);
  }

 private:
  // The byte at that place, as part of word j.
  static Vector byte_in(size_t j, Vector place, u16 byte) {
    return (equal(place, all(2 * j)) & all(byte << 8)) | (equal(place, all(2 * j + 1)) & byte);
  }

  // Compresses the seed's whole blocks, and pads the rest with room for a counter.
  void absorb(const Seed& seed, const Stream& stream) {
    Vector *midstate = midstate_, *running = midstate + kStateWords, *tail = tail_;
    for (size_t j = 0; j < kStateWords; ++j) {
      midstate[j] = running[j] = all(hash_.start()[j / 2] >> (j % 2 ? 0 : 16));
    }
    std::memcpy(tail, seed.words, kBlockWords * sizeof(Vector));
    for (size_t end = sha::kBlock; end <= seed.most; end += sha::kBlock) {
      const Vector *next = seed.words + end / 2, *words = next - kBlockWords;
      first_.assign([=](size_t j) { return words[j]; });
      first_.compress(running, running);
      const Vector is_past = less(seed.size, all(end));
      for (size_t j = 0; j < kStateWords; ++j)
        midstate[j] = select(is_past, midstate[j], running[j]);
      for (size_t j = 0; j < kBlockWords; ++j) tail[j] = select(is_past, tail[j], next[j]);
    }

    const Vector rest = seed.size % all(sha::kBlock), padding_at = rest + all(stream.counter_size);
    const Vector counter_at = stream.counter_big ? padding_at - 1 : rest;
    for (size_t j = 0; j < kBlockWords; ++j) {
      tail[j] |= byte_in(j, padding_at, 0x80);
      counter_unit_[j] = byte_in(j, counter_at, 1);
    }

    // The length ends the first block if it fits there, and otherwise a second.
    constexpr size_t kLengthAt = sha::kBlock - sizeof(u64);
    const Vector length = 8 * (seed.size + all(stream.counter_size));
    is_short_ = less(padding_at, all(kLengthAt));
    tail[kBlockWords - 1] |= length & is_short_;
    may_be_long_ =
        seed.least % sha::kBlock + (seed.most - seed.least) + stream.counter_size >= kLengthAt;
    if (!may_be_long_) return;
    second_.assign([&](size_t j) {
      return j + 1 < kBlockWords ? byte_in(kBlockWords + j, padding_at, 0x80) : length;
    });
  }

  Vector is_short_{};  // All ones if the tail is one block.
  Hash hash_;
  Block first_, second_;         // The second has no part of the counter.
  Buffer<Vector> midstate_;      // And room for another state.
  Buffer<Vector> tail_;          // The first, with a counter of 0.
  Buffer<Vector> counter_unit_;  // What a counter of 1 adds to that.
  Buffer<Vector> digest_;
  bool may_be_long_ = false;
};

}  // namespace ntru::lanes
