#include "axi_stream.hpp"
#include "bench.hpp"

namespace {

using ntru::bench::Words;

Words call(Words commands, unsigned result_words) {
  hls::stream<AxiBeat> request("request");
  hls::stream<AxiBeat> answer("answer");
  // A count of 0 stands for 1, so that is how one word is asked for here.
  commands.insert(commands.begin(), Words::value_type(result_words == 1 ? 0 : result_words));
  for (std::size_t index = 0; index < commands.size(); ++index) {
    AxiBeat beat;
    beat.data = commands[index];
    beat.keep = -1;
    beat.strb = -1;
    beat.last = index + 1 == commands.size();
    request.write(beat);
  }

  ntru_stream(request, answer);

  Words results;
  while (!answer.empty()) {
    const AxiBeat beat = answer.read();
    if (~beat.keep != 0 || ~beat.strb != 0 || (beat.last != 0) != answer.empty()) {
      std::cout << "result word " << results.size() << " has a wrong keep, strb or last\n";
      return {};
    }
    results.push_back(beat.data);
  }
  return results;
}

}  // namespace

int main() { return ntru::bench::run(call); }
