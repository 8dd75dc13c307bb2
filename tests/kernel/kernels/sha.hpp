// A hash, its padding and its digests alone. The test defines HASH and kDigestSize.
//
// A command is one byte of a padded message: its value (zero in the padding), its position and the
// message's length. A result is one byte of a digest.
#include "lib/sha1.hpp"
#include "lib/sha256.hpp"
#include "shell/tokens.hpp"

namespace ntru {

struct Design : Sizes<512, 16, 8> {};

struct Forwards {
  using Settings = Signal;
  static unsigned size(const Signal& /*settings*/) {
    NTRU_INLINE
    return kDigestSize;
  }
  static bool backwards(const Signal& /*settings*/) {
    NTRU_INLINE
    return false;
  }
};

struct Starter {
  using Ram = NoRam;
  bool done = false;

  void step(In<WordCount>& result_count, Out<Signal>& settings) {
    NTRU_INLINE
    WordCount unused;
    Signal signal;
    signal.end = done = result_count.read_nb(unused);
    if (done) settings.write(signal);
  }
};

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
    HashWord flags;
    flags.plan.emit = flags.plan.restarts = position / kBlockBytes == last_block_of(length);
    flags.end = done = got && beat.end;
    const Byte padding = padding_at(position, length, flags.plan.emit);
    builder.step(words, got, get_field<8>(beat.word, 0) | padding, flags);
  }
};

struct Reporter {
  using Ram = NoRam;
  bool done = false;

  void step(In<DigestByte>& digests, Out<Beat<Design>>& results) {
    NTRU_INLINE
    DigestByte item;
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
  NTRU_CHANNEL(Signal, settings, 4);
  NTRU_CHANNEL(HashWord, words, 32);
  NTRU_CHANNEL(DigestPair, pairs, 4);
  NTRU_CHANNEL(DigestByte, digests, 4);
  NTRU_STAGE(starter, Starter, result_count, settings);
  NTRU_STAGE(padder, Padder, commands, words);
  NTRU_STAGE(hash, HASH, words, pairs);
  NTRU_STAGE(reader, DigestReader<Forwards>, settings, pairs, digests);
  NTRU_STAGE(reporter, Reporter, digests, results);
}

}  // namespace ntru
