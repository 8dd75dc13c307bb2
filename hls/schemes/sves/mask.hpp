// The mask: Z = H(R mod 4), and then the base-3 digits of the bytes below 243 in H(Z || counter).
//
// Every operation hashes the same number of blocks, so its clocks say nothing of R. The host
// chooses that number so that running out is out of the question; if it happened, the mask would be
// flawed.
#pragma once

#include "../../lib/sha256.hpp"
#include "tokens.hpp"

namespace ntru {
namespace sves {

constexpr int kTritsInByte = 5;

/// The blocks to hash, a byte a clock.
class MaskSeedBuilder {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Suite>& suite, In<Item<8>>& low_bytes, Out<HashWord>& words) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const unsigned length = expanding_ ? kDigestBytes + 2U : unsigned(suite_.n + 3) / 4;
    const bool wants_byte = !expanding_ && !padding_;
    const bool moving = !wants_byte || byte_.ready();

    BlockPlan plan;
    plan.opens = position_ < kBlockBytes;
    plan.uses_kept = expanding_;
    plan.keep = !expanding_;
    plan.emit = expanding_;
    plan.last = counter_ + 1 == suite_.mask_blocks;
    Byte byte = wants_byte ? byte_.token.value : padding_at(position_, length);
    if (expanding_ && position_ == kDigestBytes + 1) byte = counter_;  // It is big-endian.
    done = wants_byte && byte_.ended();
    builder_.step(words, moving, byte, plan, done);

    if (wants_byte && moving) padding_ = byte_.token.last;
    if (unsigned(position_) == last_block_of(length) * kBlockBytes + kBlockBytes - 1) {
      counter_ = expanding_ && !plan.last ? int(counter_) + 1 : 0;
      expanding_ = !(expanding_ && plan.last);
      padding_ = false;
      position_ = 0;
    } else if (moving) {
      position_ = position_ + 1;
    }
    byte_.refill(low_bytes, wants_byte && moving);
  }

 private:
  Configuration suite_;
  Held<Item<8>> byte_;
  bool padding_ = false;
  bool expanding_ = false;  // Z is known.
  ap_uint<10> position_ = 0;
  UpTo<kMaxMaskBlocks> counter_ = 0;
  WordBuilder builder_;
};

/// Passes on the first bytes below 243, and signals once it has seen all of an operation's digests.
class ByteFilter {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Suite>& suite, In<Item<8>>& digests, Out<Item<8>>& accepted, Out<Signal>& complete) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const bool wanting = trits_ < suite_.n;
    Item<8> byte;
    const bool got = !scanned_ && digests.read_nb(byte);
    done = got && byte.end;
    byte.end = done;

    // If the digests ran out, anything will do to make up the count.
    const bool passing = wanting && (scanned_ || (got && byte.value < 243));
    if (scanned_) byte.value = 0;
    if (passing || done) accepted.write(byte);
    if (passing) trits_ = trits_ + kTritsInByte;

    const bool closing = scanned_ && !wanting;
    Signal signal;
    signal.flawed = ran_out_;
    signal.end = done;
    if (closing || done) complete.write(signal);
    if (closing) trits_ = 0;
    ran_out_ = scanned_ && wanting;
    scanned_ = ran_out_ || (got && byte.last);
  }

 private:
  Configuration suite_;
  ap_uint<11> trits_ = 0;
  bool scanned_ = false;
  bool ran_out_ = false;
};

/// Cuts accepted bytes into N trits. It starts on the signal, whose time is fixed.
class TritDecoder {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Suite>& suite, In<Signal>& complete, In<Item<8>>& accepted, Out<Item<2>>& trits) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    const bool cutting = signal_.present && byte_.present;
    const unsigned value = byte_.token.value;
    const unsigned third = value * 171 >> 9;  // Exact for a byte.

    Item<2> trit;
    trit.value = value + third;  // -3 is 1 modulo 4.
    trit.last = index_ + 1 == suite_.n;
    trit.flawed = signal_.token.flawed;
    trit.end = byte_.token.end;
    const bool byte_spent = trit.last || digit_ == kTritsInByte - 1;
    if (cutting) {
      trits.write(trit);
      byte_.token.value = third;
      digit_ = byte_spent ? 0 : int(digit_) + 1;
      index_ = trit.last ? 0 : int(index_) + 1;
    }
    done = cutting && trit.end;
    byte_.refill(accepted, cutting && byte_spent);
    signal_.refill(complete, cutting && trit.last);
  }

 private:
  Configuration suite_;
  Held<Signal> signal_;
  Held<Item<8>> byte_;
  UpTo<kTritsInByte - 1> digit_ = 0;
  ap_uint<11> index_ = 0;
};

/// From R modulo 4 to the mask's trits. `accepted` holds more operations than `complete` can count,
/// so it never fills, and the filter's pace cannot depend on data.
inline void mask_generator(Channel<Suite>& suite, Channel<Item<2>>& low_bits,
                           Channel<Item<2>>& mask) {
  using Packer = Gearbox<2, 8, LowByteCount>;
  NTRU_DATAFLOW
  NTRU_CHANNEL(Suite, for_packer, 4);
  NTRU_CHANNEL(Suite, for_seed, 4);
  NTRU_CHANNEL(Suite, for_filter, 4);
  NTRU_CHANNEL(Suite, for_trits, 4);
  NTRU_CHANNEL(Item<8>, low_bytes, 512);
  NTRU_CHANNEL(HashWord, blocks, 32);
  NTRU_CHANNEL(Item<8>, digests, 4);
  NTRU_CHANNEL(Item<8>, accepted, 2048);
  NTRU_CHANNEL(Signal, complete, 4);

  NTRU_STAGE(settings, SuiteFanOut<4>, suite, for_packer, for_seed, for_filter, for_trits);
  NTRU_STAGE(packer, Packer, for_packer, low_bits, low_bytes);
  NTRU_STAGE(seed, MaskSeedBuilder, for_seed, low_bytes, blocks);
  NTRU_STAGE(hash, Sha256<Kept::kDigest>, blocks, digests);
  NTRU_STAGE(filter, ByteFilter, for_filter, digests, accepted, complete);
  NTRU_STAGE(trits, TritDecoder, for_trits, complete, accepted, mask);
}

}  // namespace sves
}  // namespace ntru
