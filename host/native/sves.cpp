// The library behind ntru_accel/_operations/sves/native.py.
#include "binding.hpp"
#include "sves_batches.hpp"
#include "sves_keys.hpp"

using ntru::guarded;
using ntru::size_t;
using BytesIn = const ntru::Rows<const ntru::u8>*;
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

NTRU_EXPORT int ntru_generate(const sves::Suite* suite, BytesIn labels, Out secret, Out h) {
  return guarded([&] { return int(sves::generate(*suite, labels->data, secret->data, h->data)); });
}

NTRU_EXPORT int ntru_read_secret(const sves::Suite* suite, size_t form, BytesIn data, Out secret) {
  return guarded([&] {
    return int(sves::read_secret(*suite, sves::SecretForm(form), data->data, secret->data));
  });
}

NTRU_EXPORT int ntru_is_pair(const sves::Suite* suite, In secret, In h) {
  return guarded([&] { return sves::is_pair(*suite, secret->data, h->data); });
}
