// SHA-256 and its padding alone. A command is one byte of a padded message: its value
// (zero in the padding), its position and the message's length. A result is one byte of a digest.
#include "lib/sha256.hpp"
#include "shell/tokens.hpp"

namespace ntru {

struct Design : Sizes<512, 16, 8> {};

struct Padder {
  using Ram = NoRam;
  bool done = false;
  WordBuilder builder;

  void step(In<Beat<Design>>& commands, Out<HashWord>& words) {
    NTRU_INLINE
    Beat<Design> beat;
    const bool got = commands.read_nb(beat);
    const unsigned position = get_field<16>(beat.word, 64);
    const unsigned length = get_field<16>(beat.word, 128);
    BlockPlan plan;
    plan.opens = position < kBlockBytes;
    plan.emit = position / kBlockBytes == last_block_of(length);
    done = got && beat.end;
    builder.step(words, got, get_field<8>(beat.word, 0) | padding_at(position, length), plan, done);
  }
};

struct Reporter {
  using Ram = NoRam;
  bool done = false;

  void step(In<WordCount>& result_count, In<Item<8>>& digests, Out<Beat<Design>>& results) {
    NTRU_INLINE
    WordCount unused;
    result_count.read_nb(unused);
    Item<8> item;
    if (!digests.read_nb(item)) return;
    Beat<Design> beat;
    set_field<8>(beat.word, 0, item.value);
    beat.end = done = item.end;
    results.write(beat);
  }
};

template <class>
void graph(Channel<Beat<Design>>& commands, Channel<WordCount>& result_count,
           Channel<Beat<Design>>& results) {
  NTRU_CHANNEL(HashWord, words, 32);
  NTRU_CHANNEL(Item<8>, digests, 4);
  NTRU_STAGE(padder, Padder, commands, words);
  NTRU_STAGE(hash, Sha256<Kept::kDigest>, words, digests);
  NTRU_STAGE(reporter, Reporter, result_count, digests, results);
}

}  // namespace ntru
