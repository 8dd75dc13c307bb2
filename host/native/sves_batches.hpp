// SVES a batch at a time: whole, with the products made here, or in stages around a device's.
#pragma once

#include <initializer_list>
#include <optional>

#include "sves_single.hpp"
#include "ternary.hpp"
#include "toeplitz.hpp"

namespace ntru::sves {

// The rows of an operation. A stage uses only those that its comment names.
struct Batch {
  size_t count;
  size_t variable_time;  // Whether whole operations may let secret indices address memory.
  Rows<const u16> h;
  Rows<const u16> secret;  // F: each factor's +1 indices, then its -1 indices.
  Rows<u8> bs;
  Rows<u8> messages;  // When decrypting, rows of max_message_size that are zero past the length.
  Rows<int> lengths;  // One row. Each is within max_message_size and the width of `messages`.
  Rows<u8> ciphertexts;
  Rows<u8> faults;     // One row. When encrypting, an attempt with any needs a fresh b.
  Rows<u16> dense;     // e.
  Rows<u16> blinded;   // R.
  Rows<u16> products;  // What the device gave.
  Rows<u16> indices;   // One row: r as count x d matrices, each factor's plus and then its minus.

  Plaintext plaintext(size_t row) const {
    return {bs[row], messages[row], size_t(lengths.data[row])};
  }

