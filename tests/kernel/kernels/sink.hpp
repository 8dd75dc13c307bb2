// The last stage of a part's bench. A result has an item's value in limb 0 and `last` in limb 1.
#include "lib/streams.hpp"

namespace ntru {

template <int Bits>
struct Sink {
  using Ram = NoRam;
  bool done = false;

  void step(In<WordCount>& result_count, In<Item<Bits>>& items, Out<Word>& results) {
    NTRU_INLINE
    WordCount unused;
    result_count.read_nb(unused);
    Item<Bits> item;
    if (!items.read_nb(item)) return;
    Word result;
    set_field<Bits>(result.word, 0, item.value.range(Bits - 1, 0).to_uint64());
    set_field<1>(result.word, 64, item.last);
    result.end = done = item.end;
    results.write(result);
  }
};

}  // namespace ntru
