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
// Vitis names a process after its function's template arguments, so this tag brings the stage's
// name into logs and reports. The build flow reads it back from between `stage_` and `_end`.
#define NTRU_STAGE(name, Stage, ...) \
  ntru::Process<Stage>::template run<struct stage_##name##_end>(__VA_ARGS__)

namespace ntru {

template <class Payload>
using Channel = hls::stream<Payload>;
template <class Shape>
using Banks = typename Shape::Word[Shape::kBanks][Shape::kRows];

}  // namespace ntru

#include "last_token.hpp"
#include "ports.hpp"

namespace ntru {

/// Runs a stage for one call. The type of its step says which channels it reads.
template <class Stage, RamKind Kind = Stage::Ram::kKind, class Step = decltype(&Stage::step)>
struct Process;

template <class Stage, class... Ports>
struct Process<Stage, RamKind::kNone, void (Stage::*)(Ports&...)> {
  template <class Name>
  static void run(Channel<typename Ports::Payload>&... channels) {
    loop(Ports(channels)...);
  }

  static void loop(Ports&&... ports) {
    NTRU_INLINE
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
  template <class Stage, class Ram, class... Ports>                                        \
  struct Process<Stage, kind, void (Stage::*)(Ram&, Ports & ...)> {                        \
    template <class Name>                                                                  \
    static void run(Channel<typename Ports::Payload>&... channels) {                       \
      loop(Ports(channels)...);                                                            \
    }                                                                                      \
                                                                                           \
    static void loop(Ports&&... ports) {                                                   \
      NTRU_INLINE                                                                          \
      Stage stage;                                                                         \
      Ram ram;                                                                             \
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
