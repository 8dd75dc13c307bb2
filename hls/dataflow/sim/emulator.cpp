// Target `emu`: a shared library that steps the design in design.hpp clock by clock.
#include <cstdio>
#include <exception>
#include <string>

#include "design.hpp"
#include "netlist.hpp"
#include "overlap.hpp"
#include "profile.hpp"

namespace ntru {
namespace sim {
namespace {

class Kernel {
 public:
  static constexpr int kLimbs = Design::kBusBits / 64;

  explicit Kernel(const Call& call)
      : graph_(call),
        commands_(graph_.add_channel<Beat<Design>>("commands", kBoundaryDepth)),
        result_count_(graph_.add_channel<WordCount>("result_count", kBoundaryDepth)),
        results_(graph_.add_channel<Beat<Design>>("results", kBoundaryDepth)) {
    graph_.feed(commands_);
    graph_.feed(result_count_);
    ntru::graph<Design>(commands_, result_count_, results_);
    graph_.close(results_);
  }

  Graph& graph() { return graph_; }
  bool count_room() const { return result_count_.has_room(); }
  bool command_room() const { return commands_.has_room(); }
  bool result_ready() const { return results_.has_word(); }
  bool finished() const { return graph_.all_done(); }

  /// Begins a call.
  void push_count(std::uint32_t words) {
    result_count_.open(Queue::kWriter);
    commands_.open(Queue::kWriter);
    result_count_.write(words);
  }

  void push_command(const std::uint64_t* word) {
    Beat<Design> beat;
    beat.end = word == nullptr;
    for (int limb = 0; limb < kLimbs && word != nullptr; ++limb) {
      set_field<64>(beat.word, 64 * limb, word[limb]);
    }
    commands_.write(beat);
  }

  bool pop_result(std::uint64_t* word) {
    const Beat<Design>& beat = results_.front();
    for (int limb = 0; limb < kLimbs; ++limb) {
      word[limb] = beat.word.range(64 * limb + 63, 64 * limb).to_uint64();
    }
    popping_ = true;
    return beat.end;
  }

  void tick() {
    graph_.step_stages();
    end_clock();
  }

  void end_clock() {
    Beat<Design> popped;
    results_.open(Queue::kReader);
    if (popping_) results_.read_nb(popped);  // After its writer, like every other read.
    popping_ = false;
    graph_.end_clock();
  }

 private:
  static constexpr unsigned kBoundaryDepth = 4;

  Graph graph_;
  Fifo<Beat<Design>>& commands_;
  Fifo<WordCount>& result_count_;
  Fifo<Beat<Design>>& results_;
  bool popping_ = false;
};

/// Leaves in `call` what `run` returns or throws.
template <class Run>
void report_problem(Call& call, Run run) {
  try {
    const char* problem = run();
    std::snprintf(call.error, sizeof call.error, "%s", problem != nullptr ? problem : "");
  } catch (const std::exception& error) {
    std::snprintf(call.error, sizeof call.error, "%s", error.what());
  }
}

}  // namespace
}  // namespace sim
}  // namespace ntru

extern "C" __attribute__((visibility("default"))) void ntru_run(ntru::sim::Call* call) {
  ntru::sim::report_problem(*call, [call] {
    ntru::sim::Kernel kernel(*call);
    return call->next == nullptr ? ntru::sim::drive(kernel, *call)
                                 : ntru::sim::drive_back_to_back(kernel, *call);
  });
}

extern "C" __attribute__((visibility("default"))) void ntru_probe(ntru::sim::Call* call,
                                                                  ntru::sim::Probe* probe) {
  ntru::sim::report_problem(*call, [call, probe] {
    ntru::sim::Probed<ntru::sim::Kernel> kernel(*call, *probe);
    return ntru::sim::drive(kernel, *call);
  });
}

/// Returns the stage graph as JSON, or {"error": text}.
extern "C" __attribute__((visibility("default"))) const char* ntru_netlist() {
  static thread_local std::string json;
  try {
    json = ntru::sim::netlist(ntru::sim::Kernel(ntru::sim::Call{}).graph());
  } catch (const std::exception& error) {
    json = std::string(R"({"error": ")") + error.what() + R"("})";
  }
  return json.c_str();
}
