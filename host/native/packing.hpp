// Strings of fixed-width bit fields, as in ntru_accel/_operations/packing.py, for widths up
// to 15.
//
// Four fields share a 64-bit word. One loop, which vectorises, closes or opens the gaps between
// them; another moves two such words, which are `width` whole bytes, to or from the string.
#pragma once

#include "memory.hpp"

namespace ntru {

constexpr size_t packed_size(size_t count, size_t width) { return ceil_div(count * width, 8); }

// The bits of the last byte that belong to no field.
inline u8 spare_bits(const u8* data, size_t count, unsigned width, bool big) {
  const size_t size = packed_size(count, width);
  const unsigned spare = 8 * size - count * width;
  return big ? data[size - 1] & ((1 << spare) - 1) : data[size - 1] >> (8 - spare);
}

// `data` is read, and `values` written, up to 16 elements past the end.
inline void unpack_with_slack(const u8* __restrict data, size_t count, unsigned width, bool big,
                              u16* __restrict values) {
  const size_t groups = ceil_div(count, 8);
  const unsigned second_byte = width / 2, second_bit = width % 2 * 4;
  const u64 pair = (u64(1) << 2 * width) - 1;
  const u64 singles = ((u64(1) << width) - 1) * 0x100000001;
  if (big) {
    for (size_t g = 0; g < groups; ++g, data += width) {
      store(values + 8 * g, __builtin_bswap64(load<u64>(data)));
      store(values + 8 * g + 4, __builtin_bswap64(load<u64>(data + second_byte)) << second_bit);
    }
    for (size_t i = 0; i < 2 * groups; ++i) {
      const u64 four = load<u64>(values + 4 * i) >> (64 - 4 * width);
      const u64 pairs = four >> 2 * width | (four & pair) << 32;
      store(values + 4 * i, (pairs >> width & singles) | (pairs & singles) << 16);
    }
  } else {
    for (size_t g = 0; g < groups; ++g, data += width) {
      store(values + 8 * g, load<u64>(data));
      store(values + 8 * g + 4, load<u64>(data + second_byte) >> second_bit);
    }
    for (size_t i = 0; i < 2 * groups; ++i) {
      const u64 four = load<u64>(values + 4 * i);
      const u64 pairs = (four & pair) | (four >> 2 * width & pair) << 32;
      store(values + 4 * i, (pairs & singles) | (pairs >> width & singles) << 16);
    }
  }
}

// Packs and unpacks byte strings of exactly packed_size(count, width) bytes.
class Packer {
 public:
  Packer(size_t most_values, bool big)
      : big_(big), words_(ceil_div(most_values, 4)), bytes_(2 * most_values) {}

  // Takes the low `width` bits of each value. It clears eight values past the end.
  void pack(const Buffer<u16>& values, size_t count, unsigned width, u8* data) {
    std::memset(values + count, 0, 8 * sizeof(u16));
    const size_t groups = ceil_div(count, 8);
    close_gaps(values, 2 * groups, width, words_);
    const u64* word = words_;
    u8* to = bytes_;
    const unsigned bits = 4 * width;
    if (big_) {
      for (size_t g = 0; g < groups; ++g, word += 2, to += width) {
        const u64 first = word[0] << (64 - bits), second = word[1] << (64 - bits);
        store(to, __builtin_bswap64(first | second >> bits));
        if (width > 8) store(to + 8, __builtin_bswap64(second << (64 - bits)));
      }
    } else {
      for (size_t g = 0; g < groups; ++g, word += 2, to += width) {
        const u64 first = word[0], second = word[1];
        store(to, first | second << bits);
        if (width > 8) store(to + 8, second >> (64 - bits));
      }
    }
    std::memcpy(data, bytes_, packed_size(count, width));
  }

  void unpack(const u8* data, size_t count, unsigned width, const Buffer<u16>& values) {
    std::memcpy(bytes_, data, packed_size(count, width));
    unpack_with_slack(bytes_, count, width, big_, values);
  }

  u8 spare_bits(const u8* data, size_t count, unsigned width) const {
    return ntru::spare_bits(data, count, width, big_);
  }

 private:
  void close_gaps(const u16* __restrict values, size_t count, unsigned width,
                  u64* __restrict words) const {
    const u64 singles = ((u64(1) << width) - 1) * 0x100000001;
    const unsigned even = big_ ? width : 0, odd = width - even;
    for (size_t i = 0; i < count; ++i) {
      const u64 four = load<u64>(values + 4 * i);
      const u64 pairs = (four & singles) << even | (four >> 16 & singles) << odd;
      words[i] = (pairs & 0xffffffff) << 2 * even | pairs >> 32 << 2 * odd;
    }
  }

  bool big_;
  Buffer<u64> words_;
  Buffer<u8> bytes_;
};

}  // namespace ntru
