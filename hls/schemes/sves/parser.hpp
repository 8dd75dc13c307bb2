// Reads a whole call: its settings, the key, and then one record for each operation.
//
// Later stages trust what they get. A stream that stops early is completed with zeros up to the end
// of its record, and bad settings give way to harmless ones with no operations. So every stage sees
// a valid suite, one key, whole operations and an end. A call of plain products looks like an empty
// stream here, and takes its status from the decoder.
#pragma once

#include "tokens.hpp"

namespace ntru {
namespace sves {

template <class Engine>
class CommandParser {
 public:
  using Ram = NoRam;
  bool done = false;

  void step(In<Slot>& slots, In<StatusCode>& plain_verdict, Out<Suite>& suite,
            Out<Once<Item<8>>>& constants, Out<Once<Piece<Engine>>>& key,
            Out<Once<Piece<Engine>>>& secret, Out<Slot>& texts, Out<Slot>& ciphertexts,
            Out<Slot>& originals, Out<StatusCode>& verdict) {
    NTRU_INLINE
    const bool ended = slot_.ended();
    const bool reading =
        slot_.present && phase_ != kChecking && phase_ != kDeriving && phase_ != kPublishing;
    const unsigned value = ended ? 0U : unsigned(slot_.token.value);
    const bool last = index_ == last_index_;

    Item<8> constant;
    constant.value = value;
    constant.last = last;
    Piece<Engine> coefficient;
    coefficient.value = ap_uint<kQBits>(value);
    coefficient.dense = true;
    coefficient.last = last;
    const bool in_ring = value < unsigned(suite_.n);
    Slot record;
    record.value = value;
    record.last = last;
    record.end = phase_ == kTrailer && ended && has_plain_status_;
    const bool in_record = reading && phase_ == kRecords;

    if (phase_ == kPublishing) suite.write(suite_);
    if (reading && phase_ == kConstants) constants.write(constant);
    if (reading && phase_ == kKey) key.write(coefficient);
    if (reading && phase_ == kSecret) {
      secret.write(cursor_.piece(suite_, in_ring ? value : 0U));
      cursor_.advance(suite_);
      if (!in_ring) envelope_.fail(protocol::kBadEntry);
    }
    if (record.end || (in_record && !suite_.decrypting)) texts.write(record);
    if (record.end || (in_record && suite_.decrypting)) {
      ciphertexts.write(record);
      originals.write(record);
    }
    if (record.end) verdict.write(suite_.whole ? envelope_.verdict(slot_.token) : plain_status_);
    done = record.end;

    if (reading) envelope_.take(ended, phase_ == kTrailer);
    advance(reading, ended, value);
    slot_.refill(slots, reading && !ended);
    if (!has_plain_status_) has_plain_status_ = plain_verdict.read_nb(plain_status_);
  }

 private:
  static constexpr int kSlots = Engine::kSlots;
  enum Phase {
    kSettings,
    kChecking,
    kDeriving,
    kPublishing,
    kConstants,
    kKey,
    kSecret,
    kRecords,
    kTrailer,
  };

  void advance(bool reading, bool ended, unsigned value) {
    NTRU_INLINE
    if (phase_ == kChecking) {
      check();
      phase_ = kDeriving;
    } else if (phase_ == kDeriving) {
      derive();
      phase_ = kPublishing;
    } else if (phase_ == kPublishing) {
      phase_ = kConstants;
      last_index_ = suite_.b_bytes + (kOidBytes - 1);
    } else if (reading && phase_ != kTrailer) {
      if (phase_ == kSettings) take_setting(value);
      const bool last = index_ == last_index_;
      index_ = last ? 0 : int(index_) + 1;
      if (last) close_section(ended);
    }
  }

  void close_section(bool ended) {
    NTRU_INLINE
    if (phase_ == kSettings) {
      phase_ = kChecking;
    } else if (phase_ == kConstants) {
      phase_ = kKey;
      last_index_ = suite_.dense_values - 1;
    } else if (phase_ == kKey) {
      phase_ = kSecret;
      last_index_ = suite_.entries - 1;
    } else {
      phase_ = ended || operations_ == 0 ? kTrailer : kRecords;
      operations_ = operations_ - 1;
      last_index_ = suite_.decrypting ? unsigned(suite_.ciphertext_slots - 1)
                                      : unsigned(suite_.text_bytes - 1) / 2;
    }
  }

  void take_setting(unsigned value) {
    NTRU_INLINE
    if (index_ == protocol::kCommand) {
      suite_.whole = value != 0;
      suite_.decrypting = value == protocol::kDecrypt;
      out_of_range_ = !suite_.decrypting && value != protocol::kEncrypt;
    }
    take(protocol::kSetN, suite_.n, value, kMinN, Engine::kMaxN);
    take(protocol::kOperations, operations_, value, 0, kMaxOperations);
    take(protocol::kD1, suite_.d1, value, 0, 255);
    take(protocol::kD2, suite_.d2, value, 0, 255);
    take(protocol::kD3, suite_.d3, value, 1, 255);
    take(protocol::kDm0, suite_.dm0, value, 0, 2047);
    take(protocol::kBBytes, suite_.b_bytes, value, 1, kMaxBBytes);
    take(protocol::kIndexBits, suite_.index_bits, value, 9, kMaxIndexBits);
    take(protocol::kIndexLimit, suite_.index_limit, value, 0, 1 << kMaxIndexBits);
    take(protocol::kLastCounter, suite_.last_counter, value, 0, 255);
    take(protocol::kIndexBlocks, suite_.index_blocks, value, 1, kMaxIndexBlocks);
    take(protocol::kMaskBlocks, suite_.mask_blocks, value, 1, kMaxMaskBlocks);
  }

  template <class Setting>
  void take(int slot, Setting& setting, unsigned value, unsigned least, unsigned most) {
    NTRU_INLINE
    if (index_ != slot) return;
    setting = value;
    if (value < least || value > most) out_of_range_ = true;
  }

  void check() {
    NTRU_INLINE
    const bool too_heavy = suite_.d1 + suite_.d2 + suite_.d3 > kMaxListEntries / 2;
    if (!out_of_range_ && !too_heavy && (suite_.d1 == 0) == (suite_.d2 == 0)) return;
    envelope_.fail(protocol::kBadRing);
    operations_ = 0;
    suite_.n = kMinN;
    suite_.d1 = 0;
    suite_.d2 = 0;
    suite_.d3 = 1;
    suite_.b_bytes = 1;
  }

  void derive() {
    NTRU_INLINE
    const unsigned n = suite_.n;
    const unsigned text_bits = n / 2 * 3;
    suite_.entries = 2 * unsigned(suite_.d1 + suite_.d2 + suite_.d3);
    suite_.dense_values = (n + kSlots - 1) / kSlots * kSlots + Engine::kLanes;
    suite_.text_bytes = (text_bits + 7) / 8;
    suite_.max_length = text_bits / 8 - 1 - unsigned(suite_.b_bytes);
    suite_.ciphertext_slots = (n * kQBits + 15) / 16;
  }

  Held<Slot> slot_;
  UpTo<kTrailer> phase_ = kSettings;
  Count index_ = 0;
  Count last_index_ = protocol::kMaskBlocks;
  UpTo<kMaxOperations> operations_ = 0;
  Suite suite_;
  bool out_of_range_ = false;
  ListCursor<Engine> cursor_;

  SlotEnvelope<kSlots> envelope_;
  bool has_plain_status_ = false;
  StatusCode plain_status_ = protocol::kOk;
};

}  // namespace sves
}  // namespace ntru
