// The lowered core between two AXI-Streams. Its packets are those of hls/shell/tops/axi_stream.hpp.
//
// The core runs one call from each reset, so it is reset after each answer.
module ntru_axi_stream (
    aclk, aresetn,
    s_axis_tdata, s_axis_tkeep, s_axis_tlast, s_axis_tvalid, s_axis_tready,
    m_axis_tdata, m_axis_tkeep, m_axis_tlast, m_axis_tvalid, m_axis_tready
);
  localparam BUS_BITS = `NTRU_BUS_BITS;

  input wire aclk;
  input wire aresetn;  // synchronous

  input wire [BUS_BITS-1:0] s_axis_tdata;
  input wire [BUS_BITS/8-1:0] s_axis_tkeep;  // not read: all words are whole
  input wire s_axis_tlast;
  input wire s_axis_tvalid;
  output wire s_axis_tready;

  output wire [BUS_BITS-1:0] m_axis_tdata;
  output wire [BUS_BITS/8-1:0] m_axis_tkeep;
  output wire m_axis_tlast;
  output wire m_axis_tvalid;
  input wire m_axis_tready;

  localparam [2:0] RESETTING = 0, AT_COUNT = 1, IN_COMMANDS = 2, CLOSING = 3, DRAINING = 4;
  reg [2:0] phase;
  reg [31:0] words_left;  // of the answer

  wire [31:0] count = s_axis_tdata[31:0] == 0 ? 32'd1 : s_axis_tdata[31:0];
  wire commands_ready, results_valid, result_is_end, done;

  // The channel for the count is empty after a reset, so it always has room.
  ntru_top core (
      .clk(aclk), .rst(phase == RESETTING), .done(done),
      .result_count_valid(phase == AT_COUNT && s_axis_tvalid),
      .result_count_ready(),
      .result_count_data(count),
      .commands_valid(phase == CLOSING || (phase == IN_COMMANDS && s_axis_tvalid)),
      .commands_ready(commands_ready),
      .commands_data({phase == CLOSING, s_axis_tdata}),
      .results_valid(results_valid),
      .results_ready(m_axis_tready),
      .results_data({result_is_end, m_axis_tdata}));

  assign s_axis_tready = phase == AT_COUNT || (phase == IN_COMMANDS && commands_ready);
  assign m_axis_tvalid = aresetn && phase != RESETTING && results_valid && !result_is_end;
  assign m_axis_tkeep = {BUS_BITS / 8{1'b1}};
  assign m_axis_tlast = words_left == 1;

  always @(posedge aclk) begin
    if (phase == AT_COUNT) words_left <= count;
    else if (m_axis_tvalid && m_axis_tready) words_left <= words_left - 1;

    if (!aresetn) phase <= RESETTING;
    else
      case (phase)
        AT_COUNT, IN_COMMANDS:
          if (s_axis_tvalid && s_axis_tready) phase <= s_axis_tlast ? CLOSING : IN_COMMANDS;
        CLOSING: if (commands_ready) phase <= DRAINING;
        DRAINING: if (done && words_left == 0) phase <= RESETTING;
        default: phase <= AT_COUNT;
      endcase
  end
endmodule
