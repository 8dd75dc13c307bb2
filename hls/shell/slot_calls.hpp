// The framing of calls that are one stream of chunks, with no regard for word boundaries. A chunk
// is `Design::kChunkSlots` slots of 16 bits, at most four.
//
// Zeros fill the last word of such a stream, and the END word follows.
#pragma once

#include "../lib/packing.hpp"
#include "envelope.hpp"

namespace ntru {

template <class Design>
using Chunk = Item<Design::kChunkSlots * protocol::kSlotBits>;

/// Cuts a call into chunks if `Design::is_slot_call` holds for its first opcode, and passes any
/// other on. The chunks' end token is flawed if the checksum is wrong, or the last word does not
/// hold one.
template <class Design>
class CallRouter {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Beat<Design>>& commands, Out<Beat<Design>>& words, Out<Chunk<Design>>& chunks) {
    NTRU_INLINE
    const Beat<Design>& beat = beat_.token;
    const bool passing = beat_.present && decided_ && (beat.end || !in_chunks_);
    const bool cutting = beat_.ready() && in_chunks_;
    const bool at_last_chunk = chunk_ == kChunks - 1;

    Chunk<Design> chunk;
    chunk.value = select_field<Design::kBusBits / kChunks, kChunks>(beat.word, chunk_);
    chunk.flawed = !checksum_.is_zero() || !closed_;
    chunk.end = passing && !chunks_ended_;
    if (cutting || chunk.end) chunks.write(chunk);
    if (passing) words.write(beat);
    chunks_ended_ = chunks_ended_ || chunk.end;
    done = passing && beat.end;

    if (cutting) chunk_ = at_last_chunk ? 0 : int(chunk_) + 1;
    const int opcode = protocol::Operation::get(beat.word);
    if (cutting && at_last_chunk) {
      checksum_.add(beat.word);
      closed_ = opcode == protocol::kEnd;
    }
    if (beat_.present && !decided_) {
      in_chunks_ = !beat.end && Design::is_slot_call(opcode);
      decided_ = true;
    }
    beat_.refill(commands, passing || (cutting && at_last_chunk));
  }

 private:
  static constexpr int kChunks = Design::kSlots / Design::kChunkSlots;

  Held<Beat<Design>> beat_;
  bool decided_ = false;
  bool in_chunks_ = false;
  bool chunks_ended_ = false;
  bool closed_ = false;
  UpTo<kChunks - 1> chunk_ = 0;
  RunningChecksum<Design::kBusBits> checksum_;
};

/// A part of the parser of such a call, which shows it each chunk that it takes.
template <class Design>
class SlotEnvelope {
 public:
  void fail(protocol::Status fault) {
    NTRU_INLINE
    status_.fail(fault);
  }

  /// The trailer is all that follows the content: the rest of its last word, and the END word.
  void take(bool ended, bool in_trailer) {
    NTRU_INLINE
    if (ended && !in_trailer) fail(protocol::kTruncated);
    if (ended || !in_trailer) return;
    if (trailer_chunks_ == 2 * kChunks - 1) fail(protocol::kTrailingWords);
    trailer_chunks_ = trailer_chunks_ + 1;
  }

  StatusCode verdict(const Chunk<Design>& end_token) const {
    NTRU_INLINE
    return status_.verdict(trailer_chunks_ >= kChunks, !end_token.flawed);
  }

 private:
  static constexpr int kChunks = Design::kSlots / Design::kChunkSlots;

  CallStatus status_;
  UpTo<2 * kChunks - 1> trailer_chunks_ = 0;
};

/// Makes result words of chunks.
template <class Design>
using ChunkPacker = WordPacker<Design::kChunkSlots * protocol::kSlotBits,
                               Design::kSlots / Design::kChunkSlots, Beat<Design>>;

}  // namespace ntru
