// What the C interfaces share. Each .cpp file here is one library, which ntru_accel/_native.py
// compiles on first use and calls through ctypes, with the GIL released.
//
// Arguments are pointers, size_t, or structs of those. Python has checked every size.
#pragma once

#include <new>
#include <type_traits>

#define NTRU_EXPORT extern "C" __attribute__((visibility("default")))

namespace ntru {

// Returns what `work` does, if anything, or -1 if memory ran out.
// No exception may cross into ctypes.
template <typename Work>
int guarded(Work work) noexcept {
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

}  // namespace ntru
