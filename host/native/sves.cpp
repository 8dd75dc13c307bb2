// The library behind ntru_accel/sves/_native_code.py.
#include "binding.hpp"
#include "sves_batches.hpp"
#include "sves_keys.hpp"

using ntru::guarded, ntru::size_t;
using Bytes = const ntru::Rows<ntru::u8>*;
using Values = const ntru::Rows<ntru::u16>*;
namespace sves = ntru::sves;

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

NTRU_EXPORT int ntru_select(Bytes labels, size_t plus, size_t minus, Values indices) {
  return guarded(
      [&] { return sves::select(labels->data, labels->width / 4, plus, minus, indices->data); });
}

NTRU_EXPORT int ntru_invert_f(const sves::Suite* suite, Values secret, Values inverse) {
  return guarded([&] { return sves::invert_f(*suite, secret->data, inverse->data); });
}

NTRU_EXPORT int ntru_public_key(Values plus, Values minus, Values f_inverse, Values h) {
  const ntru::Sparse g{plus->data, plus->width, minus->data, minus->width};
  return guarded([&] { sves::public_key(g, f_inverse->data, h->width, h->data); });
}
