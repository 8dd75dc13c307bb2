// What the native code knows of an SVES parameter set.
#pragma once

#include "hashing.hpp"
#include "ring.hpp"

namespace ntru::sves {

constexpr unsigned kQBits = 11;
constexpr u16 kQ = 1 << kQBits;

// A parameter set in a dialect. ntru_accel/_operations/sves/parameters.py explains and defines
// them.
struct Suite {
  Hash hash;
  size_t n;  // Odd, and below kQ.
  size_t factors;
  size_t d[3];
  size_t g_plus;
  size_t g_minus;
  size_t dm0;
  size_t c;
  size_t index_blocks;
  size_t oid;
  size_t b_size;
  size_t h_start_size;
  size_t max_message_size;
  size_t big_order;
  Stream index_stream;
  size_t reads_indices_backwards;
  size_t draws_minus_first;
  Stream mask_stream;
  size_t trit_two;  // Modulo q.
  size_t half_positive;
  // So many that they all but never run out, and the work need not vary.
  size_t index_draws;
  size_t mask_blocks;

  size_t weight() const { return 2 * (d[0] + d[1] + d[2]); }

  // Each factor's 2d indices follow those of the one before.
  Small small(const u16* indices, bool minus_first) const {
    Small r{{}, factors};
    for (size_t f = 0; f < factors; indices += 2 * d[f++]) {
      const u16* second = indices + d[f];
      r.factors[f] = {minus_first ? second : indices, d[f], minus_first ? indices : second, d[f]};
    }
    return r;
  }
};

}  // namespace ntru::sves
