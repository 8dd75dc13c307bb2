// The library behind ntru_accel/_operations/kem/native.py.
#include "binding.hpp"
#include "kem_steps.hpp"

using namespace ntru::kem;
using ntru::size_t;

NTRU_EXPORT_SIZE(Parameters, Parameters)

// A reference is passed as a pointer.
#define NTRU_STEP(name, arguments, ...)                                           \
  NTRU_EXPORT int ntru_##name(const Parameters& set, size_t count, __VA_ARGS__) { \
    return ntru::guarded([&] { name arguments; });                                \
  }

NTRU_STEP(sample_keys, (set, count, coins, f, fp, g), BytesIn coins, Out f, Out fp, Out g)
NTRU_STEP(invert_mod2, (set, count, a, inverse), In a, Out inverse)
NTRU_STEP(sample_messages, (set, count, coins, r, lifted, secrets), BytesIn coins, Out r,
          Out lifted, BytesOut secrets)
NTRU_STEP(pack3, (set, count, values, packed), In values, BytesOut packed)
NTRU_STEP(unpack3, (set, count, packed, values), BytesIn packed, Out values)
NTRU_STEP(packq, (set, count, values, packed), In values, BytesOut packed)
NTRU_STEP(unpackq, (set, count, packed, values), BytesIn packed, Out values)
NTRU_STEP(remove_messages, (set, count, c, m, blinded), In c, In m, Out blinded)
NTRU_STEP(choose_secrets, (set, count, r, m, ciphertexts, s, secrets), In r, In m,
          BytesIn ciphertexts, BytesIn s, BytesOut secrets)
