// From the index generator's bits to the lists of the blinding polynomial r.
//
// Every operation examines all the bits that it is given, so its clocks say nothing of r. The host
// gives so many that running out is out of the question; if it happened, the list would be flawed.
#pragma once

#include "../../lib/sha256.hpp"
#include "tokens.hpp"

namespace ntru {
namespace sves {

/// Numbers the draws of a call from 1.
using Stamp = UpTo<kMaxOperations*(kMaxIndexBlocks* kDigestBytes + 1)>;

struct Draw {
  ap_uint<kMaxIndexBits> position = 0;
  bool usable = false;
  bool last = false;  // It follows the operation's draws, and is not usable.
  bool end = false;
};

struct StampedDraw {
  Draw draw;
  Stamp previous = 0;  // the latest draw of the same position, or 0
};

inline bool ends_call(const StampedDraw& stamped) {
  NTRU_INLINE
  return stamped.draw.end;
}

/// Cuts the bits into values, highest first, rejects those that would be biased, and reduces the
/// others modulo N.
class IndexSampler {
 public:
  using Ram = NoRam;
  bool done = false;

  IndexSampler() {
    NTRU_INLINE
    NTRU_REGISTERS(line_)
    NTRU_REGISTERS(valid_)
    clear(valid_);
  }

  void step(In<Suite>& suite, In<Item<8>>& digests, Out<Draw>& draws) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    Draw leaving = line_[kQuotientBits];
    leaving.usable = leaving.usable && leaving.position < suite_.n;
    if (valid_[kQuotientBits]) draws.write(leaving);
    done = leaving.end;

    line_[0].usable = line_[0].usable && line_[0].position < suite_.index_limit;
    for (int i = 0; i < kQuotientBits; ++i) {
      NTRU_UNROLL
      const unsigned multiple = unsigned(suite_.n) << (kQuotientBits - 1 - i);
      const unsigned value = line_[i].position;
      if (value >= multiple) line_[i].position = value - multiple;
    }

    Draw draw;
    const UpTo<7> spare = filled_ - suite_.index_bits;
    draw.position = unsigned(bits_) >> unsigned(spare) & ((1U << unsigned(suite_.index_bits)) - 1);
    draw.usable = filled_ >= suite_.index_bits && filled_ != 0;
    draw.last = !draw.usable && spent_;
    Item<8> byte;
    if (draw.usable) {
      filled_ = spare;
    } else if (draw.last) {
      filled_ = 0;
      spent_ = false;
    } else if (digests.read_nb(byte)) {
      bits_ = unsigned(bits_) << 8 | unsigned(byte.value);
      filled_ = filled_ + 8;
      spent_ = byte.last;
      draw.end = byte.end;
    }
    shift_in(line_, draw);
    shift_in(valid_, draw.usable || draw.last || draw.end);
  }

 private:
  static constexpr int kQuotientBits = 4;  // In every set, 2^c is under 16 N.

  Configuration suite_;
  ap_uint<kMaxIndexBits + 7> bits_ = 0;
  UpTo<kMaxIndexBits + 7> filled_ = 0;
  bool spent_ = false;
  Draw line_[kQuotientBits + 1];
  bool valid_[kQuotientBits + 1];
};

/// Looks up when each position was last drawn. A table of stamps, unlike one of flags, needs no
/// clearing between factors, so what is written never depends on what was read.
template <class Engine>
class DuplicateFinder {
 public:
  using Ram = RamShape<Stamp, 1, Engine::kMaxN, RamKind::kBlock>;
  bool done = false;

  void step(Banks<Ram>& ram, In<Suite>& suite, In<Draw>& draws, Out<StampedDraw>& stamped_draws) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const Draw& next = next_.token;
    const bool clearing = cleared_ != suite_.n;
    const bool looking = next_.present && !clearing && settled_.expired() && pace_.expired();
    const bool repeats = draw_.usable && draw_.position == next.position;

    StampedDraw stamped;
    stamped.draw = draw_;
    stamped.previous = repeated_ ? stamp_ : previous_;
    if (looked_) stamped_draws.write(stamped);
    done = looked_ && draw_.end;

