// The library behind ntru_accel/_operations/kem/native.py.
#include "binding.hpp"
#include "coins.hpp"
#include "kem_keys.hpp"
#include "kem_operations.hpp"

using namespace ntru::kem;
using ntru::size_t;
using ntru::u16;
using ntru::u8;

NTRU_EXPORT_SIZE(Parameters, Parameters)
NTRU_EXPORT_SIZE(PrivateKeys, PrivateKeys)

// A reference is passed as a pointer.
#define NTRU_STEP(name, arguments, ...)                                           \
  NTRU_EXPORT int ntru_##name(const Parameters& set, size_t count, __VA_ARGS__) { \
    return ntru::guarded([&] { return name arguments; });                         \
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

NTRU_STEP(generate, (set, count, coins, h, f, fp, hq), BytesIn coins, Out h, Out f, Out fp, Out hq)
NTRU_STEP(encapsulate, (set, count, keys, coins, ciphertexts, secrets), BytesIn coins, BytesIn keys,
          BytesOut ciphertexts, BytesOut secrets)
NTRU_STEP(decapsulate, (set, count, {f, fp, hq, s}, ciphertexts, secrets), BytesIn ciphertexts,
          In f, In fp, In hq, BytesIn s, BytesOut secrets)

// `coins` is contiguous. Every function that takes a seed wipes it.
NTRU_EXPORT int ntru_stretch(u8* seed, size_t count, BytesOut coins) {
  return ntru::guarded([&] { ntru::Coins::stretch(seed, count * coins.width, coins.data); });
}

NTRU_EXPORT int ntru_encapsulate_by_seed(const Parameters& set, size_t count, u8* seed,
                                         BytesIn keys, BytesOut ciphertexts, BytesOut secrets) {
  return ntru::guarded(
      [&] { return encapsulate(set, count, keys, {set, count, seed}, ciphertexts, secrets); });
}

// Single calls take bare addresses, since describing a matrix costs Python a microsecond.
NTRU_EXPORT int ntru_generate_one(const Parameters& set, u8* seed, u8* public_key, u16* key) {
  return ntru::guarded([&] {
    const ntru::Buffer<u8> coins(set.coins_size() + kSecretSize);
    ntru::Coins::stretch(seed, set.coins_size() + kSecretSize, coins);
    return generate_one(set, coins, public_key, key);
  });
}

NTRU_EXPORT int ntru_read_private(const Parameters& set, const u8* data, u8* public_key, u16* key) {
  return ntru::guarded([&] { return read_private(set, data, public_key, key); });
}

NTRU_EXPORT int ntru_write_private(const Parameters& set, const PrivateKeys& key, u8* data) {
  return ntru::guarded([&] { write_private(set, key, data); });
}

NTRU_EXPORT int ntru_encapsulate_one(const Parameters& set, const u8* key, u8* seed, u8* ciphertext,
                                     u8* secret) {
  return ntru::guarded([&] {
    return encapsulate(set, 1, {key, 0, 0}, {set, 1, seed}, {ciphertext, 0, 0}, {secret, 0, 0});
  });
}

NTRU_EXPORT int ntru_decapsulate_one(const Parameters& set, const PrivateKeys& key,
                                     const u8* ciphertext, u8* secret) {
  return ntru::guarded([&] { decapsulate(set, 1, key, {ciphertext, 0, 0}, {secret, 0, 0}); });
}
