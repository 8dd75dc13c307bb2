// The tokens of stages that move one value a clock, and the registers that receive them.
//
// A call is a run of operations, each a sequence of items, and then an end token. A stage's
// settings come as one token a call, on a channel of their own.
#pragma once

#include "bits.hpp"

namespace ntru {

/// One value of an operation's sequence.
template <int Bits>
struct Item {
  ap_uint<Bits> value = 0;
  bool last = false;    // of its operation
  bool flawed = false;  // with `last`: the operation must not succeed
  bool end = false;
};

/// One token for each operation.
struct Signal {
  bool flawed = false;
  bool end = false;
};

/// Counts off runs of 2 to 2,047 values. A register says which is the last.
class Tally {
 public:
  bool at_last() const {
    NTRU_INLINE
    return at_last_;
  }
  bool is_at(int index) const {
    NTRU_INLINE
    return next_ == index + 2;
  }
  void advance(unsigned length) {
    NTRU_INLINE
    const bool wrapping = at_last_;
    at_last_ = !wrapping && unsigned(next_) == length;
    next_ = wrapping ? 2 : int(next_) + 1;
  }

 private:
  ap_uint<11> next_ = 2;  // The number of the value after this one, counted from 1.
  bool at_last_ = false;
};

/// The head of a channel.
template <class Token>
struct Held {
  void refill(In<Token>& channel, bool consumed) {
    NTRU_INLINE
    if (!present || consumed) present = channel.read_nb(token);
  }
  bool ended() const {
    NTRU_INLINE
    return present && token.end;
  }
  bool ready() const {
    NTRU_INLINE
    return present && !token.end;
  }

  bool present = false;
  Token token;
};

/// A call's settings, once they have come.
template <class Settings>
struct Latched : Settings {
  /// Whether they were here when the step began.
  bool arrived(In<Settings>& channel) {
    NTRU_INLINE
    if (present) return true;
    Settings& settings = *this;
    present = channel.read_nb(settings);
    return false;
  }

  bool present = false;
};

}  // namespace ntru
