// As oblivious.hpp, with an operation in each vector lane: choosing among secret values, and
// placing them. Every branch and address follows from the sizes alone.
#pragma once

#include <type_traits>

#include "lane_fields.hpp"

namespace ntru::lanes {

// Moves the first `wanted` of `count` values that are not negative to the front, in order, by the
// network of oblivious.hpp's Compactor. Returns all ones where there are fewer, and leaves junk.
// `values` and `distances` have room for twice `count`.
inline Vector compact(Vector* __restrict values, Vector* __restrict distances, size_t count,
                      size_t wanted) {
  Vector skipped{};
  for (size_t i = 0; i < count; ++i) {
    const Vector is_skipped = less(values[i], Vector{});
    distances[i] = skipped & ~is_skipped;
    skipped -= is_skipped;
  }
  for (size_t step = 1; step <= count - wanted; step *= 2) {
    // What lies further up than later passes can bring down no longer matters.
    const size_t end = wanted + (count - wanted) / (2 * step) * (2 * step);
    for (size_t i = 0; i < end; ++i) {
      const Vector here = distances[i], above = distances[i + step];
      const Vector arrives = has_bit(above, step);
      values[i] = select(arrives, values[i + step], values[i]);
      distances[i] = select(arrives, above, here & ~has_bit(here, step));
    }
    for (size_t i = end; i < count && i < end + 2 * step; ++i) distances[i] = Vector{};
  }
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

// Finds repeats in a list of indices below N, by entering each in a bitmap.
class Repeats {
 public:
  Repeats(size_t n, size_t count) : n_(n), count_(count), bits_(count), changes_(count) {}

  // Makes each index that has occurred before -1. Those that are -1 stay so.
  void strike(Vector* __restrict indices) {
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

 private:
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
