// For the bench: the processor and the memory around the AXI shell.
module ntru_shell_driver #(
    parameter BUS_BITS = 128,
    parameter PORT_BITS = 64
) (
    input wire clk,
    input wire resetn,
    input wire [1:0] pauses,  // of reads and of writes
    input wire start,
    input wire [31:0] command_words,
    input wire [31:0] result_words,
    output wire [31:0] command_at,
    input wire [BUS_BITS-1:0] command,
    output reg result_valid,
    output reg [BUS_BITS-1:0] result,
    output wire finished,
    output reg faulty
);
  localparam WORD_BYTES = BUS_BITS / 8, BEAT_BYTES = PORT_BITS / 8;
  // Each is a little below a multiple of 4 KiB, which no burst may cross.
  localparam [31:0] COMMANDS = 32'h1000_0F40, RESULTS = 32'h2000_0FC0;

  // The processor takes these steps in turn. It repeats POLL until the shell is idle.
  localparam [2:0] POLL = 5, CHECK = 6, RESTING = 7;
  reg [2:0] step;
  reg [11:0] offset;
  reg [31:0] value;
  always @*
    case (step)
      0: {offset, value} = {`NTRU_COMMANDS, COMMANDS};
      1: {offset, value} = {`NTRU_RESULTS, RESULTS};
      2: {offset, value} = {`NTRU_COMMAND_WORDS, command_words};
      3: {offset, value} = {`NTRU_RESULT_WORDS, result_words};
      CHECK: {offset, value} = {`NTRU_FAULTS, 32'd0};
      default: {offset, value} = {`NTRU_CONTROL, `NTRU_START};
    endcase

  reg waiting, lite_awvalid, lite_wvalid, lite_arvalid;
  wire lite_awready, lite_wready, lite_bvalid, lite_arready, lite_rvalid;
  wire [31:0] lite_rdata;
  wire is_idle = (lite_rdata & (`NTRU_START | `NTRU_IDLE)) == `NTRU_IDLE;
  assign finished = step == RESTING;

  always @(posedge clk) begin
    if (lite_awready) lite_awvalid <= 0;
    if (lite_wready) lite_wvalid <= 0;
    if (lite_arready) lite_arvalid <= 0;
    if (!waiting && !finished)
      {waiting, lite_awvalid, lite_wvalid, lite_arvalid} <= step < POLL ? 4'b1110 : 4'b1001;
    if (lite_bvalid || lite_rvalid) begin
      waiting <= 0;
      if (step != POLL || is_idle) step <= step + 3'd1;
    end

    if (start) step <= 0;
    if (!resetn) {step, waiting, lite_awvalid, lite_wvalid, lite_arvalid} <= {RESTING, 4'd0};
  end

  // The memory serves one burst at a time each way.
  wire [31:0] araddr, awaddr;
  wire [7:0] arlen, awlen;
  wire arvalid, rready, awvalid, wlast, wvalid, bready;
  wire [PORT_BITS-1:0] wdata;
  reg rvalid, bvalid;
  reg [31:0] read_at, write_at;  // in bytes from the start of each buffer
  reg [8:0] beats_to_read, beats_to_write;
  wire arready = beats_to_read == 0, awready = beats_to_write == 0 && !bvalid;
  wire wready = beats_to_write != 0 && !pauses[1];
  wire last_is_read = rvalid && rready && beats_to_read == 1;
  assign command_at = read_at / WORD_BYTES;

  always @(posedge clk) begin
    if (arvalid && arready) {read_at, beats_to_read} <= {araddr - COMMANDS, arlen + 9'd1};
    if (rvalid && rready) begin
      read_at <= read_at + BEAT_BYTES;
      beats_to_read <= beats_to_read - 9'd1;
    end
    if (!rvalid || rready) rvalid <= beats_to_read != 0 && !last_is_read && !pauses[0];

    if (awvalid && awready) beats_to_write <= awlen + 9'd1;
    if (bready) bvalid <= 0;
    result_valid <= 0;
    if (wvalid && wready) begin
      result[write_at%WORD_BYTES*8+:PORT_BITS] <= wdata;
      result_valid <= (write_at + BEAT_BYTES) % WORD_BYTES == 0;
      write_at <= write_at + BEAT_BYTES;
      beats_to_write <= beats_to_write - 9'd1;
      bvalid <= wlast;
    end

    faulty <= rvalid && command_at >= command_words
        || awvalid && awready && awaddr != RESULTS + write_at
        || wvalid && wready && wlast != (beats_to_write == 1)
        || step == CHECK && lite_rvalid && lite_rdata != 0;

    if (start) write_at <= 0;
    if (!resetn) {beats_to_read, beats_to_write, rvalid, bvalid, result_valid, faulty} <= 0;
  end

  ntru_axi #(.PORT_BITS(PORT_BITS), .ADDRESS_BITS(32)) unit (
      .aclk(clk), .aresetn(resetn),
      .s_axi_control_awaddr(offset), .s_axi_control_awvalid(lite_awvalid),
      .s_axi_control_awready(lite_awready),
      .s_axi_control_wdata(value), .s_axi_control_wstrb(4'hF),
      .s_axi_control_wvalid(lite_wvalid), .s_axi_control_wready(lite_wready),
      .s_axi_control_bresp(), .s_axi_control_bvalid(lite_bvalid), .s_axi_control_bready(1'b1),
      .s_axi_control_araddr(offset), .s_axi_control_arvalid(lite_arvalid),
      .s_axi_control_arready(lite_arready),
      .s_axi_control_rdata(lite_rdata), .s_axi_control_rresp(),
      .s_axi_control_rvalid(lite_rvalid), .s_axi_control_rready(1'b1),

      .m_axi_araddr(araddr), .m_axi_arlen(arlen), .m_axi_arvalid(arvalid), .m_axi_arready(arready),
      .m_axi_arsize(), .m_axi_arburst(), .m_axi_arcache(), .m_axi_arprot(),
      .m_axi_rdata(command[read_at%WORD_BYTES*8+:PORT_BITS]), .m_axi_rresp(2'b00),
      .m_axi_rlast(beats_to_read == 1), .m_axi_rvalid(rvalid), .m_axi_rready(rready),
      .m_axi_awaddr(awaddr), .m_axi_awlen(awlen), .m_axi_awvalid(awvalid), .m_axi_awready(awready),
      .m_axi_awsize(), .m_axi_awburst(), .m_axi_awcache(), .m_axi_awprot(),
      .m_axi_wdata(wdata), .m_axi_wstrb(), .m_axi_wlast(wlast),
      .m_axi_wvalid(wvalid), .m_axi_wready(wready),
      .m_axi_bresp(2'b00), .m_axi_bvalid(bvalid), .m_axi_bready(bready));
endmodule
