// The work of one SVES operation between its products. ntru_accel/_operations/sves/model.py is the
// readable form, and explains the names. No branch or address depends on a secret.
#pragma once

#include "sves_expansion.hpp"

namespace ntru::sves {

enum class Direction { kEncrypt, kDecrypt };

class Steps {
 public:
  Steps(const Suite& suite, Direction direction)
      : dense(suite.n),
        blinded(suite.n),
        masked(suite.n),
        suite_(suite),
        n_(suite.n),
        whole_(round_up(n_, 32)),
        decrypts_(direction == Direction::kDecrypt),
        indices_(suite),
        masks_(suite),
        packer_(n_, suite.big_order),
        groups_(n_),
        trits_(n_),
        plain_(packed_size(n_ / 2, 3)),
        ending_(3 * suite.max_message_size + suite.seed_size(suite.max_message_size)),
        window_(2 * suite.max_message_size + suite.seed_size(suite.max_message_size)),
        seed_(suite.seed_size(suite.max_message_size) + Expander::kBlock) {}

  // It overwrites `dense`.
  void use_key(const u16* h) {
    const size_t size = suite_.h_start_size, count = ceil_div(8 * size, kQBits);
    std::memcpy(dense, h, count * sizeof(u16));
    packer_.pack(dense, count, kQBits, window_);
    append(ending_ + suite_.max_message_size + suite_.b_size, window_, size);
  }

  // Returns r, which lasts until the next call.
  Small blinding_polynomial(const Plaintext& plaintext, u8& faults) {
    const size_t most = suite_.max_message_size, size = suite_.seed_size(most) - 3;
    const u32 oid = __builtin_bswap32(u32(suite_.oid) << 8);
    u8* __restrict to = append(seed_, &oid, 3);
    append(ending_ + most, plaintext.b, suite_.b_size);
    if (decrypts_) {
      // The length is secret, so the ending is shifted into place.
      copy_window(ending_, most - plaintext.length, most, 1, size, window_);
      std::memcpy(to, window_, size);
      for (size_t i = 0; i < most; ++i) to[i] |= plaintext.message[i];
    } else {
      std::memcpy(to, ending_ + (most - plaintext.length), size);
      append(to, plaintext.message, plaintext.length);
    }
    const size_t longest = decrypts_ ? most : plaintext.length;
    const Small r = indices_.generate(
        {seed_, suite_.seed_size(plaintext.length), suite_.seed_size(longest), decrypts_});
    faults |= kRanOut * indices_.ran_out();
    return r;
  }

  // Makes the ciphertext from `blinded`. Returns the faults: kA if the dm0 test fails.
  u8 seal(const Plaintext& plaintext, u8* ciphertext) {
    std::memset(plain_, 0, packed_size(n_ / 2, 3));
    suite_.write_text(plaintext, plain_);
    unpack_with_slack(plain_, n_ / 2, 3, suite_.big_order, groups_);

    const size_t whole = whole_;
    const u16* groups = groups_;
    u8* __restrict t = trits_;
    for (size_t j = 0; j < whole / 2; ++j) {
      const u16 high = u16(groups[j] * 11) >> 5;  // v div 3, for v below 8.
      store(t + 2 * j, u16(high | (groups[j] - 3 * high) << 8));
    }
    t[n_ - 1] = 0;

    add_mask(t, masks_.generate(blinded), masked);
    const bool is_balanced = add_masked(blinded, 1, dense);
    packer_.pack(dense, n_, kQBits, ciphertext);
    return fault_if(!is_balanced, kA) | kRanOut * masks_.ran_out();
  }

  // Puts e in `dense`, and returns the faults so far.
  u8 unpack(const u8* ciphertext) {
    packer_.unpack(ciphertext, n_, kQBits, dense);
    return fault_if(packer_.spare_bits(ciphertext, n_, kQBits), kG);
  }

  // From e in `dense`, puts m' in `masked`. The argument has slack.
  void recover(const u16* __restrict e_times_secret) {
    const Centring centred(kQ, suite_.half_positive);
    const u16* e = dense;
    u8* __restrict trits = masked;
    for (size_t k = 0, end = whole_; k < end; ++k) {
      trits[k] = centred(u16(e[k] + 3 * e_times_secret[k]) & (kQ - 1));
    }
  }

