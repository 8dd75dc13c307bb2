// The lowering's reading of dataflow.hpp. Include that file, not this one.
//
// Streams and RAMs hold nothing here. Each access calls an undefined function, which
// host/ntru_accel/_flows/lowering/ports.py turns into wires.
#pragma once

// Marks, which the lowering demands wherever Vitis needs the pragma: see lowering/marks.py.
#define NTRU_INLINE ntru_mark_inline();
#define NTRU_UNROLL ntru_mark_unroll();
#define NTRU_REGISTERS(name) ntru_mark_registers(&name, sizeof(name));

// The graph function only has to parse: the wiring comes from the emulator's netlist.
#define NTRU_DATAFLOW
#define NTRU_CHANNEL(Payload, name, words) ntru::Channel<Payload> name;
#define NTRU_STAGE(name, Stage, ...) ntru::lower::ignore<Stage>(__VA_ARGS__)
#define NTRU_GRAPH(name, function, ...) function(__VA_ARGS__)

extern "C" {
void ntru_mark_inline();
void ntru_mark_unroll();
void ntru_mark_registers(const void* array, unsigned bytes);
bool ntru_stream_read(void* stream, void* payload);
void ntru_stream_write(void* stream, const void* payload);
void ntru_ram_read(void* ram, int bank, unsigned row, void* word);
void ntru_ram_write(void* ram, int bank, unsigned row, const void* word);
void ntru_rom_read(void* rom, const void* contents, unsigned row, void* word);
unsigned long long ntru_fifo_read(void* fifo, int bits, int rows, unsigned row);
void ntru_fifo_write(void* fifo, int bits, int rows, unsigned row, unsigned long long word);
}

#include "../last_token.hpp"

// From <new>, which a freestanding compile does not have.
inline void* operator new(decltype(sizeof(0)), void* place) noexcept { return place; }

namespace ntru {

/// Unlike the one in dataflow/ports.hpp, it needs no register to stop at a call's last token: the
/// lowered core is reset whole for each call, so its FIFOs never hold a token of the next one.
template <class Payload>
class In {
  static_assert(sizeof(Payload) > 0, "the debug information must describe the payload");

 public:
  bool read_nb(Payload& payload) {
    const bool got = ntru_stream_read(this, &payload);
    ends_call(payload);  // Vitis runs it, so it must keep the rules.
    return got;
  }
};

template <class Payload>
class Out {
  static_assert(sizeof(Payload) > 0, "the debug information must describe the payload");

 public:
  void write(const Payload& payload) { ntru_stream_write(this, &payload); }
};

template <class Payload>
class Channel : public In<Payload>, public Out<Payload> {};

/// A RAM of its own, and two counters that wrap.
template <int Bits, int Depth>
class LocalFifo {
  static_assert(Bits <= 64, "a local FIFO's word is a C++ integer");
  static constexpr int kRowBits = 32 - __builtin_clz((Depth - 1) | 1);

 public:
  ap_uint<Bits> head = 0;

  void step(bool pop, bool push, const ap_uint<Bits>& word) {
    if (pop) {
      head = ntru_fifo_read(this, Bits, 1 << kRowBits, read_at_);
      read_at_ = read_at_ + 1;
    }
    if (push) {
      ntru_fifo_write(this, Bits, 1 << kRowBits, write_at_, word.range(Bits - 1, 0).to_uint64());
      write_at_ = write_at_ + 1;
    }
  }

 private:
  ap_uint<kRowBits> read_at_ = 0;
  ap_uint<kRowBits> write_at_ = 0;
};

namespace lower {

template <class Word>
struct Cell {
  operator Word() const {
    Word word;
    ntru_ram_read(ram, bank, row, &word);
    return word;
  }
  void operator=(const Word& word) { ntru_ram_write(ram, bank, row, &word); }
  void operator=(const Cell& other) { *this = other.operator Word(); }

  void* ram;
  int bank;
  unsigned row;
};

template <class Word>
struct Bank {
  Cell<Word> operator[](unsigned row) const { return {ram, bank, row}; }

  void* ram;
  int bank;
};

template <class Word, int BankCount, int RowCount, bool InBlockRam>
struct Ram {
  static_assert(sizeof(Word) > 0, "the debug information must describe the word");
  Bank<Word> operator[](int bank) { return {this, bank}; }
};

template <class Word, int BankCount, int RowCount, bool InBlockRam, class Table>
struct Rom {
  static_assert(sizeof(Word) > 0, "the debug information must describe the word");
  const Word operator[](unsigned row) {
    Word word;
    ntru_rom_read(this, &detail::Constant<Table>::kContents, row, &word);
    return word;
  }
};

template <class Stage, class... Arguments>
void ignore(Arguments&... /*arguments*/) {}

template <class Stage>
void construct(Stage& stage) {
  new (&stage) Stage;
}

template <class Stage, class... Ports>
void step(Stage& stage, Ports&... ports) {
  stage.step(ports...);
}

/// The two functions of a stage that the lowering runs.
template <class Stage, class... Ports>
struct Entry {
  // sizeof completes the type of a port that the step never touches, for the debug information.
  using Completed = void(char (&... ports)[sizeof(Ports)]);

  void (*construct)(Stage&);
  void (*step)(Stage&, Ports&...);
};

template <class Stage, class Owner, class... Ports>
constexpr Entry<Stage, Ports...> entry(void (Owner::* /*step*/)(Ports&...)) {
  return {&construct<Stage>, &step<Stage, Ports...>};
}

template <class Stage>
constexpr auto entry() {
  return entry<Stage>(&Stage::step);
}

}  // namespace lower

template <class Shape>
using Banks =
    lower::Ram<typename Shape::Word, Shape::kBanks, Shape::kRows, Shape::kKind == RamKind::kBlock>;
template <class Table>
using Rom =
    lower::Rom<typename Table::Word, 1, Table::kRows, Table::kKind == RamKind::kBlock, Table>;

}  // namespace ntru