    if (looking && next.usable && !repeats) previous_ = ram[0][Position(next.position)];
    if (looked_) stamp_ = stamp_ + 1;
    if (clearing || (looked_ && draw_.usable)) {
      ram[0][clearing ? Position(cleared_) : Position(draw_.position)] = stamp_;
    }

    if (clearing) cleared_ = cleared_ + 1;
    if (looking) {
      repeated_ = repeats;
      draw_ = next;
    }
    looked_ = looking;
    settled_.step(clearing);
    pace_.step(looking);
    next_.refill(draws, looking);
  }

 private:
  using Position = typename Engine::Position;

  Configuration suite_;
  ap_uint<11> cleared_ = 0;
  Timer<NTRU_RAM_DISTANCE> settled_;
  // A draw is written a step after its look-up. At this pace only the draw just before can be too
  // fresh to read, and `repeats` covers that one.
  Timer<NTRU_RAM_DISTANCE / 2> pace_;

  Held<Draw> next_;
  bool looked_ = false;
  Draw draw_;
  bool repeated_ = false;
  Stamp previous_ = 0;
  Stamp stamp_ = 0;  // of the latest draw that was written
};

/// Fills each factor with the first positions that are new to it.
template <class Engine>
class IndexSelector {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Suite>& suite, In<StampedDraw>& stamped_draws, Out<Piece<Engine>>& lists,
            Out<Signal>& complete, Out<Signal>& flaws) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    StampedDraw stamped;
    const bool got = !scanned_ && stamped_draws.read_nb(stamped);
    const Draw& draw = stamped.draw;
    done = got && draw.end;
    if (got) stamp_ = stamp_ + 1;

    // If the draws ran out, skips make up the count.
    const bool is_new = got && draw.usable && stamped.previous <= before_factor_;
    const bool picking = wanting_ && (scanned_ || is_new);
    const bool closing = scanned_ && !wanting_;
    Piece<Engine> piece = cursor_.piece(suite_, scanned_ ? int(Engine::kSkip) : int(draw.position));
    piece.end = done;
    if (picking || done) lists.write(piece);

    Signal signal;
    signal.flawed = ran_out_;
    signal.end = done;
    if (closing || done) {
      complete.write(signal);
      flaws.write(signal);
    }

    ran_out_ = scanned_ && wanting_;
    scanned_ = ran_out_ || (got && draw.last);
    if (closing || (picking && cursor_.closes_factor(suite_))) before_factor_ = stamp_;
    if (closing) wanting_ = true;
    if (picking) {
      wanting_ = !cursor_.closes_polynomial(suite_);
      cursor_.advance(suite_);
    }
  }

 private:
  Configuration suite_;
  ListCursor<Engine> cursor_;
  Stamp stamp_ = 0;
  Stamp before_factor_ = 0;
  bool wanting_ = true;
  bool scanned_ = false;
  bool ran_out_ = false;
};

/// From the seed's blocks to the lists of r, and a signal at a fixed time after each.
template <class Design>
void index_generator(Channel<Suite>& suite, Channel<HashWord>& blocks,
                     Channel<Piece<Design>>& lists, Channel<Signal>& complete,
                     Channel<Signal>& flaws) {
  using Hash = Sha256<Kept::kPrefix, DigestOrder::kLastByteFirst>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Suite, for_sampler, 4);
  NTRU_CHANNEL(Suite, for_duplicates, 4);
  NTRU_CHANNEL(Suite, for_selector, 4);
  NTRU_CHANNEL(Item<8>, digests, 512);
  NTRU_CHANNEL(Draw, draws, 4);
  NTRU_CHANNEL(StampedDraw, stamped_draws, 4);

  NTRU_STAGE(settings, SuiteFanOut<3>, suite, for_sampler, for_duplicates, for_selector);
  NTRU_STAGE(hash, Hash, blocks, digests);
  NTRU_STAGE(sampler, IndexSampler, for_sampler, digests, draws);
  NTRU_STAGE(duplicates, DuplicateFinder<Design>, for_duplicates, draws, stamped_draws);
  NTRU_STAGE(selector, IndexSelector<Design>, for_selector, stamped_draws, lists, complete, flaws);
}

}  // namespace sves
}  // namespace ntru
