// Whole SVES operations, one at a time. The vectors run along the coefficients, so this is the
// quicker way for a single call and for the last few rows of a batch.
#pragma once

#include "dense.hpp"
#include "sves_steps.hpp"
#include "ternary.hpp"

namespace ntru::sves {

class OneByOne {
 public:
  OneByOne(const Suite& suite, Direction direction)
      : suite_(suite),
        steps_(suite, direction),
        coefficients_(suite.n, suite.weight()),
        multiply_(suite.n, kQ),
        small_(suite.n),
        product_(suite.n) {}

  // Returns the faults. An attempt with any needs a fresh b.
  u8 encrypt(const u16* h, const Plaintext& plaintext, u8* ciphertext) {
    u8 faults = 0;
    steps_.use_key(h);
    multiply(steps_.blinding_polynomial(plaintext, faults), h, steps_.blinded);
    return faults | steps_.seal(plaintext, ciphertext);
  }

  // Returns the faults. The candidate lasts until the next call.
  u8 decrypt(const u16* h, const u16* secret, const u8* ciphertext, Plaintext& candidate) {
    steps_.use_key(h);
    u8 faults = steps_.unpack(ciphertext);
    multiply(suite_.small(secret, false), steps_.dense, product_);
    steps_.recover(product_);
    faults |= steps_.open(candidate);
    multiply(steps_.blinding_polynomial(candidate, faults), h, product_);
    return faults | compare(steps_.blinded, product_, suite_.n);
  }

 private:
  void multiply(const Small& r, const u16* dense, u16* out) {
    coefficients_.write(r, small_);
    multiply_.multiply(small_, dense, out);
  }

  const Suite& suite_;
  Steps steps_;
  Coefficients coefficients_;
  DenseProduct multiply_;
  Buffer<u16> small_, product_;
};

// A public key's h, from the bytes that follow its header.
class Unpacked : public Buffer<u16> {
 public:
  Unpacked(const Suite& suite, const u8* packed_h) : Buffer(suite.n) {
    Packer(suite.n, suite.big_order).unpack(packed_h, suite.n, kQBits, *this);
  }
};

constexpr int kRejected = 256;  // No message is so long.

// Returns the message's length, or kRejected and only zeros. `message` has room for the longest.
inline int decrypt_one(const Suite& suite, const u8* packed_h, const u16* secret,
                       const u8* ciphertext, u8* message) {
  OneByOne one(suite, Direction::kDecrypt);
  Plaintext candidate{};
  const u8 faults = one.decrypt(Unpacked(suite, packed_h), secret, ciphertext, candidate);
  const auto accepted = mask_if<unsigned>(!faults);
  for (size_t i = 0; i < suite.max_message_size; ++i) message[i] = candidate.message[i] & accepted;
  return int((candidate.length & accepted) | (kRejected & ~accepted));
}

}  // namespace ntru::sves
