// A graph that uses each construct of the subset. It gives one result for each command.
namespace ntru {

enum class Mode : unsigned char { kAdd, kSubtract, kHold, kSwap, kClear };

struct Item {
  Mode mode = Mode::kAdd;
  signed char delta = 0;
  ap_uint<5> grid[2][2] = {};
  ap_uint<70> wide = 0;
  bool end = false;
};

constexpr short kPrimes[] = {2, -3, 5, -7};

inline Mode mode_of(unsigned code) {
  NTRU_INLINE
  switch (code) {
    case 0:
    case 5:
      return Mode::kSubtract;
    case 1:
      return Mode::kHold;
    case 2:
      return Mode::kSwap;
    case 7:
      return Mode::kClear;
    default:
      return Mode::kAdd;
  }
}

struct Unpack {
  using Ram = NoRam;
  bool done = false;

  void step(In<WordCount>& count, In<Word>& commands, Out<Item>& items) {
    NTRU_INLINE
    WordCount ignored;
    count.read_nb(ignored);
    Word beat;
    if (!commands.read_nb(beat)) return;
    Item item;
    item.mode = mode_of(get_field<3>(beat.word, 0));
    item.delta = static_cast<signed char>(get_field<8>(beat.word, 64));
    int low = 120;  // The fields straddle two limbs.
    for (auto& row : item.grid) {
      NTRU_UNROLL
      for (auto& cell : row) {
        NTRU_UNROLL
        cell = get_field<5>(beat.word, low += 5);
      }
    }
    set_field<60>(item.wide, 10, beat.word.range(259, 200).to_uint64());
    item.end = done = beat.end;
    items.write(item);
  }
};

/// Rests for 200 clocks in every 512, so that the FIFOs on both sides fill and empty.
struct Pause {
  using Ram = NoRam;
  bool done = false;
  ap_uint<9> clock = 0;

  void step(In<Item>& early, Out<Item>& late) {
    NTRU_INLINE
    clock = clock + 1;
    Item item;
    // One call site with two ways in.
    if ((clock < 100 || clock >= 300) && early.read_nb(item)) {
      late.write(item);
      done = item.end;
    }
  }
};

struct Counters {
  Counters() {
    NTRU_INLINE
    NTRU_REGISTERS(pair)
  }

  int total = -5;
  ap_uint<13> pair[2] = {1, 2};
};

inline int spoil_copy(Item copy) {
  NTRU_INLINE
  copy.delta = static_cast<signed char>(copy.delta / 4);
  return copy.delta;
}

template <RamKind Kind>
struct Delay {
  using Ram = RamShape<ap_uint<70>, 2, 24, Kind>;
  bool done = false;
  ap_uint<5> row = 0;
  bool warm = false;
  ap_uint<70> first = 1, second = 2;

  void step(Banks<Ram>& ram, In<Item>& early, Out<Item>& late) {
    NTRU_INLINE
    Item item;
    if (!early.read_nb(item)) return;
    const ap_uint<70> incoming = item.wide, passed_on = first;
    item.wide = second;
    late.write(item);
    done = item.end;
    const ap_uint<5> old_row = row >= 12 ? row - 12 : row + 12;
    if (warm) first = ram[0][old_row];
    if (warm && item.delta < 0) second = ram[1][old_row];
    if (item.mode == Mode::kClear) second = 2;
    ram[0][row] = incoming;
    ram[1][row] = passed_on;
    warm = warm || row == 12;
    row = row == 23 ? 0 : row + 1;
  }
};

struct Compute : Counters {
  using Ram = NoRam;
  bool done = false;
  Mode last = Mode::kHold;
  ap_uint<96> fields = 0;

  int signed_delta(const Item& item) const {
    NTRU_INLINE
    switch (item.mode) {  // No default: the way past the cases is undefined.
      case Mode::kSubtract:
        return -item.delta;
      case Mode::kAdd:
        return item.delta;
      case Mode::kHold:
      case Mode::kSwap:
      case Mode::kClear:
        return 0;
    }
  }

  void step(In<Item>& items, Out<Word>& results) {
    NTRU_INLINE
    Item item;
    if (!items.read_nb(item)) return;
    const int spoiled = spoil_copy(item);
    total += signed_delta(item);
    switch (item.mode) {
      case Mode::kClear:
        total = -5;
        if (last == Mode::kAdd) break;
        // Falls through.
      case Mode::kSwap:
        (item.delta < 0 ? pair[0] : pair[1]) = item.grid[0][1] * item.grid[1][0] + pair[0];
        break;
      default:
        break;
    }
    const Counters& counters = *this;
    const auto weigh = [&](int index) {
      NTRU_INLINE
      return kPrimes[index] * item.grid[index / 2][index % 2];
    };
    const bool skipped[] = {false, true, false, false};
    NTRU_REGISTERS(skipped)
    int weighed = 0;
    int index = -1;
    while (index < 3) {
      NTRU_UNROLL
      ++index;
      if (skipped[index] || item.grid[0][0] == index) continue;
      weighed += weigh(index);
    }
    if (last == Mode::kAdd) set_field<8>(fields, 60, spoiled);
    if (last == Mode::kSwap) set_field<9>(fields, 3, weighed);
    last = item.mode;

    Word beat;
    set_field<32>(beat.word, 0, counters.total);
    set_field<32>(beat.word, 32, weighed);
    set_field<13>(beat.word, 64, item.delta % 2 != 0 ? pair[0] : pair[1]);
    set_field<60>(beat.word, 128, item.wide.range(69, 10).to_uint64());
    set_field<64>(beat.word, 192, fields.range(63, 0).to_uint64());
    set_field<32>(beat.word, 256, fields.range(95, 64).to_uint64());
    beat.end = done = item.end;
    results.write(beat);
  }
};

template <class Design>
void graph(Channel<Word>& commands, Channel<WordCount>& result_count, Channel<Word>& results) {
  NTRU_CHANNEL(Item, deep, 128);
  NTRU_CHANNEL(Item, paused, 8);
  NTRU_CHANNEL(Item, delayed, 4);
  NTRU_CHANNEL(Item, items, 32);
  NTRU_STAGE(unpack, Unpack, result_count, commands, deep);
  NTRU_STAGE(pause, Pause, deep, paused);
  NTRU_STAGE(in_block, Delay<RamKind::kBlock>, paused, delayed);
  NTRU_STAGE(in_luts, Delay<RamKind::kLut>, delayed, items);
  NTRU_STAGE(compute, Compute, items, results);
}

}  // namespace ntru
