// How stages, graphs and memories are written, and the only pragmas outside the tops.
//
// A stage is a class with registers as members, `bool done`, its memories as `Ram` and one method:
//
//   void step([Banks<Shape>& ram, ...] [Rom<Table>& rom, ...] In<A>& a, ..., Out<B>& b, ...);
//
// A member may be a `LocalFifo<Bits, Depth>`, of words of up to 64 bits. Its `step(pop, push,
// word)` moves the oldest word into the register `head` if `pop`, and then appends `word` if
// `push`. It has no flags: the stage pops a word no sooner than NTRU_RAM_DISTANCE of those steps
// after pushing it, pushes only if it held fewer than Depth, and leaves it empty. Unlike a RAM's,
// its output may decide what is read from it next.
//
// A graph is a function of channels. It opens with NTRU_DATAFLOW, and holds only NTRU_CHANNEL,
// NTRU_STAGE and NTRU_GRAPH, which names another such function. A sub-graph adds no logic. Without
// NTRU_DATAFLOW, Vitis would run its stages one after another.
//
// One step is one clock. The same source has three readings:
//   (default)    Vitis HLS: a step is the body of a loop pipelined at II=1.
//   NTRU_EMU     a native stepper calls each step once a clock and checks the rules.
//   NTRU_LOWER   clang makes LLVM IR of one step, which becomes a Verilog module.
#pragma once

#include <ap_int.h>

// No RAM cell is read sooner than this many steps after it was written. The dependence pragma
// promises it to Vitis, and the emulator checks it.
#define NTRU_RAM_DISTANCE 8

namespace ntru {

enum class RamKind { kBlock, kLut };

/// A banked RAM. Each bank has one read and one write a step, in that order.
template <class WordType, int Banks, int Rows, RamKind Kind>
struct RamShape {
  using Word = WordType;
  static constexpr int kBanks = Banks;
  static constexpr int kRows = Rows;
  static constexpr RamKind kKind = Kind;
  static constexpr bool kIsRom = false;
  static_assert(Banks <= 1024, "Vitis partitions no array beyond 1024 elements");
};

/// A ROM, with one read a step. A table derives from it, and adds `static constexpr at(int row)`.
template <int Bits, int Rows, RamKind Kind>
struct RomShape : RamShape<ap_uint<Bits>, 1, Rows, Kind> {
  static constexpr int kBits = Bits;
  static constexpr bool kIsRom = true;
  static_assert(Bits <= 64, "a ROM's word is a C++ integer");
};

/// A stage's `Ram` is one shape or this list, in the order of its step's parameters.
template <class... Shapes>
struct Memories {};
using NoRam = Memories<>;

namespace detail {

template <bool Chosen>
struct VoidIf {};
template <>
struct VoidIf<true> {
  using Type = void;
};

/// Worked out by the compiler, so that all three readings have the same words.
template <class Table>
struct Contents {
  constexpr Contents() {
    for (int row = 0; row < Table::kRows; ++row) {
      words[row] = Table::at(row);
      fit = fit && words[row] <= ~0ULL >> (64 - Table::kBits);
    }
  }
  unsigned long long words[Table::kRows] = {};
  bool fit = true;
};

template <class Table>
struct Constant {
  static constexpr Contents<Table> kContents{};
  static_assert(kContents.fit, "a ROM's table has a value that does not fit its word");
};
template <class Table>
constexpr Contents<Table> Constant<Table>::kContents;

template <class... Shapes>
constexpr int count_rams() {
  const bool is_rom[] = {Shapes::kIsRom..., true};
  int rams = 0;
  while (!is_rom[rams]) ++rams;
  return rams;
}

template <class Shape>
struct Listed : Listed<Memories<Shape>> {};
template <class... Shapes>
struct Listed<Memories<Shapes...>> {
  using List = Memories<Shapes...>;
  static constexpr int kRams = count_rams<Shapes...>();
  static_assert(kRams <= 4, "a stage has at most 4 RAMs");
};

template <class... Ports>
struct Streams {};

/// The parameters of a step that follow its memories.
template <class List, class Step>
struct After;
template <class Stage, class... Ports>
struct After<Memories<>, void (Stage::*)(Ports&...)> {
  using Type = Streams<Ports...>;
};
template <class Shape, class... Shapes, class Stage, class Memory, class... Rest>
struct After<Memories<Shape, Shapes...>, void (Stage::*)(Memory&, Rest&...)>
    : After<Memories<Shapes...>, void (Stage::*)(Rest&...)> {
  static_assert(!Shape::kIsRom || count_rams<Shapes...>() == 0, "a stage lists RAMs before ROMs");
};

template <class Stage>
using MemoriesOf = typename Listed<typename Stage::Ram>::List;
template <class Stage>
using StreamsOf = typename After<MemoriesOf<Stage>, decltype(&Stage::step)>::Type;

}  // namespace detail

/// A graph holds no `if`. Where a design has one of several, this is the return type of each.
template <bool Chosen>
using GraphIf = typename detail::VoidIf<Chosen>::Type;

}  // namespace ntru

#if defined(NTRU_EMU)
#include "sim/graph.hpp"
#elif defined(NTRU_LOWER)
#include "lower/ports.hpp"
#else
#include "vitis.hpp"
#endif
