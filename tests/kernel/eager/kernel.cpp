// The Vitis reading of a design, in the most overlap that there can be: each stage runs every call
// before the next stage begins. It takes the place of hls/dataflow/sim/emulator.cpp.
#include <cstdio>

#include "dataflow/dataflow.hpp"
#include "dataflow/sim/call.hpp"

namespace {
const ntru::sim::Call* first_call = nullptr;
}

#undef NTRU_STAGE
#define NTRU_STAGE(name, Stage, ...)                                \
  for (auto* call = first_call; call != nullptr; call = call->next) \
  ntru::Process<Stage>::template run<void>(__VA_ARGS__)

#include "design.hpp"

namespace ntru {

void run_calls() {
  constexpr unsigned kLimbs = Design::kBusBits / 64;
  Channel<Beat<Design>> commands("commands");
  Channel<WordCount> result_count("result_count");
  Channel<Beat<Design>> results("results");

  for (auto* call = first_call; call != nullptr; call = call->next) {
    result_count.write(call->result_words);
    for (unsigned word = 0; word <= call->command_words; ++word) {
      Beat<Design> beat;
      beat.end = word == call->command_words;
      for (unsigned limb = 0; limb < kLimbs && !beat.end; ++limb) {
        set_field<64>(beat.word, 64 * limb, call->commands[word * kLimbs + limb]);
      }
      commands.write(beat);
    }
  }
  ntru::graph<Design>(commands, result_count, results);
  for (auto* call = first_call; call != nullptr; call = call->next) {
    Beat<Design> beat;
    for (unsigned word = 0; results.read_nb(beat) && word < call->result_words; ++word) {
      for (unsigned limb = 0; limb < kLimbs; ++limb) {
        call->results[word * kLimbs + limb] =
            beat.word.range(64 * limb + 63, 64 * limb).to_uint64();
      }
    }
  }
}

}  // namespace ntru

extern "C" __attribute__((visibility("default"))) void ntru_run(ntru::sim::Call* call) {
  try {
    first_call = call;
    ntru::run_calls();
  } catch (const std::exception& error) {
    std::snprintf(call->error, sizeof call->error, "%s", error.what());
  }
}
