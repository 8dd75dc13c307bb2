// The sort alone, for batches of kCount keys. A command is a key; a result is a key, and `last`.
#include "lib/sort.hpp"

namespace ntru {

struct Source {
  using Ram = NoRam;
  bool done = false;

  void step(In<Word>& commands, Out<Item<32>>& keys) {
    NTRU_INLINE
    Word command;
    if (!commands.read_nb(command)) return;
    Item<32> key;
    key.value = get_field<32>(command.word, 0);
    key.end = done = command.end;
    keys.write(key);
  }
};

template <class>
void graph(Channel<Word>& commands, Channel<WordCount>& result_count, Channel<Word>& results) {
  NTRU_DATAFLOW
  using Sort = Sorter<32, kCount>;
  NTRU_CHANNEL(Item<32>, keys, 4);
  NTRU_CHANNEL(Item<32>, sorted, 4);
  NTRU_STAGE(source, Source, commands, keys);
  NTRU_STAGE(sort, Sort, keys, sorted);
  NTRU_STAGE(sink, Sink<32>, result_count, sorted, results);
}

}  // namespace ntru
