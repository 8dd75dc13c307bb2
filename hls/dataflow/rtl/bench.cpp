// Runs one kernel call on the Verilated top. Built into a shared library, like the emulator.
#include <verilated.h>
#if VM_TRACE
#include <unistd.h>
#include <verilated_vcd_c.h>
#endif

#include <cerrno>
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

/// A waveform that runs on from call to call. Mirrored in host/ntru_accel/_targets/waveform.py.
struct Trace {
  std::int32_t descriptor;
  std::int32_t error;         // errno of the write that failed, or 0
  std::uint64_t nanoseconds;  // of the next sample
};

namespace {

#if VM_TRACE
/// Tells Verilator that every write worked, since it would meet a failure in a destructor.
class TraceFile : public VerilatedVcdFile {
 public:
  Trace* trace = nullptr;  // Until this is set, text is dropped.

  bool open(const std::string& /*name*/) override { return true; }
  void close() override {}
  ssize_t write(const char* text, ssize_t size) override {
    while (trace != nullptr && trace->error == 0) {
      const ssize_t written = ::write(trace->descriptor, text, size);
      if (written >= 0) return written;
      if (errno != EINTR) trace->error = errno;
    }
    return size;
  }
};

class Waveform {
 public:
  Waveform(Vtop& top, Trace* trace) : writer_(&file_) {
    if (trace == nullptr) return;
    // Opening declares the signals, which only the first call of a trace may do.
    if (trace->nanoseconds == 0) file_.trace = trace;
    top.trace(&writer_, 99);
    writer_.open("");
    writer_.flush();
    file_.trace = trace;
  }
  void sample() {
    if (file_.trace == nullptr) return;
    if (file_.trace->error != 0) throw std::runtime_error("cannot write the waveform");
    writer_.dump(file_.trace->nanoseconds);
    file_.trace->nanoseconds += 5;  // Half a clock at 100 MHz.
  }

 private:
  TraceFile file_;
  VerilatedVcdC writer_;
};
#else
struct Waveform {
  Waveform(Vtop& /*top*/, Trace* /*trace*/) {}
  void sample() {}
};
#endif

/// The `Kernel` of drive(). A beat is a bus word in 32-bit pieces, then the end flag.
class Bench {
 public:
  static constexpr int kLimbs = sizeof(Vtop::commands_data) / 8;

  Bench(Vtop& top, Trace* trace) : top_(top), waveform_(top, trace) {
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

const char* simulate(Call& call, Trace* trace) {
  constexpr int kRandomContents = 2;
  VerilatedContext context;
  context.threads(1);
  context.randReset(kRandomContents);
  // Verilator takes a positive int, and picks a seed of its own for zero.
  context.randSeed(int(call.seed % 0x7FFFFFFF) + 1);
  context.traceEverOn(VM_TRACE != 0);
  const auto top = std::make_unique<Vtop>(&context);
  Bench bench(*top, trace);
  return drive(bench, call);
}

void report(Call& call, const char* error) {
  std::snprintf(call.error, sizeof call.error, "%s", error ? error : "");
}

void run(Call& call, Trace* trace) {
  try {
    report(call, simulate(call, trace));
  } catch (const std::exception& error) {
    report(call, error.what());
  } catch (...) {
    report(call, "the simulator failed");
  }
}

}  // namespace
}  // namespace sim
}  // namespace ntru

extern "C" __attribute__((visibility("default"))) void ntru_run(ntru::sim::Call* call) {
  ntru::sim::run(*call, nullptr);
}

#if VM_TRACE
extern "C" __attribute__((visibility("default"))) void ntru_run_traced(ntru::sim::Call* call,
                                                                       ntru::sim::Trace* trace) {
  ntru::sim::run(*call, trace);
}
#endif
