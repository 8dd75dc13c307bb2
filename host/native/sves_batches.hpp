// SVES a batch at a time: whole, with the products made here, or in stages around a device's.
#pragma once

#include <initializer_list>

#include "sves_steps.hpp"

namespace ntru::sves {

// The rows of an operation. A stage uses only those that its comment names.
struct Batch {
  size_t count;
  Rows<const u16> h;
  Rows<const u16> secret;  // F: each factor's +1 indices, then its -1 indices.
  Rows<u8> bs;
  Rows<u8> messages;  // When decrypting, rows of max_message_size that are zero past the length.
  Rows<int> lengths;  // One row. Each is within max_message_size and the width of `messages`.
  Rows<u8> ciphertexts;
  Rows<u8> faults;     // One row. When encrypting, kA where the attempt failed the dm0 test.
  Rows<u16> dense;     // e.
  Rows<u16> blinded;   // R.
  Rows<u16> products;  // What the device gave.
  Rows<u16> indices;   // One row: r as count x d matrices, each factor's plus and then its minus.

  Plaintext plaintext(size_t row) const {
    return {bs[row], messages[row], size_t(lengths.data[row])};
  }

  void put(size_t row, const Plaintext& plaintext) const {
    u8* __restrict message = messages[row];
    const u16 length = plaintext.length, width = messages.width;
    for (u16 i = 0; i < width; ++i) message[i] = plaintext.message[i] & u16(i - length) >> 8;
    lengths.data[row] = length;
  }

  void put(size_t row, const Small& r) const {
    u16* matrix = indices.data;
    for (size_t f = 0; f < r.count; ++f) {
      const size_t d = r.factors[f].plus_count;
      for (const u16* half : {r.factors[f].plus, r.factors[f].minus}) {
        std::memcpy(matrix + row * d, half, d * sizeof(u16));
        matrix += count * d;
      }
    }
  }
};

// h, bs, messages, lengths -> ciphertexts, faults
inline void encrypt(const Suite& suite, const Batch& batch) {
  Steps steps(suite, batch.h.data, Direction::kEncrypt);
  Multiplier multiply(suite.n);
  Rotations h(suite.n);
  h.assign(batch.h.data);
  for (size_t row = 0; row < batch.count; ++row) {
    multiply.small(steps.blinding_polynomial(batch.plaintext(row)), h, steps.blinded);
    batch.faults.data[row] = kA * !steps.seal(batch.plaintext(row), batch.ciphertexts[row]);
  }
}

// h, secret, ciphertexts -> messages, lengths, faults
inline void decrypt(const Suite& suite, const Batch& batch) {
  const size_t n = suite.n;
  const Small secret = suite.small(batch.secret.data, false);
  const Centring centred(kQ, suite.half_positive);
  Steps steps(suite, batch.h.data, Direction::kDecrypt);
  Multiplier multiply(n);
  Rotations h(n), e(n);
  const Buffer<u16> product(n);
  h.assign(batch.h.data);
  for (size_t row = 0; row < batch.count; ++row) {
    u8 faults = steps.unpack(batch.ciphertexts[row]);
    e.assign(steps.dense);
    multiply.small(secret, e, product);
    const u16 *dense = steps.dense, *sum = product;
    u8* __restrict masked = steps.masked;
    for (size_t k = 0; k < round_up(n, 32); ++k) {
      masked[k] = centred(u16(dense[k] + 3 * sum[k]) & (kQ - 1));
    }

    Plaintext candidate{};
    faults |= steps.open(candidate);
    multiply.small(steps.blinding_polynomial(candidate), h, product);
    batch.faults.data[row] = faults | compare(steps.blinded, product, n);
    batch.put(row, candidate);
  }
}

// h, bs, messages, lengths -> indices
inline void draw(const Suite& suite, const Batch& batch) {
  Steps steps(suite, batch.h.data, Direction::kEncrypt);
  for (size_t row = 0; row < batch.count; ++row) {
    batch.put(row, steps.blinding_polynomial(batch.plaintext(row)));
  }
}

// h, bs, messages, lengths, products (r*h) -> ciphertexts, faults
inline void seal(const Suite& suite, const Batch& batch) {
  Steps steps(suite, batch.h.data, Direction::kEncrypt);
  for (size_t row = 0; row < batch.count; ++row) {
    std::memcpy(steps.blinded, batch.products[row], suite.n * sizeof(u16));
    batch.faults.data[row] = kA * !steps.seal(batch.plaintext(row), batch.ciphertexts[row]);
  }
}

// h, ciphertexts -> dense, faults
inline void unpack(const Suite& suite, const Batch& batch) {
  Steps steps(suite, batch.h.data, Direction::kDecrypt);
  for (size_t row = 0; row < batch.count; ++row) {
    batch.faults.data[row] = steps.unpack(batch.ciphertexts[row]);
    std::memcpy(batch.dense[row], steps.dense, suite.n * sizeof(u16));
  }
}

// h, dense, products (m'), faults -> messages, lengths, blinded, indices, faults
// `blinded` may be `dense`.
inline void open(const Suite& suite, const Batch& batch) {
  const size_t n = suite.n;
  Steps steps(suite, batch.h.data, Direction::kDecrypt);
  for (size_t row = 0; row < batch.count; ++row) {
    std::memcpy(steps.dense, batch.dense[row], n * sizeof(u16));
    const u16* trits = batch.products[row];
    u8* __restrict masked = steps.masked;
    for (size_t k = 0; k < n; ++k) masked[k] = trits[k];

    Plaintext candidate{};
    batch.faults.data[row] |= steps.open(candidate);
    std::memcpy(batch.blinded[row], steps.blinded, n * sizeof(u16));
    batch.put(row, steps.blinding_polynomial(candidate));
    batch.put(row, candidate);
  }
}

// blinded, products (r*h), faults -> faults
inline void confirm(const Suite& suite, const Batch& batch) {
  for (size_t row = 0; row < batch.count; ++row) {
    batch.faults.data[row] |= compare(batch.blinded[row], batch.products[row], suite.n);
  }
}

}  // namespace ntru::sves
