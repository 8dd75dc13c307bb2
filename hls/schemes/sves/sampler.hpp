// From the index generator's bits to the lists of the blinding polynomial r.
//
// Every operation examines all the bits that it is given, so its clocks say nothing of r. The host
// gives so many that running out is out of the question; if it happened, the list would be flawed.
#pragma once

#include "expansion.hpp"

namespace ntru {
namespace sves {

/// Numbers the draws of a call from 1. A draw has more than 8 bits.
using Stamp = UpTo<kMaxOperations*(kMaxIndexBlocks* kSha256Bytes + 1)>;

/// The draws before this many are in the RAM, and can be read.
constexpr int kRecentDraws = NTRU_RAM_DISTANCE;

struct Draw {
  ap_uint<kMaxIndexBits> position = 0;
  bool usable = false;
  bool last = false;  // It follows the operation's draws, and is not usable.
  bool end = false;
};

struct StampedDraw {
  Draw draw;
  ap_uint<kRecentDraws> recent = 0;  // Bit i: the draw i + 1 before had the same position.
  Stamp previous = 0;                // If none had: the latest draw that did, or 0.
};

inline bool ends_call(const StampedDraw& stamped) {
  NTRU_INLINE
  return stamped.draw.end;
}

/// Cuts the digests into values of c bits, highest first, taking a byte a clock.
///
/// libntru puts each digest after its initial ones on top of the bits that are left, fewer than c.
/// So those are held back, and follow that digest a bit a clock. Without that, one valid EES449EP1
/// ciphertext in 2^15 would be rejected.
class DrawCutter {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Suite>& suite, In<DigestByte>& digests, Out<Draw>& draws) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const unsigned c = suite_.index_bits;
    Draw draw;
    draw.position = unsigned(bits_) >> unsigned(level_) % 8;
    draw.usable = unsigned(level_) >= kFull;
    draw.last = phase_ == kClosed && last_;
    draw.end = ended_;
    if (draw.usable || draw.last || draw.end) draws.write(draw);
    done = ended_;

    // At most 7 bits are left after a draw, so there is always room for more.
    const unsigned level = draw.usable ? unsigned(level_) - c : unsigned(level_);
    level_ = level;
    DigestByte byte;
    if (phase_ == kReading && digests.read_nb(byte)) {
      bits_ = unsigned(bits_) << 8 | unsigned(byte.value);
      level_ = level + 8;
      last_ = byte.last;
      ended_ = byte.end;
      if (byte.closes) phase_ = kRestoring;
    } else if (phase_ == kRestoring && held_count_ != 0) {
      held_count_ = held_count_ - 1;
      bits_ = unsigned(bits_) << 1 | (unsigned(held_) >> unsigned(held_count_) & 1U);
      level_ = level + 1;
    } else if (phase_ == kRestoring) {
      phase_ = kClosed;
    } else if (phase_ != kReading) {
      const bool opening = phase_ == kOpening || last_;
      const bool refilling = !opening && !suite_.reference && digests_ >= suite_.last_counter;
      held_ = bits_;
      if (refilling) held_count_ = unsigned(level_) + c - kFull;
      if (opening || refilling) level_ = kFull - c;
      digests_ = opening ? 0 : int(digests_) + 1;
      phase_ = kReading;
    }
  }

 private:
  static constexpr unsigned kFull = 16;
  enum Phase { kOpening, kReading, kRestoring, kClosed };

  Configuration suite_;
  UpTo<kClosed> phase_ = kOpening;
  ap_uint<kMaxIndexBits + 7> bits_ = 0;
  ap_uint<5> level_ = 0;  // kFull + unread bits - c
  ap_uint<kMaxIndexBits - 1> held_ = 0;
  UpTo<kMaxIndexBits - 1> held_count_ = 0;
  UpTo<kMaxIndexBlocks> digests_ = 0;
  bool last_ = false;
  bool ended_ = false;
};

