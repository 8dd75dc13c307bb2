// Reads a call's commands from memory, and gives them to the core with an end token after them.
//
// It asks only for what its buffer can hold, so it never stalls the read data channel.
module ntru_reader #(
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

    output wire [ADDRESS_BITS-1:0] araddr,
    output wire [3:0] arlen,
    output wire arvalid,
    input wire arready,
    input wire [PORT_BITS-1:0] rdata,
    input wire rerror,
    input wire rlast,
    input wire rvalid,

    output wire [BUS_BITS:0] commands_data,  // the end flag, then a word
    output wire commands_valid,
    input wire commands_ready
);
  localparam BEATS_PER_WORD = BUS_BITS / PORT_BITS;
  localparam [BEATS_PER_WORD-1:0] FIRST_PART = 1;
  // One block RAM's depth. Asking stops at half, and the open bursts bring 128 words at most.
  localparam DEPTH = 512;
  localparam HALF_BIT = $clog2(DEPTH) - 1;

  reg [PORT_BITS-1:0] beat;
  reg beat_valid, beat_last, beat_error;
  reg [BUS_BITS-1:0] word;
  reg [BEATS_PER_WORD-1:0] part;  // one-hot: where `beat` belongs
  reg push, at_end, popped;
  reg [HALF_BIT:0] buffered;
  integer index;

  ntru_bursts #(
      .PORT_BITS(PORT_BITS), .ADDRESS_BITS(ADDRESS_BITS), .BEATS_PER_WORD(BEATS_PER_WORD)
  ) bursts (
      .clk(clk), .parked(parked), .first_address(first_address), .words(words), .stop(stop),
      .allowed(!buffered[HALF_BIT]), .issued(), .closed(beat_valid && beat_last),
      .finished(finished),
      .address(araddr), .len(arlen), .valid(arvalid), .ready(arready));

  ntru_fifo #(.WIDTH(BUS_BITS + 1), .DEPTH(DEPTH)) buffer (
      .clk(clk), .rst(parked),
      .room(), .write(push), .write_data({at_end, word}),
      .filled(commands_valid), .read(commands_ready), .read_data(commands_data));

  always @(posedge clk) begin
    {beat, beat_valid, beat_last, beat_error} <= {rdata, rvalid, rlast, rerror};
    failed <= beat_valid && beat_error;

    // A part follows `beat` until its own has come, so its enable is a bare register.
    for (index = 0; index < BEATS_PER_WORD; index = index + 1)
      if (part[index]) word[index*PORT_BITS+:PORT_BITS] <= beat;
    if (beat_valid) part <= part << 1 | part >> BEATS_PER_WORD - 1;

    at_end <= finished;
    push <= (beat_valid && part[BEATS_PER_WORD-1]) || (finished && !at_end);
    popped <= commands_valid && commands_ready;
    if (push != popped) buffered <= buffered + {{HALF_BIT{popped}}, 1'b1};

    if (parked) begin
      part <= FIRST_PART;
      {push, at_end, popped, failed} <= 0;
      buffered <= 0;
    end
  end
endmodule
