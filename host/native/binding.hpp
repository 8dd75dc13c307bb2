// What the C interfaces share. Each .cpp file here is one library, which
// ntru_accel/_tools/native.py compiles on first use and calls through ctypes, with the GIL
// released.
//
// Arguments are pointers, size_t, or structs of those. Python has checked every size.
#pragma once

#include <new>
#include <type_traits>

#include "memory.hpp"

#define NTRU_EXPORT extern "C" __attribute__((visibility("default")))

// Python compares this with the size of its own copy of the struct.
#define NTRU_EXPORT_SIZE(name, type) \
  NTRU_EXPORT int ntru_size_of_##name() { return sizeof(type); }

NTRU_EXPORT_SIZE(Rows, ntru::Rows<char>)  // NOLINT(misc-definitions-in-headers)

namespace ntru {

// More than any function here uses, and well within the smallest stack that Python gives a thread.
__attribute__((noinline)) inline void wipe_stack() {
  u8 frames[12 * 1024];
  wipe(frames, sizeof frames);
}

template <typename Work>
__attribute__((noinline)) int caught(Work work) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return 0;
    } else {
      return work();
    }
  } catch (const std::bad_alloc&) {
    return -1;
  }
}

// Returns what `work` does, if anything, or -1 if memory ran out. No exception may cross into
// ctypes, and no secret may stay on the stack.
template <typename Work>
int guarded(Work work) noexcept {
  const int result = caught(work);
  wipe_stack();
  return result;
}

}  // namespace ntru
