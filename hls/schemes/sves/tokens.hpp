// What travels between the stages of the SVES overlay.
#pragma once

#include "../../lib/routing.hpp"
#include "../../shell/slot_calls.hpp"
#include "point.hpp"

namespace ntru {
namespace sves {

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

using Configuration = Latched<Suite>;

/// Each graph has one of these, which copies the suite to those of its parts that need it. A level
/// of them delays the suite by two clocks, which the arrival of the key hides from every stage but
/// `seed`: that one reads the constants, which come first.
template <int Count>
using SuiteFanOut = Broadcast<Suite, Count>;

// What the library's stages need to know of a suite.
struct OfSuite {
  using Settings = Suite;
};

struct IsWhole : OfSuite {
  static bool of(const Suite& suite) {
    NTRU_INLINE
    return suite.whole;
  }
};

struct CoefficientCount : OfSuite {
  static unsigned of(const Suite& suite) {
    NTRU_INLINE
    return suite.n;
  }
};

struct TritPairCount : OfSuite {
  static unsigned of(const Suite& suite) {
    NTRU_INLINE
    return unsigned(suite.n + 1) / 2;
  }
};

struct LowByteCount : OfSuite {
  static unsigned of(const Suite& suite) {
    NTRU_INLINE
    return unsigned(suite.n + 3) / 4;
  }
};

struct TextByteCount : OfSuite {
  static unsigned of(const Suite& suite) {
    NTRU_INLINE
    return suite.text_bytes;
  }
};

struct MessageSlotCount : OfSuite {
  static unsigned of(const Suite& suite) {
    NTRU_INLINE
    return unsigned(suite.text_bytes - suite.b_bytes + 1) / 2;
  }
};

struct CiphertextSlotCount : OfSuite {
  static unsigned of(const Suite& suite) {
    NTRU_INLINE
    return suite.ciphertext_slots;
  }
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

template <class Engine>
bool ends_call(const Once<Piece<Engine>>& piece) {
  NTRU_INLINE
  return piece.last && !piece.factor;
}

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
