#include "bench.hpp"
#include "memory_mapped.hpp"

namespace {

using ntru::bench::Words;

Words call(Words commands, unsigned result_words) {
  const unsigned command_words = commands.size();
  Words results(result_words, Words::value_type(0));
// Under AddressSanitizer the buffers are exact, so that it sees a stray access.
#ifndef NTRU_EXACT_BUFFERS
  if (command_words > NTRU_COSIM_WORDS || result_words > NTRU_COSIM_WORDS) return {};
  commands.resize(NTRU_COSIM_WORDS, Words::value_type(0));
  results.resize(NTRU_COSIM_WORDS, Words::value_type(0));
#endif
  ntru_kernel(commands.data(), results.data(), command_words, result_words);
  results.resize(result_words);
  return results;
}

}  // namespace

int main() { return ntru::bench::run(call); }
