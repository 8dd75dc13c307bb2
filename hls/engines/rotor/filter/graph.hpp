// The stage graph of a rotor whose lanes are a filter.
#pragma once

#include "../../../shell/framer.hpp"
#include "../../products/decoder.hpp"
#include "../../products/finisher.hpp"
#include "feeder.hpp"

namespace ntru {
namespace rotor {

/// The finisher takes whole rows, so this repeats each product's last sum until its row is full.
template <class Design>
class RowFiller {
  using Sum = Item<Design::kCoefficientBits>;

 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Sum>& sums, Out<Coefficients<typename Design::Sums>>& rows) {
    NTRU_INLINE
    Coefficients<typename Design::Sums> value;
    value.word = sum_.token.value;
    value.end = done = sum_.ended();
    const bool repeats = sum_.token.last && slot_ != Design::kSlots - 1;
    if (sum_.present) {
      rows.write(value);
      slot_ = slot_ + 1;
    }
    sum_.refill(sums, !repeats);
  }

 private:
  Held<Sum> sum_;
  UpTo<Design::kSlots - 1> slot_ = 0;
};

// No depth is needed for correctness. A product's sums leave while the next is fed, so `addends`
// must hold two operations for the loads of a third to overlap with that.
template <class Design>
void graph(Channel<Beat<Design>>& commands, Channel<WordCount>& result_count,
           Channel<Beat<Design>>& results) {
  NTRU_DATAFLOW
  using Lanes = Filter<typename Design::Group, Design::kN>;
  using Finishing = Finisher<Design, typename Design::Sums>;
  NTRU_CHANNEL(Work<Design>, work, 4);
  NTRU_CHANNEL(Coefficients<Design>, addends, 512);
  NTRU_CHANNEL(Finish<Design>, finish, 4);
  NTRU_CHANNEL(StatusCode, decoded, 4);
  NTRU_CHANNEL(StatusCode, verdict, 4);
  NTRU_CHANNEL(OperandsOf<typename Design::Group>, operands, 4);
  NTRU_CHANNEL(Item<Design::kCoefficientBits>, sums, 4);
  NTRU_CHANNEL(Coefficients<typename Design::Sums>, rows, 4);
  NTRU_CHANNEL(Beat<Design>, finished, 4);

  NTRU_STAGE(decoder, Decoder<Design>, commands, work, addends, finish, decoded);
  NTRU_STAGE(feeder, Feeder<Design>, work, decoded, operands, verdict);
  NTRU_STAGE(lanes, Lanes, operands, sums);
  NTRU_STAGE(filler, RowFiller<Design>, sums, rows);
  NTRU_STAGE(finisher, Finishing, finish, rows, addends, finished);
  NTRU_STAGE(framer, Framer<Design>, result_count, verdict, finished, results);
}

}  // namespace rotor
}  // namespace ntru
