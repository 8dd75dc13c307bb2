// A unit's AXI4-Lite registers, and the course of a call. docs/axi-shell.md describes each.
//
// The host reads the map from the localparams here, so keep their form.
module ntru_registers #(
    parameter BUS_BITS = 64,
    parameter PORT_BITS = 64,
    parameter ADDRESS_BITS = 32
) (
    input wire clk,
    input wire resetn,

    input wire [11:0] awaddr,
    input wire awvalid,
    input wire [31:0] wdata,
    input wire [3:0] wstrb,
    input wire wvalid,
    output reg write_ready,  // AWREADY and WREADY
    output reg bvalid,
    input wire bready,
    input wire [11:0] araddr,
    input wire arvalid,
    output reg arready,
    output reg [31:0] rdata,
    output reg rvalid,
    input wire rready,

    // These keep a call's arguments for the first two clocks of `running`, at least.
    output reg [63:0] commands,
    output reg [63:0] results,
    output reg [31:0] command_words,
    output reg [31:0] result_words,
    output reg running,
    output reg stopping,
    input wire finished,
    input wire read_failed,
    input wire write_failed
);
  // Byte offsets. Up to RESULT_WORDS they are those that Vitis gives tops/memory_mapped.cpp.
  localparam [11:0] CONTROL = 'h00, COMMANDS = 'h10, COMMANDS_HIGH = 'h14, RESULTS = 'h1C,
                    RESULTS_HIGH = 'h20, COMMAND_WORDS = 'h28, RESULT_WORDS = 'h30,
                    CLOCKS = 'h40, FAULTS = 'h44, RESET = 'h48, SIGNATURE = 'h4C;
  // Bits of CONTROL, and of FAULTS.
  localparam START = 0, DONE = 1, IDLE = 2, READY = 3;
  localparam READ_ERROR = 0, WRITE_ERROR = 1, BAD_ARGUMENTS = 2, OVERLAP = 3;
  localparam [15:0] SHELL_MAGIC = 'h4E53;  // SIGNATURE's high half. The low half is BUS_BITS.

  localparam [63:0] USABLE_BITS = ~(~64'd0 << ADDRESS_BITS) & ~64'd0 << $clog2(PORT_BITS / 8);
  localparam WORDS = SIGNATURE / 4 + 1;

  reg [WORDS-1:0] writing;  // one-hot, while write_ready
  reg [WORDS-1:0] reading;  // one-hot, while arready
  reg start, stop, done, bad_arguments;
  reg [31:0] clocks;
  reg [3:0] faults;
  integer index;

  initial {commands, results, command_words, result_words} = 0;

  wire idle = !running && !stopping;
  wire takes_write = awvalid && wvalid && !write_ready && !bvalid;
  wire takes_read = arvalid && !arready && !rvalid;
  wire writes_one = wstrb[0] && wdata[0];

  wire [3:0] control;
  assign {control[START], control[DONE], control[IDLE], control[READY]} =
      {running, done, idle, done};

  function [31:0] shown(input selected, input [31:0] value);
    shown = selected ? value : 32'd0;
  endfunction

  always @(posedge clk) begin
    write_ready <= takes_write;
    bvalid <= write_ready || (bvalid && !bready);
    arready <= takes_read;
    rvalid <= arready || (rvalid && !rready);
    for (index = 0; index < WORDS; index = index + 1) begin
      writing[index] <= takes_write && awaddr[11:2] == index[9:0];
      reading[index] <= araddr[11:2] == index[9:0];
    end

    for (index = 0; index < 32; index = index + 8)
      if (wstrb[index/8]) begin
        if (writing[COMMANDS/4]) commands[index+:8] <= wdata[index+:8];
        if (writing[COMMANDS_HIGH/4]) commands[32+index+:8] <= wdata[index+:8];
        if (writing[RESULTS/4]) results[index+:8] <= wdata[index+:8];
        if (writing[RESULTS_HIGH/4]) results[32+index+:8] <= wdata[index+:8];
        if (writing[COMMAND_WORDS/4]) command_words[index+:8] <= wdata[index+:8];
        if (writing[RESULT_WORDS/4]) result_words[index+:8] <= wdata[index+:8];
      end
    start <= writing[CONTROL/4] && writes_one;
    stop <= writing[RESET/4] && writes_one;

    if (arready)
      rdata <= shown(reading[CONTROL/4], {28'd0, control})
          | shown(reading[COMMANDS/4], commands[31:0])
          | shown(reading[COMMANDS_HIGH/4], commands[63:32])
          | shown(reading[RESULTS/4], results[31:0])
          | shown(reading[RESULTS_HIGH/4], results[63:32])
          | shown(reading[COMMAND_WORDS/4], command_words)
          | shown(reading[RESULT_WORDS/4], result_words)
          | shown(reading[CLOCKS/4], clocks)
          | shown(reading[FAULTS/4], {28'd0, faults})
          | shown(reading[RESET/4], {31'd0, stopping})
          | shown(reading[SIGNATURE/4], {SHELL_MAGIC, BUS_BITS[15:0]});

    if (!resetn) begin
      {write_ready, bvalid, arready, rvalid, start, stop} <= 0;
      writing <= 0;
    end
  end

  always @(posedge clk) begin
    // Without a result word there is no place for the status.
    bad_arguments <= ((commands | results) & ~USABLE_BITS) != 0 || result_words == 0;
    if (arready && reading[CONTROL/4]) done <= 0;
    if (running) clocks <= clocks + 1;
    if (read_failed) faults[READ_ERROR] <= 1;
    if (write_failed) faults[WRITE_ERROR] <= 1;

    if (!idle) begin
      if (start) faults[OVERLAP] <= 1;
      if (stop) {running, stopping} <= 2'b01;
      if (finished) {running, stopping, done} <= {2'b00, running};
    end else if (start) begin
      {running, done} <= {!bad_arguments, bad_arguments};
      clocks <= 0;
      faults <= 0;
      faults[BAD_ARGUMENTS] <= bad_arguments;
    end

    if (!resetn) begin
      {running, stopping, done} <= 0;
      clocks <= 0;
      faults <= 0;
    end
  end
endmodule
