// The library behind ntru_accel/sves/_native_code.py.
#include "binding.hpp"
#include "sves_batches.hpp"
#include "sves_keys.hpp"

using ntru::guarded;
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

NTRU_EXPORT int ntru_generate(const sves::Suite* suite, Bytes labels, Values secret_and_h) {
  ntru::u16* secret = secret_and_h->data;
  return guarded([&] {
    return sves::generate(*suite, labels->data, labels->width, secret, secret + suite->weight());
  });
}
