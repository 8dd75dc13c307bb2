// One kernel call, as the host sees it. The emulator and the Verilator bench share this file,
// so that both count clocks and inject stalls in the same way.
#pragma once

#include <cstdint>

namespace ntru {
namespace sim {

/// Mirrored by `_Call` in host/ntru_accel/_targets/simulator.py.
struct Call {
  const std::uint64_t* commands;  // command_words bus words, low 64 bits first
  std::uint64_t* results;         // room for result_words bus words
  std::uint32_t command_words;
  std::uint32_t result_words;
  std::uint32_t stall_chance;   // in 65536ths: each end of the stream pauses this often
  std::uint32_t seed;           // of stalls and noise
  std::uint32_t added_latency;  // emulator only: channels take 0 to this many clocks longer
  std::uint32_t halve_depths;   // emulator only: channels are half as deep
  std::uint64_t clock_limit;
  std::uint64_t clocks;  // written by the call
  char error[256];       // written by the call; empty on success
  Call* next;            // emulator only: a call that begins before this one has ended, or null
};

/// SplitMix64.
class Noise {
 public:
  explicit Noise(std::uint64_t seed) : state_(seed) {}
  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return mixed ^ mixed >> 31;
  }

 private:
  std::uint64_t state_;
};

class Stalls {
 public:
  explicit Stalls(const Call& call) : noise_(call.seed), chance_(call.stall_chance) {}
  void roll() { dice_ = noise_.next(); }
  bool source_runs() const { return (dice_ & 0xFFFF) >= chance_; }
  bool sink_runs() const { return (dice_ >> 16 & 0xFFFF) >= chance_; }

 private:
  Noise noise_;
  std::uint32_t chance_;
  std::uint64_t dice_ = 0;
};

/// The mover that sends a call's commands, and then an end token.
template <class Kernel>
class Source {
 public:
  explicit Source(const Call& call) : call_(&call) {}
  bool ended() const { return sent_ > call_->command_words; }

  void step(Kernel& kernel) {
    if (ended() || !kernel.command_room()) return;
    const bool at_end = sent_ == call_->command_words;
    kernel.push_command(at_end ? nullptr : call_->commands + sent_ * Kernel::kLimbs);
    ++sent_;
  }

 private:
  const Call* call_;
  std::uint64_t sent_ = 0;
};

/// The mover that takes a call's results. It ends at the end token, or at a word too many.
template <class Kernel>
class Sink {
 public:
  explicit Sink(const Call& call) : call_(&call) {}
  bool ended() const { return took_end_ || received_ > call_->result_words; }

  void step(Kernel& kernel) {
    if (!kernel.result_ready()) return;
    std::uint64_t word[Kernel::kLimbs];
    took_end_ = kernel.pop_result(word);
    if (took_end_) return;
    for (int limb = 0; limb < Kernel::kLimbs && received_ < call_->result_words; ++limb) {
      call_->results[received_ * Kernel::kLimbs + limb] = word[limb];
    }
    ++received_;
  }

  /// Once it has ended: null, or what went wrong.
  const char* problem(bool all_commands_sent) const {
    if (received_ > call_->result_words) return "the kernel sent too many result words";
    if (received_ < call_->result_words) return "the kernel sent too few result words";
    return all_commands_sent ? nullptr : "the kernel ended before its commands did";
  }

 private:
  const Call* call_;
  std::uint64_t received_ = 0;
  bool took_end_ = false;
};

constexpr const char* kStillRunning = "a stage is still running after the last result";
constexpr const char* kDeadlineMissed = "the kernel missed its deadline in clocks";

/// Plays the two movers against a kernel that has just been reset. Returns null or what went wrong.
///
/// `Kernel` offers, as they stand at the start of a clock:
///   bool command_room(), result_ready(), finished()   finished: every stage is done
/// these, which take effect at the next tick():
///   void push_count(uint32_t), push_command(const uint64_t* word)   null sends the end token
///   bool pop_result(uint64_t* word)                                 true for the end token
/// and kLimbs, the 64-bit limbs in a bus word.
template <class Kernel>
const char* drive(Kernel& kernel, Call& call) {
  Stalls stalls(call);
  Source<Kernel> source(call);
  Sink<Kernel> sink(call);

  kernel.push_count(call.result_words);
  for (call.clocks = 1; call.clocks <= call.clock_limit; ++call.clocks) {
    stalls.roll();
    if (stalls.source_runs()) source.step(kernel);
    if (stalls.sink_runs()) sink.step(kernel);
    kernel.tick();
    if (!sink.ended()) continue;

    if (const char* problem = sink.problem(source.ended())) return problem;
    return kernel.finished() ? nullptr : kStillRunning;
  }
  return kDeadlineMissed;
}

}  // namespace sim
}  // namespace ntru
