// The Vitis reading of dataflow.hpp. Include that file, not this one.
#pragma once

#include <hls_stream.h>

#include <utility>

#define NTRU_PRAGMA_TEXT(text) _Pragma(#text)
#define NTRU_PRAGMA(text) NTRU_PRAGMA_TEXT(HLS text)

/// Opens every function that a step calls.
#define NTRU_INLINE NTRU_PRAGMA(inline)
/// Opens the body of every loop inside a step.
#define NTRU_UNROLL NTRU_PRAGMA(unroll)
/// Makes an array into registers. For a member, it goes in the constructor.
#define NTRU_REGISTERS(name) NTRU_PRAGMA(array_partition variable = name complete dim = 0)

#define NTRU_DATAFLOW NTRU_PRAGMA(dataflow)
#define NTRU_CHANNEL(Payload, name, words) \
  hls::stream<Payload> name(#name);        \
  NTRU_PRAGMA(stream variable = name depth = words)
// Vitis names a process after its function's template arguments, so this tag brings the stage's
// name into logs and reports. The build flow reads it back from between `stage_` and `_end`.
#define NTRU_STAGE(name, Stage, ...) \
  ntru::Process<Stage>::template run<struct stage_##name##_end>(__VA_ARGS__)
// A dataflow function that is called straight from another is a nested region, in canonical form.
#define NTRU_GRAPH(name, function, ...) function(__VA_ARGS__)

namespace ntru {

template <class Payload>
using Channel = hls::stream<Payload>;
template <class Shape>
using Banks = typename Shape::Word[Shape::kBanks][Shape::kRows];
template <class Table>
using Rom = const typename Table::Word[Table::kRows];

/// A stream that one pipelined loop both writes and reads, as line buffers are usually written. The
/// rules see to it that neither access ever waits, even if Vitis schedules the write steps earlier.
template <int Bits, int Depth>
class LocalFifo {
 public:
  ap_uint<Bits> head = 0;

  LocalFifo() {
    NTRU_INLINE
    NTRU_PRAGMA(stream variable = words_ depth = kRoom)
  }

  void step(bool pop, bool push, const ap_uint<Bits>& word) {
    NTRU_INLINE
    if (pop) head = words_.read();
    if (push) words_.write(word);
  }

 private:
  static constexpr int kRoom = Depth + NTRU_RAM_DISTANCE;
  hls::stream<ap_uint<Bits>> words_;
};

}  // namespace ntru

#include "last_token.hpp"
#include "ports.hpp"

namespace ntru {
namespace detail {

/// A stage's registers and its loop. A pragma cannot name the members of a pack, so each number of
/// RAMs has its own.
template <class Stage, int Rams = Listed<typename Stage::Ram>::kRams>
struct Loop;

#define NTRU_DISTANCE(ram) \
  NTRU_PRAGMA(dependence variable = ram inter RAW distance = NTRU_RAM_DISTANCE true)
#define NTRU_STEPS(distances, ...)           \
  NTRU_INLINE                                \
  Stage stage;                               \
  steps:                                     \
  while (!stage.done) {                      \
    NTRU_PRAGMA(pipeline II = 1 style = flp) \
    distances() stage.step(__VA_ARGS__);     \
  }
#define NTRU_DISTANCES_0()
#define NTRU_DISTANCES_1() NTRU_DISTANCE(ram0)
#define NTRU_DISTANCES_2() NTRU_DISTANCES_1() NTRU_DISTANCE(ram1)
#define NTRU_DISTANCES_3() NTRU_DISTANCES_2() NTRU_DISTANCE(ram2)
#define NTRU_DISTANCES_4() NTRU_DISTANCES_3() NTRU_DISTANCE(ram3)

template <class Stage>
struct Loop<Stage, 0> {
  template <class... Rest>
  static void run(Rest&&... rest) {
    NTRU_STEPS(NTRU_DISTANCES_0, rest...)
  }
};
template <class Stage>
struct Loop<Stage, 1> {
  template <class Ram0, class... Rest>
  static void run(Ram0& ram0, Rest&&... rest) {
    NTRU_STEPS(NTRU_DISTANCES_1, ram0, rest...)
  }
};
template <class Stage>
struct Loop<Stage, 2> {
  template <class Ram0, class Ram1, class... Rest>
  static void run(Ram0& ram0, Ram1& ram1, Rest&&... rest) {
    NTRU_STEPS(NTRU_DISTANCES_2, ram0, ram1, rest...)
  }
};
template <class Stage>
struct Loop<Stage, 3> {
  template <class Ram0, class Ram1, class Ram2, class... Rest>
  static void run(Ram0& ram0, Ram1& ram1, Ram2& ram2, Rest&&... rest) {
    NTRU_STEPS(NTRU_DISTANCES_3, ram0, ram1, ram2, rest...)
  }
};
template <class Stage>
struct Loop<Stage, 4> {
  template <class Ram0, class Ram1, class Ram2, class Ram3, class... Rest>
  static void run(Ram0& ram0, Ram1& ram1, Ram2& ram2, Ram3& ram3, Rest&&... rest) {
    NTRU_STEPS(NTRU_DISTANCES_4, ram0, ram1, ram2, ram3, rest...)
  }
};

/// Declares one memory, and runs `Inner` with it as a new first argument.
template <class Inner, class Shape, RamKind Kind = Shape::kKind,
          class RomRows = std::make_index_sequence<Shape::kIsRom ? Shape::kRows : 0>>
struct WithMemory;

// bind_storage takes its implementation as a keyword, so each kind has its own declarations.
// A ROM is a static const array with an initialiser, as UG1399's "Implementing ROMs" advises.
#define NTRU_WITH_MEMORY(kind, storage)                                      \
  template <class Inner, class Shape>                                        \
  struct WithMemory<Inner, Shape, kind, std::index_sequence<>> {             \
    template <class... Rest>                                                 \
    static void run(Rest&&... rest) {                                        \
      NTRU_INLINE                                                            \
      Banks<Shape> ram;                                                      \
      NTRU_PRAGMA(array_partition variable = ram complete dim = 1)           \
      NTRU_PRAGMA(bind_storage variable = ram type = ram_s2p impl = storage) \
      Inner::run(ram, rest...);                                              \
    }                                                                        \
  };                                                                         \
  template <class Inner, class Table, std::size_t... Row>                    \
  struct WithMemory<Inner, Table, kind, std::index_sequence<Row...>> {       \
    template <class... Rest>                                                 \
    static void run(Rest&&... rest) {                                        \
      NTRU_INLINE                                                            \
      static Rom<Table> rom = {Constant<Table>::kContents.words[Row]...};    \
      NTRU_PRAGMA(bind_storage variable = rom type = rom_1p impl = storage)  \
      Inner::run(rom, rest...);                                              \
    }                                                                        \
  }

NTRU_WITH_MEMORY(RamKind::kBlock, bram);
NTRU_WITH_MEMORY(RamKind::kLut, lutram);

template <class Inner, class List>
struct WithMemories : Inner {};
template <class Inner, class Shape, class... Shapes>
struct WithMemories<Inner, Memories<Shape, Shapes...>>
    : WithMemories<WithMemory<Inner, Shape>, Memories<Shapes...>> {};

}  // namespace detail

/// Runs a stage for one call. The type of its step says which channels it reads.
template <class Stage, class Streams = detail::StreamsOf<Stage>>
struct Process;

template <class Stage, class... Ports>
struct Process<Stage, detail::Streams<Ports...>> {
  template <class Name>
  static void run(Channel<typename Ports::Payload>&... channels) {
    detail::WithMemories<detail::Loop<Stage>, detail::MemoriesOf<Stage>>::run(Ports(channels)...);
  }
};

}  // namespace ntru
