// Vectors, scratch memory, and unaligned access to it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "hosts are little-endian");

namespace ntru {

using std::size_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

#if defined(__AVX2__)
constexpr size_t kVectorBytes = 32;
#else
constexpr size_t kVectorBytes = 16;
#endif

// Without one, a vector fills the scalar registers, and GCC takes minutes over code with many.
#if defined(__SSE2__) || defined(__ARM_NEON) || defined(__ALTIVEC__)
constexpr bool kHasVectorUnit = true;
#else
constexpr bool kHasVectorUnit = false;
#endif

// The vectors are the compiler's own, so one source becomes AVX2, NEON, SSE2 or plain words.
template <typename T>
struct VectorType {
  typedef T type __attribute__((vector_size(kVectorBytes)));  // NOLINT(modernize-use-using)
};
template <typename T>
using VectorOf = typename VectorType<T>::type;
template <typename T>
constexpr size_t kLanesOf = kVectorBytes / sizeof(T);

template <typename T>
inline VectorOf<T> lane_numbers() {
  VectorOf<T> numbers{};
  for (size_t lane = 0; lane < kLanesOf<T>; ++lane) numbers[lane] = lane;
  return numbers;
}

template <typename T>
inline T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
inline void store(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

constexpr size_t ceil_div(size_t a, size_t b) { return (a + b - 1) / b; }
constexpr size_t round_up(size_t a, size_t b) { return ceil_div(a, b) * b; }

// All ones if `condition` holds. The compiler is told nothing of the value, so that it cannot turn
// a selection by this mask into a branch.
template <typename T>
inline T mask_if(bool condition) {
  size_t bit = condition;
  __asm__("" : "+r"(bit));
  return T(0) - T(bit);
}

inline void wipe(void* data, size_t size) {
  std::memset(data, 0, size);
  __asm__ volatile("" : : "r"(data) : "memory");  // Or it is removed as a dead store.
}

// Each thread's scratch memory, as a stack of blocks. It is all zeros wherever no block is in use,
// so a block costs nothing to take: one operation alone takes dozens.
class Scratch {
 public:
  static constexpr size_t kCacheLine = 64;

  static Scratch& of_this_thread() {
    thread_local Scratch scratch;
    return scratch;
  }

  // `bytes` is a multiple of kCacheLine. Returns zeros.
  __attribute__((noinline, assume_aligned(kCacheLine))) void* take(size_t bytes) {
    if (bytes > kSize - used_) return std::memset(allocate(bytes), 0, bytes);
    if (!memory_) memory_ = static_cast<u8*>(allocate(kSize));
    u8* block = memory_ + used_;
    used_ += bytes, ++blocks_;
    if (used_ > zeroed_) {  // Pages that are never needed are never touched.
      std::memset(memory_ + zeroed_, 0, used_ - zeroed_);
      zeroed_ = used_;
    }
    return block;
  }

  // Out of order, a block's place is free only once all blocks are back.
  __attribute__((noinline)) void give_back(void* block, size_t bytes) {
    wipe(block, bytes);
    const size_t offset = std::uintptr_t(block) - std::uintptr_t(memory_);
    if (!memory_ || offset >= kSize) return release(block);
    if (offset + bytes == used_) used_ = offset;
    if (!--blocks_) used_ = 0;
  }

  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

 private:
#if defined(__SANITIZE_ADDRESS__)
  static constexpr size_t kSize = 1;  // The sanitizer sees the ends only of the heap's blocks.
#else
  static constexpr size_t kSize = 2 << 20;
#endif

  Scratch() = default;
  ~Scratch() { release(memory_); }

  static void* allocate(size_t bytes) {
    return ::operator new(bytes, std::align_val_t{kCacheLine});
  }
  static void release(void* block) { ::operator delete(block, std::align_val_t{kCacheLine}); }

  u8* memory_ = nullptr;
  size_t used_ = 0, zeroed_ = 0, blocks_ = 0;
};

// Zeroed at first and wiped at the end. Loops may run `kSlack` elements past the size asked for,
// which lets them work in whole vectors and words. It must end on the thread that made it.
template <typename T>
class Buffer {
 public:
  static constexpr size_t kSlack = 64;

  explicit Buffer(size_t size)
      : scratch_(Scratch::of_this_thread()),
        bytes_(round_up((size + kSlack) * sizeof(T), Scratch::kCacheLine)),
        data_(static_cast<T*>(scratch_.take(bytes_))) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { scratch_.give_back(data_, bytes_); }

  void clear() { std::memset(data_, 0, bytes_); }
  operator T*() const { return data_; }

 private:
  Scratch& scratch_;
  size_t bytes_;
  T* data_;
};

// A matrix that the caller owns, with no slack. A stride of 0 gives every operation the same row.
template <typename T>
struct Rows {
  T* data;
  std::ptrdiff_t stride;  // In elements.
  size_t width;

  T* operator[](size_t row) const { return data + std::ptrdiff_t(row) * stride; }
  Rows from(size_t row) const { return {(*this)[row], stride, width}; }
};

}  // namespace ntru
