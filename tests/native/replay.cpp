// Runs the native code on the cases that native_cases.py writes to standard input, with no Python,
// so that it can run under sanitizers and on other processors. Prints how many passed.
//
// A case is a series of fields, each a 32-bit size in bytes and then the bytes. Every array is a
// heap block of its exact size, so AddressSanitizer sees any access past its end.
// Secrets are marked for Valgrind. SVES is called through its library, so that this can be linked
// with the very file that Python loads.
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "products.hpp"
#include "secrets.hpp"
#include "sves_batches.hpp"
#include "sves_keys.hpp"

using namespace ntru;

extern "C" {
using Stage = int(const sves::Suite&, const sves::Batch&);
Stage ntru_encrypt, ntru_decrypt, ntru_draw, ntru_seal, ntru_unpack, ntru_open, ntru_confirm;
int ntru_generate(const sves::Suite&, const Rows<const u8>&, const Rows<u16>&, const Rows<u16>&);
int ntru_read_private(const sves::Suite&, size_t, const u8*, size_t, const u8*, const Rows<u16>&);
int ntru_pack_public(const sves::Suite&, const Rows<u16>&, u8*);
int ntru_encrypt_one(const sves::Suite&, const u8*, u8*, const u8*, size_t, u8*);
int ntru_decrypt_one(const sves::Suite&, const u8*, const Rows<u16>&, const u8*, u8*);
}

namespace {

using Bytes = std::vector<u8>;
using Values = std::vector<u16>;

int passed = 0;

void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "case %d: %s\n", passed, what);
  std::exit(1);
}

template <typename T>
std::vector<T> field() {
  u32 size = 0;
  expect(std::fread(&size, sizeof size, 1, stdin) == 1, "the input is cut short");
  std::vector<T> values(size / sizeof(T));
  expect(!size || std::fread(values.data(), size, 1, stdin) == 1, "the input is cut short");
  return values;
}

size_t number() { return field<u32>()[0]; }

template <typename T, typename Vector>
Rows<T> rows(Vector& values, size_t width) {
  return {values.data(), values.size() == width ? 0 : std::ptrdiff_t(width), width};
}

template <typename T, typename Vector>
Rows<T> row(Vector& values) {
  return {values.data(), 0, values.size()};
}

sves::Suite read_suite() {
  const std::vector<u32> narrow = field<u32>();
  const std::vector<size_t> words(narrow.begin(), narrow.end());
  expect(words.size() * sizeof(size_t) == sizeof(sves::Suite), "Suite differs from its binding");
  auto suite = load<sves::Suite>(words.data());
  suite.hash.compress = nullptr;  // The library's own, so a cross build needs no OpenSSL.
  return suite;
}

Bytes packed_key(const sves::Suite& suite, u16* h) {
  Bytes packed(packed_size(suite.n, sves::kQBits));
  ntru_pack_public(suite, {h, 0, suite.n}, packed.data());
  return packed;
}

void check_product() {
  const size_t n = number();
  Products batch{};
  batch.count = 1, batch.q = number(), batch.triple = number(), batch.centre = Centre(number());
  batch.factors = number();
  const Values h = field<u16>(), add = field<u16>();
  Values r[6], out(n);
  for (size_t i = 0; i < (batch.factors ? 2 * batch.factors : 1); ++i) {
    r[i] = field<u16>();
    batch.r[i] = rows<const u16>(r[i], r[i].size());
  }
  batch.h = rows<const u16>(h, n), batch.add = rows<const u16>(add, n);
  batch.out = rows<u16>(out, n);
  evaluate(batch);
  expect(out == field<u16>(), "wrong product");
}

void check_packing() {
  const size_t width = number(), big = number();
  const Values values = field<u16>();
  const Bytes expected = field<u8>();
  const Buffer<u16> buffer(values.size());
  Packer packer(values.size(), big);
  packer.unpack(expected.data(), values.size(), width, buffer);
  expect(Values(&buffer[0], buffer + values.size()) == values, "wrong fields");
  Bytes packed(expected.size());
  packer.pack(buffer, values.size(), width, packed.data());
  expect(packed == expected, "wrong packing");
}

void check_inverse() {
  const Values a = field<u16>(), expected = field<u16>();
  Values inverse(a.size());
  if (!invert_mod2(a.data(), a.size(), inverse.data())) inverse.clear();
  expect(inverse == expected, "wrong inverse");
}

