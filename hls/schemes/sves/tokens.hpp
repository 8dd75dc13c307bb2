// What travels between the stages of the SVES overlay.
//
// A polynomial moves as runs of `Design::kValues` coefficients, lowest first. N is odd, so the last
// run always has lanes to spare.
#pragma once

#include "../../lib/routing.hpp"
#include "../../lib/sha_blocks.hpp"
#include "../../shell/slot_calls.hpp"
#include "point.hpp"

namespace ntru {
namespace sves {

template <class Design>
using Residues = Item<Design::kValues * kQBits>;
template <class Design>
using Trits = Item<Design::kValues * 2>;
/// Three bits of the padded text for each pair of trits.
template <class Design>
using Groups = Item<Design::kValues / 2 * 3>;
/// Of a list, as the engine takes it.
template <class Design>
using Entry = Item<Design::kEntryBits>;

/// A call's parameter set and dialect, checked, and the sizes that follow from them.
struct Suite {
  bool whole = false;  // If not, the call is one of plain products.
  bool decrypting = false;
  bool reference = false;  // the dialect
  bool sha1 = false;
  bool key_each = false;  // Every operation has a public key of its own.
  ap_uint<11> n = 0;
  UpTo<kMaxFactorD> d1 = 0;  // Each factor has d entries of either sign. A ternary set has only d3.
  UpTo<kMaxFactorD> d2 = 0;
  UpTo<kMaxD> d3 = 0;
  ap_uint<11> dm0 = 0;
  UpTo<kMaxSeedPart> b_bytes = 0;
  UpTo<kMaxSeedPart> h_bytes = 0;  // in the seed
  UpTo<kMaxIndexBits> index_bits = 0;
  UpTo<(1 << kMaxIndexBits)> index_limit = 0;
  UpTo<kMaxIndexBlocks> last_counter = 0;
  UpTo<kMaxIndexBlocks> index_blocks = 0;
  UpTo<kMaxMaskBlocks> mask_blocks = 0;

  bool product_form = false;
  ap_uint<10> runs = 0;
  Byte continued_runs = 0;  // What the engine wants from the last run on.
  ap_uint<9> text_bytes = 0;
  ap_uint<9> max_length = 0;
  ap_uint<3> last_seed_block = 0;  // of the longest message
  ap_uint<10> ciphertext_chunks = 0;
  ap_uint<7> message_chunks = 0;
};

inline bool ends_call(const Suite& /*suite*/) {
  NTRU_INLINE
  return true;
}

using Configuration = Latched<Suite>;

/// Each graph has one of these, which copies the suite to those of its parts that need it.
/// Synthesis keeps only the fields that a part reads.
template <int Count>
using SuiteFanOut = Broadcast<Suite, Count>;

/// Whether a lane of a run holds one of the N coefficients.
template <class Design>
bool is_live(int lane, bool in_last_run, const Suite& suite) {
  NTRU_INLINE
  return !in_last_run || unsigned(lane) < (unsigned(suite.n) | 1U) % Design::kValues;
}

/// Modulo 3, by a table that fits one LUT a bit.
inline unsigned trit_sum(unsigned a, unsigned b) {
  NTRU_INLINE
  constexpr unsigned kSums = 0x120924;  // A byte for each a, and in it two bits for each b.
  return kSums >> (8 * a | 2 * b) & 3U;
}

/// What a trit of the masked text adds to R, modulo q.
inline unsigned lifted(unsigned trit, const Suite& suite) {
  NTRU_INLINE
  return trit == 2 && suite.reference ? (1U << kQBits) - 1 : trit;
}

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

struct IsDecrypting : OfSuite {
  static bool of(const Suite& suite) {
    NTRU_INLINE
    return suite.decrypting;
  }
};

struct IsSha1 : OfSuite {
  static bool of(const Suite& suite) {
    NTRU_INLINE
    return suite.sha1;
  }
};

struct HasKeyEach : OfSuite {
  static bool of(const Suite& suite) {
    NTRU_INLINE
    return suite.key_each;
  }
};

/// The reference dialect packs every field, and fills every byte, from its highest bit.
template <int FromField, int ToField>
struct DialectOrder {
  static constexpr int kFromField = FromField;
  static constexpr int kToField = ToField;
  static bool of(const Suite& suite) {
    NTRU_INLINE
    return suite.reference;
  }
};

struct RunCount : OfSuite {
  static unsigned of(const Suite& suite) {
    NTRU_INLINE
    return suite.runs;
  }
};

struct TextByteCount : OfSuite {
  static unsigned of(const Suite& suite) {
    NTRU_INLINE
    return suite.text_bytes;
  }
};

struct MessageChunkCount : OfSuite {
  static unsigned of(const Suite& suite) {
    NTRU_INLINE
    return suite.message_chunks;
  }
};

struct CiphertextChunkCount : OfSuite {
  static unsigned of(const Suite& suite) {
    NTRU_INLINE
    return suite.ciphertext_chunks;
  }
};

/// The place in a small polynomial, whose factors each have two halves of opposite signs.
///
/// An engine takes it as two lists. The *front* is r1, and a ternary set has none. The *back* is
/// r2, which multiplies the intermediate, and then r3.
template <class Design>
class ListCursor {
 public:
  bool in_front(const Suite& suite) const {
    NTRU_INLINE
    return factor(suite) == 0;
  }
  bool closes_factor() const {
    NTRU_INLINE
    return second_half_ && closes_half_;
  }
  bool closes_polynomial(const Suite& suite) const {
    NTRU_INLINE
    return closes_factor() && factor(suite) == 2;
  }

  Entry<Design> entry(const Suite& suite, typename Design::Position position,
                      bool minus_first) const {
    NTRU_INLINE
    Entry<Design> entry;
    entry.value = position;
    set_field<1>(entry.value, Design::kPositionBits, factor(suite) == 1);
    set_field<1>(entry.value, Design::kPositionBits + 1, second_half_ != minus_first);
    entry.last = closes_factor() && factor(suite) != 1;
    return entry;
  }

  /// Every d is at least 2.
  void advance(const Suite& suite) {
    NTRU_INLINE
    const bool closing = closes_half_;
    const unsigned d = mux4<unsigned>(factor(suite), suite.d1, suite.d2, suite.d3, suite.d3);
    if (closes_factor()) factor_ = factor(suite) == 2 ? 0U : factor(suite) + 1;
    if (closing) second_half_ = !second_half_;
    closes_half_ = !closing && unsigned(next_) == d;
    next_ = closing ? 2 : int(next_) + 1;
  }

 private:
  unsigned factor(const Suite& suite) const {
    NTRU_INLINE
    return suite.product_form ? unsigned(factor_) : 2U;
  }

  ap_uint<2> factor_ = 0;
  bool second_half_ = false;
  bool closes_half_ = false;
  UpTo<kMaxD + 1> next_ = 2;  // The number in its half of the entry after this one.
};

}  // namespace sves
}  // namespace ntru
