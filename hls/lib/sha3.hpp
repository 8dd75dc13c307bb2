// SHA3-256 (FIPS 202) with its padding: 41 clocks a block, and none between messages.
//
// A block's 17 words shift in while the state waits, and then 24 rounds take a clock each. The
// state is kept as it stands after theta. A clock finishes one round, adds the block, which is zero
// in all clocks but the first, and does the next round's theta. That is one 6-input LUT a bit.
#pragma once

#include "select.hpp"
#include "streams.hpp"

namespace ntru {

/// Eight bytes of a message, the first one lowest. An empty message is one `last` word of no bytes.
struct Sha3Word {
  ap_uint<64> value = 0;
  ap_uint<4> bytes = 8;  // 0 to 8, counted only with `last`. Those above are ignored.
  bool last = false;
  bool end = false;  // Comes between messages.
};

namespace keccak {

using Lane = unsigned long long;

constexpr int kRounds = 24;
constexpr int kRateLanes = 17;
constexpr int kDigestLanes = 4;

/// By how much rho turns lane x + 5y.
constexpr int kTurns[25] = {0,  1,  62, 28, 27, 36, 44, 6,  55, 20, 3,  10, 43,
                            25, 39, 41, 45, 15, 21, 8,  18, 2,  61, 56, 14};

/// Bit k of a row is bit 2^k - 1 of that round's constant, whose other bits are zero.
struct RoundConstants : RomShape<7, kRounds, RamKind::kLut> {
  static constexpr unsigned at(int round) {
    unsigned lfsr = 1;
    unsigned bits = 0;
    for (int t = 0; t < 7 * (round + 1); ++t) {
      bits = bits >> 1 | (lfsr & 1) << 6;
      lfsr = lfsr << 1 ^ (lfsr >> 7) * 0x171;
    }
    return bits;
  }
};

inline Lane turned(Lane lane, int places) {
  NTRU_INLINE
  return lane << places | lane >> (64 - places) % 64;
}

}  // namespace keccak

/// Answers each message with the four words of its digest. The fourth is `last`.
class Sha3 {
 public:
  using Ram = keccak::RoundConstants;
  bool done = false;

  Sha3() {
    NTRU_INLINE
    NTRU_REGISTERS(state_)
    NTRU_REGISTERS(block_)
    NTRU_REGISTERS(block_parity_)
    clear(state_);
    clear(block_);
    clear(block_parity_);
  }

  void step(Rom<Ram>& constants, In<Sha3Word>& words, Out<Item<64>>& digests) {
    NTRU_INLINE
    const bool digest_left = emit(digests);
    const bool takes_word = !permuting_ && !spent_ && word_.ready();
    if (permuting_) {
      round();
      constant_ = constants[count_];
      permuting_ = count_ != keccak::kRounds - 1;
      emitting_ = !permuting_ && closed_;
      count_ = permuting_ ? int(count_) + 1 : 0;
    } else if (spent_ || takes_word) {
      permuting_ = count_ == keccak::kRateLanes - 1;
      absorb(padded_word());
      count_ = permuting_ ? 0 : int(count_) + 1;
    }
    // Finishing a round of these gives the zero state, from which a message starts.
    if (digest_left) {
      clear(state_);
      constant_ = 0;
    }
    word_.refill(words, takes_word);
  }

 private:
  using Lane = keccak::Lane;

  /// Lane (x, y) after rho and pi.
  Lane moved(int x, int y) const {
    NTRU_INLINE
    const int from = (x + 3 * y) % 5 + 5 * (x % 5);
    return keccak::turned(state_[from], keccak::kTurns[from]);
  }

  Lane iota() const {
    NTRU_INLINE
    Lane lane = 0;
    for (int k = 0; k < 7; ++k) {
      NTRU_UNROLL
      lane |= Lane(get_bit(constant_, k)) << ((1 << k) - 1);
    }
    return lane;
  }

  /// What chi adds to it.
  Lane product(int x, int y) const {
    NTRU_INLINE
    return ~moved(x + 1, y) & moved(x + 2, y);
  }

  Lane digest(int x) const {
    NTRU_INLINE
    return moved(x, 0) ^ product(x, 0) ^ (x == 0 ? iota() : 0);
  }

