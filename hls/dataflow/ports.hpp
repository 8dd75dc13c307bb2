// A stage's ends of its channels. Include dataflow.hpp, not this file.
//
// A step has only read_nb and write. A blocking read could hold back finished results, and Vitis's
// C simulation never sees a full FIFO, so code that asks about either would differ in hardware.
#pragma once

namespace ntru {

/// Reads one call's tokens, and then seems empty. Under Vitis each stage starts again on its own,
/// so the tokens of the next call may already be waiting behind the last one of this.
template <class Token>
class In {
 public:
  using Payload = Token;
  static constexpr bool kIsOutput = false;

  explicit In(Channel<Token>& channel) : channel_(channel) { NTRU_INLINE }
  In(const In&) = delete;  // A copy would not learn of the last token.

  bool read_nb(Token& token) {
    NTRU_INLINE
    if (ended_ || !channel_.read_nb(token)) return false;
    ended_ = ends_call(token);
    return true;
  }

 private:
  Channel<Token>& channel_;
  bool ended_ = false;
};

template <class Token>
class Out {
 public:
  using Payload = Token;
  static constexpr bool kIsOutput = true;

  explicit Out(Channel<Token>& channel) : channel_(channel) { NTRU_INLINE }

  void write(const Token& token) {
    NTRU_INLINE
    channel_.write(token);
  }

 private:
  Channel<Token>& channel_;
};

}  // namespace ntru
