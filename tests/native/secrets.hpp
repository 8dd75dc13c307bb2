// Valgrind treats a secret as uninitialised, and so reports any branch or address that depends on
// one. Each test that relies on this has a leaky control, which notices if the marks do nothing.
#pragma once

#include <vector>

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define VALGRIND_MAKE_MEM_UNDEFINED(data, size) (void(data), void(size), 0)
#define VALGRIND_MAKE_MEM_DEFINED(data, size) (void(data), void(size), 0)
#endif

inline void mark(const void* data, std::size_t size, bool is_secret) {
  void(is_secret ? VALGRIND_MAKE_MEM_UNDEFINED(data, size) : VALGRIND_MAKE_MEM_DEFINED(data, size));
}

template <typename... T>
void conceal(const std::vector<T>&... values) {
  (mark(values.data(), values.size() * sizeof(T), true), ...);
}

template <typename... T>
void reveal(const std::vector<T>&... values) {
  (mark(values.data(), values.size() * sizeof(T), false), ...);
}

inline int revealed(int verdict) {
  mark(&verdict, sizeof verdict, false);
  return verdict;
}
