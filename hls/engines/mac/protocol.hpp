// The mac engine's number and identity slots. shell/protocol.hpp says how the host reads this file.
#pragma once

#include "../products/protocol.hpp"

namespace ntru {
namespace protocol {
inline namespace mac {

enum Engine {
  kMac = 4,
};
enum Identity {
  kLanes = 6,
};

}  // namespace mac
}  // namespace protocol
}  // namespace ntru