/// Rejects the values that would be biased, and reduces the others modulo N.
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

  void step(In<Suite>& suite, In<Draw>& values, Out<Draw>& draws) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    Draw leaving = line_[kQuotientBits];
    leaving.usable = leaving.usable && leaving.position < suite_.n;
    if (valid_[kQuotientBits]) draws.write(leaving);
    done = valid_[kQuotientBits] && leaving.end;

    line_[0].usable = line_[0].usable && line_[0].position < suite_.index_limit;
    for (int i = 0; i < kQuotientBits; ++i) {
      NTRU_UNROLL
      const ap_uint<16> rest = line_[i].position - (unsigned(suite_.n) << (kQuotientBits - 1 - i));
      if (!get_bit(rest, 15)) line_[i].position = rest;
    }

    Draw draw;
    shift_in(valid_, values.read_nb(draw));
    draw.position = unsigned(draw.position) & ((1U << unsigned(suite_.index_bits)) - 1);
    shift_in(line_, draw);
  }

 private:
  static constexpr int kQuotientBits = 4;  // In every set, 2^c is under 16 N.

  Configuration suite_;
  Draw line_[kQuotientBits + 1];
  bool valid_[kQuotientBits + 1];
};

/// Looks up when each position was last drawn, a draw a clock. A table of stamps, unlike one of
/// flags, needs no clearing between factors, so what is written never depends on what was read.
template <class Design>
class DuplicateFinder {
 public:
  using Ram = RamShape<Stamp, 1, Design::kMaxN, RamKind::kBlock>;
  bool done = false;

  DuplicateFinder() {
    NTRU_INLINE
    NTRU_REGISTERS(history_)
  }

  void step(Banks<Ram>& ram, In<Suite>& suite, In<Draw>& draws, Out<StampedDraw>& stamped_draws) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    StampedDraw stamped;
    stamped.draw = looked_up_;
    stamped.recent = looked_up_recent_;
    stamped.previous = previous_;
    if (looked_) stamped_draws.write(stamped);
    done = looked_ && looked_up_.end;

    const Draw next = history_[0];
    if (compared_ && next.usable && recent_ == 0) previous_ = ram[0][Position(next.position)];
    if (clearing_ || (looked_ && looked_up_.usable)) ram[0][Position(looked_up_.position)] = stamp_;

    // While the table is cleared, the register of the write's row counts.
    const bool is_open = settled_.expired() && !clearing_;
    settled_.step(clearing_);
    if (clearing_) {
      looked_up_.position = looked_up_.position + 1;
      clearing_ = looked_up_.position < suite_.n && looked_up_.position != Design::kMaxN;
    } else if (compared_) {
      looked_up_ = next;
      looked_up_recent_ = recent_;
      stamp_ = stamp_ + 1;
    }
    looked_ = compared_;

    Draw draw;
    compared_ = is_open && draws.read_nb(draw);
    if (compared_) compare(draw);
  }

 private:
  using Position = typename Design::Position;

  void compare(Draw draw) {
    NTRU_INLINE
    draw.position = Position(draw.position);
    for (int age = 0; age < kRecentDraws; ++age) {
      NTRU_UNROLL
      set_field<1>(recent_, age, history_[age].usable && history_[age].position == draw.position);
    }
    shift_in(history_, draw);
  }

  Configuration suite_;
  bool clearing_ = true;
  Timer<NTRU_RAM_DISTANCE> settled_;

  bool compared_ = false;
  Draw history_[kRecentDraws];  // newest first
  ap_uint<kRecentDraws> recent_ = 0;

  bool looked_ = false;
  Draw looked_up_;
  ap_uint<kRecentDraws> looked_up_recent_ = 0;
  Stamp previous_ = 0;
  Stamp stamp_ = 0;  // of that draw
};

