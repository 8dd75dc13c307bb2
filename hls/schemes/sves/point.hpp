// A design point of the overlay that runs whole SVES operations, and the tokens of its stages.
//
// It does the libntru dialect of the SHA-256 sets. The parameter set comes with each call. Outside
// the two sparse engines data moves one value a clock, which is enough: a product of any of these
// sets takes about as long as N clocks, or longer.
#pragma once

#include "../../engines/sparse/point.hpp"

namespace ntru {
namespace sves {

constexpr int kQBits = 11;
constexpr int kOidBytes = 3;
constexpr int kMaxBBytes = 32;
constexpr int kMaxListEntries = 384;  // of all factors together
constexpr int kMaxOperations = 4095;  // in a call
constexpr int kMaxIndexBits = 13;
constexpr int kMaxIndexBlocks = 63;
constexpr int kMaxMaskBlocks = 31;
constexpr int kMinN = 256;

template <int Lanes, int Taps, int BusBits, int MaxN, RamKind Storage>
struct Design : sparse::Design<Lanes, Taps, BusBits, MaxN, kQBits, Storage> {
  using Engine = sparse::Design<Lanes, Taps, BusBits, MaxN, kQBits, Storage>;
  /// Result words hold bytes, so all of a slot counts.
  using Wide = Sizes<BusBits, MaxN, protocol::kSlotBits>;
  static_assert(MaxN >= kMinN && MaxN <= 2040, "the graph's channels hold whole operations");
  static_assert(Taps <= 2, "a list's length is only known to be even");
  static_assert(Lanes + Engine::kSlots + NTRU_RAM_DISTANCE <= kMinN, "a continuation is one turn");

  static constexpr int identity(int slot) {
    return slot == protocol::kEngine ? int(protocol::kSves) : Engine::identity(slot);
  }
};

using Byte = ap_uint<8>;
using Count = ap_uint<12>;

/// A call's parameter set, checked, and the sizes that follow from it.
struct Suite {
  bool whole = false;  // If not, the call is one of plain products.
  bool decrypting = false;
  ap_uint<11> n = 0;
  Byte d1 = 0;  // Each factor has d entries of either sign. A ternary set has only d3.
  Byte d2 = 0;
  Byte d3 = 0;
  ap_uint<11> dm0 = 0;
  UpTo<kMaxBBytes> b_bytes = 0;
  UpTo<kMaxIndexBits> index_bits = 0;
  UpTo<(1 << kMaxIndexBits)> index_limit = 0;
  Byte last_counter = 0;
  UpTo<kMaxIndexBlocks> index_blocks = 0;
  UpTo<kMaxMaskBlocks> mask_blocks = 0;

  UpTo<kMaxListEntries> entries = 0;
  Count dense_values = 0;  // N, continued as the engine wants
  ap_uint<9> text_bytes = 0;
  ap_uint<9> max_length = 0;
  ap_uint<11> ciphertext_slots = 0;
};

inline bool ends_call(const Suite& /*suite*/) {
  NTRU_INLINE
  return true;
}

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

/// One coefficient or list entry for an engine. Neither flag marks an entry of a product's list.
template <class Engine>
struct Piece {
  ap_uint<Engine::kPayloadSlotBits> value = 0;
  bool dense = false;
  bool factor = false;
  bool last = false;  // of its payload
  bool end = false;
};

/// A value of a sequence that comes once in a call, and so has no end token after it.
template <class Value>
struct Once : Value {
  Once() { NTRU_INLINE }
  Once(const Value& value) : Value(value) { NTRU_INLINE }
};

inline bool ends_call(const Once<Item<8>>& byte) {
  NTRU_INLINE
  return byte.last;
}

template <class Engine>
bool ends_call(const Once<Piece<Engine>>& piece) {
  NTRU_INLINE
  return piece.last && !piece.factor;
}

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

/// The one token of a stage's `suite` channel.
struct Configuration : Suite {
  /// Whether it was here when the step began.
  bool arrived(In<Suite>& channel) {
    NTRU_INLINE
    if (present) return true;
    Suite& suite = *this;
    present = channel.read_nb(suite);
    return false;
  }

  bool present = false;
};

/// The place in a small polynomial's lists: for each factor, its -1 entries and then its +1
/// entries.
template <class Engine>
class ListCursor {
 public:
  bool closes_factor(const Suite& suite) const {
    NTRU_INLINE
    return positive_ && closes_half(suite);
  }
  bool closes_polynomial(const Suite& suite) const {
    NTRU_INLINE
    return closes_factor(suite) && factor(suite) == 2;
  }

  /// r1 is a list of its own. r2, which multiplies the intermediate, shares one with r3.
  Piece<Engine> piece(const Suite& suite, typename Engine::Position position) const {
    NTRU_INLINE
    Piece<Engine> piece;
    piece.value = position;
    set_field<1>(piece.value, Engine::kPositionBits, factor(suite) == 1);
    set_field<1>(piece.value, Engine::kPositionBits + 1, !positive_);
    piece.factor = factor(suite) == 0;
    piece.last = closes_factor(suite) && factor(suite) != 1;
    return piece;
  }

  void advance(const Suite& suite) {
    NTRU_INLINE
    if (!closes_half(suite)) {
      ordinal_ = ordinal_ + 1;
      return;
    }
    if (positive_) factor_ = factor(suite) == 2 ? 0U : factor(suite) + 1;
    positive_ = !positive_;
    ordinal_ = 1;
  }

 private:
  unsigned factor(const Suite& suite) const {
    NTRU_INLINE
    return suite.d1 == 0 ? 2U : unsigned(factor_);
  }
  bool closes_half(const Suite& suite) const {
    NTRU_INLINE
    return ordinal_ == mux4(factor(suite), suite.d1, suite.d2, suite.d3, suite.d3);
  }

  ap_uint<2> factor_ = 0;
  bool positive_ = false;
  Byte ordinal_ = 1;
};

}  // namespace sves
}  // namespace ntru
