// A bench for one part of hls/lib. The test defines the graph `part`, from items to items.
//
// The first command is the settings. Each other command, and each result, is an item: its value in
// limb 0 and `last` in limb 1.
#include "lib/mod3.hpp"
#include "lib/packing.hpp"
#include "lib/rotator.hpp"
#include "lib/routing.hpp"

namespace ntru {

struct Setting {
  ap_uint<11> value = 0;
  bool end = true;
};

struct Given {
  using Settings = Setting;
  static unsigned of(const Setting& setting) { return setting.value; }
};

template <int Bits>
struct Source {
  using Ram = NoRam;
  bool done = false;
  bool started = false;

  void step(In<Word>& commands, Out<Setting>& settings, Out<Item<Bits>>& items) {
    Word command;
    if (!commands.read_nb(command)) return;
    Setting setting;
    setting.value = get_field<11>(command.word, 0);
    Item<Bits> item;
    item.value = get_field<Bits>(command.word, 0);
    item.last = get_bit(command.word, 64);
    item.end = done = command.end;
    started ? items.write(item) : settings.write(setting);
    started = true;
  }
};

/// For a part that is a function of one value and the setting.
template <unsigned (*Function)(unsigned, unsigned)>
struct Apply {
  using Ram = NoRam;
  bool done = false;
  Latched<Setting> setting;

  void step(In<Setting>& settings, In<Item<kFrom>>& in, Out<Item<kTo>>& out) {
    Item<kFrom> item;
    if (!setting.arrived(settings) || !in.read_nb(item)) return;
    Item<kTo> result;
    result.value = Function(item.value, setting.value);
    result.end = done = item.end;
    out.write(result);
  }
};

inline void part(Channel<Setting>& settings, Channel<Item<kFrom>>& in, Channel<Item<kTo>>& out);

template <class>
void graph(Channel<Word>& commands, Channel<WordCount>& result_count, Channel<Word>& results) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(Setting, settings, 4);
  NTRU_CHANNEL(Item<kFrom>, in, 4);
  NTRU_CHANNEL(Item<kTo>, out, 4);
  NTRU_STAGE(source, Source<kFrom>, commands, settings, in);
  NTRU_GRAPH(tested, part, settings, in, out);
  NTRU_STAGE(sink, Sink<kTo>, result_count, out, results);
}

}  // namespace ntru
