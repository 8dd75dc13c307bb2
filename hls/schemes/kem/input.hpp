// The way in: from a call's words to the parts of each operation, each on its own channel.
//
// Later stages trust what they get. A stream that stops early is completed with zeros up to the end
// of its record, so every stage sees a mode, whole operations, each with its key, and an end.
#pragma once

#include "../../lib/sha3.hpp"
#include "../../shell/envelope.hpp"
#include "point.hpp"

namespace ntru {
namespace kem {

/// The parts of a record, in order: the first three to encapsulate, the others to decapsulate.
enum Part { kPublicKey, kBlindingCoins, kMessageCoins, kPrivateKey, kRejectionKey, kCiphertext };

struct PartWord : Word {
  UpTo<kCiphertext> part = kPublicKey;
};

/// Checks the framing, and repeats the first record's key for those that have none.
template <class Design>
class CommandParser {
  static constexpr int kKeyWords = larger(Design::kDenseWords, Design::kOctets + kSecretWords);
  static constexpr int kMostWords = larger(Design::kDenseWords, Design::kMessageCoinWords);

 public:
  using Ram = RamShape<ap_uint<kWordBits>, 1, kKeyWords, RamKind::kBlock>;
  bool done = false;

  void step(Banks<Ram>& key, In<Beat<Design>>& commands, Out<Mode>& mode, Out<PartWord>& words,
            Out<StatusCode>& verdict) {
    NTRU_INLINE
    PartWord sent = word_;
    if (repeated_) sent.value = fetched_;
    if (has_word_) words.write(sent);
    if (has_word_ && word_.end) verdict.write(envelope_.verdict());
    done = has_word_ && word_.end;

    const ap_uint<kWordBits> given = beat_.token.word;
    const int opcode = protocol::Operation::get(given);
    const bool ended = beat_.ended();
    const bool repeating = in_records_ && in_key_ && has_key_;
    const bool moving = repeating || (in_records_ && beat_.present);
    const bool taking = beat_.ready() && !repeating;

    Mode chosen;
    chosen.decapsulating = opcode == protocol::kDecapsulate;
    if (beat_.present && !announced_) mode.write(chosen);
    announced_ = announced_ || beat_.present;

    word_.value = ended ? ap_uint<kWordBits>(0) : given;
    word_.part = part_;
    word_.last = left_ == 0;
    word_.end = ended && !in_records_;
    has_word_ = moving || word_.end;
    repeated_ = repeating;
    if (repeating) fetched_ = key[0][key_row_];
    if (moving && in_key_ && !repeating) key[0][key_row_] = word_.value;

    const bool at_header = !in_records_;
    const bool first = envelope_.at_start();
    if (moving) advance(ended);
    if (taking && envelope_.admit(given, at_header) && at_header) open(given, first);
    beat_.refill(commands, taking);
  }

 private:
  static unsigned words_of(int part) {
    NTRU_INLINE
    if (part == kBlindingCoins || part == kPrivateKey) return Design::kOctets;
    if (part == kMessageCoins) return Design::kMessageCoinWords;
    return part == kRejectionKey ? int(kSecretWords) : int(Design::kDenseWords);
  }

  void open(const ap_uint<kWordBits>& header, bool first) {
    NTRU_INLINE
    const int opcode = protocol::Operation::get(header);
    const bool decapsulating = opcode == protocol::kDecapsulate;
    if (!first || (!decapsulating && opcode != protocol::kEncapsulate)) {
      envelope_.fail(protocol::kBadOpcode);
    } else if (protocol::SetN::get(header) != Design::kN) {
      envelope_.fail(protocol::kBadRing);
    } else {
      in_records_ = protocol::Records::get(header) != 0;
    }
    records_ = protocol::Records::get(header);
    key_each_ = protocol::KeyEach::get(header) != 0;
    enter(decapsulating ? kPrivateKey : kPublicKey);
  }

