// One kernel call, as the host sees it. The emulator and the Verilator bench share this file,
// so that both count clocks and inject stalls in the same way.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ntru {
namespace sim {

/// Mirrored by `_Call` in host/ntru_accel/_devices/simulator.py.
struct Call {
  const std::uint64_t* commands;  // command_words bus words, low 64 bits first
  std::uint64_t* results;         // room for result_words bus words
  const char* waveform;           // RTL only: where to write a waveform, or null
  std::uint32_t command_words;
  std::uint32_t result_words;
  std::uint32_t stall_chance;   // in 65536ths: each end of the stream pauses this often
  std::uint32_t seed;           // of stalls and noise
  std::uint32_t added_latency;  // emulator only: channels take 0 to this many clocks longer
  std::uint32_t halve_depths;   // emulator only: channels are half as deep
  std::uint64_t clock_limit;
  std::uint64_t clocks;  // written by the call
  char error[256];       // written by the call; empty on success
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
  Noise stalls(call.seed);
  std::uint64_t sent = 0;  // The end token counts as one.
  std::uint32_t received = 0;
  std::uint64_t word[Kernel::kLimbs];

  kernel.push_count(call.result_words);
  for (call.clocks = 1; call.clocks <= call.clock_limit; ++call.clocks) {
    const std::uint64_t dice = stalls.next();
    const bool source_runs = (dice & 0xFFFF) >= call.stall_chance;
    const bool sink_runs = (dice >> 16 & 0xFFFF) >= call.stall_chance;

    if (source_runs && sent <= call.command_words && kernel.command_room()) {
      kernel.push_command(sent < call.command_words ? call.commands + sent * Kernel::kLimbs
                                                    : nullptr);
      ++sent;
    }
    if (sink_runs && kernel.result_ready()) {
      if (kernel.pop_result(word)) {
        kernel.tick();
        if (received != call.result_words) return "the kernel sent too few result words";
        if (sent <= call.command_words) return "the kernel ended before its commands did";
        return kernel.finished() ? nullptr : "a stage is still running after the last result";
      }
      if (received == call.result_words) return "the kernel sent too many result words";
      for (int limb = 0; limb < Kernel::kLimbs; ++limb) {
        call.results[std::size_t(received) * Kernel::kLimbs + limb] = word[limb];
      }
      ++received;
    }
    kernel.tick();
  }
  return "the kernel missed its deadline in clocks";
}

}  // namespace sim
}  // namespace ntru