void check_key_generation() {
  const sves::Suite suite = read_suite();
  const Bytes labels = field<u8>();
  Values secret(suite.weight()), h(suite.n);
  conceal(labels);
  const int faults =
      revealed(ntru_generate(suite, row<const u8>(labels), row<u16>(secret), row<u16>(h)));
  reveal(secret, h);
  expect(size_t(faults) == number(), "wrong faults of a key");
  const Values right_secret = field<u16>(), right_h = field<u16>();
  expect(faults || (secret == right_secret && h == right_h), "wrong key");
}

void check_key_import() {
  const sves::Suite suite = read_suite();
  const size_t form = number();
  const Bytes data = field<u8>();
  Values secret(suite.weight()), h = field<u16>();
  conceal(data);
  const Bytes packed_h = packed_key(suite, h.data());
  const unsigned verdicts =
      revealed(ntru_read_private(suite, form, data.data(), 0, packed_h.data(), row<u16>(secret)));
  const unsigned faults = verdicts & ~sves::kNoPair, is_pair = !verdicts;
  reveal(secret);
  const Values expected = field<u16>();  // Empty if the bytes are to be refused.
  expect(expected.empty() ? faults : !faults && secret == expected, "wrong import");
  const size_t right_verdict = number();
  expect(faults || size_t(is_pair) == right_verdict, "wrong verdict on a pair");
}

enum Path : size_t { kWhole = 1, kStaged = 2, kSparse = 4, kSingle = 8 };

// The arrays of a sves::Batch, and its stages in their order.
struct Operations {
  sves::Suite suite = read_suite();
  size_t count = number(), n = suite.n, size = packed_size(n, sves::kQBits);
  Values h = field<u16>(), secret = field<u16>();
  Bytes bs, messages = Bytes(count * suite.max_message_size), ciphertexts = Bytes(count * size);
  Bytes faults = Bytes(count);
  std::vector<int> lengths = std::vector<int>(count);
  Values dense = Values(count * n), products = dense, indices = Values(count * suite.weight());

  sves::Batch batch(Path path = kStaged) {
    return {count,
            path == kSparse,
            rows<const u16>(h, n),
            rows<const u16>(secret, secret.size()),
            rows<u8>(bs, suite.b_size),
            rows<u8>(messages, suite.max_message_size),
            rows<int>(lengths, count),
            rows<u8>(ciphertexts, size),
            rows<u8>(faults, count),
            rows<u16>(dense, n),
            rows<u16>(dense, n),
            rows<u16>(products, n),
            rows<u16>(indices, indices.size())};
  }

  // e + 3 F*e, centred, or else r*h. It stands for a device, which is trusted with the indices.
  void multiply(bool by_secret) {
    reveal(secret, indices);
    Products batch{};
    batch.count = count, batch.q = sves::kQ, batch.factors = suite.factors;
    batch.h = rows<const u16>(by_secret ? dense : h, n), batch.out = rows<u16>(products, n);
    if (by_secret) {
      batch.add = batch.h, batch.triple = true;
      batch.centre = suite.half_positive ? kHalfPositive : kHalfNegative;
    }
    const u16* from = by_secret ? secret.data() : indices.data();
    for (size_t i = 0; i < 2 * suite.factors; ++i) {
      const size_t d = suite.d[i / 2];
      batch.r[i] = {from, by_secret ? 0 : std::ptrdiff_t(d), d};
      from += by_secret ? d : d * count;
    }
    evaluate(batch);
    conceal(products);
  }

  void encrypt(Path path) {
    conceal(bs, messages);
    if (path == kStaged) {
      ntru_draw(suite, batch());
      multiply(false);
      ntru_seal(suite, batch());
    } else if (path == kSingle) {
      const sves::Batch all = batch();
      for (size_t i = 0; i < count; ++i) {
        const Bytes packed_h = packed_key(suite, rows<u16>(h, n)[i]);
        faults[i] = ntru_encrypt_one(suite, packed_h.data(), all.bs[i], all.messages[i], lengths[i],
                                     all.ciphertexts[i]);
      }
      expect(bs == Bytes(bs.size()), "b was not wiped");
    } else {
      ntru_encrypt(suite, batch(path));
    }
    reveal(ciphertexts, faults);
  }

