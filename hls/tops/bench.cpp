// A self-checking bench for the Vitis top: `bench CALLS_FILE` exits with 0 if every call matches.
//
// The file holds hexadecimal numbers. For each call: its counts of command words, of result words
// and of checked words; the commands; and the last result words, as they should be. A bus word is
// written as 64-bit limbs, lowest first.
#include <cstddef>
#include <fstream>
#include <iostream>
#include <vector>

#include "memory_mapped.hpp"

namespace {

using Word = ntru::Design::BusWord;
constexpr int kBusBits = ntru::Design::kBusBits;

/// Exact under AddressSanitizer, so that it sees a stray access.
std::vector<Word> buffer_for(std::size_t words) {
#ifndef NTRU_EXACT_BUFFERS
  if (words < NTRU_COSIM_WORDS) words = NTRU_COSIM_WORDS;
#endif
  return std::vector<Word>(words, Word(0));
}

unsigned long long next_limb(std::istream& file) {
  unsigned long long limb = 0;
  file >> limb;
  return limb;
}

bool run_call(std::istream& file, unsigned command_words, unsigned result_words, unsigned checked) {
  std::vector<Word> commands = buffer_for(command_words);
  std::vector<Word> results = buffer_for(result_words);
  for (unsigned index = 0; index < command_words; ++index) {
    for (int low = 0; low < kBusBits; low += 64) {
      ntru::set_field<64>(commands[index], low, next_limb(file));
    }
  }

  ntru_kernel(commands.data(), results.data(), command_words, result_words);

  for (unsigned index = result_words - checked; index < result_words; ++index) {
    for (int low = 0; low < kBusBits; low += 64) {
      const unsigned long long found = results[index].range(low + 63, low).to_uint64();
      const unsigned long long wanted = next_limb(file);
      if (found != wanted) {
        std::cout << "result word " << index << ", from bit " << low << std::hex << ": " << found
                  << " instead of " << wanted << std::dec << "\n";
        return false;
      }
    }
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  std::ifstream file(argc > 1 ? argv[1] : "calls.txt");
  unsigned command_words = 0;
  unsigned result_words = 0;
  unsigned checked = 0;
  int calls = 0;
  while (file >> std::hex >> command_words >> result_words >> checked) {
    if (checked > result_words || !run_call(file, command_words, result_words, checked) || !file) {
      std::cout << "FAILED in call " << calls << "\n";
      return 1;
    }
    ++calls;
  }
  if (calls == 0 || !file.eof()) {
    std::cout << "FAILED: the file of calls is missing or malformed\n";
    return 1;
  }
  std::cout << "passed " << calls << " calls\n";
  return 0;
}
