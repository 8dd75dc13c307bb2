// What the native code knows of an SVES parameter set.
#pragma once

#include "hashing.hpp"
#include "ring.hpp"

namespace ntru::sves {

constexpr unsigned kQBits = 11;
constexpr u16 kQ = 1 << kQBits;

constexpr size_t kTritsInByte = 5;
constexpr u16 kTritByteLimit = 243;

// The checks of decryption, as bits that are set where one fails. kRanOut says that the hash blocks
// fell short, which has a chance below 2^-128.
enum Fault : u8 { kA = 1, kB = 2, kC = 4, kD = 8, kE = 16, kF = 32, kG = 64, kRanOut = 128 };

inline u8 fault_if(bool condition, Fault fault) { return fault & mask_if<u8>(condition); }

struct Plaintext {
  const u8* b;
  const u8* message;  // When decrypting, it is followed by zeros up to the longest.
  size_t length;
};

// A parameter set in a dialect. ntru_accel/_operations/sves/parameters.py explains and defines
// them.
struct Suite {
  Hash hash;
  size_t n;  // Odd, and below kQ.
  size_t factors;
  size_t d[3];
  size_t g_plus;
  size_t g_minus;
  size_t product_terms;
  size_t dm0;
  size_t sum_limit;  // If not 0, the last place of m' is minus the sum of its other trits.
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
  size_t seed_size(size_t length) const { return 3 + length + b_size + h_start_size; }

  // Writes M over zeros.
  void write_text(const Plaintext& plaintext, u8* text) const {
    std::memcpy(text, plaintext.b, b_size);
    text[b_size] = plaintext.length;
    if (plaintext.length) std::memcpy(text + b_size + 1, plaintext.message, plaintext.length);
  }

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
