// Accepts one burst at a time from an AXI3 address channel, and walks through its beats.
//
// The channel goes straight into registers. That is safe because a master must hold its offer until
// `ready`, which comes later.
module ntru_burst_cursor #(
    parameter UNITS = 1,
    parameter [31:0] FIRST_UNIT = 0,
    parameter [31:0] UNIT_STRIDE = 'h1000
) (
    input wire clk,
    input wire resetn,

    input wire [11:0] id,
    input wire [31:0] address,
    input wire [3:0] len,
    input wire [1:0] size,
    input wire [1:0] burst,
    input wire valid,
    output reg ready,

    output reg active,
    output reg [11:0] burst_id,
    output reg [UNITS-1:0] unit,  // one-hot, or zero where no unit is
    output reg [11:0] offset,
    output reg last,
    input wire step  // this beat is over
);
  localparam [1:0] FIXED = 0, WRAP = 2;

  reg [11:0] seen_id;
  reg [31:0] seen_address;
  reg [3:0] seen_len, beats_after;
  reg [1:0] seen_size, seen_burst;
  reg seen_valid;
  reg [2:0] beat_bytes;
  reg [11:0] moving;  // the bits of `offset` that change from beat to beat
  integer index;

  always @(posedge clk) begin
    {seen_id, seen_address, seen_len, seen_size, seen_burst, seen_valid} <=
        {id, address, len, size, burst, valid};
    ready <= seen_valid && !ready && !active;

    if (ready) begin
      {active, burst_id, offset} <= {1'b1, seen_id, seen_address[11:0]};
      {beats_after, last} <= {seen_len, seen_len == 0};
      beat_bytes <= 3'd1 << seen_size;
      case (seen_burst)
        FIXED: moving <= 0;
        WRAP: moving <= {8'd0, seen_len} << seen_size;
        default: moving <= 12'hFFF;
      endcase
      for (index = 0; index < UNITS; index = index + 1)
        unit[index] <= {seen_address[31:12], 12'd0} == FIRST_UNIT + index * UNIT_STRIDE;
    end else if (step) begin
      active <= !last;
      offset <= (offset & ~moving) | (offset + {9'd0, beat_bytes} & moving);
      {beats_after, last} <= {beats_after - 4'd1, beats_after == 1};
    end

    if (!resetn) {ready, active} <= 0;
  end
endmodule
