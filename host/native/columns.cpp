// Packs polynomials into an overlay's bus words, and back. docs/wire-format.md explains the format.
//
// A row of slots is one vector, and every column stands at the same offset, so all shifts are of
// whole vectors. Only sizes decide a branch or an address.
#include <algorithm>

#include "binding.hpp"

namespace ntru {
namespace {

constexpr size_t kSlotBits = 16;  // So this many rows of any width fill whole words.

template <size_t Slots>
struct RowType {
  typedef u16 type __attribute__((vector_size(2 * Slots)));  // NOLINT(modernize-use-using)
};

/// One polynomial's words, a row at a time. A `Width` that is a constant fixes every shift.
template <size_t Slots, typename Width>
class Stream {
 public:
  using Row = typename RowType<Slots>::type;

  explicit Stream(Width width) : width_(width), mask_((1U << width) - 1) {}

  /// Appends `count` rows to the words at `out`, and returns the place of the open word.
  u16* pack(const u16* rows, size_t count, u16* out) {
    each_row(count, [&](size_t index, size_t offset) {
      Row field;
      std::memcpy(&field, rows + index * Slots, sizeof field);
      field &= mask_;
      open_ |= field << offset;
      if (offset + width_ < kSlotBits) return;
      std::memcpy(out, &open_, sizeof open_);
      out += Slots;
      open_ = offset ? field >> (kSlotBits - offset) : Row{};
    });
    return out;
  }

  void flush(u16* out) const {
    if (offset_) std::memcpy(out, &open_, sizeof open_);
  }

  /// Takes `count` rows from the words at `in`, and returns the place of the next word.
  const u16* unpack(const u16* in, size_t count, u16* rows) {
    each_row(count, [&](size_t index, size_t offset) {
      Row field = offset ? open_ >> offset : Row{};
      if (offset == 0 || offset + width_ > kSlotBits) {
        std::memcpy(&open_, in, sizeof open_);
        in += Slots;
        field |= open_ << (kSlotBits - offset) % kSlotBits;
      }
      field &= mask_;
      std::memcpy(rows + index * Slots, &field, sizeof field);
    });
    return in;
  }

 private:
  template <typename Work>
  void each_row(size_t count, Work work) {
    size_t index = 0;
    if constexpr (!std::is_integral_v<Width>) {
      for (; offset_ == 0 && index + kSlotBits <= count; index += kSlotBits) {
#pragma GCC unroll 16
        for (size_t row = 0; row < kSlotBits; ++row) work(index + row, row * width_ % kSlotBits);
      }
    }
    for (; index < count; ++index) {
      work(index, offset_);
      offset_ = (offset_ + width_) % kSlotBits;
    }
  }

  Width width_;
  u16 mask_;
  size_t offset_ = 0;
  Row open_{};
};

template <size_t Value>
using Constant = std::integral_constant<size_t, Value>;

/// Calls `work` with an empty stream. Every SVES set's messages and residues have code of their own
/// on the default bus. Unless all is inlined, the open word lives in memory.
template <typename Work>
__attribute__((flatten)) void with_stream(size_t slots, size_t width, Work work) {
  if (slots == 8 && width == 2) return work(Stream<8, Constant<2>>({}));
  if (slots == 8 && width == 11) return work(Stream<8, Constant<11>>({}));
  if (slots == 4) return work(Stream<4, size_t>(width));
  if (slots == 8) return work(Stream<8, size_t>(width));
  if (slots == 16) return work(Stream<16, size_t>(width));
  work(Stream<32, size_t>(width));
}

void pack(size_t count, size_t slots, size_t width, size_t length, Rows<const u16> polynomials,
          Rows<u16> words) {
  const size_t n = polynomials.width;
  const size_t whole_rows = n / slots;
  const size_t rest = length - whole_rows * slots;
  const Buffer<u16> tail(rest);
  with_stream(slots, width, [&](const auto& empty) {
    for (size_t item = 0; item < count; ++item) {
      const u16* polynomial = polynomials[item];
      for (size_t at = 0, from = whole_rows * slots; at < rest; from = 0) {
        const size_t size = std::min(n - from, rest - at);
        std::memcpy(tail + at, polynomial + from, size * sizeof(u16));
        at += size;
      }
      auto stream = empty;
      u16* open = stream.pack(polynomial, whole_rows, words[item]);
      stream.flush(stream.pack(tail, ceil_div(rest, slots), open));
    }
  });
}

void unpack(size_t count, size_t slots, size_t width, Rows<const u16> words,
            Rows<u16> polynomials) {
  const size_t whole_rows = polynomials.width / slots;
  const size_t rest = polynomials.width % slots;
  const Buffer<u16> tail(slots);
  with_stream(slots, width, [&](const auto& empty) {
    for (size_t item = 0; item < count; ++item) {
      auto stream = empty;
      stream.unpack(stream.unpack(words[item], whole_rows, polynomials[item]), rest != 0, tail);
      std::memcpy(polynomials[item] + whole_rows * slots, tail, rest * sizeof(u16));
    }
  });
}

bool are_small(size_t count, size_t q, Rows<const u16> polynomials) {
  u16 seen = 0;
  for (size_t item = 0; item < count; ++item) {
    const u16* polynomial = polynomials[item];
#pragma GCC unroll 4
    for (size_t k = 0; k < polynomials.width; ++k) seen |= u16(polynomial[k] + 1);
  }
  return (seen & (q - 1)) < 4;
}

}  // namespace
}  // namespace ntru

using ntru::Rows;
using ntru::u16;

/// Each polynomial continues periodically up to `length`, and zeros fill its last row.
NTRU_EXPORT int ntru_pack(size_t count, size_t slots, size_t width, size_t length,
                          const Rows<const u16>* polynomials, const Rows<u16>* words) {
  return ntru::guarded([&] { ntru::pack(count, slots, width, length, *polynomials, *words); });
}

NTRU_EXPORT int ntru_unpack(size_t count, size_t slots, size_t width, const Rows<const u16>* words,
                            const Rows<u16>* polynomials) {
  return ntru::guarded([&] { ntru::unpack(count, slots, width, *words, *polynomials); });
}

/// Whether every coefficient lies in -1..2, modulo q.
NTRU_EXPORT int ntru_are_small(size_t count, size_t q, const Rows<const u16>* polynomials) {
  return ntru::are_small(count, q, *polynomials);
}
