// Stages that only move data: copying, joining, splitting and changing its width.
#pragma once

#include "point.hpp"

namespace ntru {
namespace sves {

/// Copies one token to every output.
template <class Token, class... Copies>
struct Broadcast {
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

template <int Copies, class Token, class... Made>
struct BroadcastTo {
  using Stage = typename BroadcastTo<Copies - 1, Token, Token, Made...>::Stage;
};
template <class Token, class... Made>
struct BroadcastTo<0, Token, Made...> {
  using Stage = Broadcast<Token, Made...>;
};

template <class Token>
void convert(const Token& from, Token& to) {
  NTRU_INLINE
  to = from;
}

template <class Narrow, class Wide>
void convert(const Coefficients<Narrow>& from, Coefficients<Wide>& to) {
  NTRU_INLINE
  to.word =
      widen_slots<Narrow::kSlots, Narrow::kCoefficientBits, Wide::kCoefficientBits>(from.word);
  to.end = from.end;
}

/// Joins two channels, of which only one carries anything in a call.
template <class First, class Token = First>
class Merge {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<First>& first, In<Token>& second, Out<Token>& out) {
    NTRU_INLINE
    First from_first;
    Token token;
    const bool got_first = first.read_nb(from_first);
    const bool got_second = second.read_nb(token);
    first_ended_ = first_ended_ || (got_first && from_first.end);
    second_ended_ = second_ended_ || (got_second && token.end);
    done = first_ended_ && second_ended_;

    // Of the two end tokens, only the later goes on.
    const bool sending_first = got_first && (!from_first.end || done);
    const bool sending_second = got_second && (!token.end || done);
    if (sending_first) convert(from_first, token);
    if (sending_first || sending_second) out.write(token);
  }

 private:
  bool first_ended_ = false;
  bool second_ended_ = false;
};

/// Sends everything one way in a call of plain products, and the other way in a whole one.
template <class Token>
class Fork {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Suite>& suite, In<Token>& in, Out<Token>& plain, Out<Token>& whole) {
    NTRU_INLINE
    Token token;
    if (!suite_.arrived(suite) || !in.read_nb(token)) return;
    if (token.end || !suite_.whole) plain.write(token);
    if (token.end || suite_.whole) whole.write(token);
    done = token.end;
  }

 private:
  Configuration suite_;
};

/// Passes coefficients on, and their residues modulo 4 beside them.
struct LowBitsTap {
  using Ram = NoRam;
  bool done = false;

  void step(In<Item<kQBits>>& in, Out<Item<kQBits>>& all, Out<Item<2>>& low_bits) {
    NTRU_INLINE
    Item<kQBits> item;
    if (!in.read_nb(item)) return;
    Item<2> low;
    low.value = item.value;
    low.last = item.last;
    low.end = item.end;
    all.write(item);
    low_bits.write(low);
    done = item.end;
  }
};

enum class Length { kCoefficients, kGroups, kLowBytes, kText, kMessageSlots, kCiphertextSlots };

/// Cuts a little-endian string of bits anew. Each operation gives exactly `Outputs` values: missing
/// bits are zero, and surplus ones are dropped.
template <int From, int To, Length Outputs>
class Regroup {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Suite>& suite, In<Item<From>>& in, Out<Item<To>>& out) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const bool at_last = sent_ == last_index_ && sent_ != 0;
    const bool sending = spent_ || (filled_ >= To && !at_last);
    last_index_ = outputs() - 1;

    Item<To> item;
    item.value = bits_;
    item.last = at_last;
    item.flawed = flawed_;
    if (sending) {
      bits_ = at_last ? 0U : unsigned(bits_) >> To;
      filled_ = at_last || filled_ < To ? 0 : int(filled_) - To;
      sent_ = at_last ? 0 : int(sent_) + 1;
    }

    Item<From> input;
    if (spent_) {
      spent_ = !at_last;
    } else if ((filled_ < To || at_last) && in.read_nb(input)) {
      if (filled_ < To) {
        bits_ = unsigned(bits_) | unsigned(input.value) << unsigned(UpTo<To - 1>(filled_));
        filled_ = filled_ + From;
      }
      spent_ = input.last;
      flawed_ = input.flawed;
      done = input.end;
    }
    item.end = done;
    if (sending || done) out.write(item);
  }

 private:
  /// Always more than one.
  unsigned outputs() const {
    NTRU_INLINE
    switch (Outputs) {
      case Length::kCoefficients:
        return suite_.n;
      case Length::kGroups:
        return unsigned(suite_.n + 1) / 2;
      case Length::kLowBytes:
        return unsigned(suite_.n + 3) / 4;
      case Length::kText:
        return suite_.text_bytes;
      case Length::kMessageSlots:
        return unsigned(suite_.text_bytes - suite_.b_bytes + 1) / 2;
      default:
        return suite_.ciphertext_slots;
    }
  }

  Configuration suite_;
  ap_uint<11> last_index_ = 0;
  ap_uint<11> sent_ = 0;
  ap_uint<From + To - 1> bits_ = 0;
  UpTo<From + To - 1> filled_ = 0;
  bool spent_ = false;  // The operation's last input is in.
  bool flawed_ = false;
};

}  // namespace sves
}  // namespace ntru
