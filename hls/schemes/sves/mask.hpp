// The mask: Z = H(R mod 4), and then the base-3 digits of the bytes below 243 in H(Z || counter).
//
// Every operation hashes the same number of blocks, so its clocks say nothing of R. The host
// chooses that number so that running out is out of the question; if it happened, the mask would be
// flawed.
#pragma once

#include "expansion.hpp"

namespace ntru {
namespace sves {

constexpr int kTritsInByte = 5;
constexpr int kTritByteLimit = 243;

/// A byte below the limit, or one of the marks that close an operation. Nine bits fill a block RAM.
struct TritByte {
  static constexpr int kEnough = 254;
  static constexpr int kRanOut = 255;

  Byte value = 0;
  bool end = false;
};

/// Passes R on, and packs it modulo 4.
template <class Design>
class MaskSeeder {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Suite>& suite, In<Residues<Design>>& blinded, Out<Residues<Design>>& copies,
            Out<SeedByte>& seeds) {
    NTRU_INLINE
    Residues<Design> run;
    if (!suite_.arrived(suite) || !blinded.read_nb(run)) return;
    copies.write(run);
    done = run.end;

    Byte reversed = 0;
    for (int place = 0; place < 4; ++place) {
      NTRU_UNROLL
      const int lane = place % kValues;
      ap_uint<2> low = get_field<2>(run.value, lane * kQBits);
      if (!is_live<Design>(lane, run.last, suite_) || place / kValues > part_) low = 0;
      if (place / kValues < part_) low = get_field<2>(earlier_, 2 * place);
      set_field<2>(earlier_, 2 * place, low);
      set_field<2>(reversed, 6 - 2 * place, low);
    }
    SeedByte byte;
    byte.value = suite_.reference ? reversed : earlier_;
    byte.last = run.last;
    byte.end = run.end;
    const bool whole = part_ == kParts - 1 || run.last || run.end;
    if (whole) seeds.write(byte);
    part_ = whole ? 0 : int(part_) + 1;
  }

 private:
  static constexpr int kValues = Design::kValues;
  static constexpr int kParts = 4 / kValues;  // runs in a byte

  Configuration suite_;
  UpTo<kParts - 1> part_ = 0;
  Byte earlier_ = 0;
};

/// Passes on the first bytes below 243, and signals once it has seen all of an operation's digests.
class ByteFilter {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Suite>& suite, In<DigestByte>& digests, Out<TritByte>& accepted,
            Out<Signal>& complete) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const bool closing = scanned_;
    const bool wanting = trits_ < suite_.n;
    DigestByte byte;
    const bool got = !closing && digests.read_nb(byte);
    done = got && byte.end;

    const bool passing = got && wanting && byte.value < kTritByteLimit;
    TritByte kept;
    kept.value = closing ? TritByte::kEnough + int(wanting) : int(byte.value);
    kept.end = done;
    Signal signal;
    signal.end = done;
    if (passing || closing || done) accepted.write(kept);
    if (closing || done) complete.write(signal);

    if (passing) trits_ = trits_ + kTritsInByte;
    if (closing) trits_ = 0;
    scanned_ = got && byte.last;
  }

 private:
  Configuration suite_;
  ap_uint<11> trits_ = 0;
  bool scanned_ = false;
};

/// A byte's five digits, two bits each.
struct TritTable : RomShape<2 * kTritsInByte, 256, RamKind::kLut> {
  static constexpr unsigned at(int row) {
    unsigned digits = 0;
    for (int place = 0; place < kTritsInByte; ++place, row /= 3) digits |= row % 3 << 2 * place;
    return digits;
  }
};

/// Turns accepted bytes into trits. It starts on the signal, whose time is fixed.
class TritDecoder {
 public:
  using Ram = TritTable;
  bool done = false;

  void step(Rom<TritTable>& table, In<Signal>& complete, In<TritByte>& accepted,
            Out<Item<2 * kTritsInByte>>& trits) {
    NTRU_INLINE
    Item<2 * kTritsInByte> item;
    item.value = digits_;
    item.last = mark_ >= TritByte::kEnough;
    item.flawed = mark_ == TritByte::kRanOut;
    item.end = ended_;
    if (staged_) trits.write(item);
    done = ended_;

    staged_ = signal_.present && byte_.present;
    if (staged_) {
      digits_ = table[byte_.token.value];
      mark_ = byte_.token.value;
      ended_ = byte_.token.end;
    }
    signal_.refill(complete, staged_ && mark_ >= TritByte::kEnough);
    byte_.refill(accepted, staged_);
  }

