// As oblivious.hpp, with an operation in each vector lane: choosing among secret values, and
// placing them. Every branch and address follows from the sizes alone.
#pragma once

#include <type_traits>

#include "lane_fields.hpp"

namespace ntru::lanes {

// The passes of oblivious.hpp's Compactor. `move` takes a place and how far above it to look.
template <typename Move>
inline void in_passes(Vector* distances, size_t count, size_t wanted, Move move) {
  for (size_t step = 1; step <= count - wanted; step *= 2) {
    // What lies further up than later passes can bring down no longer matters.
    const size_t end = wanted + (count - wanted) / (2 * step) * (2 * step);
#pragma GCC unroll 2
    for (size_t i = 0; i < end; ++i) move(i, step);
    for (size_t i = end; i < count && i < end + 2 * step; ++i) distances[i] = Vector{};
  }
}

// Moves the first `wanted` of `count` values that are not negative to the front, in order. Returns
// all ones where there are fewer, and leaves junk. Both arrays have room for as many again,
// where `distances` has zeros.
inline Vector compact(Vector* values, Vector* distances, size_t count, size_t wanted) {
  Vector skipped{};
  for (size_t i = 0; i < count; ++i) {
    const Vector is_skipped = less(values[i], Vector{});
    distances[i] = skipped & ~is_skipped;
    skipped -= is_skipped;
  }
  in_passes(distances, count, wanted, [=](size_t i, size_t step) {
    const Vector here = distances[i], above = distances[i + step], arrives = has_bit(above, step);
    values[i] = select(arrives, values[i + step], values[i]);
    distances[i] = (above & arrives) | (here & ~has_bit(here, step));
  });
  return less(all(count - wanted), skipped);
}

// The same for bytes, each of which has room for its distance. `count` - `wanted` is below 256.
inline Vector compact_bytes(Vector* bytes, size_t count, size_t wanted) {
  Vector skipped{};
  for (size_t i = 0; i < count; ++i) {
    const Vector is_skipped = less(bytes[i], Vector{});
    bytes[i] = (bytes[i] | skipped << 8) & ~is_skipped;
    skipped -= is_skipped;
  }
  in_passes(bytes, count, wanted, [=](size_t i, size_t step) {
    const Vector here = bytes[i], above = bytes[i + step];
    bytes[i] = (above & has_bit(above, step << 8)) | (here & ~has_bit(here, step << 8));
  });
  for (size_t i = 0; i < wanted; ++i) bytes[i] &= 0xff;
  return less(all(count - wanted), skipped);
}

// Visits a string's words a few at a time, which then stay in registers. It may pass the end by 3.
template <typename Visit>
inline void in_tiles(size_t words, Visit visit) {
  size_t first = 0;
  if constexpr (kHasVectorUnit) {
    for (; first + 4 < words; first += 8) visit(first, std::integral_constant<int, 8>{});
    if (first < words) visit(first, std::integral_constant<int, 4>{});
  } else {
    for (; first < words; ++first) visit(first, std::integral_constant<int, 1>{});
  }
}

// Each of `words` words of the string becomes `start`, plus every term whose place is that word.
inline void scatter(const Vector* places, const Vector* terms, size_t count, u16 start,
                    size_t words, Vector* __restrict string) {
  in_tiles(words, [&](size_t first, auto size) {
    constexpr int kSize = decltype(size)::value;
    Vector sums[kSize];
    for (Vector& sum : sums) sum = all(start);
    for (size_t i = 0; i < count; ++i) {
      const Vector place = places[i] - all(first), term = terms[i];
#pragma GCC unroll 8
      for (int j = 0; j < kSize; ++j) sums[j] += equal(place, all(j)) & term;
    }
    for (int j = 0; j < kSize; ++j) string[first + j] = sums[j];
  });
}

// Finds repeats in a list of indices below N.
class Repeats {
 public:
  Repeats(size_t n, size_t count) : n_(n), count_(count), bits_(count), changes_(count) {}

  // Makes each index that has occurred before -1. Those that are -1 stay so.
  void strike(Vector* indices) { 7 * count_ < 2 * n_ ? in_pairs(indices) : in_bitmap(indices); }

 private:
  // Compares each with all before it. One that is struck out leaves its first occurrence standing.
  void in_pairs(Vector* indices) const {
    constexpr size_t kHeld = kHasVectorUnit ? 12 : 1;
    for (size_t first = 0, count = count_; first < count; first += kHeld) {
      Vector held[kHeld];
#pragma GCC unroll 12
      for (size_t j = 0; j < kHeld; ++j) {  // The last of these may lie in the slack.
        Vector index = held[j] = indices[first + j];
#pragma GCC unroll 12
        for (size_t k = 0; k < j; ++k) index |= equal(held[k], held[j]);
        indices[first + j] = index;
      }
      for (size_t i = first + kHeld; i < count; ++i) {
        const Vector index = indices[i];
        Vector struck = index;
#pragma GCC unroll 12
        for (size_t k = 0; k < kHeld; ++k) struck |= equal(held[k], index);
        indices[i] = struck;
      }
    }
  }

  void in_bitmap(Vector* __restrict indices) {
    Vector* __restrict bits = bits_;
    Vector* __restrict changes = changes_;
    const size_t count = count_;
    for (size_t i = 0; i < count; ++i) bits[i] = power_of_two(indices[i]), changes[i] = Vector{};
    in_tiles(ceil_div(n_, 16), [&](size_t first, auto size) {
      constexpr int kSize = decltype(size)::value;
      Vector seen[kSize] = {}, before{};
      for (size_t i = 0; i < count; ++i) {
        const Vector place = (indices[i] >> 4) - all(first), bit = bits[i];
        Vector sum{};  // It changes just when a bit does.
#pragma GCC unroll 8
        for (int j = 0; j < kSize; ++j) sum += seen[j] |= equal(place, all(j)) & bit;
        changes[i] |= sum ^ before;
        before = sum;
      }
    });
    for (size_t i = 0; i < count; ++i) indices[i] |= equal(changes[i], Vector{});
  }

  size_t n_, count_;
  Buffer<Vector> bits_, changes_;
};

// For a short list, this beats `Repeats` and `compact`: each draw is compared with the list so far,
// and pushed onto it if it is new. The draws that were used up become -1, which is never taken.
// Returns all ones where the list fell short. It reads one draw past the end.
inline Vector take_distinct(Vector* __restrict draws, size_t count, size_t wanted,
                            Vector* __restrict list) {
  for (size_t j = 0; j < wanted; ++j) list[j] = ~Vector{};
  Vector taken{}, is_refused = less(draws[0], Vector{});
  for (size_t i = 0; i < count; ++i) {
    const Vector is_short = less(taken, all(wanted)), is_taken = is_short & ~is_refused;
    const Vector next = draws[i + 1];
    Vector pushed = draws[i];
    draws[i] |= is_short;
    taken -= is_taken;
    is_refused = less(next, Vector{});
#pragma GCC unroll 2
    for (size_t j = wanted, end = i < wanted ? wanted - 1 - i : 0; j-- > end;) {
      const Vector old = list[j], now = select(is_taken, pushed, old);
      list[j] = now, pushed = old;
      is_refused |= equal(now, next);
    }
  }
  return less(taken, all(wanted));
}

}  // namespace ntru::lanes
