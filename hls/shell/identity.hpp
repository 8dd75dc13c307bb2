// The answer to an identify call.
#pragma once

#include "../lib/select.hpp"
#include "protocol.hpp"

namespace ntru {

/// `Design::identity(slot)` gives the engine's number, its own slots, and zero for the rest.
template <class Design>
class IdentityTable {
 public:
  static unsigned long long word(ap_uint<2> index) {
    NTRU_INLINE
    static_assert(protocol::kIdentityWords == 4, "one multiplexer holds the identity");
    constexpr unsigned long long kFirst = packed(0);
    constexpr unsigned long long kSecond = packed(1);
    constexpr unsigned long long kThird = packed(2);
    constexpr unsigned long long kFourth = packed(3);
    return mux4(unsigned(index), kFirst, kSecond, kThird, kFourth);
  }

 private:
  static constexpr unsigned long long packed(int index) {
    constexpr int kSlotsInWord = 64 / protocol::kSlotBits;
    unsigned long long bits = 0;
    for (int slot = kSlotsInWord - 1; slot >= 0; --slot) {
      bits = bits << protocol::kSlotBits | unsigned(value(index * kSlotsInWord + slot));
    }
    return bits;
  }

  static constexpr int value(int slot) {
    switch (slot) {
      case protocol::kMagicNumber:
        return protocol::kMagic;
      case protocol::kProtocolVersion:
        return protocol::kVersion;
      case protocol::kBusBits:
        return Design::kBusBits;
      case protocol::kMaxN:
        return Design::kMaxN;
      case protocol::kCoefficientBits:
        return Design::kCoefficientBits;
      default:
        return Design::identity(slot);
    }
  }
};

}  // namespace ntru
