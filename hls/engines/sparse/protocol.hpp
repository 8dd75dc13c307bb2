// The sparse engine's number and identity slots. shell/protocol.hpp says how the host reads this
// file.
#pragma once

#include "../products/protocol.hpp"

namespace ntru {
namespace protocol {
inline namespace sparse {

enum Engine {
  kSparse = 1,
};
enum Identity {
  kLanes = 6,
  kTaps = 7,
  kRam = 8,
};
enum Ram {
  kBlock = 1,
  kLut = 2,
};

}  // namespace sparse
}  // namespace protocol
}  // namespace ntru