  void decrypt(Path path) {
    conceal(secret);
    if (path == kStaged) {
      ntru_unpack(suite, batch());
      multiply(true);
      ntru_open(suite, batch());
      multiply(false);
      ntru_confirm(suite, batch());
    } else {
      ntru_decrypt(suite, batch(path));
    }
    reveal(messages, lengths, faults);
  }
};

void check_encryption() {
  Operations given;
  const size_t paths = number();
  given.bs = field<u8>(), given.messages = field<u8>(), given.lengths = field<int>();
  const Bytes ciphertexts = field<u8>(), faults = field<u8>();
  for (const Path path : {kWhole, kStaged, kSparse, kSingle}) {
    if (!(path & paths)) continue;
    Operations run = given;
    run.encrypt(path);
    expect(run.ciphertexts == ciphertexts, "wrong ciphertexts");
    expect(run.faults == faults, "wrong verdicts of the dm0 test");
  }
}

void check_decryption() {
  Operations given;
  const size_t paths = number();
  given.ciphertexts = field<u8>();
  const Bytes messages = field<u8>(), faults = field<u8>();
  const std::vector<int> lengths = field<int>();
  for (const Path path : {kWhole, kStaged, kSparse}) {
    if (!(path & paths)) continue;
    Operations run = given;
    run.decrypt(path);
    expect(run.messages == messages && run.lengths == lengths, "wrong candidates");
    expect(run.faults == faults, "wrong faults");
  }
  if (!(kSingle & paths)) return;
  // A single call releases only what it accepts.
  const size_t width = given.suite.max_message_size;
  const Bytes packed_h = packed_key(given.suite, given.h.data());
  conceal(given.secret);
  for (size_t i = 0; i < given.count; ++i) {
    Bytes message(width, 0xff), expected(width);
    const int length =
        revealed(ntru_decrypt_one(given.suite, packed_h.data(), row<u16>(given.secret),
                                  &given.ciphertexts[i * given.size], message.data()));
    reveal(message);
    // With no branch on the verdict, since this program's branches are traced too.
    const int accepted = mask_if<int>(!faults[i]);
    for (size_t k = 0; k < width; ++k) expected[k] = messages[i * width + k] & accepted;
    const int right_length = (lengths[i] & accepted) | (sves::kRejected & ~accepted);
    expect(message == expected && length == right_length, "wrong single decryption");
  }
}

unsigned long counted = 0;

template <auto kCompress>
void counting(u32* state, const u8* block) {
  ++counted;
  kCompress(state, block);
}

// Damages a valid ciphertext in one bit, in a run of bytes or all over.
void fuzz_decryption() {
  Operations run;
  const Bytes valid = run.ciphertexts = field<u8>();
  Hash& hash = run.suite.hash;
  hash.compress = hash.size == 20 ? counting<sha::transform<20>> : counting<sha::transform<32>>;
  const auto compressions = [&](Path path) {
    counted = 0;
    run.decrypt(path);
    return counted;
  };
  const auto honest_staged = compressions(kStaged), honest = compressions(kWhole);
  expect(!run.faults[0], "the valid ciphertext was rejected");

  std::minstd_rand random(run.n);
  for (size_t round = number(); round--;) {
    run.ciphertexts = valid;
    const size_t first = round % 3 == 2 ? 0 : random() % valid.size();
    if (round % 3 == 0) {
      run.ciphertexts[first] ^= 1 << random() % 8;
    } else {
      const u8 all = random() % 2 ? 0xff : 0, kept = random() % 2 ? 0xff : 0;
      const size_t end = round % 3 == 2 ? valid.size() : first + random() % (valid.size() - first);
      for (size_t i = first; i < end; ++i) run.ciphertexts[i] = all ^ (random() & kept);
    }
    expect(round % 4 ? compressions(kWhole) == honest : compressions(kStaged) == honest_staged,
           "the number of compressions varies");
    expect(!run.faults[0] == (run.ciphertexts == valid), "a damaged ciphertext was accepted");
    expect(size_t(run.lengths[0]) <= run.suite.max_message_size, "a length is out of range");
  }
}

}  // namespace

int main() {
  void (*const checks[])() = {check_product,        check_packing,    check_inverse,
                              check_key_generation, check_encryption, check_decryption,
                              fuzz_decryption,      check_key_import};
  for (int kind = 0; (kind = std::getchar()) != EOF; ++passed) checks[kind]();
  std::printf("%d\n", passed);
}
