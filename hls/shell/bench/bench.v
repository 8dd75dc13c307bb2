// Runs each call of a file through the AXI-Stream top and then through the AXI shell, with pauses
// on every channel, and compares the results with the NumPy model's. It prints PASS or FAIL.
//
// The file has a bus word a line. A call is its number of command words, its number of result
// words, the commands, the results, and for each result the bits that count.
module ntru_bench #(
    parameter VECTORS = "bench/ntru_vectors.hex",
    parameter WORDS = `NTRU_WORDS,  // in that file
    parameter MOST_CLOCKS = `NTRU_MOST_CLOCKS,  // of one call
    parameter PORT_BITS = `NTRU_PORT_BITS,  // of the shell's master
    parameter FINISH = 1  // 0 leaves the end of a good run to a bench around this one
) (
    output reg passed = 0
);
  localparam BUS_BITS = `NTRU_BUS_BITS;
  localparam STREAM = 0, SHELL = 1;
  localparam [1:0] RESETTING = 0, STARTING = 1, RUNNING = 2, ENDED = 3;

  reg clk = 0;
  always #5 clk = !clk;

  reg [BUS_BITS-1:0] words[0:WORDS-1];
  initial $readmemh(VECTORS, words);

  reg [1:0] phase = RESETTING;
  reg top = STREAM;
  integer call = 0, call_at = 0, received = 0, clocks = 0;

  wire [31:0] command_words = words[call_at][31:0], result_words = words[call_at+1][31:0];
  wire [31:0] commands_at = call_at + 2, results_at = commands_at + command_words;
  wire [31:0] masks_at = results_at + result_words, next_call_at = masks_at + result_words;
  // All of a status counts, so a file that is missing or cut short cannot pass.
  wire call_is_whole = result_words != 0 && next_call_at <= WORDS && &words[next_call_at-1];

  // A shift register, since $random differs between simulators. Each pause has a chance of 1/4.
  reg [15:0] noise = 1;
  always @(posedge clk) noise <= {noise[14:0], ^(noise & 16'hB400)};
  wire [1:0] pauses = {noise[0] & noise[5], noise[9] & noise[15]};

  wire [31:0] stream_at, shell_at;
  wire [BUS_BITS-1:0] stream_result, shell_result;
  wire [1:0] result_valid, finished, faulty;

  ntru_stream_driver #(.BUS_BITS(BUS_BITS)) stream (
      .clk(clk), .resetn(phase != RESETTING), .pauses(pauses),
      .start(phase == STARTING && top == STREAM),
      .command_words(command_words), .result_words(result_words),
      .command_at(stream_at), .command(words[commands_at+stream_at]),
      .result_valid(result_valid[STREAM]), .result(stream_result),
      .finished(finished[STREAM]), .faulty(faulty[STREAM]));

  ntru_shell_driver #(.BUS_BITS(BUS_BITS), .PORT_BITS(PORT_BITS)) shell (
      .clk(clk), .resetn(phase != RESETTING), .pauses(pauses),
      .start(phase == STARTING && top == SHELL),
      .command_words(command_words), .result_words(result_words),
      .command_at(shell_at), .command(words[commands_at+shell_at]),
      .result_valid(result_valid[SHELL]), .result(shell_result),
      .finished(finished[SHELL]), .faulty(faulty[SHELL]));

  wire [BUS_BITS-1:0] result = top == SHELL ? shell_result : stream_result;
  wire [BUS_BITS-1:0] found = result & words[masks_at+received];
  wire [BUS_BITS-1:0] wanted = words[results_at+received];

  task fail(input [8*48-1:0] cause);
    begin
      if (top == SHELL) $display("FAIL: %0s (call %0d, through ntru_axi)", cause, call);
      else $display("FAIL: %0s (call %0d, through ntru_axi_stream)", cause, call);
`ifdef __ICARUS__
      $fatal;  // Its $stop waits for input, and then ends with status 0.
`else
      $stop;
`endif
      $finish;
    end
  endtask

  always @(posedge clk) begin
    clocks <= clocks + 1;
    case (phase)
      RESETTING: if (clocks == 8) phase <= STARTING;
      STARTING: begin
        if (call_is_whole !== 1) fail("VECTORS is missing, or holds no whole call");
        {phase, received, clocks} <= {RUNNING, 64'd0};
      end
      RUNNING:
        if (faulty[top] !== 0) fail("the top broke the rules of its bus");
        else if (clocks == MOST_CLOCKS) fail("the call did not end");
        else if (result_valid[top] !== 0) begin
          if (received == result_words) fail("too many results");
          else if (found !== wanted) begin
            $display("word %0d is %h,\n    instead of %h", received, found, wanted);
            fail("a wrong result");
          end
          received <= received + 1;
        end else if (finished[top]) begin
          if (received != result_words) fail("too few results");
          phase <= STARTING;
          if (next_call_at < WORDS) {call, call_at} <= {call + 32'd1, next_call_at};
          else if (top == STREAM) {top, call, call_at} <= {1'b1, 64'd0};
          else begin
            $display("PASS: %0d calls through ntru_axi_stream and ntru_axi", call + 1);
            {phase, passed} <= {ENDED, 1'b1};
            if (FINISH) $finish;
          end
        end
      default: ;
    endcase
  end
endmodule
