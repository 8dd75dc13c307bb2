// The Vitis reading of dataflow.hpp. Include that file, not this one.
#pragma once

#include <hls_stream.h>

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
#define NTRU_STAGE(name, Stage, ...) ntru::Process<Stage>::run(__VA_ARGS__)

namespace ntru {

template <class Payload>
using Channel = hls::stream<Payload>;
template <class Payload>
using In = hls::stream<Payload>;
template <class Payload>
using Out = hls::stream<Payload>;
template <class Shape>
using Banks = typename Shape::Word[Shape::kBanks][Shape::kRows];

template <class Stage, RamKind Kind = Stage::Ram::kKind>
struct Process;

template <class Stage>
struct Process<Stage, RamKind::kNone> {
  template <class... Payloads>
  static void run(hls::stream<Payloads>&... ports) {
    Stage stage;
  steps:
    while (!stage.done) {
      NTRU_PRAGMA(pipeline II = 1 style = flp)
      stage.step(ports...);
    }
  }
};

// bind_storage takes its implementation as a keyword, so each kind of RAM has its own process.
#define NTRU_PROCESS_WITH_RAM(kind, storage)                                               \
  template <class Stage>                                                                   \
  struct Process<Stage, kind> {                                                            \
    template <class... Payloads>                                                           \
    static void run(hls::stream<Payloads>&... ports) {                                     \
      Stage stage;                                                                         \
      Banks<typename Stage::Ram> ram;                                                      \
      NTRU_PRAGMA(array_partition variable = ram complete dim = 1)                         \
      NTRU_PRAGMA(bind_storage variable = ram type = ram_s2p impl = storage)               \
    steps:                                                                                 \
      while (!stage.done) {                                                                \
        NTRU_PRAGMA(pipeline II = 1 style = flp)                                           \
        NTRU_PRAGMA(dependence variable = ram inter RAW distance = NTRU_RAM_DISTANCE true) \
        stage.step(ram, ports...);                                                         \
      }                                                                                    \
    }                                                                                      \
  }

NTRU_PROCESS_WITH_RAM(RamKind::kBlock, bram);
NTRU_PROCESS_WITH_RAM(RamKind::kLut, lutram);
#undef NTRU_PROCESS_WITH_RAM

}  // namespace ntru
