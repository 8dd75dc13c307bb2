// The rounds of SHA-1, SHA-256, Keccak and ChaCha20, for the native code and the CUDA kernels
// alike. So it includes nothing. A `Word` is an unsigned integer, or a vector with a state in each
// lane. No branch or address depends on a Word.
#pragma once

namespace ntru::sha {

// FIPS 180-4, section 5.3.
inline constexpr unsigned kSha1Start[8] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476,
                                           0xc3d2e1f0};
inline constexpr unsigned kSha256Start[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                             0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

// The first 32 bits of the fractions of the cube roots of the first 64 primes.
inline constexpr unsigned kRoundConstants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

template <class Word>
__attribute__((always_inline)) constexpr Word right(Word x, int bits) {
  return x >> bits | x << (32 - bits);
}

// Word t of the message schedule, from the 16 before it.
template <class Word>
__attribute__((always_inline)) constexpr Word sha1_word(const Word* w, int t) {
  return right(w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16], 31);
}

template <class Word>
__attribute__((always_inline)) constexpr Word sha256_word(const Word* w, int t) {
  const Word x = w[t - 15], y = w[t - 2];
  return w[t - 16] + (right(x, 7) ^ right(x, 18) ^ x >> 3) + w[t - 7] +
         (right(y, 17) ^ right(y, 19) ^ y >> 10);
}

// The working variables. SHA-1 has the first five.
template <class Word>
struct Variables {
  Word a, b, c, d, e, f, g, h;

  __attribute__((always_inline)) constexpr void sha1_round(int t, Word word) {
    const Word mixed = t < 20   ? (d ^ (b & (c ^ d))) + 0x5a827999
                       : t < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                       : t < 60 ? ((b & c) | (d & (b | c))) + 0x8f1bbcdc
                                : (b ^ c ^ d) + 0xca62c1d6;
    const Word next = right(a, 27) + (mixed + e + word);
    e = d, d = c, c = right(b, 2), b = a, a = next;
  }

  __attribute__((always_inline)) constexpr void sha256_round(int t, Word word) {
    const Word sum = h + kRoundConstants[t] + word + (g ^ (e & (f ^ g))) +
                     (right(e, 6) ^ right(e, 11) ^ right(e, 25));
    const Word more = (right(a, 2) ^ right(a, 13) ^ right(a, 22)) + (b ^ ((a ^ b) & (b ^ c)));
    h = g, g = f, f = e, e = d + sum, d = c, c = b, b = a, a = sum + more;
  }
};

}  // namespace ntru::sha

namespace ntru::keccak {

struct Constants {
  unsigned long long round[24];
  unsigned rotation[25];
};

// FIPS 202, algorithms 2 and 5.
constexpr Constants constants() {
  Constants all = {};
  for (unsigned t = 0, x = 1, y = 0; t < 24; ++t) {
    all.rotation[x + 5 * y] = (t + 1) * (t + 2) / 2 % 64;
    const unsigned next_y = (2 * x + 3 * y) % 5;
    x = y;
    y = next_y;
  }
  for (unsigned t = 0, lfsr = 1; t < 24 * 7; ++t) {
    all.round[t / 7] |= (lfsr & 1ULL) << ((1 << t % 7) - 1);
    lfsr = lfsr << 1 ^ (lfsr >> 7) * 0x171;
  }
  return all;
}

inline constexpr Constants kConstants = constants();

template <class Word>
__attribute__((always_inline)) constexpr Word rotated(Word word, unsigned by) {
  return word << by | word >> (64 - by) % 64;
}

// What theta adds to column x, from the parity of each column.
template <class Word>
__attribute__((always_inline)) constexpr Word theta_of(const Word (&parity)[5], int x) {
  return parity[(x + 4) % 5] ^ rotated(parity[(x + 1) % 5], 1);
}

// Word x of row y, after theta, rho and pi.
template <class Word>
__attribute__((always_inline)) constexpr Word moved(const Word* state, const Word (&theta)[5],
                                                    int x, int y) {
  const int column = (x + 3 * y) % 5, source = column + 5 * x;
  return rotated(state[source] ^ theta[column], kConstants.rotation[source]);
}

template <class Word>
__attribute__((always_inline)) constexpr Word chi(const Word (&row)[5], int x) {
  return row[x] ^ (~row[(x + 1) % 5] & row[(x + 2) % 5]);
}

}  // namespace ntru::keccak

namespace ntru::chacha {

// RFC 8439: "expand 32-byte k".
inline constexpr unsigned kConstants[4] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};

template <class Word>
__attribute__((always_inline)) constexpr void quarter_round(Word& a, Word& b, Word& c, Word& d) {
  a += b, d = sha::right(d ^ a, 32 - 16);
  c += d, b = sha::right(b ^ c, 32 - 12);
  a += b, d = sha::right(d ^ a, 32 - 8);
  c += d, b = sha::right(b ^ c, 32 - 7);
}

// The columns, and then the diagonals. A block takes ten of these.
template <class Word>
__attribute__((always_inline)) constexpr void double_round(Word (&x)[16]) {
  quarter_round(x[0], x[4], x[8], x[12]), quarter_round(x[1], x[5], x[9], x[13]);
  quarter_round(x[2], x[6], x[10], x[14]), quarter_round(x[3], x[7], x[11], x[15]);
  quarter_round(x[0], x[5], x[10], x[15]), quarter_round(x[1], x[6], x[11], x[12]);
  quarter_round(x[2], x[7], x[8], x[13]), quarter_round(x[3], x[4], x[9], x[14]);
}

}  // namespace ntru::chacha
