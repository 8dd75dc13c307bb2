// The library behind ntru_accel/_operations/sves/native.py.
#include "binding.hpp"
#include "coins.hpp"
#include "sves_batches.hpp"
#include "sves_keys.hpp"

using ntru::guarded;
using ntru::size_t;
using ntru::u8;
using BytesIn = const ntru::Rows<const u8>*;
using In = const ntru::Rows<const ntru::u16>*;
using Out = const ntru::Rows<ntru::u16>*;
namespace sves = ntru::sves;

NTRU_EXPORT_SIZE(Suite, sves::Suite)
NTRU_EXPORT_SIZE(Batch, sves::Batch)

#define NTRU_STAGE(name)                                                            \
  NTRU_EXPORT int ntru_##name(const sves::Suite* suite, const sves::Batch* batch) { \
    return guarded([&] { sves::name(*suite, *batch); });                            \
  }

NTRU_STAGE(encrypt)
NTRU_STAGE(decrypt)
NTRU_STAGE(draw)
NTRU_STAGE(seal)
NTRU_STAGE(unpack)
NTRU_STAGE(open)
NTRU_STAGE(confirm)

// Fills one row from a seed, which it wipes.
NTRU_EXPORT int ntru_stretch(u8* seed, const ntru::Rows<u8>* out) {
  return guarded([&] { ntru::Coins::stretch(seed, out->width, out->data); });
}

NTRU_EXPORT int ntru_generate(const sves::Suite* suite, BytesIn labels, Out secret, Out h) {
  return guarded([&] { return int(sves::generate(*suite, labels->data, secret->data, h->data)); });
}

NTRU_EXPORT int ntru_read_private(const sves::Suite* suite, size_t form, const u8* key,
                                  size_t offset, const u8* packed_h, Out secret) {
  return guarded([&] {
    return int(
        sves::read_private(*suite, sves::SecretForm(form), key + offset, packed_h, secret->data));
  });
}

NTRU_EXPORT int ntru_read_publics(const sves::Suite* suite, size_t count, BytesIn packed, Out h,
                                  const ntru::Rows<u8>* faults) {
  return guarded([&] {
    sves::PublicReader reader(*suite);
    for (size_t row = 0; row < count; ++row) {
      faults->data[row] = reader.read((*packed)[row]);
      std::memcpy((*h)[row], reader.h, suite->n * sizeof(ntru::u16));
    }
  });
}

NTRU_EXPORT int ntru_check_public(const sves::Suite* suite, const u8* packed) {
  return guarded([&] { return int(sves::PublicReader(*suite).read(packed)); });
}

NTRU_EXPORT int ntru_pack_public(const sves::Suite* suite, In h, u8* packed) {
  return guarded([&] {
    const ntru::Buffer<ntru::u16> values(suite->n);
    std::memcpy(values, h->data, suite->n * sizeof(ntru::u16));
    ntru::Packer(suite->n, suite->big_order).pack(values, suite->n, sves::kQBits, packed);
  });
}

// One attempt. It wipes b, and returns the faults.
NTRU_EXPORT int ntru_encrypt_one(const sves::Suite* suite, const u8* packed_h, u8* b,
                                 const u8* message, size_t length, u8* ciphertext) {
  const int faults = guarded([&] {
    sves::OneByOne one(*suite, sves::Direction::kEncrypt);
    return int(one.encrypt(sves::Unpacked(*suite, packed_h), {b, message, length}, ciphertext));
  });
  ntru::wipe(b, suite->b_size);
  return faults;
}

NTRU_EXPORT int ntru_decrypt_one(const sves::Suite* suite, const u8* packed_h, In secret,
                                 const u8* ciphertext, u8* message) {
  return guarded(
      [&] { return sves::decrypt_one(*suite, packed_h, secret->data, ciphertext, message); });
}
