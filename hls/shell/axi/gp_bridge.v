// From a Zynq-7000's general-purpose port (AXI3) to the AXI4-Lite registers of each unit.
//
// An access that gets no answer hangs the processor, and an error response kills the process. So
// every beat is answered OKAY: where no unit is, a read gives zero and a write does nothing.
module ntru_gp_bridge #(
    parameter UNITS = 1,
    parameter [31:0] FIRST_UNIT = 0,
    parameter [31:0] UNIT_STRIDE = 'h1000
) (
    input wire clk,
    input wire resetn,

    input wire [11:0] awid,
    input wire [31:0] awaddr,
    input wire [3:0] awlen,
    input wire [1:0] awsize,
    input wire [1:0] awburst,
    input wire awvalid,
    output wire awready,
    input wire [31:0] wdata,
    input wire [3:0] wstrb,
    input wire wvalid,
    output reg wready,
    output wire [11:0] bid,
    output reg bvalid,
    input wire bready,
    input wire [11:0] arid,
    input wire [31:0] araddr,
    input wire [3:0] arlen,
    input wire [1:0] arsize,
    input wire [1:0] arburst,
    input wire arvalid,
    output wire arready,
    output wire [11:0] rid,
    output reg [31:0] rdata,
    output wire rlast,
    output reg rvalid,
    input wire rready,

    // A unit takes a write's address and data together. Its responses are taken at once.
    output wire [11:0] unit_awaddr,
    output reg [31:0] unit_wdata,
    output reg [3:0] unit_wstrb,
    output reg [UNITS-1:0] unit_write_valid,
    input wire [UNITS-1:0] unit_write_ready,
    input wire [UNITS-1:0] unit_bvalid,
    output wire [11:0] unit_araddr,
    output reg [UNITS-1:0] unit_arvalid,
    input wire [UNITS-1:0] unit_arready,
    input wire [32*UNITS-1:0] unit_rdata,
    input wire [UNITS-1:0] unit_rvalid
);
  // The course of one beat.
  localparam [2:0] WAITING = 0, AT_UNIT = 1, TAKING = 2, ANSWERING = 3, STEPPING = 4;
  reg [2:0] write_phase, read_phase;

  wire write_active, write_last, read_active;
  wire [UNITS-1:0] write_unit, read_unit;
  reg seen_wvalid;
  reg [31:0] answer;
  integer index;

  ntru_burst_cursor #(.UNITS(UNITS), .FIRST_UNIT(FIRST_UNIT), .UNIT_STRIDE(UNIT_STRIDE)) writes (
      .clk(clk), .resetn(resetn),
      .id(awid), .address(awaddr), .len(awlen), .size(awsize), .burst(awburst),
      .valid(awvalid), .ready(awready),
      .active(write_active), .burst_id(bid), .unit(write_unit), .offset(unit_awaddr),
      .last(write_last), .step(write_phase == STEPPING));

  ntru_burst_cursor #(.UNITS(UNITS), .FIRST_UNIT(FIRST_UNIT), .UNIT_STRIDE(UNIT_STRIDE)) reads (
      .clk(clk), .resetn(resetn),
      .id(arid), .address(araddr), .len(arlen), .size(arsize), .burst(arburst),
      .valid(arvalid), .ready(arready),
      .active(read_active), .burst_id(rid), .unit(read_unit), .offset(unit_araddr),
      .last(rlast), .step(read_phase == STEPPING));

  // A beat is taken only after its unit has it, so until then the master holds the data for us.
  always @(posedge clk) begin
    {unit_wdata, unit_wstrb, seen_wvalid} <= {wdata, wstrb, wvalid};
    unit_write_valid <= unit_write_valid & ~unit_write_ready;
    if (bready) bvalid <= 0;

    case (write_phase)
      WAITING:
        if (write_active && seen_wvalid) {write_phase, unit_write_valid} <= {AT_UNIT, write_unit};
      AT_UNIT: if (unit_bvalid == write_unit) {write_phase, wready} <= {TAKING, 1'b1};
      TAKING: {write_phase, wready, bvalid} <= {ANSWERING, 1'b0, write_last};
      ANSWERING: if (!bvalid) write_phase <= STEPPING;
      default: write_phase <= WAITING;
    endcase

    if (!resetn) {write_phase, unit_write_valid, wready, bvalid} <= 0;
  end

  always @* begin
    answer = 0;
    for (index = 0; index < UNITS; index = index + 1)
      if (read_unit[index]) answer = answer | unit_rdata[32*index+:32];
  end

  always @(posedge clk) begin
    unit_arvalid <= unit_arvalid & ~unit_arready;
    if (!rvalid) rdata <= answer;
    if (rready) rvalid <= 0;

    case (read_phase)
      WAITING: if (read_active) {read_phase, unit_arvalid} <= {AT_UNIT, read_unit};
      AT_UNIT: if (unit_rvalid == read_unit) {read_phase, rvalid} <= {ANSWERING, 1'b1};
      ANSWERING: if (!rvalid) read_phase <= STEPPING;
      default: read_phase <= WAITING;
    endcase

    if (!resetn) {read_phase, unit_arvalid, rvalid} <= 0;
  end
endmodule
