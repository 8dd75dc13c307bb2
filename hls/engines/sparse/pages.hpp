// Where the polynomials lie in the RAM. A page holds one, in as many rows as the call's N needs.
//
//   row 0                                                                      kRows
//   | operand 0 | operand 1 | operand 2 |   ...   | intermediate 1 | intermediate 0 |
//
// So a call chooses how to share Design::pages(N) between the two kinds.
#pragma once

#include "point.hpp"

namespace ntru {
namespace sparse {

template <class Design>
class Pages {
 public:
  using Row = typename Design::Row;

  /// Operands' rows are right from the step after a ring is set, and intermediates' a step later.
  void step(bool setting, typename Design::Position n) {
    NTRU_INLINE
    last_ = Design::kRows - rows_;
    if (setting) rows_ = unsigned(n + (kRowStride - 1)) / kRowStride;
  }

  Row operand(unsigned number) const {
    NTRU_INLINE
    return number == 0 ? Row(0) : doubled(rows_, number >= 2);
  }
  Row intermediate(bool number) const {
    NTRU_INLINE
    return doubled(last_, number);
  }

 private:
  static constexpr int kRowStride = Design::Layout::kRowStride;

  static Row doubled(Row row, bool doubling) {
    NTRU_INLINE
    return doubling ? Row(unsigned(row) << 1) : row;
  }

  Row rows_ = 0;  // of a page
  Row last_ = 0;  // the first row of the last page
};

}  // namespace sparse
}  // namespace ntru
