#include "memory_mapped.hpp"

namespace {

using Word = ntru::Design::BusWord;
using Beat = ntru::Beat<ntru::Design>;

// Each mover is a counted loop with one unconditional, rising access, so Vitis infers bursts.
void read_commands(const Word* memory, unsigned command_words, unsigned result_words,
                   hls::stream<Beat>& commands, hls::stream<ntru::WordCount>& result_count) {
  result_count.write(result_words);
read_burst:
  for (unsigned index = 0; index < command_words; ++index) {
    NTRU_PRAGMA(pipeline II = 1)
    Beat beat;
    beat.word = memory[index];
    commands.write(beat);
  }
  Beat closing;
  closing.end = true;
  commands.write(closing);
}

void write_results(hls::stream<Beat>& results, unsigned result_words, Word* memory) {
write_burst:
  for (unsigned index = 0; index < result_words; ++index) {
    NTRU_PRAGMA(pipeline II = 1)
    memory[index] = results.read().word;
  }
  results.read();  // The end token.
}

}  // namespace

extern "C" void ntru_kernel(const Word* commands, Word* results, unsigned command_words,
                            unsigned result_words) {
  // clang-format off
  NTRU_PRAGMA(interface m_axi port = commands offset = slave bundle = gmem_commands depth = NTRU_COSIM_WORDS max_read_burst_length = 64 num_read_outstanding = 4 max_write_burst_length = 2 num_write_outstanding = 1)
  NTRU_PRAGMA(interface m_axi port = results offset = slave bundle = gmem_results depth = NTRU_COSIM_WORDS max_write_burst_length = 64 num_write_outstanding = 4 max_read_burst_length = 2 num_read_outstanding = 1)
  NTRU_PRAGMA(interface s_axilite port = commands bundle = control)
  NTRU_PRAGMA(interface s_axilite port = results bundle = control)
  NTRU_PRAGMA(interface s_axilite port = command_words bundle = control)
  NTRU_PRAGMA(interface s_axilite port = result_words bundle = control)
  NTRU_PRAGMA(interface s_axilite port = return bundle = control)
  // clang-format on
  NTRU_DATAFLOW
  NTRU_CHANNEL(Beat, command_beats, 4);
  NTRU_CHANNEL(ntru::WordCount, result_count, 4);
  NTRU_CHANNEL(Beat, result_beats, 4);

  read_commands(commands, command_words, result_words, command_beats, result_count);
  ntru::graph<ntru::Design>(command_beats, result_count, result_beats);
  write_results(result_beats, result_words, results);
}
