// Encapsulation's r and m, from their coins.
#pragma once

#include "../../lib/fields.hpp"
#include "../../lib/mod3.hpp"
#include "../../lib/sort.hpp"
#include "operands.hpp"

namespace ntru {
namespace kem {

inline unsigned trit_of_byte(unsigned byte) {
  NTRU_INLINE
  return Mod3ByTable::finish(Mod3ByTable::shrink(byte), 0);
}

/// Draws r, eight coefficients a clock, and says of each r whether it is all zeros.
class BlindingSampler {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Word>& coins, Out<Octet<2>>& to_filter, Out<Octet<2>>& to_hash,
            Out<Signal>& all_zeros) {
    NTRU_INLINE
    if (has_octet_) {
      Signal zeros;
      zeros.flawed = !any_set_ && octet_.value == 0;
      zeros.end = done = octet_.end;
      to_filter.write(octet_);
      to_hash.write(octet_);
      if (octet_.last || octet_.end) all_zeros.write(zeros);
      any_set_ = !octet_.last && !zeros.flawed;
    }

    Word word;
    has_octet_ = coins.read_nb(word);
    for (int slot = 0; slot < 8; ++slot) {
      NTRU_UNROLL
      set_field<2>(octet_.value, 2 * slot, trit_of_byte(get_field<8>(word.value, 8 * slot)));
    }
    octet_.last = word.last;
    octet_.end = word.end;
  }

 private:
  bool has_octet_ = false;
  Octet<2> octet_;
  bool any_set_ = false;
};

/// Turns a polynomial round. It goes an octet a clock, which keeps the latency short.
template <int Octets>
class Reverser {
 public:
  using Ram = RamShape<ap_uint<16>, 1, Octets, RamKind::kBlock>;
  bool done = false;

  void step(Banks<Ram>& ram, In<Octet<2>>& upwards, Out<Octet<2>>& downwards) {
    NTRU_INLINE
    Octet<2> turned;
    for (int slot = 0; slot < 8; ++slot) {
      NTRU_UNROLL
      set_field<2>(turned.value, 2 * slot, get_field<2>(fetched_, 2 * (7 - slot)));
    }
    turned.last = fetched_last_;
    turned.end = done = ended_;
    if (has_fetched_ || ended_) downwards.write(turned);

    Octet<2> given;
    const bool got = !full_ && upwards.read_nb(given);
    const bool storing = got && !given.end;
    has_fetched_ = full_ && settled_.expired();
    fetched_last_ = row_ == 0;
    if (has_fetched_) fetched_ = ram[0][row_];
    if (storing) ram[0][row_] = given.value;

    ended_ = got && given.end;
    settled_.step(storing);
    if (storing) full_ = given.last;
    if (storing && !given.last) row_ = row_ + 1;
    if (has_fetched_) full_ = !fetched_last_;
    if (has_fetched_ && !fetched_last_) row_ = row_ - 1;
  }

 private:
  UpTo<Octets - 1> row_ = 0;
  bool full_ = false;
  Timer<NTRU_RAM_DISTANCE - 1> settled_;
  bool has_fetched_ = false;
  bool fetched_last_ = false;
  ap_uint<16> fetched_ = 0;
  bool ended_ = false;
};

/// A coefficient of lift(m): from -2 to 2, in two's complement.
using Lifted = Item<3>;

/// Reads a polynomial whose last coefficient is not sent, and gives all N, with a zero for that.
template <int Bits>
struct ZeroAppended {
  void refill(In<Item<Bits>>& items) {
    NTRU_INLINE
    Item<Bits> given;
    const bool got = !zero_due_ && items.read_nb(given);
    present = got || zero_due_;
    item.value = zero_due_ ? ap_uint<Bits>(0) : given.value;
    item.last = zero_due_;
    item.end = got && given.end;
    zero_due_ = got && given.last && !given.end;
  }

  bool present = false;
  Item<Bits> item;

 private:
  bool zero_due_ = false;
};

/// HRSS: draws m, and after it t = -sum(m) / N modulo 3, which makes m + t Phi a multiple of x - 1.
template <int N>
class IidSampler {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Item<8>>& coins, Out<Trit>& to_hash, Out<Trit>& to_lift, Out<Trit>& offsets) {
    NTRU_INLINE
    if (coin_.present) {
      Trit m;
      m.value = trit_of_byte(coin_.item.value);
      m.last = coin_.item.last;
      m.end = done = coin_.item.end;
      Trit offset = m;
      offset.value = N % 3 == 1 ? trit_negated(sum_) : unsigned(sum_);
      to_hash.write(m);
      to_lift.write(m);
      if (m.last || m.end) offsets.write(offset);
      sum_ = m.last ? 0U : trit_sum(sum_, m.value);
    }
    coin_.refill(coins);
  }

