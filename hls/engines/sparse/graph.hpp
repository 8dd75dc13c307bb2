// The sparse overlay's stage graph. Vitis, the emulator and the RTL top all take it from here.
#pragma once

#include "../../shell/framer.hpp"
#include "../products/decoder.hpp"
#include "../products/finisher.hpp"
#include "datapath.hpp"
#include "sequencer.hpp"

namespace ntru {
namespace sparse {

// No depth is needed for correctness: an addend follows its list, so the pass that takes it out
// has always been sent. The deep channel lets the next key load while addends wait, and `sums`
// holds a block for a finisher that takes it more slowly than it drains.
template <class Design>
void graph(Channel<Beat<Design>>& commands, Channel<WordCount>& result_count,
           Channel<Beat<Design>>& results) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(Work<Design>, work, 4);
  NTRU_CHANNEL(Coefficients<Design>, addends, 512);
  NTRU_CHANNEL(Finish<Design>, finish, 4);
  NTRU_CHANNEL(StatusCode, verdict, 4);
  NTRU_CHANNEL(Instruction<Design>, instructions, 4);
  NTRU_CHANNEL(Coefficients<Design>, sums, 32);
  NTRU_CHANNEL(Beat<Design>, finished, 4);

  NTRU_STAGE(decoder, Decoder<Design>, commands, work, addends, finish, verdict);
  NTRU_STAGE(sequencer, Sequencer<Design>, work, instructions);
  NTRU_STAGE(datapath, Datapath<Design>, instructions, sums);
  NTRU_STAGE(finisher, SizedFinisher<Design>, finish, sums, addends, finished);
  NTRU_STAGE(framer, Framer<Design>, result_count, verdict, finished, results);
}

}  // namespace sparse
}  // namespace ntru