/// Fills each factor with the first positions that are new to it.
template <class Design>
class IndexSelector {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Suite>& suite, In<StampedDraw>& stamped_draws, Out<Entry<Design>>& fronts,
            Out<Entry<Design>>& backs, Out<Signal>& complete, Out<Signal>& flaws) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const Draw draw = next_.token.draw;
    const bool taking = next_.present && !scanned_;
    done = taking && draw.end;

    // The stamp's verdict counts once the factor is older than the recent draws. By then it has
    // been made against the right factor.
    const bool repeats = (unsigned(next_.token.recent) & unsigned(in_factor_)) != 0 ||
                         (get_bit(in_factor_, kRecentDraws - 1) && stamped_in_factor_);
    // If the draws ran out, skips make up the count.
    const bool picking = wanting_ && (scanned_ || (taking && draw.usable && !repeats));
    const bool closing = scanned_ && !wanting_;
    const int position = scanned_ ? int(Design::kSkip) : int(draw.position);
    Entry<Design> entry = cursor_.entry(suite_, position, !suite_.reference);
    entry.end = done;
    if (done || (picking && cursor_.in_front(suite_))) fronts.write(entry);
    if (done || (picking && !cursor_.in_front(suite_))) backs.write(entry);

    Signal signal;
    signal.flawed = ran_out_;
    signal.end = done;
    if (closing || done) {
      complete.write(signal);
      flaws.write(signal);
    }

    if (!next_.present || taking) {
      next_.present = stamped_draws.read_nb(next_.token);
      stamped_in_factor_ = next_.token.previous > before_factor_;
    }
    if (opens_factor_) before_factor_ = stamp_;
    opens_factor_ = taking && (draw.last || (picking && cursor_.closes_factor()));
    if (taking) {
      in_factor_ = opens_factor_ ? 0U : unsigned(in_factor_) << 1 | 1U;
      stamp_ = stamp_ + 1;
    }

    ran_out_ = scanned_ && wanting_;
    scanned_ = ran_out_ || (taking && draw.last);
    if (closing) wanting_ = true;
    if (picking) {
      wanting_ = !cursor_.closes_polynomial(suite_);
      cursor_.advance(suite_);
    }
  }

 private:
  Configuration suite_;
  Held<StampedDraw> next_;
  bool stamped_in_factor_ = false;

  ListCursor<Design> cursor_;
  Stamp stamp_ = 0;  // of the latest draw taken
  bool opens_factor_ = false;
  Stamp before_factor_ = 0;
  ap_uint<kRecentDraws> in_factor_ = 0;  // Which recent draws were made for this factor.
  bool wanting_ = true;
  bool scanned_ = false;
  bool ran_out_ = false;
};

/// From seeds to the lists of r, and a signal at a fixed time after each.
template <class Design>
void index_generator(Channel<Suite>& suite, Channel<SeedByte>& seeds,
                     Channel<Entry<Design>>& fronts, Channel<Entry<Design>>& backs,
                     Channel<Signal>& complete, Channel<Signal>& flaws) {
  using Hashes = Team<ForIndices<Design>, Design::kIndexCores, Design::kWithSha1>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Suite, for_hashes, 4);
  NTRU_CHANNEL(Suite, for_reader, 4);
  NTRU_CHANNEL(Suite, for_cutter, 4);
  NTRU_CHANNEL(Suite, for_sampler, 4);
  NTRU_CHANNEL(Suite, for_duplicates, 4);
  NTRU_CHANNEL(Suite, for_selector, 4);
  NTRU_CHANNEL(DigestPair, digests, 8);
  NTRU_CHANNEL(DigestByte, bytes, 4);
  NTRU_CHANNEL(Draw, values, 4);
  NTRU_CHANNEL(Draw, draws, 4);
  NTRU_CHANNEL(StampedDraw, stamped_draws, 4);

  NTRU_STAGE(settings, SuiteFanOut<6>, suite, for_hashes, for_reader, for_cutter, for_sampler,
             for_duplicates, for_selector);
  NTRU_GRAPH(hashes, Hashes::hash_team, for_hashes, seeds, digests);
  NTRU_STAGE(reader, DigestReader<ForIndices<Design>>, for_reader, digests, bytes);
  NTRU_STAGE(cutter, DrawCutter, for_cutter, bytes, values);
  NTRU_STAGE(sampler, IndexSampler, for_sampler, values, draws);
  NTRU_STAGE(duplicates, DuplicateFinder<Design>, for_duplicates, draws, stamped_draws);
  NTRU_STAGE(selector, IndexSelector<Design>, for_selector, stamped_draws, fronts, backs, complete,
             flaws);
}

}  // namespace sves
}  // namespace ntru
