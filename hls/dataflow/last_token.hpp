// Which token is a call's last on its channel. Include dataflow.hpp, not this file.
#pragma once

namespace ntru {

/// A payload that has no `end` needs an overload of its own, in its namespace.
template <class Token>
bool ends_call(const Token& token) {
  NTRU_INLINE
  return token.end;
}

/// A bare number is the only token of its call.
template <int Bits>
bool ends_call(const ap_uint<Bits>& /*number*/) {
  NTRU_INLINE
  return true;
}

}  // namespace ntru
