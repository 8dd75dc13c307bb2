// The end of an operation: deciding what leaves the chip.
#pragma once

#include "tokens.hpp"

namespace ntru {
namespace sves {

/// Sends each operation's result, and then a chunk that is 1 if it failed. All of decryption's
/// failures take the same path: the length and the message leave as zeros.
template <class Design>
class ReleaseGate {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Suite>& suite, In<Chunk<Design>>& chunks, In<Signal>& text_flaws,
            In<Signal>& list_flaws, In<Signal>& outcomes, Out<Chunk<Design>>& results) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const bool passing = chunk_.ready() && !passed_ && (decided_ || !suite_.decrypting);
    const bool deciding = !decided_ && text_flaw_.ready() && list_flaw_.ready() && outcome_.ready();
    const bool flagging = decided_ && passed_;
    done =
        !decided_ && chunk_.ended() && text_flaw_.ended() && list_flaw_.ended() && outcome_.ended();

    Chunk<Design> result;
    if (!passed_ && !(failed_ && suite_.decrypting)) result.value = chunk_.token.value;
    if (passed_) set_field<1>(result.value, 0, failed_);
    result.end = done;
    if (passing || flagging || done) results.write(result);

    if (deciding) {
      failed_ = text_flaw_.token.flawed || list_flaw_.token.flawed || outcome_.token.flawed;
    }
    decided_ = deciding || (decided_ && !flagging);
    passed_ = (passing && chunk_.token.last) || (passed_ && !flagging);
    chunk_.refill(chunks, passing);
    text_flaw_.refill(text_flaws, deciding);
    list_flaw_.refill(list_flaws, deciding);
    outcome_.refill(outcomes, deciding);
  }

 private:
  Configuration suite_;
  bool decided_ = false;
  bool passed_ = false;
  bool failed_ = false;
  Held<Chunk<Design>> chunk_;
  Held<Signal> text_flaw_;
  Held<Signal> list_flaw_;
  Held<Signal> outcome_;
};

/// From ciphertexts or messages, and all that speaks against them, to the result's chunks.
template <class Design>
void release_graph(Channel<Suite>& suite, Channel<Chunk<Design>>& encrypted,
                   Channel<Item<8>>& messages, Channel<Signal>& text_flaws,
                   Channel<Signal>& list_flaws, Channel<Signal>& outcomes,
                   Channel<Chunk<Design>>& results) {
  using Packer = Gearbox<8, Design::kValues * protocol::kSlotBits, MessageChunkCount>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Suite, for_packer, 4);
  NTRU_CHANNEL(Suite, for_gate, 4);
  NTRU_CHANNEL(Chunk<Design>, decrypted, 4);
  NTRU_CHANNEL(Chunk<Design>, chunks, 32);

  NTRU_STAGE(settings, SuiteFanOut<2>, suite, for_packer, for_gate);
  NTRU_STAGE(packer, Packer, for_packer, messages, decrypted);
  NTRU_STAGE(merge, Merge<Chunk<Design>>, encrypted, decrypted, chunks);
  NTRU_STAGE(gate, ReleaseGate<Design>, for_gate, chunks, text_flaws, list_flaws, outcomes,
             results);
}

}  // namespace sves
}  // namespace ntru
