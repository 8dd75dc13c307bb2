// The wire format between host and overlay; docs/wire-format.md explains it.
//
// This is its only definition: host/ntru_accel/_hardware/protocol.py reads the constants, enums and
// fields below, so keep each in the form that its neighbours have.
#pragma once

#include "../lib/bits.hpp"

namespace ntru {
namespace protocol {

constexpr int kVersion = 1;
constexpr int kMagic = 0x4E54;

/// A payload word is a row of slots, lowest first. Each holds a coefficient or a list entry.
constexpr int kSlotBits = 16;

// A command is one header word, of which the low 64 bits count, and then its payload.
enum Opcode {
  kIdentify = 1,  // a whole call by itself
  kBegin = 2,     // opens every other call
  kLoad = 3,      // payload: a dense operand, continued periodically past N
  kFactor = 4,    // payload: a list. intermediate = list * operand
  kProduct = 5,   // payload: a list, then an addend if Add is set. Returns N coefficients
  kEnd = 6,
  kEncrypt = 7,  // a whole call of SVES operations: see Setting
  kDecrypt = 8,
};
using Operation = Field<0, 8>;

// kBegin
using Add = Field<8, 1>;
using Triple = Field<9, 1>;         // multiply by 3 before adding
using Centre = Field<10, 1>;        // centre, then reduce to 0..2
using HalfPositive = Field<11, 1>;  // centring keeps q/2 positive
using Degree = Field<16, 16>;       // N
using ModulusBits = Field<32, 8>;   // log2 q

// kLoad, kFactor and kProduct
using Operand = Field<8, 2>;
using Intermediate = Field<10, 1>;
using ReadsIntermediate = Field<11, 1>;  // kProduct only
using Entries = Field<16, 16>;           // a positive multiple of the taps

// kEnd. It brings the sum in checksum.hpp to zero.
using Checksum = Field<32, 32>;
constexpr int kGroupRotation = 7;

// A list entry stands for +-x^position times the operand or the intermediate. The rotor's lists run
// from the highest term down, and their position field counts the zeros below each term.
using Position = Field<0, 14>;
using OfIntermediate = Field<14, 1>;
using Negative = Field<15, 1>;
constexpr int kSkip = 0x3FFF;  // the position of an entry that adds nothing

// A kEncrypt or kDecrypt call is a stream of slots that starts with these. The constants, the
// public key, the private key and the records follow, and then a word that holds the checksum.
enum Setting {
  kCommand = 0,
  kSetN = 1,
  kOperations = 2,
  kD1 = 3,
  kD2 = 4,
  kD3 = 5,
  kDm0 = 6,
  kBBytes = 7,
  kIndexBits = 8,
  kIndexLimit = 9,
  kLastCounter = 10,
  kIndexBlocks = 11,
  kMaskBlocks = 12,
};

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
constexpr int kIdentityWords = 4;
enum Identity {
  kMagicNumber = 0,
  kProtocolVersion = 1,
  kBusBits = 2,
  kEngine = 3,
  kMaxN = 4,
  kCoefficientBits = 5,
  kLanes = 6,
  kTaps = 7,
  kRam = 8,
  kShift = 9,
  kPadded = 10,
  kMod3 = 11,
};
enum Engine {
  kSparse = 1,
  kRotor = 2,
  kSves = 3,
  kMac = 4,
};
enum Ram {
  kBlock = 1,
  kLut = 2,
};
enum Mod3 {
  kTable = 1,
  kFolding = 2,
};

}  // namespace protocol
}  // namespace ntru
