// As sves_steps.hpp, for a group of operations with one in each vector lane. A polynomial is N
// vectors, with slack. Lanes past the `ways` in use hold junk.
#pragma once

#include "sves_lane_expansion.hpp"

namespace ntru::sves {

// A product's coefficients, which are `shift` bits up and have junk above q.
struct Shifted {
  const Vector* coefficients;
  int shift;

  Vector operator[](size_t k) const { return coefficients[k] >> shift; }
};

class LaneSteps {
 public:
  explicit LaneSteps(const Suite& suite)
      : blinded(suite.n),
        masked(suite.n),
        suite_(suite),
        n_(suite.n),
        big_(suite.big_order),
        indices_(suite),
        masks_(suite),
        texts_(packed_size(n_ / 2, 3)),
        ciphertexts_(packed_size(n_, kQBits)),
        trits_(n_),
        words_(ciphertexts_.words()),
        text_(texts_.words()),
        key_start_(suite.h_start_size),
        seed_(2 * suite.max_message_size + suite.seed_size(0) + sha::kBlock) {}

  void use_keys(const Rows<const u16>& h, size_t ways) {
    const size_t size = suite_.h_start_size, count = ceil_div(8 * size, kQBits);
    to_lanes(h, ways, count, trits_);
    lanes::Fields<kQBits>::pack(big_, trits_, count, words_);
    if (big_) lanes::swap_bytes(words_, ceil_div(size, 2));
    for (size_t i = 0; i < size; ++i) key_start_[i] = byte(words_, i);
  }

  // Starts a group of encryptions. `plaintext_of` takes a lane's number.
  template <typename PlaintextOf>
  void take_plaintexts(size_t ways, PlaintextOf plaintext_of) {
    texts_.clear();
    shortest_ = suite_.max_message_size, longest_ = 0, faults_ = Vector{};
    for (size_t way = 0; way < ways; ++way) {
      const Plaintext plaintext = plaintext_of(way);
      suite_.write_text(plaintext, texts_[way]);
      if (plaintext.length < shortest_) shortest_ = plaintext.length;
      if (plaintext.length > longest_) longest_ = plaintext.length;
    }
    texts_.to_lanes(ways, text_);
    length_ = byte(text_, suite_.b_size);
  }

  // Returns the indices of r, for the plaintexts or for the candidates of `open`.
  const Vector* blinding_indices() {
    const size_t b_size = suite_.b_size, most = suite_.seed_size(longest_);
    const size_t padded = (most / sha::kBlock + 1) * sha::kBlock;
    Vector *seed = seed_, *body = seed + 3;
    std::memset(seed, 0, padded * sizeof(Vector));
    for (size_t i = 0; i < 3; ++i) seed[i] = lanes::all(suite_.oid >> (16 - 8 * i) & 0xff);
    for (size_t i = 0; i < b_size; ++i) body[i] = byte(text_, i);
    std::memcpy(body + b_size, key_start_, suite_.h_start_size * sizeof(Vector));
    make_room_for_message(body, b_size + suite_.h_start_size);
    for (size_t i = 0; i < longest_; ++i) body[i] |= byte(text_, b_size + 1 + i);
    for (size_t j = 0; j < padded / 2; ++j) seed[j] = seed[2 * j] << 8 | seed[2 * j + 1];

    Vector ran_out;
    const Vector size = length_ + lanes::all(suite_.seed_size(0));
    const Vector* r = indices_.generate({seed, size, suite_.seed_size(shortest_), most}, ran_out);
    note(kRanOut, ran_out);
    return r;
  }

