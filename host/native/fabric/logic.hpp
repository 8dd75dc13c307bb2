// Steps a netlist that was read from a bitstream. _targets/bits/program.py lays it out.
//
// Signals are numbered: the constants 0 and 1, then all that a clock edge sets, then the
// processor's outputs, and last each gate's output, in the order of evaluation.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "../memory.hpp"

namespace ntru::fabric {

using Signal = u32;

struct Gate {
  u64 table;
  std::array<Signal, 6> inputs;
};

// Consecutive gates with as many inputs, none of which reads another.
struct GateRun {
  u32 count, inputs;
};

struct FlipFlop {
  Signal data;
  u32 reset_to;
};

// Consecutive flip-flops with one enable and one synchronous reset. The first of all is signal 2.
struct ControlSet {
  u32 count;
  Signal enable, reset;
};

// A LUTRAM is a gate whose table can be written.
struct TableWrite {
  u32 gate;
  Signal enable, data;
  std::array<Signal, 6> address;
};

enum WriteMode : u32 { kWriteFirst, kReadFirst, kNoChange };

// Ports 2i and 2i + 1 share a RAMB18E1. A word is its data bits, then its parity bits.
struct RamPort {
  WriteMode mode;
  u32 spoils_reads;  // Whether a word that it writes is undefined for the other port in that clock.
  u32 read_bits, write_bits;
  Signal enable, reset, first_output;
  std::array<Signal, 14> address;
  std::array<Signal, 36> write_enables, data;
};

// The vectors of 32-bit words are records, of the types that `Logic` names.
struct Program {
  Rows<const u32> initial, gates, gate_runs, flip_flops, control_sets, table_writes, ram_ports;
  Rows<const u8> ram_bits;
  size_t clocked;  // Signals below this one are constant, or set by an edge.
};

template <typename Record>
std::vector<Record> records(const Rows<const u32>& words) {
  std::vector<Record> all(words.width * sizeof(u32) / sizeof(Record));
  if (!all.empty()) std::memcpy(all.data(), words.data, all.size() * sizeof(Record));
  return all;
}

class Logic {
 public:
  explicit Logic(const Program& program)
      : values_(program.initial.data, program.initial.data + program.initial.width),
        next_(values_.data(), values_.data() + program.clocked),
        gates_(records<Gate>(program.gates)),
        gate_runs_(records<GateRun>(program.gate_runs)),
        flip_flops_(records<FlipFlop>(program.flip_flops)),
        control_sets_(records<ControlSet>(program.control_sets)),
        table_writes_(records<TableWrite>(program.table_writes)),
        ram_ports_(records<RamPort>(program.ram_ports)),
        ram_(program.ram_bits.data, program.ram_bits.data + program.ram_bits.width) {}

  u64 get(const Signal* bus, size_t width) const {
    u64 word = 0;
    for (size_t bit = 0; bit < width; ++bit) word |= u64{values_[bus[bit]]} << bit;
    return word;
  }

  void set(Signal signal, bool value) { values_[signal] = value; }

  void settle() {
    const Gate* gate = gates_.data();
    u8* output = values_.data() + values_.size() - gates_.size();
    for (const GateRun& run : gate_runs_) {
      kEvaluators[run.inputs](values_.data(), gate, output, run.count);
      gate += run.count;
      output += run.count;
    }
  }

  // A rising edge, which sees the values of the last `settle`.
  void edge() {
    clock_flip_flops();
    for (const TableWrite& write : table_writes_) {
      if (!values_[write.enable]) continue;
      const u64 row = get(write.address.data(), write.address.size());
      u64& table = gates_[write.gate].table;
      table = (table & ~(u64{1} << row)) | u64{values_[write.data]} << row;
    }
    for (size_t port = 0; port < ram_ports_.size(); ++port) read_ram(port);
    for (size_t port = 0; port < ram_ports_.size(); ++port) write_ram(port);
    std::copy(next_.begin(), next_.end(), values_.begin());
  }

