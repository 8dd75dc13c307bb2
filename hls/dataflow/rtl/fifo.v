// The channel between two stages. Every output comes straight from a register.
//
// It holds DEPTH words, the one on read_data included. A word written in clock t can be read from
// clock t + 2, and a word read in clock t makes room from clock t + 1.
module ntru_fifo #(
    parameter WIDTH = 1,
    parameter DEPTH = 4,  // a power of two, at least 4
    parameter STYLE = DEPTH > 64 ? "block" : "distributed"
) (
    input wire clk,
    input wire rst,
    input wire write,  // only while there is room
    input wire [WIDTH-1:0] write_data,
    output reg room,
    input wire read,  // ignored unless filled
    output reg [WIDTH-1:0] read_data,
    output reg filled  // read_data holds a word
);
  localparam BITS = $clog2(DEPTH);
  localparam [BITS-1:0] ONE = 1, TWO = 2;

  // The oldest word moves on to read_data, so `words` is never full: equal positions mean that it
  // is empty, and no cell is read while it is written.
  (* no_rw_check, ram_style = STYLE *) reg [WIDTH-1:0] words[0:DEPTH-1];
  reg [BITS-1:0] write_at, read_at;

  wire waiting = write_at != read_at;
  wire fetch = waiting && (read || !filled);
  wire one_place_left = write_at + TWO == read_at;

  always @(posedge clk) begin
    if (write) words[write_at] <= write_data;
    if (fetch) read_data <= words[read_at];
  end

  always @(posedge clk) begin
    if (rst) begin
      write_at <= 0;
      read_at <= 0;
      filled <= 0;
      room <= 1;
    end else begin
      if (write) write_at <= write_at + ONE;
      if (fetch) read_at <= read_at + ONE;
      filled <= waiting || (filled && !read);
      room <= read || (room && !(write && one_place_left));
    end
  end
endmodule
