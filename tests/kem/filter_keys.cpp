// Derives one key of the KEM overlay from standard input: h, f, fp and hq. To Valgrind, all four
// are secret. The arguments are N, whether the set is HRSS, and optionally a word that makes it
// leak.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "../native/secrets.hpp"
#include "kem_filter_keys.cpp"  // NOLINT(bugprone-suspicious-include)

int main(int count, char** arguments) {
  const size_t n = std::strtoul(arguments[1], nullptr, 10);
  std::vector<u16> parts(4 * n);
  std::vector<u8> key(n);
  if (std::fread(parts.data(), sizeof(u16), parts.size(), stdin) != parts.size()) return 2;
  conceal(parts);
  if (count > 3 && parts[0]) std::fflush(stdout);
  const auto part = [&](size_t index) { return Rows<const u16>{&parts[index * n], 0, n}; };
  ntru_derive(1, *arguments[2] == '1', part(0), part(1), part(2), part(3), {key.data(), 0, n});
  reveal(key);
  std::fwrite(key.data(), 1, n, stdout);
}