  /// Of column x, once the round is finished and the block added. These terms fill three LUTs.
  Lane parity(int x) const {
    NTRU_INLINE
    const Lane first = product(x, 0) ^ product(x, 1) ^ product(x, 2);
    const Lane second = (product(x, 3) ^ product(x, 4)) ^ (moved(x, 0) ^ moved(x, 1));
    const Lane rest = (moved(x, 2) ^ moved(x, 3)) ^ (moved(x, 4) ^ block_parity_[(x + 3) % 5]);
    return (first ^ second) ^ rest ^ (x == 0 ? iota() : 0);
  }

  void round() {
    NTRU_INLINE
    Lane parities[5];
    NTRU_REGISTERS(parities)
    Lane next[25];
    NTRU_REGISTERS(next)
    for (int x = 0; x < 5; ++x) {
      NTRU_UNROLL
      parities[x] = parity(x);
    }
    for (int i = 0; i < 25; ++i) {
      NTRU_UNROLL
      // In this order, no partial sum is shared, so none tempts the mapper to spend a LUT on it.
      const int x = i % 5;
      const int y = i / 5;
      Lane linear = moved(x, y) ^ parities[(x + 4) % 5];
      if (i < keccak::kRateLanes) linear ^= block_[keccak::kRateLanes - 1 - i];
      if (i == 0) linear ^= iota();
      next[i] = linear ^ (product(x, y) ^ keccak::turned(parities[(x + 1) % 5], 1));
    }
    for (int i = 0; i < 25; ++i) {
      NTRU_UNROLL
      state_[i] = next[i];
    }
    clear(block_);
    clear(block_parity_);
  }

  /// The block's next word. `permuting_` already says whether that is its last.
  Lane padded_word() {
    NTRU_INLINE
    const Sha3Word& word = word_.token;
    const bool unmarked = word.last && get_bit(word.bytes, 3);
    const bool cut = word.last && !unmarked;
    const int length = int(word.bytes) % 8;
    Lane lane = spent_ && owes_mark_ ? kMark : 0;
    for (int i = 0; i < 8; ++i) {
      NTRU_UNROLL
      if (!spent_ && (!cut || i < length)) lane |= Lane(get_field<8>(word.value, 8 * i)) << 8 * i;
      if (!spent_ && cut && i == length) lane |= Lane(kMark) << 8 * i;
    }
    closed_ = permuting_ && (spent_ || cut);
    owes_mark_ = !spent_ && unmarked;
    spent_ = (spent_ || word.last) && !closed_;
    return lane | Lane(closed_) << 63;
  }

  void absorb(Lane lane) {
    NTRU_INLINE
    shift_in(block_, lane);
    const Lane sum = block_parity_[0] ^ lane;
    for (int i = 0; i < 4; ++i) {
      NTRU_UNROLL
      block_parity_[i] = block_parity_[i + 1];
    }
    block_parity_[4] = sum;
  }

  /// A digest leaves while the next block shifts in. Returns whether its last word has left.
  bool emit(Out<Item<64>>& digests) {
    NTRU_INLINE
    done = word_.ended() && !spent_ && !permuting_ && !emitting_;
    Item<64> item;
    item.value = mux4(sent_, digest(0), digest(1), digest(2), digest(3));
    item.last = sent_ == keccak::kDigestLanes - 1;
    item.end = done;
    if (emitting_ || done) digests.write(item);
    if (emitting_) sent_ = sent_ + 1;
    if (item.last) emitting_ = false;
    return item.last;
  }

  static constexpr int kMark = 0x06;  // SHA-3's two bits, and the first of the padding

  Held<Sha3Word> word_;
  bool spent_ = false;      // The message is all in, and its padding is not.
  bool owes_mark_ = false;  // It filled its last word.
  bool closed_ = false;     // The block is its last.
  bool permuting_ = false;
  UpTo<keccak::kRounds - 1> count_ = 0;  // of rounds, or else of words

  Lane state_[25];
  ap_uint<7> constant_ = 0;
  Lane block_[keccak::kRateLanes];  // newest first
  Lane block_parity_[5];            // A ring: after 17 words, column x is at (x + 3) % 5.

  bool emitting_ = false;
  UpTo<keccak::kDigestLanes - 1> sent_ = 0;
};

}  // namespace ntru
