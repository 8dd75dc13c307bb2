// The library behind target bits: a bitstream's logic, wired to a model of the PS7.
#include <cstdio>

#include "binding.hpp"
#include "fabric/control_port.hpp"
#include "fabric/memory_port.hpp"

namespace ntru::fabric {

// The processor's side: its pins' names with a space between, their signals, and its stalls.
struct Processor {
  Rows<const char> names;
  Rows<const u32> signals;
  size_t stall_chance, seed;
};

class Chip {
 public:
  Chip(const Program& program, const Processor& processor)
      : logic_(program),
        table_(table_of(processor)),
        dice_(processor.stall_chance, processor.seed),
        control_(pins("MAXIGP0"), dice_) {
    resets_.push_back(pins("FCLK").bus("RESETN", 4));
    resets_.push_back(pins("MAXIGP0").bus("ARESETN"));
    for (const char* name : {"SAXIHP0", "SAXIHP1", "SAXIHP2", "SAXIHP3"}) {
      resets_.push_back(pins(name).bus("ARESETN"));
      ports_.emplace_back(pins(name), memory, dice_);
      if (ports_.back().is_unused()) ports_.pop_back();
    }
    // As Linux's FPGA manager ends a download. The ports are cut off until the reset ends.
    for (int clock = 0; clock < kResetClocks; ++clock) {
      logic_.settle();
      logic_.edge();
    }
    for (Bus& reset : resets_) reset.set(~u64{0});
  }

  void run(size_t clocks) {
    for (size_t clock = 0; clock < clocks; ++clock) {
      control_.drive();
      for (MemoryPort& port : ports_) port.drive();
      logic_.settle();
      control_.sample();
      for (MemoryPort& port : ports_) port.sample();
      logic_.edge();
    }
  }

  u32 access(u32 address, bool is_write, u32 data) {
    control_.begin(address, is_write, data);
    for (int clock = 0; control_.is_busy(); ++clock) {
      if (clock == kAccessClocks) {
        throw Violation("nothing answers at " + hex(address) + ", which would hang the processor");
      }
      run(1);
    }
    return control_.data();
  }

  bool has_open_bursts() const {
    return std::any_of(ports_.begin(), ports_.end(), [](auto& port) { return port.is_busy(); });
  }

  Memory memory;

 private:
  static constexpr int kResetClocks = 16, kAccessClocks = 10'000;

  static Pins::Table table_of(const Processor& processor) {
    std::istringstream names({processor.names.data, processor.names.width});
    Pins::Table table;
    std::string name;
    for (size_t pin = 0; names >> name; ++pin) table[name] = processor.signals.data[pin];
    return table;
  }

  Pins pins(const char* port) { return {logic_, table_, port}; }

  Logic logic_;
  Pins::Table table_;
  Dice dice_;
  ControlPort control_;
  std::vector<MemoryPort> ports_;
  std::vector<Bus> resets_;
};

struct Handle {
  Chip* chip;
  size_t data;          // Of the last read.
  char violation[256];  // Once it is set, the chip takes no more clocks.
};

template <typename Work>
int clocked(Handle* handle, Work work) {
  return guarded([&] {
    try {
      if (handle->violation[0] == 0) work(*handle->chip);
    } catch (const Violation& violation) {
      std::snprintf(handle->violation, sizeof handle->violation, "%s", violation.what());
    }
  });
}

}  // namespace ntru::fabric

using ntru::size_t;
using ntru::fabric::Chip;
using ntru::fabric::Handle;
using ntru::fabric::Processor;
using ntru::fabric::Program;

NTRU_EXPORT_SIZE(Handle, Handle)
NTRU_EXPORT_SIZE(Processor, Processor)
NTRU_EXPORT_SIZE(Program, Program)

NTRU_EXPORT int ntru_configure(Handle* handle, const Program* program, const Processor* processor) {
  return ntru::guarded([&] { handle->chip = new Chip(*program, *processor); });
}

NTRU_EXPORT int ntru_power_off(Handle* handle) {
  delete std::exchange(handle->chip, nullptr);
  return 0;
}

NTRU_EXPORT int ntru_map(Handle* handle, size_t address, const ntru::Rows<ntru::u8>* bytes) {
  return ntru::guarded([&] { handle->chip->memory.map(address, bytes->data, bytes->width); });
}

NTRU_EXPORT int ntru_unmap(Handle* handle, size_t address) {
  handle->chip->memory.unmap(address);
  return 0;
}

NTRU_EXPORT int ntru_run(Handle* handle, size_t clocks) {
  return clocked(handle, [&](Chip& chip) { chip.run(clocks); });
}

NTRU_EXPORT int ntru_read(Handle* handle, size_t address) {
  return clocked(handle, [&](Chip& chip) { handle->data = chip.access(address, false, 0); });
}

NTRU_EXPORT int ntru_write(Handle* handle, size_t address, size_t data) {
  return clocked(handle, [&](Chip& chip) { chip.access(address, true, data); });
}

NTRU_EXPORT int ntru_has_open_bursts(const Handle* handle) {
  return handle->chip->has_open_bursts();
}
