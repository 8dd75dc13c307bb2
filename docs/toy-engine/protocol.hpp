#pragma once

#include "../products/protocol.hpp"

namespace ntru {
namespace protocol {
inline namespace toy {

enum Engine { kToy = 100 };
enum Identity { kAddendWords = 6 };

}  // namespace toy
}  // namespace protocol
}  // namespace ntru
