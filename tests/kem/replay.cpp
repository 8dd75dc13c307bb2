// Replays calls of the KEM's native code from standard input, and writes back every matrix.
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
#include "products.hpp"

namespace {

void read_into(void* data, size_t size) {
  if (std::fread(data, 1, size, stdin) != size) std::abort();
}

size_t number() {
  ntru::u32 value = 0;
  read_into(&value, sizeof value);
  return value;
}

struct Matrix {
  size_t rows = number(), width = number();
  std::vector<char> bytes = std::vector<char>(rows * width * number());

  template <typename T>
  operator ntru::Rows<T>() {
    return {reinterpret_cast<T*>(bytes.data()), std::ptrdiff_t(rows > 1 ? width : 0), width};
  }
};

template <typename... Arguments>
void call(int (*step)(const Parameters&, size_t, const Arguments&...), const Parameters& set,
          size_t count, Matrix* next) {
  struct InOrder {  // Only braces fix the order in which arguments are evaluated.
    InOrder(decltype(step) step, const Parameters& set, size_t count, Arguments... rows) {
      if (step(set, count, rows...)) std::abort();
    }
  };
  const InOrder made{step, set, count, Arguments(*next++)...};
}

void replay(const std::string& name, const Parameters& set, size_t count, Matrix* m) {
  if (name == "sample_keys") return call(ntru_sample_keys, set, count, m);
  if (name == "invert_mod2") return call(ntru_invert_mod2, set, count, m);
  if (name == "sample_messages") return call(ntru_sample_messages, set, count, m);
  if (name == "remove_messages") return call(ntru_remove_messages, set, count, m);
  if (name == "choose_secrets") return call(ntru_choose_secrets, set, count, m);
  if (name == "pack3") return call(ntru_pack3, set, count, m);
  if (name == "unpack3") return call(ntru_unpack3, set, count, m);
  if (name == "packq") return call(ntru_packq, set, count, m);
  if (name == "unpackq") return call(ntru_unpackq, set, count, m);
  if (name == "leaky") {
    if (m[0].bytes[0]) std::fflush(stdout);
    return;
  }
  const auto centre = name == "product_mod3" ? ntru::kHalfNegative : ntru::kNoCentre;
  ntru::evaluate({count, size_t(1) << set.bits, 0, centre, 0, m[0], {}, {m[1]}, m[2]});
}

}  // namespace

int main() {
  char name[17] = {};
  while (std::fread(name, 16, 1, stdin)) {
    const Parameters set{number(), number(), number()};
    const size_t count = number();
    std::vector<Matrix> matrices;
    for (size_t left = number(); left; --left) {
      auto& bytes = matrices.emplace_back().bytes;
      read_into(bytes.data(), bytes.size());
      conceal(bytes);
    }
    replay(name, set, count, matrices.data());
    for (auto& matrix : matrices) {
      reveal(matrix.bytes);
      std::fwrite(matrix.bytes.data(), 1, matrix.bytes.size(), stdout);
    }
  }
}
