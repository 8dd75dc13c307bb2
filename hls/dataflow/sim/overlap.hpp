// Calls back to back, as a Vitis kernel takes them under ap_ctrl_chain or auto-restart.
#pragma once

#include "call.hpp"

namespace ntru {
namespace sim {

/// As drive(), for `first` and the calls that follow it. The source begins each call as soon as it
/// has sent the one before, and a call's clocks count from the last result of the one before.
///
/// The stalls, seed and deadline are those of `first`. `Kernel` also offers count_room().
template <class Kernel>
const char* drive_back_to_back(Kernel& kernel, Call& first) {
  Stalls stalls(first);
  Source<Kernel> source(first);
  Sink<Kernel> sink(first);
  Call* sending = &first;
  Call* receiving = &first;

  kernel.push_count(first.result_words);
  for (std::uint64_t clock = 0; clock < first.clock_limit; ++clock) {
    if (source.ended() && sending->next != nullptr && kernel.count_room()) {
      sending = sending->next;
      source = Source<Kernel>(*sending);
      kernel.push_count(sending->result_words);
    }
    stalls.roll();
    if (stalls.source_runs()) source.step(kernel);
    if (stalls.sink_runs()) sink.step(kernel);
    kernel.tick();
    ++receiving->clocks;
    if (!sink.ended()) continue;

    if (const char* problem = sink.problem(sending != receiving || source.ended())) return problem;
    receiving = receiving->next;
    if (receiving == nullptr) return kernel.finished() ? nullptr : kStillRunning;
    sink = Sink<Kernel>(*receiving);
  }
  return kDeadlineMissed;
}

}  // namespace sim
}  // namespace ntru
