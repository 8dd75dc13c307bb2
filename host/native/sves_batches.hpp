// SVES a batch at a time: whole, with the products made here, or in stages around a device's.
#pragma once

#include <initializer_list>

#include "sves_lane_products.hpp"
#include "sves_single.hpp"

namespace ntru::sves {

// The rows of an operation. A stage uses only those that its comment names.
struct Batch {
  size_t count;
  size_t variable_time;    // Whether whole operations may let secret indices address memory.
  Rows<const u16> h;       // When encrypting, each row may have its own.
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

  void clear_faults() const {
    if (count) std::memset(faults.data, 0, count);
  }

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

// Operations go a group at a time, one for each vector lane.
template <typename Visit>
void in_groups(const Batch& batch, LaneSteps& steps, Visit visit) {
  for (size_t first = 0; first < batch.count; first += kLanes) {
    const size_t ways = batch.count - first < kLanes ? batch.count - first : kLanes;
    if (!first || batch.h.stride) steps.use_keys(batch.h.from(first), ways);
    visit(first, ways);
    steps.give_faults(ways, batch.faults.data + first);
  }
}

// Whether whole operations are quicker one by one than in a group that is mostly empty.
inline bool is_few(const Batch& batch) {
  return !batch.count || (!batch.variable_time && (!kHasVectorUnit || batch.count < kLanes / 2));
}

// h, bs, messages, lengths -> ciphertexts, faults
inline void encrypt(const Suite& suite, const Batch& batch) {
  if (is_few(batch)) {
    OneByOne one(suite, Direction::kEncrypt);
    for (size_t row = 0; row < batch.count; ++row) {
      batch.faults.data[row] =
          one.encrypt(batch.h[row], batch.plaintext(row), batch.ciphertexts[row]);
    }
    return;
  }
  LaneSteps steps(suite);
  Blinder blinder(suite, batch.h, batch.variable_time);
  batch.clear_faults();
  in_groups(batch, steps, [&](size_t first, size_t ways) {
    steps.take_plaintexts(ways, [&](size_t way) { return batch.plaintext(first + way); });
    const Shifted blinded = blinder.multiply(steps.blinding_indices(), first, ways);
    steps.seal(blinded, batch.ciphertexts.from(first), ways);
  });
}

// h, secret, ciphertexts -> messages, lengths, faults
inline void decrypt(const Suite& suite, const Batch& batch) {
  if (is_few(batch)) {
    OneByOne one(suite, Direction::kDecrypt);
    for (size_t row = 0; row < batch.count; ++row) {
      Plaintext candidate{};
      batch.faults.data[row] =
          one.decrypt(batch.h.data, batch.secret.data, batch.ciphertexts[row], candidate);
      batch.put(row, candidate);
    }
    return;
  }
  LaneSteps steps(suite);
  Unblinder unblinder(suite, batch.secret.data, batch.variable_time);
  Blinder blinder(suite, batch.h, batch.variable_time);
  batch.clear_faults();
  in_groups(batch, steps, [&](size_t first, size_t ways) {
    Vector* e = unblinder.e();
    steps.unpack(batch.ciphertexts.from(first), ways, e);
    steps.recover(e, unblinder.multiply(ways));
    steps.open(e);
    steps.confirm(blinder.multiply(steps.blinding_indices(), first, ways));
    steps.give_candidates(ways,
                          [&](size_t way, const Plaintext& each) { batch.put(first + way, each); });
  });
}

// h, bs, messages, lengths -> indices, faults
inline void draw(const Suite& suite, const Batch& batch) {
  LaneSteps steps(suite);
  IndexRows r(suite);
  batch.clear_faults();
  in_groups(batch, steps, [&](size_t first, size_t ways) {
    steps.take_plaintexts(ways, [&](size_t way) { return batch.plaintext(first + way); });
    r.assign(steps.blinding_indices());
    for (size_t way = 0; way < ways; ++way) batch.put(first + way, r[way]);
  });
}

// h, bs, messages, lengths, products (r*h), faults -> ciphertexts, faults
inline void seal(const Suite& suite, const Batch& batch) {
  LaneSteps steps(suite);
  in_groups(batch, steps, [&](size_t first, size_t ways) {
    steps.take_plaintexts(ways, [&](size_t way) { return batch.plaintext(first + way); });
    to_lanes(reading(batch.products.from(first)), ways, suite.n, steps.blinded);
    steps.seal({steps.blinded, 0}, batch.ciphertexts.from(first), ways);
  });
}

// h, ciphertexts -> dense, faults
inline void unpack(const Suite& suite, const Batch& batch) {
  const size_t n = suite.n;
  Packer packer(n, suite.big_order);
  const Buffer<u16> e(n);
  for (size_t row = 0; row < batch.count; ++row) {
    packer.unpack(batch.ciphertexts[row], n, kQBits, e);
    std::memcpy(batch.dense[row], e, n * sizeof(u16));
    batch.faults.data[row] = fault_if(packer.spare_bits(batch.ciphertexts[row], n, kQBits), kG);
  }
}

// h, dense, products (m'), faults -> messages, lengths, blinded, indices, faults
// `blinded` may be `dense`.
inline void open(const Suite& suite, const Batch& batch) {
  const size_t n = suite.n;
  LaneSteps steps(suite);
  IndexRows r(suite);
  const Buffer<Vector> e(n);
  in_groups(batch, steps, [&](size_t first, size_t ways) {
    to_lanes(reading(batch.dense.from(first)), ways, n, e);
    to_lanes(reading(batch.products.from(first)), ways, n, steps.masked);
    steps.open(e);
    from_lanes(steps.blinded, ways, n, batch.blinded.from(first));
    r.assign(steps.blinding_indices());
    steps.give_candidates(ways, [&](size_t way, const Plaintext& candidate) {
      batch.put(first + way, candidate), batch.put(first + way, r[way]);
    });
  });
}

// blinded, products (r*h), faults -> faults
inline void confirm(const Suite& suite, const Batch& batch) {
  for (size_t row = 0; row < batch.count; ++row) {
    batch.faults.data[row] |= compare(batch.blinded[row], batch.products[row], suite.n);
  }
}

}  // namespace ntru::sves
