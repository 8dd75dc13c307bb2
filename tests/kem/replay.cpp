// Replays calls of the KEM's native code from standard input, and writes back every matrix
// and then the result, in one byte.
//
// A call is its name in 16 bytes, then N, bits, weight, count and the number of matrices. A matrix
// is its rows, width and element size, then its data. Numbers have 32 bits.
// Each matrix has exactly its own memory, for the sanitizers. To Valgrind, all are secret.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "../native/secrets.hpp"
#include "kem.cpp"  // NOLINT(bugprone-suspicious-include)

namespace {

void read_into(void* data, size_t size) {
  if (std::fread(data, 1, size, stdin) != size) std::abort();
}

size_t number() {
  ntru::u32 value = 0;
  read_into(&value, sizeof value);
  return value;
}

struct Argument {
  size_t rows = number(), width = number();
  std::vector<char> bytes = std::vector<char>(rows * width * number());

  template <typename T>
  operator ntru::Rows<T>() {
    return {reinterpret_cast<T*>(bytes.data()), std::ptrdiff_t(rows > 1 ? width : 0), width};
  }

  template <typename T>
  T* start() {
    return reinterpret_cast<T*>(bytes.data());
  }
};

template <typename... Kinds>
int call(int (*step)(const Parameters&, size_t, const Kinds&...), const Parameters& set,
         size_t count, Argument* next) {
  struct InOrder {  // Only braces fix the order in which arguments are evaluated.
    InOrder(decltype(step) step, const Parameters& set, size_t count, Kinds... rows)
        : result(step(set, count, rows...)) {}
    int result;
  };
  return InOrder{step, set, count, Kinds(*next++)...}.result;
}

int replay(const std::string& name, const Parameters& set, size_t count, Argument* m) {
  if (name == "sample_keys") return call(ntru_sample_keys, set, count, m);
  if (name == "invert_mod2") return call(ntru_invert_mod2, set, count, m);
  if (name == "sample_messages") return call(ntru_sample_messages, set, count, m);
  if (name == "remove_messages") return call(ntru_remove_messages, set, count, m);
  if (name == "choose_secrets") return call(ntru_choose_secrets, set, count, m);
  if (name == "pack3") return call(ntru_pack3, set, count, m);
  if (name == "unpack3") return call(ntru_unpack3, set, count, m);
  if (name == "packq") return call(ntru_packq, set, count, m);
  if (name == "unpackq") return call(ntru_unpackq, set, count, m);
  if (name == "generate") return call(ntru_generate, set, count, m);
  if (name == "encapsulate") return call(ntru_encapsulate, set, count, m);
  if (name == "decapsulate") return call(ntru_decapsulate, set, count, m);

  const auto at = [m](int place) { return m[place].start<u8>(); };
  const auto key = [m] { return PrivateKeys{m[0], m[1], m[2], m[3]}; };
  if (name == "stretch") return ntru_stretch(at(0), 1, m[1]);
  if (name == "by_seed") return ntru_encapsulate_by_seed(set, count, at(0), m[1], m[2], m[3]);
  if (name == "generate_one") return ntru_generate_one(set, at(0), at(1), m[2].start<u16>());
  if (name == "read_private") return ntru_read_private(set, at(0), at(1), m[2].start<u16>());
  if (name == "write_private") return ntru_write_private(set, key(), at(4));
  if (name == "encapsulate_one") return ntru_encapsulate_one(set, at(0), at(1), at(2), at(3));
  if (name == "decapsulate_one") return ntru_decapsulate_one(set, key(), at(4), at(5));
  if (name == "leaky") return m[0].bytes[0] ? std::fflush(stdout) : 0;
  return -1;
}

}  // namespace

int main() {
  char name[17] = {};
  while (std::fread(name, 16, 1, stdin)) {
    const Parameters set{number(), number(), number()};
    const size_t count = number();
    std::vector<Argument> matrices;
    for (size_t left = number(); left; --left) {
      auto& bytes = matrices.emplace_back().bytes;
      read_into(bytes.data(), bytes.size());
      conceal(bytes);
    }
    const int result = revealed(replay(name, set, count, matrices.data()));
    for (auto& matrix : matrices) {
      reveal(matrix.bytes);
      std::fwrite(matrix.bytes.data(), 1, matrix.bytes.size(), stdout);
    }
    std::putchar(result);
  }
}
