// How stages, channels and RAMs are written, and the only pragmas outside the tops.
//
// A stage is a class with registers as members, `bool done`, a `Ram` shape and one method:
//
//   void step([Banks<Ram>& ram,] In<A>& a, ..., Out<B>& b, ...);
//
// One call is one clock. The same source has three readings:
//   (default)    Vitis HLS: a step is the body of a loop pipelined at II=1.
//   NTRU_EMU     a native stepper calls each step once a clock and checks the rules.
//   NTRU_LOWER   clang makes LLVM IR of one step, which becomes a Verilog module.
#pragma once

#include <ap_int.h>

// No RAM cell is read sooner than this many steps after it was written. The dependence pragma
// promises it to Vitis, and the emulator checks it.
#define NTRU_RAM_DISTANCE 8

namespace ntru {

enum class RamKind { kNone, kBlock, kLut };

/// A banked RAM. Each bank has one read and one write a step, in that order.
template <class WordType, int Banks, int Rows, RamKind Kind>
struct RamShape {
  using Word = WordType;
  static constexpr int kBanks = Banks;
  static constexpr int kRows = Rows;
  static constexpr RamKind kKind = Kind;
  static_assert(Banks <= 1024, "Vitis partitions no array beyond 1024 elements");
};

using NoRam = RamShape<void, 0, 0, RamKind::kNone>;

}  // namespace ntru

#if defined(NTRU_EMU)
#include "sim/graph.hpp"
#elif defined(NTRU_LOWER)
#include "lower/ports.hpp"
#else
#include "vitis.hpp"
#endif