  // From `dense` and `masked`, finds `blinded` and a candidate, which lasts until the next call.
  // Returns the faults of all checks but E and G.
  u8 open(Plaintext& candidate) {
    const bool is_balanced = add_masked(dense, -1, blinded);
    subtract_mask(masked, masks_.generate(blinded), trits_);
    const u8 last_trit = suite_.sum_limit ? 0 : trits_[n_ - 1];
    std::memset(trits_ + (n_ - 1), 0, 32);

    const size_t whole = whole_;
    const u8* t = trits_;
    u16* __restrict groups = groups_;
    u16 any_group = 0;
    for (size_t j = 0; j < whole / 2; ++j) {
      const u16 pair = load<u16>(t + 2 * j);
      any_group |= groups[j] = 3 * (pair & 0xff) + (pair >> 8);
    }
    packer_.pack(groups_, n_ / 2, 3, plain_);

    u8* __restrict body = plain_ + suite_.b_size + 1;
    const u16 stated = body[-1], limit = suite_.max_message_size;
    const u16 length = stated ^ ((stated ^ limit) & mask_if<u16>(stated > limit));
    const u16 body_size = packed_size(n_ / 2, 3) - suite_.b_size - 1;
    u8 padding = 0;
    for (u16 i = 0; i < body_size; ++i) {
      const u8 in_message = mask_below(i, length);
      padding |= body[i] & ~in_message;
      body[i] &= in_message;
    }

    candidate = {plain_, body, length};
    return fault_if(!is_balanced, kA) | fault_if(any_group & 8, kB) |
           fault_if(stated != length, kC) | fault_if(padding, kD) | fault_if(last_trit, kF) |
           kRanOut * masks_.ran_out();
  }

  // Polynomials pass in and out through these. Residues may have junk above q.
  const Buffer<u16> dense, blinded;
  const Buffer<u8> masked;

 private:
  static u8* append(u8* to, const void* from, size_t size) {
    if (size) std::memcpy(to, from, size);
    return to + size;
  }

  static u8 below_3(u8 below_6) {
    const u8 less = below_6 - 3;
    return below_6 < less ? below_6 : less;
  }

  void add_mask(const u8* trits, const u8* mask, u8* __restrict out) const {
    for (size_t k = 0, end = whole_; k < end; ++k) out[k] = below_3(trits[k] + mask[k]);
  }

  void subtract_mask(const u8* trits, const u8* mask, u8* __restrict out) const {
    for (size_t k = 0, end = whole_; k < end; ++k) out[k] = below_3(trits[k] + 3 - mask[k]);
  }

  // out = a + sign * m' mod q, with the dialect's residue for the trit 2. Returns whether m' passes
  // the dm0 test, or the sum rule's.
  bool add_masked(const u16* a, int sign, u16* __restrict out) const {
    u8* trits = masked;
    std::memset(trits + n_ - (suite_.sum_limit != 0), 0, 32 + (suite_.sum_limit != 0));
    const u16 one = sign, two = sign * int(suite_.trit_two);
    for (size_t k = 0, end = whole_; k < end; ++k) {
      const u16 trit = trits[k];
      out[k] = u16(a[k] + (trit & 1) * one + (trit >> 1) * two) & (kQ - 1);
    }
    u16 ones = 0, twos = 0;
    for (size_t k = 0, end = whole_; k < end; ++k) {
      ones += trits[k] & 1;
      twos += trits[k] >> 1;
    }
    if (const u16 limit = suite_.sum_limit) {
      out[n_ - 1] = u16(out[n_ - 1] - one * u32(ones - twos)) & (kQ - 1);
      return u16(ones - twos + limit) <= 2 * limit;
    }
    const size_t dm0 = suite_.dm0;
    return unsigned(ones >= dm0) & unsigned(twos >= dm0) & unsigned(n_ - ones - twos >= dm0);
  }

  const Suite& suite_;
  size_t n_;
  size_t whole_;  // N in whole vectors.
  bool decrypts_;
  IndexGenerator indices_;
  MaskGenerator masks_;
  Packer packer_;
  Buffer<u16> groups_;
  Buffer<u8> trits_, plain_;
  Buffer<u8> ending_;  // Zeros for the longest message, b, the start of the packed h, and zeros.
  Buffer<u8> window_, seed_;
};

// Check E.
inline u8 compare(const u16* blinded, const u16* again, size_t n) {
  u16 differences = 0;
  for (size_t k = 0; k < n; ++k) differences |= blinded[k] ^ again[k];
  return fault_if(differences & (kQ - 1), kE);
}

}  // namespace ntru::sves
