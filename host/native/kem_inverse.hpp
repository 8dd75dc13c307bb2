// Inverses modulo 3 and Phi = 1 + x + ... + x^(N-1).
#pragma once

#include <utility>

#include "memory.hpp"

namespace ntru::kem {

// Values modulo 3, one in each bit. Where `nonzero` is clear, so is `negative`.
struct Trits {
  using Words = VectorOf<u64>;
  static constexpr size_t kWords = kLanesOf<u64>;

  Words nonzero, negative;

  // this + factor * other, for a factor whose values are all equal.
  Trits plus(Trits factor, Trits other) const {
    const Words term = other.nonzero & factor.nonzero;
    const Words term_negative = (other.negative ^ factor.negative) & term;
    const Words mixed = negative ^ term;
    return {(nonzero ^ term) | (mixed ^ term_negative), mixed & (term_negative ^ nonzero)};
  }

  Trits or_if(Words mask, Trits other) const {
    return {nonzero ^ ((nonzero ^ other.nonzero) & mask),
            negative ^ ((negative ^ other.negative) & mask)};
  }

  // These move every value one place, where place p is bit p / kWords of word p % kWords.
  Trits up() const {
    return {turned<kWords - 1>(nonzero << last()), turned<kWords - 1>(negative << last())};
  }
  Trits down() const { return {turned<1>(nonzero >> first()), turned<1>(negative >> first())}; }

 private:
  static Words first() { return Words{1}; }
  static Words last() { return turned<1>(first()); }

  template <size_t kBy, size_t... kLane>
  static Words turned(Words words, std::index_sequence<kLane...>) {
    return Words{words[(kLane + kBy) % kWords]...};
  }
  template <size_t kBy>
  static Words turned(Words words) {
    return turned<kBy>(words, std::make_index_sequence<kWords>());
  }
};

// Coefficient i is in place i / size of vector i % size. Multiplying or dividing by x then only
// renames the vectors, but for one.
class TritPolynomial {
 public:
  explicit TritPolynomial(size_t n) : size(ceil_div(n, 64 * Trits::kWords)), vectors_(size) {}

  const size_t size;

  Trits* vectors() const { return vectors_; }

  template <typename Digit>
  void assign(size_t count, Digit digit_at) {
    each(count, [&](size_t i, Trits& trits, size_t word, size_t bit) {
      const u64 digit = digit_at(i);
      trits.nonzero[word] |= ((digit | digit >> 1) & 1) << bit;
      trits.negative[word] |= digit >> 1 << bit;
    });
  }

  template <typename Take>
  void read(size_t count, Take take) const {
    each(count, [&](size_t i, const Trits& trits, size_t word, size_t bit) {
      take(i, (trits.nonzero[word] >> bit & 1) + (trits.negative[word] >> bit & 1));
    });
  }

 private:
  template <typename Visit>
  void each(size_t count, Visit visit) const {
    for (size_t word = 0; word < Trits::kWords; ++word) {
      for (size_t k = 0; k < size; ++k) {
        for (size_t i = word * size + k, bit = 0; i < count; i += size * Trits::kWords, ++bit) {
          visit(i, vectors_[k], word, bit);
        }
      }
    }
  }

  Buffer<Trits> vectors_;
};

// Bernstein and Yang's divsteps, as in inverse.hpp. They leave the inverse in v.
inline void divsteps(size_t steps, size_t size, Trits* __restrict f, Trits* __restrict g,
                     Trits* __restrict v, Trits* __restrict r) {
  using Words = Trits::Words;
  int delta = 1;
  for (size_t step = 0; step < steps; ++step) {
    // -g[0] / f[0], which clears the lowest digit. f[0] is never 0.
    const u64 nonzero = mask_if<u64>(g[0].nonzero[0] & 1);
    const u64 negative = mask_if<u64>(~(g[0].negative[0] ^ f[0].negative[0]) & 1);
    const u64 swaps = nonzero & mask_if<u64>(delta > 0);
    delta = (delta ^ (int(swaps) & (delta ^ -delta))) + 1;
    const Trits factor = {Words{} + nonzero, Words{} + negative};
    const Words swap = Words{} + swaps;

    const auto reduce = [&](size_t k) {
      const Trits sum = g[k].plus(factor, f[k]);
      f[k] = f[k].or_if(swap, g[k]);
      return sum;
    };
    const Trits lowest = reduce(0);
    for (size_t k = 1; k < size; ++k) g[k - 1] = reduce(k);
    g[size - 1] = lowest.down();

    Trits shifted = v[size - 1].up();
    for (size_t k = 0; k < size; ++k) {
      const Trits next = v[k];
      v[k] = shifted.or_if(swap, r[k]);
      r[k] = r[k].plus(factor, shifted);
      shifted = next;
    }
  }
  const u64 negate = mask_if<u64>(f[0].negative[0] & 1);
  for (size_t k = 0; k < size; ++k) v[k].negative ^= v[k].nonzero & negate;
}

// Both have N digits in 0..2, the last 0. Only zero has no inverse, since Phi is irreducible. No
// branch or address depends on `a`.
inline void invert_mod3(const u8* a, size_t n, u8* inverse) {
  TritPolynomial f(n), g(n), v(n), r(n);
  f.assign(n, [](size_t) { return 1; });
  g.assign(n - 1, [&](size_t i) { return a[n - 2 - i]; });
  r.assign(1, [](size_t) { return 1; });
  divsteps(2 * n - 3, f.size, f.vectors(), g.vectors(), v.vectors(), r.vectors());
  v.read(n - 1, [&](size_t i, u8 digit) { inverse[n - 2 - i] = digit; });
  inverse[n - 1] = 0;
}

}  // namespace ntru::kem
