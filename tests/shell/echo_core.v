// Stands in for the lowered core, with its framing: one call from each reset, and exactly the words
// asked for. They are the commands, then the number of commands; the last is always that number.
module ntru_top (
    input wire clk,
    input wire rst,
    output reg done,
    input wire result_count_valid,
    output wire result_count_ready,
    input wire [31:0] result_count_data,
    input wire commands_valid,
    output wire commands_ready,
    input wire [`BUS_BITS:0] commands_data,
    output wire results_valid,
    input wire results_ready,
    output wire [`BUS_BITS:0] results_data
);
  reg counted, ended;
  reg [31:0] owed;
  reg [`BUS_BITS-1:0] taken;

  wire at_end = commands_data[`BUS_BITS];

  assign result_count_ready = 1;
  assign commands_ready = counted && !ended && results_ready;
  assign results_valid = ended ? !done : counted && commands_valid && !at_end && owed > 1;
  assign results_data = ended ? {owed == 0, taken} : commands_data;

  always @(posedge clk) begin
    if (result_count_valid) {counted, owed} <= {1'b1, result_count_data};
    if (commands_valid && commands_ready) begin
      if (at_end) ended <= 1;
      else taken <= taken + 1;
    end
    if (results_valid && results_ready) {done, owed} <= {owed == 0, owed - 32'd1};
    if (rst) {counted, ended, done, taken} <= 0;
  end
endmodule
