// The rotor engine's number and identity slots. shell/protocol.hpp says how the host reads this
// file.
#pragma once

#include "../products/protocol.hpp"

namespace ntru {
namespace protocol {
inline namespace rotor {

enum Engine {
  kRotor = 2,
};
enum Identity {
  kShift = 9,
  kPadded = 10,
  kMod3 = 11,
  kDatapath = 12,
};
enum Datapath {
  kRing = 0,
  kFilter = 1,
};
enum Mod3 {
  kTable = 1,
  kFolding = 2,
};

}  // namespace rotor
}  // namespace protocol
}  // namespace ntru
