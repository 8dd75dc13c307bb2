// Gives test_axi_stream_rtl.py the pins of the Verilated AXI-Stream top, for a bus of 128 bits.
#include <verilated.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "Vtop.h"

void vl_fatal(const char* /*file*/, int /*line*/, const char* /*scope*/, const char* /*text*/) {
  std::abort();
}

namespace {

struct Channel {
  std::uint8_t data[16];
  std::uint16_t keep;
  bool last;
  bool valid;
  bool ready;
};

struct Device {
  Device() : top(with_noise(context)) {}

  static VerilatedContext* with_noise(VerilatedContext& context) {
    constexpr int kRandomContents = 2;
    context.threads(1);
    context.randReset(kRandomContents);
    context.randSeed(1);
    return &context;
  }

  VerilatedContext context;
  Vtop top;
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* open_device() { return new Device; }
void close_device(void* device) { delete static_cast<Device*>(device); }

/// Drives the inputs, fills in the outputs as they are before the rising edge, and gives that edge.
void tick(void* device, bool resetting, Channel* in, Channel* out) {
  Vtop& top = static_cast<Device*>(device)->top;
  static_assert(sizeof top.s_axis_tdata == sizeof in->data, "another bus width");
  top.aclk = 0;
  top.aresetn = !resetting;
  std::memcpy(top.s_axis_tdata.data(), in->data, sizeof in->data);
  top.s_axis_tkeep = in->keep;
  top.s_axis_tlast = in->last;
  top.s_axis_tvalid = in->valid;
  top.m_axis_tready = out->ready;
  top.eval();

  in->ready = top.s_axis_tready;
  std::memcpy(out->data, top.m_axis_tdata.data(), sizeof out->data);
  out->keep = top.m_axis_tkeep;
  out->last = top.m_axis_tlast;
  out->valid = top.m_axis_tvalid;
  top.aclk = 1;
  top.eval();
}
}
#pragma GCC visibility pop