  // From R, makes the ciphertexts.
  void seal(const Shifted& product, const Rows<u8>& ciphertexts, size_t ways) {
    note(kRanOut, masks_.generate(product.coefficients, product.shift, trits_));
    if (big_) lanes::swap_bytes(text_, texts_.words());
    Vector* __restrict groups = masked;
    lanes::Fields<3>::unpack(big_, text_, n_ / 2, groups);
    groups[n_ / 2] = Vector{};

    Vector* __restrict e = trits_;  // It takes the mask's place.
    Balance balance(suite_);
    const auto add = [&, product](size_t k, Vector trit) {
      e[k] = product[k] + balance.lifted(below_3(trit + e[k]));
    };
    for (size_t j = 0, pairs = n_ / 2; j < pairs; ++j) {
      const Vector high = groups[j] * 11 >> 5;  // v div 3, for v below 8.
      add(2 * j, high), add(2 * j + 1, groups[j] - 3 * high);
    }
    if (suite_.sum_limit) {
      e[n_ - 1] = product[n_ - 1] - balance.signed_sum();
    } else {
      add(n_ - 1, Vector{});
    }
    note(kA, balance.fails());

    lanes::Fields<kQBits>::pack(big_, e, n_, words_);
    if (big_) lanes::swap_bytes(words_, ciphertexts_.words());
    ciphertexts_.from_lanes(words_);
    for (size_t way = 0; way < ways; ++way) {
      std::memcpy(ciphertexts[way], ciphertexts_[way], ciphertexts.width);
    }
  }

  // Starts a group of decryptions. It writes zeros for up to 15 coefficients past the end of e.
  void unpack(const Rows<u8>& ciphertexts, size_t ways, Vector* e) {
    faults_ = Vector{};
    for (size_t way = 0; way < ways; ++way) {
      std::memcpy(ciphertexts_[way], ciphertexts[way], ciphertexts.width);
      faults_[way] = fault_if(spare_bits(ciphertexts[way], n_, kQBits, big_), kG);
    }
    ciphertexts_.to_lanes(ways, words_);
    if (big_) lanes::swap_bytes(words_, ciphertexts_.words());
    lanes::Fields<kQBits>::unpack(big_, words_, n_, e);
  }

  // Puts m' in `masked`.
  void recover(const Vector* e, const Shifted e_times_secret) {
    const Vector highest = lanes::all(kQ / 2 - !suite_.half_positive);
    Vector* __restrict trits = masked;
    for (size_t k = 0, n = n_; k < n; ++k) {
      const Vector residue = (e[k] + 3 * e_times_secret[k]) & lanes::all(kQ - 1);
      const Vector centred = residue - lanes::less(highest, residue);  // -q is 1 modulo 3.
      trits[k] = centred - 3 * lanes::high_product(centred, lanes::all(0x10000 / 3 + 1));
    }
  }

  // From e and `masked`, finds `blinded` and the candidates. It makes all checks but E and G.
  void open(const Vector* e) {
    Vector* __restrict r_times_h = blinded;
    const Vector* trits = masked;
    Balance balance(suite_);
    for (size_t k = 0, last = n_ - 1; k < last; ++k) {
      r_times_h[k] = (e[k] - balance.lifted(trits[k])) & lanes::all(kQ - 1);
    }
    const Vector last = suite_.sum_limit ? -balance.signed_sum() : balance.lifted(trits[n_ - 1]);
    r_times_h[n_ - 1] = (e[n_ - 1] - last) & lanes::all(kQ - 1);
    note(kA, balance.fails());

    Vector *mask = trits_, *groups = mask;
    note(kRanOut, masks_.generate(blinded, 0, mask));
    const auto trit = [=](size_t k) { return below_3(trits[k] + 3 - mask[k]); };
    if (!suite_.sum_limit) note(kF, is_set(trit(n_ - 1)));
    Vector any_group{};
    for (size_t j = 0, pairs = n_ / 2; j < pairs; ++j) {
      any_group |= groups[j] = 3 * trit(2 * j) + trit(2 * j + 1);
    }
    note(kB, is_set(any_group & 8));
    lanes::Fields<3>::pack(big_, groups, n_ / 2, text_);
    if (big_) lanes::swap_bytes(text_, texts_.words());

    shortest_ = 0, longest_ = suite_.max_message_size;
    const Vector stated = byte(text_, suite_.b_size), limit = lanes::all(longest_);
    const Vector is_too_long = lanes::less(limit, stated);
    length_ = lanes::select(is_too_long, limit, stated);
    const Vector end = length_ + lanes::all(suite_.b_size + 1);
    Vector padding{};
    for (size_t j = 0; j < texts_.words(); ++j) {
      const Vector is_kept = (lanes::less(lanes::all(2 * j), end) & 0x00ff) |
                             (lanes::less(lanes::all(2 * j + 1), end) & 0xff00);
      padding |= text_[j] & ~is_kept;
      text_[j] &= is_kept;
    }
    note(kC, is_too_long), note(kD, is_set(padding));
  }

