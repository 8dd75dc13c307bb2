// From the padded text M = b || length || message || zeros to the index generator's seed, which is
// OID || message || b || the start of h.
#pragma once

#include "expansion.hpp"

namespace ntru {
namespace sves {

/// The zeros go on as bytes that are not present, so its clocks say nothing of the length.
class SeedAssembler {
  static constexpr int kConstantsRow = 64;  // b lies below.

 public:
  using Ram = RamShape<Byte, 1, kConstantsRow + kOidBytes + kMaxSeedPart, RamKind::kBlock>;
  bool done = false;

  /// `copies` gets the text, but in decryption not its b. `flaws` says whether the text came
  /// flawed, its length is too large, or its zeros are not zeros.
  void step(Banks<Ram>& ram, In<Suite>& suite, In<Item<8>>& constants, In<Item<8>>& texts,
            Out<SeedByte>& seeds, Out<Item<8>>& copies, Out<Signal>& flaws) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const Item<8>& text = text_.token;
    const bool in_text = phase_ == kB || phase_ == kLength || phase_ == kMessage;
    const bool taking = in_text && text_.ready();
    const bool learning = phase_ == kConstants && constant_.ready();
    const bool reciting = phase_ == kOid || phase_ == kSeedB || phase_ == kSeedH;
    done = phase_ == kB && text_.ended() && constant_.ended() && !staged_;

    SeedByte byte = leaving_;
    if (from_ram_) byte.value = stored_;
    byte.end = done;
    Signal signal;
    signal.flawed = flawed_;
    signal.end = done;
    if (staged_ || done) seeds.write(byte);
    if ((staged_ && byte.last) || done) flaws.write(signal);
    if (done || (taking && !(phase_ == kB && suite_.decrypting))) copies.write(text);

    const bool at_last_row = row_ == last_row_;
    staged_ = reciting || (taking && phase_ == kMessage);
    from_ram_ = reciting;
    leaving_.value = text.value;
    leaving_.present = reciting || unsent_ != 0;
    leaving_.last = phase_ == kSeedH && at_last_row;
    if (reciting) stored_ = ram[0][row_];
    if (learning || (taking && phase_ == kB)) {
      ram[0][row_] = learning ? constant_.token.value : text.value;
    }

    if (taking) check(text);
    if (learning || taking || reciting) row_ = row_ + 1;
    if (phase_ == kConstants) {
      if (constant_.ended() || (learning && constant_.token.last)) open(kB, 0, suite_.b_bytes);
    } else if (taking || reciting) {
      advance(at_last_row, text.last);
    }
    constant_.refill(constants, learning);
    text_.refill(texts, taking);
  }

 private:
  enum Phase { kConstants, kB, kOid, kLength, kMessage, kSeedB, kSeedH };

  void open(Phase phase, unsigned row, unsigned rows) {
    NTRU_INLINE
    phase_ = phase;
    row_ = row;
    last_row_ = row + rows - 1;
  }

  void advance(bool at_last_row, bool at_last_byte) {
    NTRU_INLINE
    if (phase_ == kLength) {
      phase_ = kMessage;
    } else if (phase_ == kMessage) {
      if (at_last_byte) open(kSeedB, 0, suite_.b_bytes);
    } else if (!at_last_row) {
      return;
    } else if (phase_ == kB) {
      open(kOid, kConstantsRow, kOidBytes);
    } else if (phase_ == kOid) {
      phase_ = kLength;
    } else if (phase_ == kSeedB) {
      open(kSeedH, kConstantsRow + kOidBytes, suite_.h_bytes);
    } else if (suite_.key_each) {
      open(kConstants, kConstantsRow, 0);
    } else {
      open(kB, 0, suite_.b_bytes);
    }
  }

  void check(const Item<8>& text) {
    NTRU_INLINE
    if (phase_ == kLength) {
      flawed_ = text.value > suite_.max_length;
      unsent_ = flawed_ ? Byte(0) : text.value;
    } else if (phase_ == kMessage) {
      flawed_ = flawed_ || (unsent_ == 0 && text.value != 0) || (text.last && text.flawed);
      if (unsent_ != 0) unsent_ = unsent_ - 1;
    }
  }

  Configuration suite_;
  Held<Item<8>> constant_;
  Held<Item<8>> text_;
  UpTo<kSeedH> phase_ = kConstants;
  ap_uint<7> row_ = kConstantsRow;
  ap_uint<7> last_row_ = 0;
  Byte unsent_ = 0;  // of the message
  bool flawed_ = false;

  bool staged_ = false;
  bool from_ram_ = false;
  SeedByte leaving_;
  Byte stored_ = 0;
};

/// From the texts to encrypt, or from decryption's candidates, to seeds.
template <class Design>
void seed_graph(Channel<Suite>& suite, Channel<Item<8>>& constants, Channel<Chunk<Design>>& packed,
                Channel<Item<8>>& candidates, Channel<SeedByte>& seeds, Channel<Item<8>>& copies,
                Channel<Signal>& flaws) {
  using Unpacker = Gearbox<Design::kValues * protocol::kSlotBits, 8, TextByteCount>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Suite, for_unpacker, 4);
  NTRU_CHANNEL(Suite, for_assembler, 4);
  NTRU_CHANNEL(Item<8>, given, 4);
  NTRU_CHANNEL(Item<8>, texts, 32);

  NTRU_STAGE(settings, SuiteFanOut<2>, suite, for_unpacker, for_assembler);
  NTRU_STAGE(unpacker, Unpacker, for_unpacker, packed, given);
  NTRU_STAGE(merge, Merge<Item<8>>, given, candidates, texts);
  NTRU_STAGE(assembler, SeedAssembler, for_assembler, constants, texts, seeds, copies, flaws);
}

}  // namespace sves
}  // namespace ntru
