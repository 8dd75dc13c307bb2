// What every overlay's wire format shares: framing, checksum, status and identity.
// docs/wire-format.md explains it.
//
// Each command set and engine adds its own part in a protocol.hpp of its folder, inside an inline
// namespace. These files are the only definition: the host reads their constants, enums and fields,
// and merges enums of one name. So keep each in the form that its neighbours have.
#pragma once

#include "../lib/bits.hpp"

namespace ntru {
namespace protocol {

constexpr int kVersion = 2;
constexpr int kMagic = 0x4E54;

/// A payload word is a row of slots, lowest first. Each holds one value.
constexpr int kSlotBits = 16;

// A command is one header word, of which the low 64 bits count, and then its payload. The
// other opcodes belong to the command sets.
enum Opcode {
  kIdentify = 1,  // a whole call by itself
  kEnd = 6,       // closes every other call
};
using Operation = Field<0, 8>;

// kEnd. It brings the sum in checksum.hpp to zero.
using Checksum = Field<32, 32>;
constexpr int kGroupRotation = 7;

// The last result word of every call.
enum Status {
  kOk = 0,
  kIdentified = 1,
  kBadOpcode = 2,
  kBadRing = 3,
  kBadOperand = 4,
  kBadLength = 5,
  kBadEntry = 6,
  kTruncated = 7,
  kTrailingWords = 8,
  kBadChecksum = 9,
  kWrongResultCount = 10,
};
using StatusMagic = Field<0, 16>;
using StatusCode = Field<16, 8>;

// The answer to kIdentify: four slots in the low 64 bits of each word, whatever the bus width.
// The slots after these belong to the engine.
constexpr int kIdentityWords = 4;
enum Identity {
  kMagicNumber = 0,
  kProtocolVersion = 1,
  kBusBits = 2,
  kEngine = 3,
  kMaxN = 4,
  kCoefficientBits = 5,
};

}  // namespace protocol
}  // namespace ntru
