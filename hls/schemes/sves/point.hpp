// A design point of the overlay that runs whole SVES operations. The parameter set and the dialect
// come with each call.
#pragma once

#include "../../engines/sparse/point.hpp"
#include "protocol.hpp"

namespace ntru {
namespace sves {

constexpr int kQBits = 11;
constexpr int kOidBytes = 3;
constexpr int kMinSeedPart = NTRU_RAM_DISTANCE;  // bytes of b, or of h
constexpr int kMaxSeedPart = 32;
constexpr int kMaxD = 168;             // of a ternary set
constexpr int kMaxFactorD = 32;        // of a product form
constexpr int kMaxProductFormN = 768;  // Up to here the engines hold three operations.
constexpr int kMaxOperations = 4095;   // in a call
constexpr int kMaxIndexBits = 13;
constexpr int kMaxIndexBlocks = 63;
constexpr int kMaxMaskBlocks = 31;
constexpr int kMinN = 256;

/// The first five arguments are those of both sparse engines.
///
/// \tparam Values      coefficients a clock outside the engines, and slots in a chunk of a call
/// \tparam IndexCores  hash cores in the team for r
/// \tparam MaskCores   in each of the two teams for masks
/// \tparam WithSha1    whether each SHA-256 core has a SHA-1 core beside it
template <int Lanes, int Taps, int BusBits, int MaxN, RamKind Storage, int Values, int IndexCores,
          int MaskCores, bool WithSha1>
struct Design : sparse::Design<Lanes, Taps, BusBits, MaxN, kQBits, Storage> {
  using Engine = sparse::Design<Lanes, Taps, BusBits, MaxN, kQBits, Storage>;
  static_assert(MaxN >= kMinN && MaxN <= 2040, "the graph's channels hold whole operations");
  static_assert(Taps <= 2, "a list's length is only known to be even");
  static_assert(Lanes + Engine::kSlots + Values * NTRU_RAM_DISTANCE <= kMinN,
                "a continuation is one turn");
  static_assert(Values == 2 || Values == 4, "a run is whole pairs of trits, and at most a byte");

  static constexpr int kValues = Values;
  static constexpr int kChunkSlots = Values;
  static constexpr int kIndexCores = IndexCores;
  static constexpr int kMaskCores = MaskCores;
  static constexpr bool kWithSha1 = WithSha1;

  // The depths of channels that depend on the design; graph.hpp gives the rule.
  static constexpr int kTwoRings = 4096 / Values;
  static constexpr int kFourRings = 8192 / Values;
  static constexpr int kKeyRuns = 256 * Values;
  static constexpr int kWorkWords = 16 * Values;

  static bool is_slot_call(int opcode) {
    NTRU_INLINE
    return opcode == protocol::kEncrypt || opcode == protocol::kDecrypt;
  }

  static constexpr int identity(int slot) {
    switch (slot) {
      case protocol::kEngine:
        return protocol::kSves;
      case protocol::kValues:
        return Values;
      case protocol::kIndexCores:
        return IndexCores;
      case protocol::kMaskCores:
        return MaskCores;
      case protocol::kHashes:
        return WithSha1 ? protocol::kBoth : protocol::kSha256;
      default:
        return Engine::identity(slot);
    }
  }
};

}  // namespace sves
}  // namespace ntru
