// One parameter set in one dialect, as `sves_options` in schemes.py gives it. docs/sves.md explains
// the scheme and its names.
#pragma once

#include "hashes.cuh"

inline constexpr int kD[] = {NTRU_D};
inline constexpr int kFactors = sizeof(kD) / sizeof(int);
// How many candidates are examined by the end of each half of each factor.
inline constexpr int kDrawsBy[2 * kFactors] = {NTRU_DRAWS};
inline constexpr int kDraws = kDrawsBy[2 * kFactors - 1];
inline constexpr int kCandidateBits = NTRU_C;
inline constexpr int kInitialDigests = NTRU_INDEX_BLOCKS;
inline constexpr int kMaskDigests = NTRU_MASK_DIGESTS;
inline constexpr int kDigestWords = NTRU_DIGEST_WORDS;
inline constexpr int kDm0 = NTRU_DM0;
inline constexpr u32 kOid = NTRU_OID;
inline constexpr int kBSize = NTRU_B_SIZE;
inline constexpr int kKeyStartSize = NTRU_KEY_START_SIZE;
inline constexpr int kMaxLength = NTRU_MAX_LENGTH;
inline constexpr bool kReference = NTRU_REFERENCE;  // Otherwise the dialect is libntru's.

inline constexpr u32 kQ = 2048;
inline constexpr int kTritBytes = ceil_div(kN, 5);
inline constexpr int kMessageStart = kBSize + 1;

using Hash = Sha<kDigestWords>;
using Dense = Fields<11, kN, kReference>;
using Groups = Fields<3, kN / 2, kReference>;
using LowBits = Fields<2, kN, kReference>;
using Text = String<Groups::kSize>;  // M = b || length || message || zeros
using Positions = String<ceil_div(kN, 8)>;

// What one kernel leaves for the next.
struct Work {
  Text text;
  Positions drawn[2 * kFactors];  // For each factor: after its first half, and after both.
  String<2 * kN> blinded;         // R. Decryption keeps m' in the bits above it.
  String<round_up(LowBits::kSize + 9, 64)> low_bits;
  String<kTritBytes> mask;
  u32 faults;  // Not 0 once any check has failed.
};
