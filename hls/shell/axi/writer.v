// Writes the core's results to memory, and drops the end token after them.
//
// A burst is offered only once all its data is here. So it never holds up the write data channel,
// and it can finish whatever becomes of the core.
module ntru_writer #(
    parameter BUS_BITS = 64,
    parameter PORT_BITS = 64,
    parameter ADDRESS_BITS = 32
) (
    input wire clk,
    input wire parked,  // resets it, and loads the next two
    input wire [ADDRESS_BITS-1:0] first_address,
    input wire [31:0] words,
    input wire stop,
    output wire finished,
    output reg failed,  // for one clock after an error response

    input wire [BUS_BITS:0] results_data,  // the end flag, then a word
    input wire results_valid,
    output wire results_ready,

    output wire [ADDRESS_BITS-1:0] awaddr,
    output wire [3:0] awlen,
    output wire awvalid,
    input wire awready,
    output wire [PORT_BITS-1:0] wdata,
    output wire wlast,
    output wire wvalid,
    input wire wready,
    input wire berror,
    input wire bvalid
);
  localparam BEATS_PER_WORD = BUS_BITS / PORT_BITS;
  localparam PART_BITS = BEATS_PER_WORD > 1 ? $clog2(BEATS_PER_WORD) : 1;
  localparam DEPTH = 32;  // One LUT RAM's depth, and at least two bursts.
  localparam COUNT_BITS = $clog2(DEPTH * BEATS_PER_WORD) + 1;
  localparam [COUNT_BITS-1:0] WORD_BEATS = BEATS_PER_WORD[COUNT_BITS-1:0], NO_BEATS = 0;

  reg pushed, allowed, answered, answer_error;
  reg [COUNT_BITS-1:0] unclaimed;  // beats in the buffer that belong to no burst yet
  reg [COUNT_BITS-1:0] change;
  reg [PART_BITS-1:0] part;  // of `word`
  reg [3:0] sent;  // beats of the oldest burst

  wire issued, in_burst, port_room;
  wire [3:0] len;
  wire [BUS_BITS-1:0] word;
  wire [COUNT_BITS-1:0] wide_len = {{COUNT_BITS - 4{1'b0}}, awlen};
  wire push = results_valid && results_ready && !results_data[BUS_BITS];
  wire send = in_burst && port_room;
  wire ends_word = BEATS_PER_WORD == 1 || &part;
  wire ends_burst = sent == len;

  ntru_bursts #(
      .PORT_BITS(PORT_BITS), .ADDRESS_BITS(ADDRESS_BITS), .BEATS_PER_WORD(BEATS_PER_WORD)
  ) bursts (
      .clk(clk), .parked(parked), .first_address(first_address), .words(words), .stop(stop),
      .allowed(allowed), .issued(issued), .closed(answered), .finished(finished),
      .address(awaddr), .len(awlen), .valid(awvalid), .ready(awready));

  ntru_fifo #(.WIDTH(BUS_BITS), .DEPTH(DEPTH)) buffer (
      .clk(clk), .rst(parked),
      .room(results_ready), .write(push), .write_data(results_data[BUS_BITS-1:0]),
      .filled(), .read(send && ends_word), .read_data(word));

  // It has a place for every open burst. Data must not wait for AWREADY, which may wait for data.
  ntru_fifo #(.WIDTH(4), .DEPTH(8)) lens (
      .clk(clk), .rst(parked),
      .room(), .write(issued), .write_data(awlen),
      .filled(in_burst), .read(send && ends_burst), .read_data(len));

  // Keeps WREADY away from the wide buffer.
  ntru_fifo #(.WIDTH(PORT_BITS + 1), .DEPTH(4)) port (
      .clk(clk), .rst(parked),
      .room(port_room), .write(send), .write_data({ends_burst, word[part*PORT_BITS+:PORT_BITS]}),
      .filled(wvalid), .read(wready), .read_data({wlast, wdata}));

  always @(posedge clk) begin
    {answered, answer_error} <= {bvalid, berror};
    failed <= answered && answer_error;

    pushed <= push;
    change <= (pushed ? WORD_BEATS : NO_BEATS) + (issued ? ~wide_len : NO_BEATS);
    unclaimed <= unclaimed + change;
    allowed <= unclaimed > wide_len;

    if (send) begin
      part <= ends_word ? {PART_BITS{1'b0}} : part + 1'b1;
      sent <= ends_burst ? 4'd0 : sent + 4'd1;
    end

    if (parked) begin
      {pushed, failed} <= 0;
      {change, unclaimed} <= 0;
      {part, sent} <= 0;
    end
  end
endmodule