 private:
  Held<Signal> signal_;
  Held<TritByte> byte_;
  bool staged_ = false;
  bool ended_ = false;
  Byte mark_ = 0;
  TritTable::Word digits_ = 0;
};

/// From R to the mask's trits, and R beside them. `accepted` holds more operations than `complete`
/// can count, so it never fills, and the filter's pace cannot depend on data.
template <class Design>
void mask_generator(Channel<Suite>& suite, Channel<Residues<Design>>& blinded,
                    Channel<Residues<Design>>& copies, Channel<Trits<Design>>& mask) {
  using Hashes = Team<ForMask<Design>, Design::kMaskCores, Design::kWithSha1>;
  using Regrouper = Gearbox<2 * kTritsInByte, 2 * Design::kValues, RunCount>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Suite, for_seeder, 4);
  NTRU_CHANNEL(Suite, for_hashes, 4);
  NTRU_CHANNEL(Suite, for_reader, 4);
  NTRU_CHANNEL(Suite, for_filter, 4);
  NTRU_CHANNEL(Suite, for_regrouper, 4);
  NTRU_CHANNEL(SeedByte, seeds, 4);
  NTRU_CHANNEL(DigestPair, digests, 8);
  NTRU_CHANNEL(DigestByte, bytes, 4);
  NTRU_CHANNEL(TritByte, accepted, 2048);
  NTRU_CHANNEL(Signal, complete, 4);
  NTRU_CHANNEL(Item<2 * kTritsInByte>, digits, 4);

  NTRU_STAGE(settings, SuiteFanOut<5>, suite, for_seeder, for_hashes, for_reader, for_filter,
             for_regrouper);
  NTRU_STAGE(seeder, MaskSeeder<Design>, for_seeder, blinded, copies, seeds);
  NTRU_GRAPH(hashes, Hashes::hash_team, for_hashes, seeds, digests);
  NTRU_STAGE(reader, DigestReader<ForMask<Design>>, for_reader, digests, bytes);
  NTRU_STAGE(filter, ByteFilter, for_filter, bytes, accepted, complete);
  NTRU_STAGE(trits, TritDecoder, complete, accepted, digits);
  NTRU_STAGE(regrouper, Regrouper, for_regrouper, digits, mask);
}

/// Passes the masked text on, flawed if any trit is rarer in it than dm0.
template <class Design>
class BalanceCheck {
 public:
  using Ram = NoRam;
  bool done = false;

  BalanceCheck() {
    NTRU_INLINE
    NTRU_REGISTERS(shares_)
    NTRU_REGISTERS(counts_)
    clear(shares_);
    clear(counts_);
  }

  void step(In<Suite>& suite, In<Trits<Design>>& in, Out<Trits<Design>>& out) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    Trits<Design> leaving = counted_.token;
    // The counts start again in the step after an operation's last run, which has no run.
    const bool closing = counted_.present && leaving.last;
    for (int trit = 0; trit < 3; ++trit) {
      NTRU_UNROLL
      if (counts_[trit] < suite_.dm0) leaving.flawed = true;
      counts_[trit] = closing ? 0 : int(counts_[trit] + shares_[trit]);
    }
    if (counted_.present) out.write(leaving);
    done = counted_.ended();
    counted_ = shared_;

    shared_.present = !(counted_.present && counted_.token.last) && in.read_nb(shared_.token);
    for (int trit = 0; trit < 3; ++trit) {
      NTRU_UNROLL
      shares_[trit] = shared_.present ? share_of(trit) : 0;
    }
  }

 private:
  int share_of(int trit) const {
    NTRU_INLINE
    int share = 0;
    for (int lane = 0; lane < Design::kValues; ++lane) {
      NTRU_UNROLL
      const bool live = is_live<Design>(lane, shared_.token.last, suite_);
      share += int(live && get_field<2>(shared_.token.value, 2 * lane) == trit);
    }
    return share;
  }

  Configuration suite_;
  Held<Trits<Design>> shared_;
  UpTo<Design::kValues> shares_[3];
  Held<Trits<Design>> counted_;
  ap_uint<11> counts_[3];
};

}  // namespace sves
}  // namespace ntru
