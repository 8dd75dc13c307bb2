// Runs one call on the Verilated ntru_axi, against a memory that never stalls.
#include <verilated.h>

#include <cstdint>
#include <cstdlib>
#include <deque>

#include "Vtop.h"

void vl_fatal(const char* /*file*/, int /*line*/, const char* /*scope*/, const char* /*text*/) {
  std::abort();
}

namespace {

struct Beat {
  std::uint32_t index;  // in the memory
  bool last;
  std::uint64_t due;  // the first clock in which it may be read
};

struct System {
  System(std::uint64_t* memory, int latency) : memory(memory), latency(latency), top(&context) {}

  void accept(std::deque<Beat>& beats, std::uint32_t address, std::uint32_t len) const {
    for (std::uint32_t at = 0; at <= len; ++at) {
      beats.push_back({address / 8 + at, at == len, now + latency});
    }
  }

  void tick() {
    top.m_axi_arready = top.m_axi_awready = 1;
    top.m_axi_wready = !writes.empty();
    top.m_axi_rvalid = !reads.empty() && reads.front().due <= now;
    top.m_axi_bvalid = !responses.empty() && responses.front() <= now;
    if (top.m_axi_bvalid) responses.pop_front();
    if (top.m_axi_rvalid) {
      top.m_axi_rdata = memory[reads.front().index];
      top.m_axi_rlast = reads.front().last;
      reads.pop_front();
    }
    if (top.m_axi_wvalid && top.m_axi_wready) {
      memory[writes.front().index] = top.m_axi_wdata;
      if (writes.front().last) responses.push_back(now + latency);
      writes.pop_front();
    }
    if (top.aresetn && top.m_axi_arvalid) accept(reads, top.m_axi_araddr, top.m_axi_arlen);
    if (top.aresetn && top.m_axi_awvalid) accept(writes, top.m_axi_awaddr, top.m_axi_awlen);
    for (int level = 0; level < 2; ++level) {
      top.aclk = level;
      top.eval();
    }
    ++now;
  }

  /// Ticks through the clock in which `ready` is seen, which a correct shell gives within a few.
  void offer(CData& valid, const CData& ready) {
    valid = 1;
    for (int waited = 0; waited < 8 && !ready; ++waited) tick();
    tick();
    valid = 0;
  }

  std::uint64_t* memory;
  int latency;
  std::uint64_t now = 0;
  std::deque<Beat> reads, writes;
  std::deque<std::uint64_t> responses;
  VerilatedContext context;
  Vtop top;
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* open_system(std::uint64_t* memory, int latency) {
  auto* system = new System(memory, latency);
  system->top.s_axi_control_bready = system->top.s_axi_control_rready = 1;
  system->top.s_axi_control_wstrb = 0xF;
  for (int clock = 0; clock < 4; ++clock) system->tick();
  system->top.aresetn = 1;
  return system;
}

void close_system(System* system) { delete system; }

void write_register(System* system, int offset, std::uint32_t value) {
  Vtop& top = system->top;
  top.s_axi_control_awaddr = offset;
  top.s_axi_control_wdata = value;
  top.s_axi_control_wvalid = 1;
  system->offer(top.s_axi_control_awvalid, top.s_axi_control_awready);
  top.s_axi_control_wvalid = 0;
}

std::uint32_t read_register(System* system, int offset, int after_clocks) {
  Vtop& top = system->top;
  for (int clock = 0; clock < after_clocks; ++clock) system->tick();
  top.s_axi_control_araddr = offset;
  system->offer(top.s_axi_control_arvalid, top.s_axi_control_arready);
  return top.s_axi_control_rdata;
}
}
#pragma GCC visibility pop
