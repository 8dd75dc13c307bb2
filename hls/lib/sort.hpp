// A merge sort that passes a key a clock, and whose timing no key can change.
//
// Each level merges pairs of sorted runs into runs of twice the length. It is all one stage, moved
// by counters: a comparison decides only which of a level's two local FIFOs gives the next key.
//
// Keys are numbered as if they were the end of a batch whose size is a power of two. So it is a
// level's first run that is short, and no level holds more keys than it must.
#pragma once

#include "streams.hpp"

namespace ntru {
namespace sorting {

template <int KeyBits, int Count>
struct Batch {
  static_assert(KeyBits <= 32 && Count >= 2, "a batch has at least two keys of up to 32 bits");
  static constexpr int kBits = KeyBits;
  static constexpr int kCount = Count;
  static constexpr int kLast = (1 << bits_for(Count - 1)) - 1;
  static constexpr int kFirst = kLast + 1 - Count;

  /// What passes from level to level. A batch's keys come in consecutive steps.
  struct Slot {
    ap_uint<KeyBits> key = 0;
    UpTo<kLast> position = kFirst;
    bool valid = false;
  };
};

/// The levels that make sorted runs of `Length` keys. What enters is in `out` kLatency steps later.
template <class Batch, int Length>
class Levels {
  using Slot = typename Batch::Slot;
  using Earlier = Levels<Batch, Length / 2>;
  static constexpr int kRun = Length / 2;
  /// The longest first run of a pair. The second's first key comes so much later.
  static constexpr int kLead = smaller(kRun, Batch::kCount - kRun);

 public:
  static constexpr int kLatency = Earlier::kLatency + kLead + NTRU_RAM_DISTANCE + 2;
  Slot out;

  Levels() {
    NTRU_INLINE
    NTRU_REGISTERS(due_)
    clear(due_);
  }

  void step(const Slot& entering) {
    NTRU_INLINE
    merge(earlier_.out);
    earlier_.step(entering);
  }

 private:
  static constexpr int kBits = Batch::kBits;
  static constexpr bool kOpensWithLoneRun = (Batch::kFirst & kRun) != 0;
  /// Above each key is whether it ends its run.
  using Runs = LocalFifo<kBits + 1, kLead + NTRU_RAM_DISTANCE + 1>;

  void merge(const Slot& in) {
    NTRU_INLINE
    const ap_uint<kBits> first = get_field<kBits>(firsts_.head, 0);
    const ap_uint<kBits> second = get_field<kBits>(seconds_.head, 0);
    const bool takes_second = first_spent_ || (!second_spent_ && second < first);
    const bool first_ends = get_bit(firsts_.head, kBits);
    const bool second_ends = get_bit(seconds_.head, kBits);
    out.key = takes_second ? second : first;
    out.position = position_;
    out.valid = merging_;

    // Both heads are fetched when a pair opens: a run's successor may not be here any sooner.
    const bool batch_opens = due_[NTRU_RAM_DISTANCE - 1];
    const bool goes_on = merging_ && position_ != Batch::kLast;
    const bool pair_opens = batch_opens || (goes_on && int(position_) % Length == Length - 1);
    const bool first_opens = pair_opens && !(batch_opens && kOpensWithLoneRun);

    ap_uint<kBits + 1> word = Limb(in.key);
    set_field<1>(word, kBits, int(in.position) % kRun == kRun - 1);
    const bool is_second = (int(in.position) & kRun) != 0;
    firsts_.step(first_opens || (merging_ && !takes_second && !first_ends), in.valid && !is_second,
                 word);
    seconds_.step(pair_opens || (merging_ && takes_second && !second_ends), in.valid && is_second,
                  word);

    first_spent_ = !first_opens && (pair_opens || first_spent_ || (!takes_second && first_ends));
    second_spent_ = !pair_opens && (second_spent_ || (takes_second && second_ends));
    position_ = goes_on ? int(position_) + 1 : Batch::kFirst;
    merging_ = goes_on || batch_opens;
    shift_in(due_, in.position == Batch::kFirst + kLead);
  }

  using Limb = unsigned long long;

  Earlier earlier_;
  Runs firsts_;
  Runs seconds_;
  bool first_spent_ = false;
  bool second_spent_ = false;
  bool due_[NTRU_RAM_DISTANCE];
  bool merging_ = false;
  UpTo<Batch::kLast> position_ = Batch::kFirst;
};

/// Pairs need only one key held back.
template <class Batch>
class Levels<Batch, 2> {
  using Slot = typename Batch::Slot;

 public:
  static constexpr int kLatency = 2;
  Slot out;

  void step(const Slot& in) {
    NTRU_INLINE
    const bool closes_pair = int(in.position) % 2 == 1 && in.position != Batch::kFirst;
    const bool overtakes = closes_pair && in.key < held_.key;
    out = held_;
    if (overtakes) {
      out.key = in.key;
    } else {
      held_.key = in.key;
    }
    held_.position = in.position;
    held_.valid = in.valid;
  }

 private:
  Slot held_;
};

}  // namespace sorting

/// Sorts each `Count` unsigned keys upwards, and gives their low `KeptBits`, with `last` on the
/// greatest. Batches may follow without a gap. While one is partly in, those before it wait too; if
/// the call ends there, it is filled up with keys of no meaning.
template <int Bits, int Count, int KeptBits = Bits>
class Sorter {
  using Batch = sorting::Batch<Bits, Count>;
  using Levels = sorting::Levels<Batch, Batch::kLast + 1>;

 public:
  using Ram = NoRam;
  bool done = false;

  /// The steps from reading a batch's first key to writing its least.
  static constexpr int kLatency = 1 + Levels::kLatency;

  void step(In<Item<Bits>>& keys, Out<Item<KeptBits>>& sorted) {
    NTRU_INLINE
    typename Batch::Slot entering;
    entering.key = key_.token.value;
    entering.position = position_;
    entering.valid = key_.ready() || position_ != Batch::kFirst;
    const bool moving = key_.present || !entering.valid;

    Item<KeptBits> item;
    item.value = levels_.out.key;
    item.last = levels_.out.position == Batch::kLast;
    item.end = done = key_.ended() && !entering.valid && drained_.expired();
    if (done || (moving && levels_.out.valid)) sorted.write(item);
    if (moving) {
      levels_.step(entering);
      drained_.step(entering.valid);
      position_ = entering.valid && position_ != Batch::kLast ? int(position_) + 1 : Batch::kFirst;
    }
    key_.refill(keys, key_.ready());
  }

 private:
  Held<Item<Bits>> key_;
  UpTo<Batch::kLast> position_ = Batch::kFirst;
  Levels levels_;
  Timer<Levels::kLatency> drained_;
};

}  // namespace ntru