  // Check E.
  void confirm(const Shifted again) {
    const Vector* expected = blinded;
    Vector differences{};
    for (size_t k = 0; k < n_; ++k) differences |= expected[k] ^ again[k];
    note(kE, is_set(differences & lanes::all(kQ - 1)));
  }

  // Gives `take` each lane's number and its candidate.
  template <typename Take>
  void give_candidates(size_t ways, Take take) {
    texts_.from_lanes(text_);
    for (size_t way = 0; way < ways; ++way) {
      take(way, Plaintext{texts_[way], texts_[way] + suite_.b_size + 1, length_[way]});
    }
  }

  // Adds the faults so far to those given, and forgets them.
  void give_faults(size_t ways, u8* faults) {
    for (size_t way = 0; way < ways; ++way) faults[way] |= faults_[way];
    faults_ = Vector{};
  }

  const Buffer<Vector> blinded, masked;

 private:
  // Counts the trits of m' for the dm0 test, as it gives the dialect's residue for each.
  class Balance {
   public:
    explicit Balance(const Suite& suite) : suite_(suite), more_(suite.trit_two - 2) {}

    Vector lifted(Vector trit) {
      const Vector is_two = lanes::equal(trit, lanes::all(2));
      sum_ += trit, twos_ -= is_two;
      return trit + (is_two & more_);
    }

    // With 2 as -1.
    Vector signed_sum() const { return sum_ - 3 * twos_; }

    Vector fails() const {
      if (suite_.sum_limit) {
        const Vector ones = sum_ - 2 * twos_, limit = lanes::all(suite_.sum_limit);
        return lanes::less(twos_ + limit, ones) | lanes::less(ones + limit, twos_);
      }
      const Vector ones = sum_ - 2 * twos_, dm0 = lanes::all(suite_.dm0);
      const Vector zeros = lanes::all(suite_.n) - ones - twos_;
      return lanes::less(zeros, dm0) | lanes::less(ones, dm0) | lanes::less(twos_, dm0);
    }

   private:
    Vector sum_{}, twos_{};
    const Suite& suite_;
    u16 more_;
  };

  // Of a string with little-endian words.
  static Vector byte(const Vector* words, size_t i) {
    return i % 2 ? words[i / 2] >> 8 : words[i / 2] & 0xff;
  }
  static Vector is_set(Vector bits) { return ~lanes::equal(bits, Vector{}); }
  static Vector below_3(Vector below_6) {
    return below_6 - (3 & lanes::less(lanes::all(2), below_6));
  }

  void note(Fault fault, Vector mask) { faults_ |= mask & lanes::all(fault); }

  // Moves `size` bytes up by the message's length, as a barrel shifter does.
  void make_room_for_message(Vector* bytes, size_t size) const {
    const size_t most = size + longest_;
    for (size_t step = 1; step <= longest_; step *= 2) {
      const Vector moves = lanes::has_bit(length_, step);
      size = size + step < most ? size + step : most;
      for (size_t i = size; i-- > step;) bytes[i] = lanes::select(moves, bytes[i - step], bytes[i]);
      for (size_t i = 0; i < step; ++i) bytes[i] &= ~moves;
    }
  }

  Vector faults_{}, length_{};
  const Suite& suite_;
  size_t n_;
  bool big_;
  size_t shortest_ = 0, longest_ = 0;  // What is public about the messages' lengths.
  LaneIndices indices_;
  LaneMasks masks_;
  lanes::ByteRows texts_, ciphertexts_;
  Buffer<Vector> trits_, words_;
  Buffer<Vector> text_;              // M, with little-endian words.
  Buffer<Vector> key_start_, seed_;  // A byte in each vector.
};

}  // namespace ntru::sves
