// The mac overlay's stage graph. Vitis, the emulator and the RTL top all take it from here.
#pragma once

#include "../../shell/framer.hpp"
#include "../products/decoder.hpp"
#include "../products/finisher.hpp"
#include "feeder.hpp"
#include "lanes.hpp"

namespace ntru {
namespace mac {

// No depth is needed for correctness: an addend follows its product's header, so the folds that
// take it out have always been sent. The deep channel lets the next operands load meanwhile.
template <class Design>
void graph(Channel<Beat<Design>>& commands, Channel<WordCount>& result_count,
           Channel<Beat<Design>>& results) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(Work<Design>, work, 4);
  NTRU_CHANNEL(Coefficients<Design>, addends, 512);
  NTRU_CHANNEL(Finish<Design>, finish, 4);
  NTRU_CHANNEL(StatusCode, decoded, 4);
  NTRU_CHANNEL(StatusCode, verdict, 4);
  NTRU_CHANNEL(Move<Design>, moves, 4);
  NTRU_CHANNEL(Coefficients<Design>, sums, 4);
  NTRU_CHANNEL(Beat<Design>, finished, 4);

  NTRU_STAGE(decoder, Decoder<Design>, commands, work, addends, finish, decoded);
  NTRU_STAGE(feeder, Feeder<Design>, work, decoded, moves, verdict);
  NTRU_STAGE(lanes, Lanes<Design>, moves, sums);
  NTRU_STAGE(finisher, Finisher<Design>, finish, sums, addends, finished);
  NTRU_STAGE(framer, Framer<Design>, result_count, verdict, finished, results);
}

}  // namespace mac
}  // namespace ntru
