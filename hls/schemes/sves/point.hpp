// A design point of the overlay that runs whole SVES operations.
//
// It does the libntru dialect of the SHA-256 sets. The parameter set comes with each call. Outside
// the two sparse engines data moves one value a clock, which is enough: a product of any of these
// sets takes about as long as N clocks, or longer.
#pragma once

#include "../../engines/sparse/point.hpp"
#include "protocol.hpp"

namespace ntru {
namespace sves {

constexpr int kQBits = 11;
constexpr int kOidBytes = 3;
constexpr int kMaxBBytes = 32;
constexpr int kMaxListEntries = 384;  // of all factors together
constexpr int kMaxOperations = 4095;  // in a call
constexpr int kMaxIndexBits = 13;
constexpr int kMaxIndexBlocks = 63;
constexpr int kMaxMaskBlocks = 31;
constexpr int kMinN = 256;

template <int Lanes, int Taps, int BusBits, int MaxN, RamKind Storage>
struct Design : sparse::Design<Lanes, Taps, BusBits, MaxN, kQBits, Storage> {
  using Engine = sparse::Design<Lanes, Taps, BusBits, MaxN, kQBits, Storage>;
  static_assert(MaxN >= kMinN && MaxN <= 2040, "the graph's channels hold whole operations");
  static_assert(Taps <= 2, "a list's length is only known to be even");
  static_assert(Lanes + Engine::kSlots + NTRU_RAM_DISTANCE <= kMinN, "a continuation is one turn");

  static bool is_slot_call(int opcode) {
    NTRU_INLINE
    return opcode == protocol::kEncrypt || opcode == protocol::kDecrypt;
  }

  static constexpr int identity(int slot) {
    return slot == protocol::kEngine ? int(protocol::kSves) : Engine::identity(slot);
  }
};

}  // namespace sves
}  // namespace ntru
