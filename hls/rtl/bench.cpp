// Runs one kernel call on the Verilated top. Built into a shared library, like the emulator.
#include <verilated.h>
#if VM_TRACE
#include <verilated_vcd_c.h>
#endif

#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>

#include "../sim/call.hpp"
#include "Vtop.h"

// Verilator's own handler would abort the host process.
void vl_fatal(const char* /*file*/, int /*line*/, const char* /*scope*/, const char* message) {
  throw std::runtime_error(message);
}

namespace ntru {
namespace sim {
namespace {

#if VM_TRACE
class Waveform {
 public:
  Waveform(Vtop& top, const char* path) {
    if (path == nullptr) return;
    top.trace(&file_, 99);
    file_.open(path);
    if (!file_.isOpen()) throw std::runtime_error(std::string("cannot write ") + path);
  }
  void sample() {
    if (file_.isOpen()) file_.dump(nanoseconds_);
    nanoseconds_ += 5;  // Half a clock at 100 MHz.
  }

 private:
  VerilatedVcdC file_;
  std::uint64_t nanoseconds_ = 0;
};
#else
struct Waveform {
  Waveform(Vtop& /*top*/, const char* path) {
    if (path != nullptr) throw std::runtime_error("this simulator was built without waveforms");
  }
  void sample() {}
};
#endif

/// The `Kernel` of drive(). A beat is a bus word in 32-bit pieces, then the end flag.
class Bench {
 public:
  static constexpr int kLimbs = sizeof(Vtop::commands_data) / 8;

  Bench(Vtop& top, const char* waveform) : top_(top), waveform_(top, waveform) {
    release_inputs();
    top_.rst = 1;
    tick();
    top_.rst = 0;
  }

  bool command_room() const { return top_.commands_ready != 0; }
  bool result_ready() const { return top_.results_valid != 0; }
  bool finished() const { return top_.done != 0; }

  void push_count(std::uint32_t count) {
    top_.result_count_valid = 1;
    top_.result_count_data = count;
  }

  void push_command(const std::uint64_t* word) {
    top_.commands_valid = 1;
    for (int piece = 0; piece < kEndPiece; ++piece) {
      top_.commands_data[piece] = word ? std::uint32_t(word[piece / 2] >> piece % 2 * 32) : 0;
    }
    top_.commands_data[kEndPiece] = word == nullptr;
  }

  bool pop_result(std::uint64_t* word) {
    top_.results_ready = 1;
    for (int limb = 0; limb < kLimbs; ++limb) {
      word[limb] =
          std::uint64_t(top_.results_data[2 * limb + 1]) << 32 | top_.results_data[2 * limb];
    }
    return (top_.results_data[kEndPiece] & 1) != 0;
  }

  void tick() {
    for (int level = 0; level < 2; ++level) {
      top_.clk = level;
      top_.eval();
      waveform_.sample();
    }
    release_inputs();
  }

 private:
  static constexpr int kEndPiece = 2 * kLimbs;

  void release_inputs() {
    top_.commands_valid = 0;
    top_.result_count_valid = 0;
    top_.results_ready = 0;
  }

  Vtop& top_;
  Waveform waveform_;
};

const char* simulate(Call& call) {
  constexpr int kRandomContents = 2;
  VerilatedContext context;
  context.threads(1);
  context.randReset(kRandomContents);
  // Verilator takes a positive int, and picks a seed of its own for zero.
  context.randSeed(int(call.seed % 0x7FFFFFFF) + 1);
  context.traceEverOn(VM_TRACE != 0);
  const auto top = std::make_unique<Vtop>(&context);
  Bench bench(*top, call.waveform);
  return drive(bench, call);
}

void report(Call& call, const char* error) {
  std::snprintf(call.error, sizeof call.error, "%s", error ? error : "");
}

}  // namespace
}  // namespace sim
}  // namespace ntru

extern "C" __attribute__((visibility("default"))) void ntru_run(ntru::sim::Call* call) {
  try {
    ntru::sim::report(*call, ntru::sim::simulate(*call));
  } catch (const std::exception& error) {
    ntru::sim::report(*call, error.what());
  } catch (...) {
    ntru::sim::report(*call, "the simulator failed");
  }
}
