// As sves_expansion.hpp, with an operation in each vector lane: r from a seed, and the mask.
#pragma once

#include "lane_choosing.hpp"
#include "lane_hashing.hpp"
#include "packing.hpp"
#include "sves_suite.hpp"

namespace ntru::sves {

class LaneIndices {
 public:
  explicit LaneIndices(const Suite& suite)
      : suite_(suite),
        words_(suite.hash.size / 2),
        blocks_(ceil_div(suite.index_draws * suite.c, 8 * suite.hash.size)),
        expander_(suite.hash),
        repeats_(suite.n, suite.factors == 1 ? suite.index_draws : 0),
        string_(blocks_ * words_),
        draws_(2 * suite.index_draws),
        distances_(suite.factors == 1 ? 2 * suite.index_draws : 0),
        indices_(suite.weight()) {}

  // Returns each factor's 2d indices, which last until the next call. `ran_out` becomes all ones
  // where they are junk, though in range.
  const Vector* generate(const lanes::Seed& seed, Vector& ran_out) {
    expander_.start(suite_.index_stream, seed);
    if (suite_.reads_indices_backwards) {
      draw_backwards();
    } else {
      for (size_t j = 0; j < blocks_; ++j) expander_.block(j, string_ + j * words_);
      draw(16 * words_ * blocks_, 0);
    }
    reduce();

    const size_t weight = suite_.weight(), spare = suite_.index_draws - weight;
    const Vector* taken = indices_;
    if (suite_.factors == 1) {
      repeats_.strike(draws_);
      ran_out = lanes::compact(draws_, distances_, suite_.index_draws, weight);
      taken = draws_;
    } else {
      // All the factors together may waste only the spare draws, so each has a known window.
      ran_out = Vector{};
      for (size_t f = 0, first = 0; f < suite_.factors; first += 2 * suite_.d[f++]) {
        const size_t wanted = 2 * suite_.d[f];
        ran_out |= lanes::take_distinct(draws_ + first, wanted + spare, wanted, indices_ + first);
      }
    }
    for (size_t i = 0; i < weight; ++i) indices_[i] = taken[i] & ~ran_out;
    return indices_;
  }

 private:
  // Cuts the first `bits` of the string into draws, after the `done` so far. Returns how many.
  size_t draw(size_t bits, size_t done) {
    const size_t c = suite_.c, left = suite_.index_draws - done;
    const size_t count = bits / c < left ? bits / c : left;
    const Vector* string = string_;
    Vector* __restrict draws = draws_ + done;
    for (size_t i = 0; i < count; ++i) draws[i] = lanes::field_at<true>(string, i * c, c);
    return count;
  }

  void write_reversed(size_t number, Vector* to) {
    Vector digest[lanes::kStateWords];
    expander_.block(number, digest);
    for (size_t j = 0; j < words_; ++j) to[j] = lanes::swapped(digest[words_ - 1 - j]);
  }

  // In libntru's order, which IndexGenerator explains.
  void draw_backwards() {
    const size_t after = suite_.index_blocks, initial = blocks_ < after ? blocks_ : after;
    for (size_t j = 0; j < initial; ++j) write_reversed(after - 1 - j, string_ + j * words_);
    for (size_t bits = 16 * words_ * initial, done = 0, next = after;; ++next) {
      const size_t count = draw(bits, done), read = count * suite_.c;
      done += count;
      if (done == suite_.index_draws) return;
      const Vector left = lanes::field_at<true>(string_, read, 15) << 1;
      write_reversed(next, string_);
      string_[words_] = left;
      bits += 16 * words_ - read;
    }
  }

  // Turns draws into indices, or into -1 where the last, incomplete run of N would bias them.
  void reduce() {
    const u16 n = suite_.n, limit = (1U << suite_.c) / n * n;
    const Vector reciprocal = lanes::all(0x10000 / n);
    Vector* __restrict draws = draws_;
    for (size_t i = 0; i < suite_.index_draws; ++i) {
      const Vector rest = draws[i] - lanes::high_product(draws[i], reciprocal) * n;  // Below 2N.
      draws[i] = (rest - (n & ~lanes::less(rest, lanes::all(n)))) |
                 ~lanes::less(draws[i], lanes::all(limit));
    }
  }

  const Suite& suite_;
  size_t words_, blocks_;  // In a digest, and digests in all.
  lanes::Expander expander_;
  lanes::Repeats repeats_;
  Buffer<Vector> string_, draws_, distances_, indices_;
};

class LaneMasks {
 public:
  explicit LaneMasks(const Suite& suite)
      : suite_(suite),
        size_(suite.mask_blocks * suite.hash.size),
        expander_(suite.hash),
        seed_(ceil_div(suite.n, 8)),
        bytes_(2 * size_) {}

  // Writes N trits and up to four more, from R shifted up by `shift`. Returns all ones where they
  // are junk.
  Vector generate(const Vector* blinded, int shift, Vector* __restrict trits) {
    const size_t n = suite_.n, wanted = ceil_div(n, kTritsInByte);
    lanes::Fields<2>::pack(suite_.big_order, blinded, n, seed_, shift);
    if (!suite_.big_order) lanes::swap_bytes(seed_, ceil_div(n, 8));
    expander_.start(suite_.mask_stream, lanes::Seed::of_size(seed_, packed_size(n, 2)));

    Vector* bytes = bytes_;
    for (size_t number = 0; number < suite_.mask_blocks; ++number) {
      Vector digest[lanes::kStateWords];
      expander_.block(number, digest);
      for (size_t j = 0; j < suite_.hash.size / 2; ++j) {
        *bytes++ = unless_too_large(digest[j] >> 8);
        *bytes++ = unless_too_large(digest[j] & 0xff);
      }
    }
    const Vector ran_out = lanes::compact_bytes(bytes_, size_, wanted);

    for (size_t i = 0; i < wanted; ++i) {
      Vector rest = bytes_[i];
      for (size_t digit = 1; digit < kTritsInByte; ++digit) {
        const Vector third = rest * 171 >> 9;  // Exact below 256.
        *trits++ = rest - 3 * third, rest = third;
      }
      *trits++ = rest;
    }
    return ran_out;
  }

 private:
  static Vector unless_too_large(Vector byte) {
    return byte | lanes::less(lanes::all(kTritByteLimit - 1), byte);
  }

  const Suite& suite_;
  size_t size_;  // The bytes that are hashed.
  lanes::Expander expander_;
  Buffer<Vector> seed_, bytes_;
};

}  // namespace ntru::sves
