// Stages that only move data: copying, joining and splitting.
#pragma once

#include "streams.hpp"

namespace ntru {

template <class Token, class... Copies>
struct BroadcastStage {
  using Ram = NoRam;
  bool done = false;

  void step(In<Token>& in, Out<Copies>&... copies) {
    NTRU_INLINE
    Token token;
    done = in.read_nb(token);
    if (done) send(token, copies...);
  }

 private:
  static void send(const Token& /*token*/) { NTRU_INLINE }
  template <class... Rest>
  static void send(const Token& token, Out<Token>& first, Rest&... rest) {
    NTRU_INLINE
    first.write(token);
    send(token, rest...);
  }
};

template <class Token, int Count, class... Copies>
struct Repeated : Repeated<Token, Count - 1, Token, Copies...> {};
template <class Token, class... Copies>
struct Repeated<Token, 0, Copies...> {
  using Stage = BroadcastStage<Token, Copies...>;
};

/// Copies a call's one token to `Count` outputs.
template <class Token, int Count>
using Broadcast = typename Repeated<Token, Count>::Stage;

/// Joins two channels, of which only one carries anything in a call.
template <class Token>
class Merge {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Token>& first, In<Token>& second, Out<Token>& out) {
    NTRU_INLINE
    Token from_first;
    Token token;
    const bool got_first = first.read_nb(from_first);
    const bool got_second = second.read_nb(token);
    first_ended_ = first_ended_ || (got_first && from_first.end);
    second_ended_ = second_ended_ || (got_second && token.end);
    done = first_ended_ && second_ended_;

    // Of the two end tokens, only the later goes on.
    const bool sending_first = got_first && (!from_first.end || done);
    const bool sending_second = got_second && (!token.end || done);
    if (sending_first) token = from_first;
    if (sending_first || sending_second) out.write(token);
  }

 private:
  bool first_ended_ = false;
  bool second_ended_ = false;
};

/// Sends everything in a call one way: the second if `Choice::of(settings)` holds.
template <class Token, class Choice>
class Fork {
 public:
  using Settings = typename Choice::Settings;
  using Ram = NoRam;
  bool done = false;

  void step(In<Settings>& settings, In<Token>& in, Out<Token>& first, Out<Token>& second) {
    NTRU_INLINE
    Token token;
    if (!settings_.arrived(settings) || !in.read_nb(token)) return;
    if (token.end || !Choice::of(settings_)) first.write(token);
    if (token.end || Choice::of(settings_)) second.write(token);
    done = token.end;
  }

 private:
  Latched<Settings> settings_;
};

/// Deals whole operations: the first of every `Count` goes one way, and the others the other.
template <class Token, int Count>
class Deal {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Token>& in, Out<Token>& first, Out<Token>& others) {
    NTRU_INLINE
    Token token;
    if (!in.read_nb(token)) return;
    if (token.end || turn_ == 0) first.write(token);
    if (token.end || turn_ != 0) others.write(token);
    if (token.last) turn_ = turn_ == Count - 1 ? 0 : int(turn_) + 1;
    done = token.end;
  }

 private:
  UpTo<Count - 1> turn_ = 0;
};

/// Puts what `Deal` dealt back in order.
template <class Token, int Count>
class Collect {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Token>& first, In<Token>& others, Out<Token>& out) {
    NTRU_INLINE
    // After one end token, the other channel holds only its own.
    Token from_first;
    Token token;
    const bool got_first = (turn_ == 0) != ending_ && first.read_nb(from_first);
    const bool got_other = (turn_ != 0) != ending_ && others.read_nb(token);
    if (!got_first && !got_other) return;
    if (turn_ == 0 && !ending_) token = from_first;
    token.end = token.end || ending_;
    if (!token.end || ending_) out.write(token);
    if (token.last && !token.end) turn_ = turn_ == Count - 1 ? 0 : int(turn_) + 1;
    done = ending_;
    ending_ = token.end;
  }

 private:
  UpTo<Count - 1> turn_ = 0;
  bool ending_ = false;
};

}  // namespace ntru
