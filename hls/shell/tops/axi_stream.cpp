#include "axi_stream.hpp"

namespace {

using Beat = ntru::Beat<ntru::Design>;
using ntru::WordCount;

// Vitis 2022 cannot poll an AXI-Stream port, so the adapters wait. Their pipelines flush, so that
// waiting for one word holds back none before it.
void receive_packet(hls::stream<AxiBeat>& packet, hls::stream<Beat>& commands,
                    hls::stream<WordCount>& result_count, hls::stream<WordCount>& packet_length) {
  const AxiBeat first = packet.read();
  const WordCount asked = ntru::get_field<32>(first.data, 0);
  const WordCount count = asked == 0 ? WordCount(1) : asked;
  result_count.write(count);
  packet_length.write(count);

  bool last = first.last != 0;
receive_words:
  while (!last) {
    NTRU_PRAGMA(pipeline II = 1 style = flp)
    const AxiBeat next = packet.read();
    Beat beat;
    beat.word = next.data;
    commands.write(beat);
    last = next.last != 0;
  }
  Beat closing;
  closing.end = true;
  commands.write(closing);
}

void send_packet(hls::stream<Beat>& results, hls::stream<WordCount>& packet_length,
                 hls::stream<AxiBeat>& packet) {
send_words:
  for (unsigned left = packet_length.read(); left != 0; --left) {
    NTRU_PRAGMA(pipeline II = 1 style = flp)
    AxiBeat beat;
    beat.data = results.read().word;
    beat.keep = -1;
    beat.strb = -1;
    beat.last = left == 1;
    packet.write(beat);
  }
  results.read();  // The end token.
}

}  // namespace

extern "C" void ntru_stream(hls::stream<AxiBeat>& commands, hls::stream<AxiBeat>& results) {
  NTRU_PRAGMA(interface axis port = commands)
  NTRU_PRAGMA(interface axis port = results)
  NTRU_PRAGMA(interface s_axilite port = return bundle = control)
  NTRU_DATAFLOW
  NTRU_CHANNEL(Beat, command_beats, 4);
  NTRU_CHANNEL(WordCount, result_count, 4);
  NTRU_CHANNEL(WordCount, packet_length, 4);
  NTRU_CHANNEL(Beat, result_beats, 4);

  receive_packet(commands, command_beats, result_count, packet_length);
  ntru::graph<ntru::Design>(command_beats, result_count, result_beats);
  send_packet(result_beats, packet_length, results);
}
