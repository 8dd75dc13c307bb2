// The SVES overlay's number and commands. shell/protocol.hpp says how the host reads this file.
#pragma once

#include "../../engines/sparse/protocol.hpp"

namespace ntru {
namespace protocol {
inline namespace sves {

enum Engine {
  kSves = 3,
};
enum Identity {
  kValues = 9,
  kIndexCores = 10,
  kMaskCores = 11,
  kHashes = 12,
};
enum Hashes {
  kSha256 = 1,
  kBoth = 2,
};

enum Opcode {
  kEncrypt = 7,  // a whole call of SVES operations: see Setting
  kDecrypt = 8,
};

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
  kHBytes = 13,  // Protocol 1 has none from here on.
  kIsReference = 14,
  kIsSha1 = 15,
  kKeyEach = 16,
};

}  // namespace sves
}  // namespace protocol
}  // namespace ntru
