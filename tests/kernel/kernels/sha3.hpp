// SHA3-256 alone. A command is a word of a message: its value, its count of bytes and `last`, a
// limb each. A result is a word of a digest, and `last`.
#include "lib/sha3.hpp"

namespace ntru {

struct Source {
  using Ram = NoRam;
  bool done = false;

  void step(In<Word>& commands, Out<Sha3Word>& words) {
    NTRU_INLINE
    Word command;
    if (!commands.read_nb(command)) return;
    Sha3Word word;
    word.value = get_field<64>(command.word, 0);
    word.bytes = get_field<4>(command.word, 64);
    word.last = get_bit(command.word, 128);
    word.end = done = command.end;
    words.write(word);
  }
};

template <class>
void graph(Channel<Word>& commands, Channel<WordCount>& result_count, Channel<Word>& results) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(Sha3Word, words, 4);
  NTRU_CHANNEL(Item<64>, digests, 4);
  NTRU_STAGE(source, Source, commands, words);
  NTRU_STAGE(hash, Sha3, words, digests);
  NTRU_STAGE(sink, Sink<64>, result_count, digests, results);
}

}  // namespace ntru