 private:
  ZeroAppended<8> coin_;
  ap_uint<2> sum_ = 0;
};

/// HRSS: u is minus the running sum of m + t, and lift(m) is (x - 1) u.
class Lifter {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Trit>& message, In<Trit>& offsets, Out<Lifted>& lifted) {
    NTRU_INLINE
    const bool moving = m_.present && offset_.present;
    const unsigned u = trit_sum(u_, trit_negated(trit_sum(m_.token.value, offset_.token.value)));
    Lifted item;
    item.value = trit_value(u_) - trit_value(u);
    item.last = m_.token.last;
    item.end = done = moving && m_.token.end;
    if (moving) {
      lifted.write(item);
      u_ = u;
    }
    offset_.refill(offsets, moving && item.last);
    m_.refill(message, moving);
  }

 private:
  Held<Trit> m_;
  Held<Trit> offset_;
  ap_uint<2> u_ = 0;  // The coefficient before. A polynomial's last is zero, as the next needs.
};

/// HPS: puts a trit of the fixed polynomial below each random key. The keys are signed, and the
/// sort is not, so the sign bit is turned over.
template <int N, int Weight>
class KeyTagger {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Item<kSortKeyBits>>& coins, Out<Item<32>>& keys) {
    NTRU_INLINE
    Item<kSortKeyBits> coin;
    if (!coins.read_nb(coin)) return;
    const unsigned tag = index_ < Weight / 2 ? 1U : index_ < Weight ? 2U : 0U;
    Item<32> key;
    key.value = (unsigned(coin.value) << 2 | tag) ^ 1U << 31;
    key.end = done = coin.end;
    keys.write(key);
    index_ = coin.last ? 0 : int(index_) + 1;
  }

 private:
  UpTo<N> index_ = 0;
};

/// HPS: the sorted tags are m, which is its own lift.
class FixedWeightSampler {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Trit>& tags, Out<Trit>& message, Out<Lifted>& lifted) {
    NTRU_INLINE
    if (m_.present) {
      Lifted item;
      item.value = trit_value(m_.item.value);
      item.last = m_.item.last;
      item.end = done = m_.item.end;
      message.write(m_.item);
      lifted.write(item);
    }
    m_.refill(tags);
  }

 private:
  ZeroAppended<2> m_;
};

template <class Design>
GraphIf<Design::kHrss> message_graph(Channel<Word>& coins, Channel<Trit>& message,
                                     Channel<Lifted>& lifted) {
  using Unpacker = FieldUnpacker<8, Design::kN - 1>;
  constexpr int kWaiting = depth_for(1, Design::kN);
  NTRU_DATAFLOW
  NTRU_CHANNEL(Item<8>, bytes, 4);
  NTRU_CHANNEL(Trit, waiting, kWaiting);
  NTRU_CHANNEL(Trit, offsets, 8);

  NTRU_STAGE(unpacker, Unpacker, coins, bytes);
  NTRU_STAGE(sampler, IidSampler<Design::kN>, bytes, message, waiting, offsets);
  NTRU_STAGE(lifter, Lifter, waiting, offsets, lifted);
}

template <class Design>
GraphIf<!Design::kHrss> message_graph(Channel<Word>& coins, Channel<Trit>& message,
                                      Channel<Lifted>& lifted) {
  using Unpacker = FieldUnpacker<kSortKeyBits, Design::kN - 1>;
  using Tagger = KeyTagger<Design::kN, Design::kWeight>;
  using Sort = Sorter<32, Design::kN - 1, 2>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Item<kSortKeyBits>, fields, 4);
  NTRU_CHANNEL(Item<32>, keys, 4);
  NTRU_CHANNEL(Trit, tags, 4);

  NTRU_STAGE(unpacker, Unpacker, coins, fields);
  NTRU_STAGE(tagger, Tagger, fields, keys);
  NTRU_STAGE(sort, Sort, keys, tags);
  NTRU_STAGE(sampler, FixedWeightSampler, tags, message, lifted);
}

/// r goes downwards to its filter, and upwards to the hash.
template <class Design>
void blinding_graph(Channel<Word>& coins, Channel<Octet<2>>& downwards, Channel<Trit>& upwards,
                    Channel<Signal>& all_zeros) {
  using Unpacker = OctetUnpacker<2, Design::kN, false>;
  constexpr int kWaiting = depth_for(1, Design::kOctets);
  NTRU_DATAFLOW
  NTRU_CHANNEL(Octet<2>, drawn, 4);
  NTRU_CHANNEL(Octet<2>, waiting, kWaiting);

  NTRU_STAGE(sampler, BlindingSampler, coins, drawn, waiting, all_zeros);
  NTRU_STAGE(reverser, Reverser<Design::kOctets>, drawn, downwards);
  NTRU_STAGE(unpacker, Unpacker, waiting, upwards);
}

}  // namespace kem
}  // namespace ntru
