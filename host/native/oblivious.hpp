// Choosing and moving secret data. Every branch and address here follows from the sizes alone.
#pragma once

#include "memory.hpp"

namespace ntru {

// All ones if a < b. Both are below 2^15.
constexpr u16 mask_below(u16 a, u16 b) { return -(u16(a - b) >> 15); }

// out[i] = mask ? second[i] : first[i], in whole vectors, from the front. `out` may be `first`.
inline void choose_bytes(u8 mask, const u8* first, const u8* second, size_t size, u8* out) {
  using Bytes = VectorOf<u8>;
  for (size_t at = 0; at < size; at += kVectorBytes) {
    const auto a = load<Bytes>(first + at);
    store(out + at, a ^ ((a ^ load<Bytes>(second + at)) & mask));
  }
}

// Copies the `size` bytes that start `offset` units into `from`, as a barrel shifter does. `offset`
// is at most `most`. Both buffers have room for 2 `most` units more than `size`, and a vector.
inline void copy_window(const u8* from, size_t offset, size_t most, size_t unit, size_t size,
                        u8* out) {
  size_t step = 1;
  while (2 * step <= most) step *= 2;
  for (; step; step /= 2, from = out) {
    const size_t needed = size + (step - 1) * unit;
    choose_bytes(mask_if<u8>(offset & step), from, from + step * unit, needed, out);
  }
}

// Moves the first few values that are marked to the front, in order.
//
// Each must move down by the number of unmarked ones before it. It carries that distance above its
// kValueBits, and one pass for each bit of the distance, lowest first, never makes two collide.
template <typename Word, unsigned kValueBits>
class Compactor {
 public:
  explicit Compactor(size_t most) : ranks_(most), words_(2 * most) {}

  // `marks` are 0 or 1, and both arrays have slack. Returns how many of all `count` are marked. If
  // that is below `wanted`, `out` gets junk. A Word must hold the distance `count` - `wanted`.
  size_t run(const u16* values, const u16* marks, size_t count, size_t wanted, u16* out) {
    constexpr u64 kFourOnes = 0x0001000100010001;
    u16* __restrict ranks = ranks_;
    u64 so_far = 0;
    for (size_t i = 0; i < count; i += 4) {
      const u64 four = load<u64>(marks + i), sums = four * kFourOnes;
      store(ranks + i, so_far + sums - four);
      so_far += (sums >> 48) * kFourOnes;
    }

    Word* __restrict words = words_;
    for (u16 i = 0, end = round_up(count, 32); i < end; ++i) {
      const Word taken = marks[i] & mask_below(ranks[i], wanted);
      words[i] = (values[i] | Word(u16(i - ranks[i])) << kValueBits) & -taken;
    }
    std::memset(words + count, 0, (count + 32) * sizeof(Word));

    using Words = VectorOf<Word>;
    for (size_t step = 1; step <= count - wanted; step *= 2) {
      const Word bit = step << kValueBits;
      for (size_t i = 0; i < count; i += kLanesOf<Word>) {
        const auto here = load<Words>(words + i), above = load<Words>(words + i + step);
        store(words + i,
              (here & ~Words((here & bit) == bit)) | (above & Words((above & bit) == bit)));
      }
    }
    for (size_t i = 0; i < wanted; ++i) out[i] = words[i] & ((1U << kValueBits) - 1);
    return ranks[count - 1] + marks[count - 1];
  }

  // For each value of the last run, how many before it are marked.
  const u16* ranks() const { return ranks_; }

 private:
  Buffer<u16> ranks_;
  Buffer<Word> words_;
};

using ByteCompactor = Compactor<u16, 8>;
using IndexCompactor = Compactor<u32, 16>;

// Finds the first occurrences in a list of indices. The set of those seen so far is a bitmap in
// vector registers, and each index is compared with the number of every word in it.
class Newcomers {
 public:
  Newcomers(size_t n, size_t most) : n_(n), words_(most), bits_(most), stale_(most / kGroup) {}

  // A mark is 1 if its index is below N and does not occur earlier. Both arrays have slack.
  void mark(const u16* __restrict indices, size_t count, u16* __restrict marks) {
    const size_t groups = ceil_div(count, kGroup);
    u32* __restrict words = words_;
    u32* __restrict bits = bits_;
    const u32 n = n_;
    for (size_t i = 0; i < groups * kGroup; ++i) {
      words[i] = indices[i] / 32;
      bits[i] = (indices[i] - n) >> 31 << indices[i] % 32;
    }

    Words* stale = stale_;
    for (size_t group = 0; group < groups; ++group) stale[group] = ~Words{};
    for (size_t done = 0, vectors = ceil_div(n, 32 * kWords); done < vectors;) {
      const size_t left = vectors - done;
      done += left <= 2 || left == 4 ? pass<2>(done, groups) : pass<3>(done, groups);
    }

    static constexpr u16 kToTop[kGroup] = {1,   2,   4,    8,    16,   32,   64,    128,
                                           256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    for (size_t group = 0; group < groups; ++group) {
      u16 changed = 0;
      for (size_t lane = 0; lane < kWords; ++lane) changed |= ~stale[group][lane];
      for (size_t i = 0; i < kGroup; i += kLanesOf<u16>) {
        store(marks + group * kGroup + i, load<VectorOf<u16>>(kToTop + i) * changed >> 15);
      }
    }
  }

 private:
  using Words = VectorOf<u32>;
  static constexpr u32 kWords = kLanesOf<u32>;
  static constexpr size_t kGroup = 16;

  // Runs all the indices past kVectors of the bitmap, from vector `first` on. Returns kVectors.
  template <size_t kVectors>
  size_t pass(size_t first, size_t groups) {
    const u32 *words = words_, *bits = bits_;
    Words numbers[kVectors], seen[kVectors] = {};
    for (size_t v = 0; v < kVectors; ++v)
      numbers[v] = lane_numbers<u32>() + u32((first + v) * kWords);
    for (size_t group = 0; group < groups; ++group) {
      Words unchanged{};  // In each lane a bit for each index, the first on top.
#pragma GCC unroll 4
      for (size_t i = group * kGroup; i < (group + 1) * kGroup; ++i) {
        Words same = ~Words{};
#pragma GCC unroll 4
        for (size_t v = 0; v < kVectors; ++v) {
          const Words now = seen[v] | (Words(numbers[v] == words[i]) & bits[i]);
          same &= Words(now == seen[v]);
          seen[v] = now;
        }
        unchanged += unchanged - same;
      }
      stale_[group] &= unchanged;
    }
    return kVectors;
  }

  size_t n_;
  Buffer<u32> words_, bits_;
  Buffer<Words> stale_;  // For each group, what all passes left unchanged.
};

}  // namespace ntru
