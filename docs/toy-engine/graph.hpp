#pragma once

#include "../../shell/framer.hpp"
#include "../products/decoder.hpp"
#include "../products/finisher.hpp"
#include "protocol.hpp"

namespace ntru {
namespace toy {

template <int N, int AddendWords, int BusBits, int CoefficientBits>
struct Design : ProductSizes<BusBits, N, CoefficientBits> {
  static constexpr int kAddendWords = AddendWords;
  using Mod3 = Mod3ByTable;

  // What the decoder accepts: this N alone, lists of any length, and one h of just N values.
  static constexpr int kMinN = N;
  static constexpr int kTaps = 1;
  static constexpr int kOperands = 1;
  static constexpr bool kHasIntermediates = false;
  static constexpr int kMarginWords = 0;

  static constexpr int identity(int slot) {
    if (slot == protocol::kEngine) return protocol::kToy;
    return slot == protocol::kAddendWords ? AddendWords : 0;
  }
};

template <class Design>
class Ring {
 public:
  using Ram = NoRam;
  bool done = false;

  Ring() {
    NTRU_INLINE
    NTRU_REGISTERS(h_)
    NTRU_REGISTERS(sums_)
    clear(h_);
    clear(sums_);
  }

  void step(In<Work<Design>>& work, Out<Coefficients<Design>>& sums) {
    NTRU_INLINE
    const bool unloading = !turning_ && unloading_;
    Coefficients<Design> sum;
    if (turning_) {
      turn();
    } else if (unloading) {
      unload(sum);
    } else if (work.read_nb(token_)) {
      take();
      done = sum.end = token_.end;
    }
    if (unloading || sum.end) sums.write(sum);
  }

 private:
  static constexpr int kN = Design::kMaxN;
  static constexpr int kSlots = Design::kSlots;
  static constexpr int kSlotBits = Design::kPayloadSlotBits;
  static constexpr int kBits = Design::kCoefficientBits;
  using Coefficient = typename Design::Coefficient;

  void take() {
    NTRU_INLINE
    for (int i = 0; i < kN; ++i) {
      NTRU_UNROLL
      if (token_.list) sums_[i] = 0;
      if (token_.dense && word_ == i / kSlots) {
        h_[i] = get_field<kBits>(token_.payload, i % kSlots * kSlotBits);
      }
    }
    word_ = token_.dense ? int(word_) + 1 : 0;
    turning_ = token_.entries;
    unloading_ = token_.entries && token_.last_word;
  }

  /// A skip's position is beyond N, so it adds nothing but takes as long as any entry.
  void turn() {
    NTRU_INLINE
    const auto entry = select_field<kSlotBits, kSlots>(token_.payload, slot_);
    const bool due = get_field<Design::kPositionBits>(entry, 0) == places_;
    const bool negative = get_bit(entry, Design::kPositionBits + 1);
    for (int i = 0; i < kN; ++i) {
      NTRU_UNROLL
      if (due) sums_[i] = negative ? sums_[i] - h_[i] : sums_[i] + h_[i];
    }
    shift_in(h_, Coefficient(h_[kN - 1]));

    const bool round = places_ == kN - 1;
    places_ = round ? 0 : int(places_) + 1;
    if (round) turning_ = slot_ != kSlots - 1;
    if (round) slot_ = slot_ + 1;
  }

  void unload(Coefficients<Design>& sum) {
    NTRU_INLINE
    for (int i = 0; i < kN; ++i) {
      NTRU_UNROLL
      if (word_ == i / kSlots) set_field<kBits>(sum.word, i % kSlots * kBits, sums_[i]);
    }
    unloading_ = word_ != Design::kMaxWords - 1;
    word_ = word_ + 1;
  }

  Work<Design> token_;
  Coefficient h_[kN];
  Coefficient sums_[kN];
  bool turning_ = false;
  bool unloading_ = false;
  UpTo<kN - 1> places_ = 0;
  UpTo<kSlots - 1> slot_ = 0;
  UpTo<Design::kMaxWords> word_ = 0;
};

template <class Design>
void graph(Channel<Beat<Design>>& commands, Channel<WordCount>& result_count,
           Channel<Beat<Design>>& results) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(Work<Design>, work, 4);
  NTRU_CHANNEL(Coefficients<Design>, addends, Design::kAddendWords);
  NTRU_CHANNEL(Finish<Design>, finish, 4);
  NTRU_CHANNEL(StatusCode, verdict, 4);
  NTRU_CHANNEL(Coefficients<Design>, sums, 4);
  NTRU_CHANNEL(Beat<Design>, finished, 4);

  NTRU_STAGE(decoder, Decoder<Design>, commands, work, addends, finish, verdict);
  NTRU_STAGE(ring, Ring<Design>, work, sums);
  NTRU_STAGE(finisher, Finisher<Design>, finish, sums, addends, finished);
  NTRU_STAGE(framer, Framer<Design>, result_count, verdict, finished, results);
}

}  // namespace toy
}  // namespace ntru