  void advance(bool ended) {
    NTRU_INLINE
    key_row_ = in_key_ ? int(key_row_) + 1 : 0;
    if (left_ != 0) {
      left_ = left_ - 1;
    } else if (part_ != kMessageCoins && part_ != kCiphertext) {
      enter(part_ + 1);
    } else {
      in_records_ = !ended && records_ != 1;
      records_ = records_ - 1;
      has_key_ = !key_each_;
      enter(part_ == kCiphertext ? kPrivateKey : kPublicKey);
    }
  }

  void enter(UpTo<kCiphertext> part) {
    NTRU_INLINE
    part_ = part;
    left_ = words_of(part) - 1;
    in_key_ = part == kPublicKey || part == kPrivateKey || part == kRejectionKey;
  }

  Held<Beat<Design>> beat_;
  Envelope<kWordBits> envelope_;
  bool announced_ = false;

  bool in_records_ = false;
  ap_uint<12> records_ = 0;
  UpTo<kCiphertext> part_ = kPublicKey;
  UpTo<kMostWords + kSecretWords> left_ = 0;  // of the part's words, after the next

  bool key_each_ = false;
  bool has_key_ = false;
  bool in_key_ = false;
  UpTo<kKeyWords> key_row_ = 0;

  bool has_word_ = false;
  PartWord word_;
  bool repeated_ = false;
  ap_uint<kWordBits> fetched_ = 0;
};

/// Sends each part where it is used. A private key's four polynomials go separate ways.
template <class Design>
struct Dispatcher {
  using Ram = NoRam;
  bool done = false;

  void step(In<PartWord>& words, Out<Word>& dense, Out<Word>& blinding_coins,
            Out<Word>& message_coins, Out<Octet<2>>& f, Out<Octet<2>>& k, Out<Octet<2>>& hq,
            Out<Octet<4>>& f_and_g, Out<Sha3Word>& rejections) {
    NTRU_INLINE
    PartWord given;
    if (!words.read_nb(given)) return;
    const Word& word = given;
    const bool in_ciphertext = given.part == kCiphertext;
    done = word.end;

    if (done || given.part == kPublicKey || in_ciphertext) dense.write(word);
    if (done || given.part == kBlindingCoins) blinding_coins.write(word);
    if (done || given.part == kMessageCoins) message_coins.write(word);
    if (done || given.part == kPrivateKey) {
      f.write(octet<2>(word, protocol::KeyF()));
      k.write(octet<2>(word, protocol::KeyK()));
      hq.write(octet<2>(word, protocol::KeyHq()));
      f_and_g.write(octet<4>(word, protocol::KeyF()));
    }

    Sha3Word hashed;
    hashed.value = word.value;
    hashed.bytes = (Design::kDenseBytes - 1) % kWordBytes + 1;
    hashed.last = word.last && in_ciphertext;
    hashed.end = word.end;
    if (done || given.part == kRejectionKey || in_ciphertext) rejections.write(hashed);
  }

 private:
  /// `Bits` of each byte, from that field upwards.
  template <int Bits, int Low>
  static Octet<Bits> octet(const Word& word, Field<Low, 2> /*field*/) {
    NTRU_INLINE
    Octet<Bits> picked;
    for (int slot = 0; slot < 8; ++slot) {
      NTRU_UNROLL
      set_field<Bits>(picked.value, Bits * slot, get_field<Bits>(word.value, 8 * slot + Low));
    }
    picked.last = word.last;
    picked.end = word.end;
    return picked;
  }
};

template <class Design>
void input_graph(Channel<Beat<Design>>& commands, Channel<Mode>& mode, Channel<Word>& dense,
                 Channel<Word>& blinding_coins, Channel<Word>& message_coins, Channel<Octet<2>>& f,
                 Channel<Octet<2>>& k, Channel<Octet<2>>& hq, Channel<Octet<4>>& f_and_g,
                 Channel<Sha3Word>& rejections, Channel<StatusCode>& verdict) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(PartWord, words, 4);

  NTRU_STAGE(parser, CommandParser<Design>, commands, mode, words, verdict);
  NTRU_STAGE(dispatcher, Dispatcher<Design>, words, dense, blinding_coins, message_coins, f, k, hq,
             f_and_g, rejections);
}

}  // namespace kem
}  // namespace ntru
