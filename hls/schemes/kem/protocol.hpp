// The KEM overlay's number and commands. shell/protocol.hpp says how the host reads this file.
#pragma once

#include "../../shell/protocol.hpp"

namespace ntru {
namespace protocol {
inline namespace kem {

enum Engine {
  kKem = 5,
};

enum Identity {
  kParameterSet = 6,
  kFolds = 7,
};

// A set is known by its N.
enum ParameterSet {
  kNtruhps2048509 = 509,
  kNtruhps2048677 = 677,
  kNtruhps4096821 = 821,
  kNtruhps40961229 = 1229,
  kNtruhrss701 = 701,
  kNtruhrss1373 = 1373,
};

// A call is one of these headers, a record for each operation, and kEnd.
enum Opcode {
  kEncapsulate = 9,
  kDecapsulate = 10,
};
using KeyEach = Field<8, 1>;  // Whether every record has a key. Otherwise only the first does.
using SetN = Field<16, 16>;
using Records = Field<32, 12>;

// A private key has a byte for each coefficient. The first three fields are trits.
using KeyF = Field<0, 2>;
using KeyG = Field<2, 2>;
using KeyK = Field<4, 2>;
using KeyHq = Field<6, 2>;  // modulo 4

}  // namespace kem
}  // namespace protocol
}  // namespace ntru
