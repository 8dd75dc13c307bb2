// Reads a whole call: its settings, the keys, and then one record for each operation.
//
// Later stages trust what they get. A stream that stops early is completed with zeros up to the end
// of its record, and after bad settings nothing is passed on. So every stage sees whole keys and
// whole operations of a valid suite, and an end. A call of plain products looks like an empty
// stream here, and takes its status from the decoder.
#pragma once

#include "tokens.hpp"

namespace ntru {
namespace sves {

/// Takes the settings a slot at a time, checks them, and works out the sizes that follow.
template <class Design>
class SuiteReader {
 public:
  static constexpr int kSettings = protocol::kKeyEach + 1;

  Suite suite;
  UpTo<kMaxOperations> operations = 0;
  bool is_bad = false;
  ap_uint<11> key_runs = 0;
  ap_uint<10> record_chunks = 0;
  UpTo<2 * kMaxD> entries = 0;

  void take(const Tally& place, unsigned value) {
    NTRU_INLINE
    if (place.is_at(protocol::kCommand)) {
      suite.whole = value != 0;
      suite.decrypting = value == protocol::kDecrypt;
      is_bad = !suite.decrypting && value != protocol::kEncrypt;
    }
    take(place.is_at(protocol::kSetN), suite.n, value, kMinN, Design::kMaxN);
    take(place.is_at(protocol::kOperations), operations, value, 0, kMaxOperations);
    take(place.is_at(protocol::kD1), suite.d1, value, 0, kMaxFactorD);
    take(place.is_at(protocol::kD2), suite.d2, value, 0, kMaxFactorD);
    take(place.is_at(protocol::kD3), suite.d3, value, 2, kMaxD);
    take(place.is_at(protocol::kDm0), suite.dm0, value, 0, 2047);
    take(place.is_at(protocol::kBBytes), suite.b_bytes, value, kMinSeedPart, kMaxSeedPart);
    take(place.is_at(protocol::kIndexBits), suite.index_bits, value, 9, kMaxIndexBits);
    take(place.is_at(protocol::kIndexLimit), suite.index_limit, value, 0, 1 << kMaxIndexBits);
    take(place.is_at(protocol::kLastCounter), suite.last_counter, value, 0, kMaxIndexBlocks);
    take(place.is_at(protocol::kIndexBlocks), suite.index_blocks, value, 1, kMaxIndexBlocks);
    take(place.is_at(protocol::kMaskBlocks), suite.mask_blocks, value, 1, kMaxMaskBlocks);
    take(place.is_at(protocol::kHBytes), suite.h_bytes, value, kMinSeedPart, kMaxSeedPart);
    take(place.is_at(protocol::kIsReference), suite.reference, value, 0, 1);
    take(place.is_at(protocol::kIsSha1), suite.sha1, value, 0, Design::kWithSha1);
    take(place.is_at(protocol::kKeyEach), suite.key_each, value, 0, 1);
  }

  /// Runs in every step, so that each size is only an adder deep. The later settings and the check
  /// give them all time to settle.
  void derive() {
    NTRU_INLINE
    const unsigned n = suite.n;
    const unsigned counter_bytes = suite.reference ? 0 : 2;
    suite.last_seed_block = last_block_of(unsigned(longest_seed_) + counter_bytes);
    longest_seed_ = unsigned(suite.max_length) + unsigned(seed_parts_);
    seed_parts_ = unsigned(suite.b_bytes) + unsigned(suite.h_bytes) + kOidBytes;

    suite.message_chunks = chunks_for(unsigned(suite.text_bytes - suite.b_bytes));
    suite.max_length = unsigned(text_bits_) / 8 - 1 - unsigned(suite.b_bytes);
    record_chunks =
        suite.decrypting ? unsigned(suite.ciphertext_chunks) : chunks_for(suite.text_bytes);
    suite.text_bytes = (unsigned(text_bits_) + 7) / 8;
    text_bits_ = n / 2 * 3;
    suite.ciphertext_chunks = (n * kQBits + 8 * kChunkBytes - 1) / (8 * kChunkBytes);

    suite.runs = n / kValues + 1;
    suite.continued_runs = (kSlots + Design::kLanes) / kValues - n % kSlots / kValues;
    key_runs = (n / kSlots * kSlots + kSlots + Design::kLanes) / kValues;
    suite.product_form = suite.d1 != 0;
    entries = 2 * unsigned(suite.d1 + suite.d2 + suite.d3);
  }

  /// The limits that bind several settings together.
  void check() {
    NTRU_INLINE
    if (is_bad) suite.index_bits = kMaxIndexBits;  // With none, draws would need no digests.
    const bool fits_product_form =
        suite.d1 >= 2 && suite.d2 >= 2 && suite.d3 <= kMaxFactorD && suite.n <= kMaxProductFormN;
    if (suite.product_form ? !fits_product_form : suite.d2 != 0) is_bad = true;
    if (!get_bit(suite.n, 0) || (suite.key_each && suite.decrypting)) is_bad = true;
  }

 private:
  static constexpr int kSlots = Design::kSlots;
  static constexpr int kValues = Design::kValues;
  static constexpr unsigned kChunkBytes = 2 * Design::kChunkSlots;

  static unsigned chunks_for(unsigned bytes) {
    NTRU_INLINE
    return (bytes + kChunkBytes - 1) / kChunkBytes;
  }

  template <class Setting>
  void take(bool is_due, Setting& setting, unsigned value, unsigned least, unsigned most) {
    NTRU_INLINE
    if (!is_due) return;
    setting = value;
    if (value < least || value > most) is_bad = true;
  }

