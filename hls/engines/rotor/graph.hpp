// The rotor overlay's stage graph. Vitis, the emulator and the RTL top all take it from here.
#pragma once

#include "../../shell/framer.hpp"
#include "../products/decoder.hpp"
#include "../products/finisher.hpp"
#include "lister.hpp"
#include "ring.hpp"

namespace ntru {
namespace rotor {

// No depth is needed for correctness. A list is used up only as the rotor turns, so `work` holds a
// whole operation: the decoder then runs ahead, and its pace cannot depend on r. `terms` hides the
// clock that the lister spends on each header.
template <class Design>
void graph(Channel<Beat<Design>>& commands, Channel<WordCount>& result_count,
           Channel<Beat<Design>>& results) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(Work<Design>, work, 512);
  NTRU_CHANNEL(Coefficients<Design>, addends, 512);
  NTRU_CHANNEL(Finish<Design>, finish, 4);
  NTRU_CHANNEL(StatusCode, verdict, 4);
  NTRU_CHANNEL(Term<Design>, terms, 16);
  NTRU_CHANNEL(Coefficients<Design>, sums, 4);
  NTRU_CHANNEL(Beat<Design>, finished, 4);

  NTRU_STAGE(decoder, Decoder<Design>, commands, work, addends, finish, verdict);
  NTRU_STAGE(lister, Lister<Design>, work, terms);
  NTRU_STAGE(ring, Ring<Design>, terms, sums);
  NTRU_STAGE(finisher, Finisher<Design>, finish, sums, addends, finished);
  NTRU_STAGE(framer, Framer<Design>, result_count, verdict, finished, results);
}

}  // namespace rotor
}  // namespace ntru
