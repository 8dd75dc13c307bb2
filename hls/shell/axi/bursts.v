// Cuts one transfer into bursts, and drives an address channel (AR or AW) with them.
//
// Every burst ends at or before a multiple of 16 beats. So it is legal in AXI3, and cannot cross
// 4 KiB. Planning one takes seven clocks, which keeps each step shallow and still outruns the data.
module ntru_bursts #(
    parameter PORT_BITS = 64,
    parameter ADDRESS_BITS = 32,
    parameter BEATS_PER_WORD = 1
) (
    input wire clk,
    input wire parked,  // resets it, and loads the next two
    input wire [ADDRESS_BITS-1:0] first_address,  // a multiple of the port's bytes
    input wire [31:0] words,
    input wire stop,  // offer no further burst

    input wire allowed,  // the data side can take this burst; it may lag `len` by one clock
    output reg issued,  // for the first clock of each offer
    input wire closed,  // for one clock, when the memory has finished a burst
    output reg finished,  // no burst is open, and none will follow

    output wire [ADDRESS_BITS-1:0] address,
    output reg [3:0] len,  // beats less one
    output reg valid,
    input wire ready
);
  localparam BYTE_BITS = $clog2(PORT_BITS / 8);
  localparam PART_BITS = $clog2(BEATS_PER_WORD);
  localparam LEFT_BITS = 35;  // A word has 8 beats at most.
  localparam [3:0] MOST_OPEN = 8;  // what a Zynq's HP port accepts

  localparam [2:0] MEASURING = 0, SIZING = 1, ASKING = 2, WAITING = 3, OFFERING = 4, ADVANCING = 5,
                   DRAINING = 6;
  reg [2:0] phase;

  reg [ADDRESS_BITS-BYTE_BITS-5:0] block;  // of 16 beats
  reg [3:0] first_beat;  // within the block
  reg [LEFT_BITS-1:0] beats_left;
  reg none_left, under_16_left, advance;
  reg [3:0] open;

  wire [3:0] len_to_boundary = ~first_beat;
  wire ends_early = under_16_left && beats_left[3:0] <= len_to_boundary;

  assign address = {block, first_beat, {BYTE_BITS{1'b0}}};

  always @(posedge clk) begin
    none_left <= beats_left == 0;
    under_16_left <= beats_left[LEFT_BITS-1:4] == 0;
    if (phase == SIZING) len <= ends_early ? beats_left[3:0] - 4'd1 : len_to_boundary;

    if (parked) begin
      {block, first_beat} <= first_address[ADDRESS_BITS-1:BYTE_BITS];
      beats_left <= {3'd0, words} << PART_BITS;
    end else if (advance) begin
      block <= block + 1'b1;
      first_beat <= 0;
      beats_left <= beats_left + {{LEFT_BITS - 4{1'b1}}, ~len};  // ~len is -(len + 1)
    end
  end

  always @(posedge clk) begin
    issued <= 0;
    advance <= 0;
    if (ready) valid <= 0;
    if (issued != closed) open <= issued ? open + 4'd1 : open - 4'd1;

    case (phase)
      MEASURING: phase <= SIZING;
      SIZING: phase <= none_left ? DRAINING : ASKING;
      ASKING: phase <= WAITING;
      WAITING:
        if (stop) phase <= DRAINING;
        else if (allowed && open < MOST_OPEN) {phase, valid, issued} <= {OFFERING, 2'b11};
      OFFERING: if (!valid) {phase, advance} <= {ADVANCING, 1'b1};
      ADVANCING: phase <= MEASURING;
      default: finished <= open == 0;
    endcase

    if (parked) begin
      phase <= MEASURING;
      {valid, issued, advance, finished} <= 0;
      open <= 0;
    end
  end
endmodule