  ap_uint<12> text_bits_ = 0;
  ap_uint<7> seed_parts_ = 0;
  ap_uint<9> longest_seed_ = 0;
};

template <class Design>
class CommandParser {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Chunk<Design>>& chunks, In<StatusCode>& plain_verdict, Out<Suite>& suite,
            Out<Item<8>>& constants, Out<Residues<Design>>& keys, Out<Entry<Design>>& secret_front,
            Out<Entry<Design>>& secret_back, Out<Chunk<Design>>& texts,
            Out<Chunk<Design>>& ciphertexts, Out<StatusCode>& verdict) {
    NTRU_INLINE
    const Suite& settings = reader_.suite;
    const bool ended = chunk_.ended();
    const bool reading = chunk_.present && phase_ != kChecking && phase_ != kPublishing;
    const bool last = place_.at_last();
    done = phase_ == kTrailer && ended && has_plain_status_;

    Chunk<Design> record;
    record.value = ended ? 0ULL : bits_of(chunk_.token.value);
    record.last = last;
    record.end = done;
    const unsigned value = select_field<protocol::kSlotBits, kValues>(record.value, slot_);
    Item<8> constant;
    constant.value = value;
    constant.last = last;
    constant.end = done;
    Residues<Design> run;
    run.value = narrow_slots<kValues, protocol::kSlotBits, kQBits>(record.value);
    run.last = last;
    run.end = done;
    const bool in_ring = value < unsigned(settings.n);
    Entry<Design> entry = cursor_.entry(settings, in_ring ? value : 0U, true);
    entry.end = done;

    const bool in_secret = reading && phase_ == kSecret;
    const bool in_record = reading && phase_ == kRecord;
    if (phase_ == kPublishing) suite.write(settings);
    if (done || (reading && phase_ == kConstants)) constants.write(constant);
    if (done || (reading && phase_ == kKey)) keys.write(run);
    if (done || (in_secret && cursor_.in_front(settings))) secret_front.write(entry);
    if (done || (in_secret && !cursor_.in_front(settings))) secret_back.write(entry);
    if (done || (in_record && !settings.decrypting)) texts.write(record);
    if (done || (in_record && settings.decrypting)) ciphertexts.write(record);
    if (done) verdict.write(settings.whole ? envelope_.verdict(chunk_.token) : plain_status_);

    if (beyond_ring_) envelope_.fail(protocol::kBadEntry);
    beyond_ring_ = in_secret && !in_ring;
    if (in_secret) cursor_.advance(settings);

    // The settings, the constants and the private key come a slot a clock.
    const bool by_slots = phase_ == kSettings || phase_ == kConstants || phase_ == kSecret;
    const bool chunk_spent = reading && (!by_slots || last || slot_ == kValues - 1);
    if (reading) slot_ = chunk_spent ? 0 : int(slot_) + 1;
    if (reading) envelope_.take(ended, phase_ == kTrailer);
    advance(reading, ended, value);
    chunk_.refill(chunks, chunk_spent && !ended);
    if (!has_plain_status_) has_plain_status_ = plain_verdict.read_nb(plain_status_);
  }

 private:
  static constexpr int kValues = Design::kValues;
  enum Phase { kSettings, kChecking, kPublishing, kConstants, kKey, kSecret, kRecord, kTrailer };

  void advance(bool reading, bool ended, unsigned value) {
    NTRU_INLINE
    const bool moving = reading && phase_ != kTrailer;
    const bool closing = moving && place_.at_last();
    const bool taking = moving && phase_ == kSettings;
    if (taking) reader_.take(place_, value);
    if (moving) place_.advance(length_);

    if (phase_ == kChecking) {
      reader_.check();
      phase_ = kPublishing;
    } else if (phase_ == kPublishing && reader_.is_bad) {
      envelope_.fail(protocol::kBadRing);
      phase_ = kTrailer;
    } else if (phase_ == kPublishing) {
      open_constants();
    } else if (closing) {
      close_section(ended);
    }
    reader_.derive();
  }

  void open_constants() {
    NTRU_INLINE
    phase_ = kConstants;
    length_ = reader_.suite.h_bytes + kOidBytes;
  }

  /// With a key for each operation, the constants and the key come again before each later record.
  void close_section(bool ended) {
    NTRU_INLINE
    if (phase_ == kSettings) {
      phase_ = kChecking;
    } else if (phase_ == kConstants) {
      phase_ = kKey;
      length_ = reader_.key_runs;
    } else if (phase_ == kKey && !has_secret_) {
      phase_ = kSecret;
      length_ = reader_.entries;
      has_secret_ = true;
    } else if (ended || reader_.operations == 0) {
      phase_ = kTrailer;
    } else if (phase_ == kRecord && reader_.suite.key_each) {
      open_constants();
    } else {
      phase_ = kRecord;
      length_ = reader_.record_chunks;
      reader_.operations = reader_.operations - 1;
    }
  }

  Held<Chunk<Design>> chunk_;
  UpTo<kValues - 1> slot_ = 0;
  UpTo<kTrailer> phase_ = kSettings;
  Tally place_;
  ap_uint<11> length_ = SuiteReader<Design>::kSettings;
  SuiteReader<Design> reader_;
  bool has_secret_ = false;
  ListCursor<Design> cursor_;
  bool beyond_ring_ = false;

  SlotEnvelope<Design> envelope_;
  bool has_plain_status_ = false;
  StatusCode plain_status_ = protocol::kOk;
};

}  // namespace sves
}  // namespace ntru