 private:
  static constexpr size_t kDataBits = 16384, kRamBits = kDataBits + kDataBits / 8;

  template <int kInputs>
  static void evaluate(const u8* values, const Gate* gates, u8* __restrict outputs, u32 count) {
    for (u32 index = 0; index < count; ++index) {
      unsigned row = 0;
      for (int pin = kInputs - 1; pin >= 0; --pin) row = 2 * row + values[gates[index].inputs[pin]];
      outputs[index] = gates[index].table >> row & 1;
    }
  }
  static constexpr void (*kEvaluators[])(const u8*, const Gate*, u8*, u32) = {
      evaluate<0>, evaluate<1>, evaluate<2>, evaluate<3>, evaluate<4>, evaluate<5>, evaluate<6>};

  void clock_flip_flops() {
    const u8* values = values_.data();
    const FlipFlop* flip_flop = flip_flops_.data();
    u8* next = next_.data() + 2;
    for (const ControlSet set : control_sets_) {
      if (values[set.reset]) {
        for (u32 index = 0; index < set.count; ++index) next[index] = flip_flop[index].reset_to;
      } else if (values[set.enable]) {
        for (u32 index = 0; index < set.count; ++index) next[index] = values[flip_flop[index].data];
      }
      flip_flop += set.count;
      next += set.count;
    }
  }

  // Where a port's word lies. Its address counts data bits, and each eight have a parity bit.
  struct Word {
    u32 first, data_bits;

    size_t place(u32 bit) const {
      return bit < data_bits ? first + bit : kDataBits + first / 8 + bit - data_bits;
    }
    bool overlaps(const Word& other) const {
      return (first ^ other.first) < std::max(data_bits, other.data_bits);
    }
  };

  Word word_of(const RamPort& port, u32 bits) const {
    const u32 data_bits = bits - bits / 9;
    return {static_cast<u32>(get(port.address.data(), port.address.size())) & -data_bits,
            data_bits};
  }

  bool writes(const RamPort& port) const {
    return values_[port.enable] && get(port.write_enables.data(), port.write_bits) != 0;
  }

  void read_ram(size_t index) {
    const RamPort &port = ram_ports_[index], &other = ram_ports_[index ^ 1];
    if (!values_[port.enable] || port.read_bits == 0) return;
    u8* outputs = &next_[port.first_output];
    if (values_[port.reset]) {
      std::fill_n(outputs, port.read_bits, 0);
      return;
    }
    const bool is_writing = writes(port);
    if (is_writing && port.mode == kNoChange) return;
    const Word word = word_of(port, port.read_bits);
    // Silicon leaves such a word undefined. Inverting it shows up any design that relies on it.
    const bool collides =
        other.spoils_reads && writes(other) && word.overlaps(word_of(other, other.write_bits));
    const u8* cells = &ram_[index / 2 * kRamBits];
    for (u32 bit = 0; bit < port.read_bits; ++bit) outputs[bit] = cells[word.place(bit)] ^ collides;
    if (!is_writing || port.mode != kWriteFirst) return;
    for (u32 bit = 0; bit < port.read_bits; ++bit) {
      if (values_[port.write_enables[bit]]) outputs[bit] = values_[port.data[bit]];
    }
  }

  void write_ram(size_t index) {
    const RamPort& port = ram_ports_[index];
    if (!writes(port)) return;
    const Word word = word_of(port, port.write_bits);
    u8* cells = &ram_[index / 2 * kRamBits];
    for (u32 bit = 0; bit < port.write_bits; ++bit) {
      if (values_[port.write_enables[bit]]) cells[word.place(bit)] = values_[port.data[bit]];
    }
  }

  std::vector<u8> values_, next_;
  std::vector<Gate> gates_;
  std::vector<GateRun> gate_runs_;
  std::vector<FlipFlop> flip_flops_;
  std::vector<ControlSet> control_sets_;
  std::vector<TableWrite> table_writes_;
  std::vector<RamPort> ram_ports_;
  std::vector<u8> ram_;
};

}  // namespace ntru::fabric
