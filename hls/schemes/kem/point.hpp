// A design point of the overlay that runs the whole KEM, and the tokens between its stages.
//
// A design holds one parameter set. Words of 64 bits carry all that any set needs within the N
// clocks of an operation, so the bus is no wider.
#pragma once

#include "../../lib/folding.hpp"
#include "../../lib/select.hpp"
#include "../../shell/tokens.hpp"
#include "protocol.hpp"

namespace ntru {
namespace kem {

constexpr int kWordBits = 64;
constexpr int kWordBytes = kWordBits / 8;
constexpr int kSecretWords = 32 / kWordBytes;
constexpr int kSortKeyBits = 30;

/// `Weight` counts the non-zero coefficients of m, and is 0 for HRSS. Any N from 19 will do, so
/// that a proof can use a small one.
template <int N, int QBits, int Weight, int Folds>
struct Design : Sizes<kWordBits, N, QBits> {
  static_assert(N >= 19 && N % 3 != 0, "a record outlasts a RAM's distance; the lift divides by N");

  static constexpr int kN = N;
  static constexpr int kQBits = QBits;
  static constexpr int kWeight = Weight;
  static constexpr bool kHrss = Weight == 0;
  static constexpr int kFolds = Folds;
  static constexpr int kGroup = N < 64 ? 8 : 16;

  static constexpr int kDenseBytes = ceil_div(QBits * (N - 1), 8);
  static constexpr int kDenseWords = ceil_div(kDenseBytes, kWordBytes);
  static constexpr int kTernaryBytes = ceil_div(N - 1, 5);
  /// The words that hold a byte for each coefficient.
  static constexpr int kOctets = ceil_div(N, 8);
  static constexpr int kMessageCoinBits = kHrss ? 8 : kSortKeyBits;
  static constexpr int kMessageCoinWords = ceil_div(kMessageCoinBits * (N - 1), kWordBits);

  template <class Lane>
  using Product = Folding<LaneGroup<Lane, kGroup>, N, Folds>;

  static constexpr int identity(int slot) {
    if (slot == protocol::kEngine) return protocol::kKem;
    if (slot == protocol::kParameterSet) return N;
    return slot == protocol::kFolds ? Folds : 0;
  }
};

/// The depth of a channel that runs beside so many operations, of `tokens` each.
///
/// A filter pauses while its input does, so a channel that filled too soon would stop the very
/// operations that must empty it. They fit in half of it, with a quarter of one to spare.
constexpr int depth_for(int operations, int tokens) {
  return 2 << bits_for(operations * tokens + tokens / 4);
}

/// What a call does. It is the only token of its channel.
struct Mode {
  bool decapsulating = false;
};

inline bool ends_call(const Mode& /*mode*/) {
  NTRU_INLINE
  return true;
}

struct Decapsulating {
  using Settings = Mode;
  static bool of(const Mode& mode) {
    NTRU_INLINE
    return mode.decapsulating;
  }
};

using Word = Item<kWordBits>;
using Trit = Item<2>;

/// Eight coefficients of `Bits` each, the first one lowest.
template <int Bits>
using Octet = Item<8 * Bits>;

}  // namespace kem
}  // namespace ntru
