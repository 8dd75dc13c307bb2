// Sub-graphs two deep and held several times, around a stage with two RAMs and two ROMs.
namespace ntru {

struct Item {
  ap_uint<32> value = 0;
  bool end = false;
};

constexpr unsigned char kOrder[16] = {3, 14, 1, 5, 9, 2, 6, 15, 8, 7, 0, 13, 12, 4, 11, 10};

struct Order : RomShape<4, 16, RamKind::kLut> {
  static constexpr unsigned at(int row) { return kOrder[row]; }
};

/// Ends in many zeros, which clang lays out apart from the other words.
struct Cubes : RomShape<40, 300, RamKind::kBlock> {
  static constexpr unsigned long long at(int row) {
    return row < 200 ? 65537ULL * row * row * row : 0;
  }
};

struct Unpack {
  using Ram = NoRam;
  bool done = false;

  void step(In<WordCount>& count, In<Word>& commands, Out<Item>& items) {
    NTRU_INLINE
    WordCount ignored;
    count.read_nb(ignored);
    Word beat;
    if (!commands.read_nb(beat)) return;
    done = beat.end;
    items.write({get_field<32>(beat.word, 0), beat.end});
  }
};

struct Pack {
  using Ram = NoRam;
  bool done = false;

  void step(In<Item>& items, Out<Word>& results) {
    NTRU_INLINE
    Item item;
    if (!items.read_nb(item)) return;
    Word beat;
    set_field<32>(beat.word, 0, item.value);
    beat.end = done = item.end;
    results.write(beat);
  }
};

/// One ROM addresses a RAM, and the other RAM addresses a ROM.
struct Mixer {
  using Values = RamShape<ap_uint<32>, 1, 32, RamKind::kBlock>;
  using Bytes = RamShape<ap_uint<8>, 2, 32, RamKind::kLut>;
  using Ram = Memories<Values, Bytes, Order, Cubes>;
  bool done = false;
  bool warm = false;
  ap_uint<5> row = 0;
  ap_uint<4> shuffled = 0;
  ap_uint<8> byte = 0;
  ap_uint<32> old = 0;
  ap_uint<40> cube = 0;

  void step(Banks<Values>& values, Banks<Bytes>& bytes, Rom<Order>& order, Rom<Cubes>& cubes,
            In<Item>& early, Out<Item>& late) {
    NTRU_INLINE
    Item item;
    if (!early.read_nb(item)) return;
    late.write({item.value + old + get_field<32>(cube, 8), item.end});
    done = item.end;
    cube = cubes[byte + 40];
    if (warm && row % 16 >= 8) old = values[0][((row & 16) ^ 16) + shuffled];
    if (warm) byte = bytes[1][row ^ 16];
    shuffled = order[item.value % 16];
    values[0][row] = item.value;
    bytes[1][row] = item.value;
    warm = warm || row == 15;
    row = row + 1;
  }
};

template <int Depth>
void mix_twice(Channel<Item>& in, Channel<Item>& out) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(Item, middle, Depth);
  NTRU_STAGE(mixer, Mixer, in, middle);
  NTRU_STAGE(again, Mixer, middle, out);
}

inline void mix_four_times(Channel<Item>& early, Channel<Item>& late) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(Item, middle, 4);
  NTRU_GRAPH(left, mix_twice<4>, early, middle);
  NTRU_GRAPH(right, mix_twice<4>, middle, late);
}

template <class Design>
void graph(Channel<Word>& commands, Channel<WordCount>& result_count, Channel<Word>& results) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(Item, items, 4);
  NTRU_CHANNEL(Item, middle, 4);
  NTRU_CHANNEL(Item, mixed, 4);
  NTRU_STAGE(unpack, Unpack, result_count, commands, items);
  NTRU_GRAPH(outer, mix_four_times, items, middle);
  NTRU_GRAPH(deeper, mix_twice<8>, middle, mixed);
  NTRU_STAGE(pack, Pack, mixed, results);
}

}  // namespace ntru