  void put(size_t row, const Plaintext& plaintext) const {
    std::memcpy(messages[row], plaintext.message, messages.width);
    lengths.data[row] = int(plaintext.length);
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

// Whole operations go a group at a time, one for each lane of a dense product.
template <typename Visit>
void in_groups(size_t count, Visit visit) {
  for (size_t first = 0; first < count; first += kLanes) {
    visit(first, count - first < kLanes ? count - first : kLanes);
  }
}

// A polynomial, with slack, for each operation of a group.
class Group {
 public:
  explicit Group(size_t n) : n_(n), stride_(round_up(n, 64) + 32), data_(kLanes * stride_) {}

  u16* operator[](size_t way) const { return data_ + way * stride_; }
  Rows<const u16> rows() const { return {data_, std::ptrdiff_t(stride_), n_}; }

 private:
  size_t n_, stride_;
  Buffer<u16> data_;
};

// r*h for each r of a group.
class Blinder {
 public:
  Blinder(const Suite& suite, const Batch& batch)
      : n_(suite.n), group_(n_), coefficients_(n_, suite.weight()), multiply_(n_, kQ), h_(n_) {
    h_.assign(batch.h.data);
    if (!batch.variable_time) dense_.emplace(batch.h.data, n_, kQ, batch.count);
  }

  void assign(size_t way, const Small& r) {
    if (dense_) return coefficients_.write(r, group_[way]);
    multiply_.small(r, h_, group_[way]);
  }

  // Once all are assigned, and in order.
  const u16* product(size_t way, size_t ways) {
    return dense_ ? dense_->product(group_.rows(), way, ways) : group_[way];
  }

 private:
  size_t n_;
  Group group_;
  Coefficients coefficients_;
  std::optional<SharedProducts> dense_;
  Multiplier multiply_;
  Rotations h_;
};

// F*e for each e of a group.
class Unblinder {
 public:
  Unblinder(const Suite& suite, const Batch& batch)
      : secret_(suite.small(batch.secret.data, false)),
        multiply_(suite.n, kQ),
        e_(suite.n),
        result_(suite.n) {
    if (batch.variable_time) return;
    Coefficients(suite.n, suite.weight()).write(secret_, result_);
    dense_.emplace(result_, suite.n, kQ, batch.count);
  }

  // In order. Each e may be overwritten once its product has been given.
  const u16* product(const Group& e, size_t way, size_t ways) {
    if (dense_) return dense_->product(e.rows(), way, ways);
    e_.assign(e[way]);
    multiply_.small(secret_, e_, result_);
    return result_;
  }

 private:
  Small secret_;
  std::optional<SharedProducts> dense_;
  Multiplier multiply_;
  Rotations e_;
  Buffer<u16> result_;
};

// h, bs, messages, lengths -> ciphertexts, faults
inline void encrypt(const Suite& suite, const Batch& batch) {
  if (batch.h.stride || !batch.count) {
    OneByOne one(suite, Direction::kEncrypt);
    for (size_t row = 0; row < batch.count; ++row) {
      batch.faults.data[row] =
          one.encrypt(batch.h[row], batch.plaintext(row), batch.ciphertexts[row]);
    }
    return;
  }
  Steps steps(suite, Direction::kEncrypt);
  if (batch.count) steps.use_key(batch.h.data);
  Blinder blinder(suite, batch);
  in_groups(batch.count, [&](size_t first, size_t ways) {
    u8* faults = batch.faults.data + first;
    for (size_t way = 0; way < ways; ++way) {
      faults[way] = 0;
      blinder.assign(way, steps.blinding_polynomial(batch.plaintext(first + way), faults[way]));
    }
    for (size_t way = 0; way < ways; ++way) {
      std::memcpy(steps.blinded, blinder.product(way, ways), suite.n * sizeof(u16));
      faults[way] |= steps.seal(batch.plaintext(first + way), batch.ciphertexts[first + way]);
    }
  });
}

// h, secret, ciphertexts -> messages, lengths, faults
inline void decrypt(const Suite& suite, const Batch& batch) {
  const size_t n = suite.n, size = n * sizeof(u16);
  Steps steps(suite, Direction::kDecrypt);
  if (batch.count) steps.use_key(batch.h.data);
  Unblinder unblinder(suite, batch);
  Blinder blinder(suite, batch);
  const Group group(n);  // Each e, and then R.
  in_groups(batch.count, [&](size_t first, size_t ways) {
    u8* faults = batch.faults.data + first;
    for (size_t way = 0; way < ways; ++way) {
      faults[way] = steps.unpack(batch.ciphertexts[first + way]);
      std::memcpy(group[way], steps.dense, size);
    }
    for (size_t way = 0; way < ways; ++way) {
      std::memcpy(steps.dense, group[way], size);
      steps.recover(unblinder.product(group, way, ways));

      Plaintext candidate{};
      faults[way] |= steps.open(candidate);
      std::memcpy(group[way], steps.blinded, size);
      blinder.assign(way, steps.blinding_polynomial(candidate, faults[way]));
      batch.put(first + way, candidate);
    }
    for (size_t way = 0; way < ways; ++way) {
      faults[way] |= compare(group[way], blinder.product(way, ways), n);
    }
  });
}

// h, bs, messages, lengths -> indices, faults
inline void draw(const Suite& suite, const Batch& batch) {
  Steps steps(suite, Direction::kEncrypt);
  if (batch.count) steps.use_key(batch.h.data);
  for (size_t row = 0; row < batch.count; ++row) {
    batch.faults.data[row] = 0;
    if (batch.h.stride) steps.use_key(batch.h[row]);
    batch.put(row, steps.blinding_polynomial(batch.plaintext(row), batch.faults.data[row]));
  }
}

// h, bs, messages, lengths, products (r*h), faults -> ciphertexts, faults
inline void seal(const Suite& suite, const Batch& batch) {
  Steps steps(suite, Direction::kEncrypt);
  if (batch.count) steps.use_key(batch.h.data);
  for (size_t row = 0; row < batch.count; ++row) {
    std::memcpy(steps.blinded, batch.products[row], suite.n * sizeof(u16));
    batch.faults.data[row] |= steps.seal(batch.plaintext(row), batch.ciphertexts[row]);
  }
}

// h, ciphertexts -> dense, faults
inline void unpack(const Suite& suite, const Batch& batch) {
  Steps steps(suite, Direction::kDecrypt);
  if (batch.count) steps.use_key(batch.h.data);
  for (size_t row = 0; row < batch.count; ++row) {
    batch.faults.data[row] = steps.unpack(batch.ciphertexts[row]);
    std::memcpy(batch.dense[row], steps.dense, suite.n * sizeof(u16));
  }
}

// h, dense, products (m'), faults -> messages, lengths, blinded, indices, faults
// `blinded` may be `dense`.
inline void open(const Suite& suite, const Batch& batch) {
  const size_t n = suite.n;
  Steps steps(suite, Direction::kDecrypt);
  if (batch.count) steps.use_key(batch.h.data);
  for (size_t row = 0; row < batch.count; ++row) {
    std::memcpy(steps.dense, batch.dense[row], n * sizeof(u16));
    const u16* trits = batch.products[row];
    u8* __restrict masked = steps.masked;
    for (size_t k = 0; k < n; ++k) masked[k] = trits[k];

    Plaintext candidate{};
    batch.faults.data[row] |= steps.open(candidate);
    std::memcpy(batch.blinded[row], steps.blinded, n * sizeof(u16));
    batch.put(row, steps.blinding_polynomial(candidate, batch.faults.data[row]));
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
