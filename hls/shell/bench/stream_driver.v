// For the bench: sends a call to the AXI-Stream top as one packet, and takes the answer.
module ntru_stream_driver #(
    parameter BUS_BITS = 128
) (
    input wire clk,
    input wire resetn,
    input wire [1:0] pauses,  // of the source and of the sink
    input wire start,
    input wire [31:0] command_words,
    input wire [31:0] result_words,
    output wire [31:0] command_at,
    input wire [BUS_BITS-1:0] command,
    output wire result_valid,
    output wire [BUS_BITS-1:0] result,
    output reg finished,
    output wire faulty
);
  reg sending, s_valid, s_last;
  reg [BUS_BITS-1:0] s_data;
  reg [31:0] sent;  // The first word is the count.
  wire s_ready, m_valid, m_last;
  wire [BUS_BITS/8-1:0] m_keep;
  wire m_ready = !pauses[1];

  ntru_axi_stream unit (
      .aclk(clk), .aresetn(resetn),
      .s_axis_tdata(s_data), .s_axis_tkeep({BUS_BITS / 8{1'b1}}), .s_axis_tlast(s_last),
      .s_axis_tvalid(s_valid), .s_axis_tready(s_ready),
      .m_axis_tdata(result), .m_axis_tkeep(m_keep), .m_axis_tlast(m_last),
      .m_axis_tvalid(m_valid), .m_axis_tready(m_ready));

  assign command_at = sent - 1;
  assign result_valid = m_valid && m_ready;
  assign faulty = m_valid && !(&m_keep);

  always @(posedge clk) begin
    if (!s_valid || s_ready) begin
      s_valid <= sending && !pauses[0];
      if (sending && !pauses[0]) begin
        s_data <= sent == 0 ? {{BUS_BITS - 32{1'b0}}, result_words} : command;
        s_last <= sent == command_words;
        sending <= sent != command_words;
        sent <= sent + 1;
      end
    end
    if (result_valid && m_last) finished <= 1;

    if (start) {sending, finished, sent} <= {2'b10, 32'd0};
    if (!resetn) {sending, finished, s_valid} <= 0;
  end
endmodule
