// The self-checking bench of both tops. It reads calls.txt and returns 0 if every call matches.
//
// The file holds hexadecimal numbers. For each call: its counts of command words and of result
// words; the commands; the results as they should be; and for those, masks of the bits that count.
// A bus word is written as 64-bit limbs, lowest first.
#pragma once

#include <cstddef>
#include <fstream>
#include <iostream>
#include <vector>

#include "design.hpp"

namespace ntru {
namespace bench {

using Words = std::vector<Design::BusWord>;

inline Words read_words(std::istream& file, unsigned count) {
  Words words(count, Design::BusWord(0));
  for (auto& word : words) {
    for (int low = 0; low < Design::kBusBits; low += 64) {
      unsigned long long limb = 0;
      file >> limb;
      set_field<64>(word, low, limb);
    }
  }
  return words;
}

inline bool matches(const Words& found, const Words& wanted, const Words& masks) {
  if (found.size() != wanted.size()) {
    std::cout << found.size() << " result words instead of " << wanted.size() << "\n";
    return false;
  }
  for (std::size_t index = 0; index < found.size(); ++index) {
    for (int low = 0; low < Design::kBusBits; low += 64) {
      const auto limb = [&](const Words& words) {
        return words[index].range(low + 63, low).to_uint64();
      };
      if (((limb(found) ^ limb(wanted)) & limb(masks)) != 0) {
        std::cout << "result word " << index << ", from bit " << low << std::hex << ": "
                  << limb(found) << " instead of " << limb(wanted) << std::dec << "\n";
        return false;
      }
    }
  }
  return true;
}

/// `call` takes commands and a count of result words, runs the top and returns its results.
inline int run(Words (*call)(Words, unsigned)) {
  std::ifstream file("calls.txt");
  unsigned command_words = 0;
  unsigned result_words = 0;
  int calls = 0;
  while (file >> std::hex >> command_words) {
    file >> result_words;
    const Words commands = read_words(file, command_words);
    const Words wanted = read_words(file, result_words);
    const Words masks = read_words(file, result_words);
    if (!file || !matches(call(commands, result_words), wanted, masks)) {
      std::cout << "FAILED in call " << calls << "\n";
      return 1;
    }
    ++calls;
  }
  if (calls == 0 || !file.eof()) {
    std::cout << "FAILED: calls.txt is missing or malformed\n";
    return 1;
  }
  std::cout << "passed " << calls << " calls\n";
  return 0;
}

}  // namespace bench
}  // namespace ntru
