// The sparse graph with two more stages after it, whose clocks, area and paths are known.
#pragma once

#define graph plain_graph
#include "engines/sparse/graph.hpp"
#undef graph

namespace ntru {
namespace sparse {

/// Takes 64 clocks for each word.
template <class Design>
struct Throttle {
  using Ram = NoRam;
  bool done = false;
  ap_uint<6> left = 0;

  void step(In<Beat<Design>>& early, Out<Beat<Design>>& late) {
    NTRU_INLINE
    Beat<Design> beat;
    if (left != 0) {
      left = left - 1;
    } else if (early.read_nb(beat)) {
      late.write(beat);
      done = beat.end;
      left = 63;
    }
  }
};

/// Passes each word on at once, but churns a register in every clock, through a long path.
template <class Design>
struct Poller {
  using Ram = NoRam;
  bool done = false;
  ap_uint<32> churn = 1;  // path

  void step(In<Beat<Design>>& early, Out<Beat<Design>>& late) {
    NTRU_INLINE
    const bool pauses = churn == 0;
    unsigned next = unsigned(churn);
    next += next >> 31 | next << 1;   // path
    next += next >> 29 | next << 3;   // path
    next += next >> 27 | next << 5;   // path
    next += next >> 25 | next << 7;   // path
    next += next >> 23 | next << 9;   // path
    next ^= next >> 21 | next << 11;  // path
    churn = next;
    Beat<Design> beat;
    if (pauses || !early.read_nb(beat)) return;
    late.write(beat);
    done = beat.end;
  }
};

template <class Design>
void graph(Channel<Beat<Design>>& commands, Channel<WordCount>& result_count,
           Channel<Beat<Design>>& results) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(Beat<Design>, backlog, 16);
  NTRU_CHANNEL(Beat<Design>, trickle, 512);
  NTRU_GRAPH(plain, plain_graph<Design>, commands, result_count, backlog);
  NTRU_STAGE(throttle, Throttle<Design>, backlog, trickle);
  NTRU_STAGE(poller, Poller<Design>, trickle, results);
}

}  // namespace sparse
}  // namespace ntru
