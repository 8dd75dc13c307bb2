// One compute unit: the lowered core with AXI4-Lite registers and a burst master.
//
// It is called as the Vitis top in hls/shell/tops/memory_mapped.cpp is. The master has AXI4's pins,
// and its bursts are also legal in AXI3. Every output is a register or a constant.
module ntru_axi #(
    parameter PORT_BITS = `NTRU_PORT_BITS,  // a power of two, from 64 to the core's bus width
    parameter ADDRESS_BITS = `NTRU_ADDRESS_BITS  // 32 to 64
) (
    input wire aclk,
    input wire aresetn,  // synchronous, for two clocks or more; it abandons open bursts

    input wire [11:0] s_axi_control_awaddr,
    input wire s_axi_control_awvalid,
    output wire s_axi_control_awready,
    input wire [31:0] s_axi_control_wdata,
    input wire [3:0] s_axi_control_wstrb,
    input wire s_axi_control_wvalid,
    output wire s_axi_control_wready,
    output wire [1:0] s_axi_control_bresp,
    output wire s_axi_control_bvalid,
    input wire s_axi_control_bready,
    input wire [11:0] s_axi_control_araddr,
    input wire s_axi_control_arvalid,
    output wire s_axi_control_arready,
    output wire [31:0] s_axi_control_rdata,
    output wire [1:0] s_axi_control_rresp,
    output wire s_axi_control_rvalid,
    input wire s_axi_control_rready,

    output wire [ADDRESS_BITS-1:0] m_axi_araddr,
    output wire [7:0] m_axi_arlen,
    output wire [2:0] m_axi_arsize,
    output wire [1:0] m_axi_arburst,
    output wire [3:0] m_axi_arcache,
    output wire [2:0] m_axi_arprot,
    output wire m_axi_arvalid,
    input wire m_axi_arready,
    input wire [PORT_BITS-1:0] m_axi_rdata,
    input wire [1:0] m_axi_rresp,
    input wire m_axi_rlast,
    input wire m_axi_rvalid,
    output wire m_axi_rready,
    output wire [ADDRESS_BITS-1:0] m_axi_awaddr,
    output wire [7:0] m_axi_awlen,
    output wire [2:0] m_axi_awsize,
    output wire [1:0] m_axi_awburst,
    output wire [3:0] m_axi_awcache,
    output wire [2:0] m_axi_awprot,
    output wire m_axi_awvalid,
    input wire m_axi_awready,
    output wire [PORT_BITS-1:0] m_axi_wdata,
    output wire [PORT_BITS/8-1:0] m_axi_wstrb,
    output wire m_axi_wlast,
    output wire m_axi_wvalid,
    input wire m_axi_wready,
    input wire [1:0] m_axi_bresp,
    input wire m_axi_bvalid,
    output wire m_axi_bready
);
  localparam BUS_BITS = `NTRU_BUS_BITS;
  localparam SIZE = $clog2(PORT_BITS / 8);
  localparam [1:0] OKAY = 0, INCR = 1;
  localparam [3:0] BUFFERABLE_AND_MODIFIABLE = 4'b0011;

  assign s_axi_control_wready = s_axi_control_awready;
  assign {s_axi_control_bresp, s_axi_control_rresp} = {2{OKAY}};
  assign {m_axi_arlen[7:4], m_axi_awlen[7:4], m_axi_arprot, m_axi_awprot} = 0;
  assign {m_axi_arsize, m_axi_awsize} = {2{SIZE[2:0]}};
  assign {m_axi_arburst, m_axi_awburst} = {2{INCR}};
  assign {m_axi_arcache, m_axi_awcache} = {2{BUFFERABLE_AND_MODIFIABLE}};
  assign m_axi_wstrb = {PORT_BITS / 8{1'b1}};
  assign {m_axi_rready, m_axi_bready} = 2'b11;

  wire [63:0] commands, results;
  wire [31:0] command_words, result_words;
  wire running, stopping, read_finished, write_finished, read_failed, write_failed;
  wire [BUS_BITS:0] commands_data, results_data;
  wire commands_valid, commands_ready, results_valid, results_ready;

  // The core runs one call from each reset, so it is held in reset between calls. A soft reset
  // stops it at once, while the reader and the writer go on until their bursts have closed.
  reg core_reset, parked, count_valid;
  always @(posedge aclk) begin
    core_reset <= !running;
    parked <= !aresetn || !(running || stopping);
    count_valid <= running && core_reset;
  end

  ntru_registers #(
      .BUS_BITS(BUS_BITS), .PORT_BITS(PORT_BITS), .ADDRESS_BITS(ADDRESS_BITS)
  ) registers (
      .clk(aclk), .resetn(aresetn),
      .awaddr(s_axi_control_awaddr), .awvalid(s_axi_control_awvalid),
      .wdata(s_axi_control_wdata), .wstrb(s_axi_control_wstrb), .wvalid(s_axi_control_wvalid),
      .write_ready(s_axi_control_awready),
      .bvalid(s_axi_control_bvalid), .bready(s_axi_control_bready),
      .araddr(s_axi_control_araddr), .arvalid(s_axi_control_arvalid),
      .arready(s_axi_control_arready),
      .rdata(s_axi_control_rdata), .rvalid(s_axi_control_rvalid), .rready(s_axi_control_rready),
      .commands(commands), .results(results),
      .command_words(command_words), .result_words(result_words),
      .running(running), .stopping(stopping),
      .finished(read_finished && write_finished && !parked),
      .read_failed(read_failed), .write_failed(write_failed));

  ntru_reader #(.BUS_BITS(BUS_BITS), .PORT_BITS(PORT_BITS), .ADDRESS_BITS(ADDRESS_BITS)) reader (
      .clk(aclk), .parked(parked), .stop(stopping),
      .first_address(commands[ADDRESS_BITS-1:0]), .words(command_words),
      .finished(read_finished), .failed(read_failed),
      .araddr(m_axi_araddr), .arlen(m_axi_arlen[3:0]),
      .arvalid(m_axi_arvalid), .arready(m_axi_arready),
      .rdata(m_axi_rdata), .rerror(m_axi_rresp[1]), .rlast(m_axi_rlast), .rvalid(m_axi_rvalid),
      .commands_data(commands_data),
      .commands_valid(commands_valid), .commands_ready(commands_ready));

  // The channel for the count is empty after a reset, so it always has room.
  ntru_top core (
      .clk(aclk), .rst(core_reset), .done(),
      .result_count_valid(count_valid), .result_count_ready(), .result_count_data(result_words),
      .commands_valid(commands_valid), .commands_ready(commands_ready),
      .commands_data(commands_data),
      .results_valid(results_valid), .results_ready(results_ready), .results_data(results_data));

  ntru_writer #(.BUS_BITS(BUS_BITS), .PORT_BITS(PORT_BITS), .ADDRESS_BITS(ADDRESS_BITS)) writer (
      .clk(aclk), .parked(parked), .stop(stopping),
      .first_address(results[ADDRESS_BITS-1:0]), .words(result_words),
      .finished(write_finished), .failed(write_failed),
      .results_data(results_data), .results_valid(results_valid), .results_ready(results_ready),
      .awaddr(m_axi_awaddr), .awlen(m_axi_awlen[3:0]),
      .awvalid(m_axi_awvalid), .awready(m_axi_awready),
      .wdata(m_axi_wdata), .wlast(m_axi_wlast), .wvalid(m_axi_wvalid), .wready(m_axi_wready),
      .berror(m_axi_bresp[1]), .bvalid(m_axi_bvalid));
endmodule
