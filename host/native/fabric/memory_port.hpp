// An HP port of a Zynq-7000, 64 bits wide, and the DDR behind it. It checks AXI3's rules.
#pragma once

#include <deque>
#include <map>

#include "pins.hpp"

namespace ntru::fabric {

// Only the driver's buffers are there. On a board, the rest of the DDR belongs to Linux.
class Memory {
 public:
  static constexpr u64 kEnd = 0x4000'0000;  // From here on, a port answers with an error.

  void map(u64 address, u8* data, size_t size) { buffers_[address] = {data, size}; }
  void unmap(u64 address) { buffers_.erase(address); }

  u8* word_at(u64 address, const std::string& channel) const {
    const auto next = buffers_.upper_bound(address);
    if (next != buffers_.begin()) {
      const auto& [first, buffer] = *std::prev(next);
      if (address - first < buffer.size) return buffer.data + (address - first);
    }
    throw Violation(channel + " went to " + hex(address) + ", which is in no buffer");
  }

 private:
  struct Buffer {
    u8* data;
    size_t size;
  };
  std::map<u64, Buffer> buffers_;
};

class MemoryPort {
 public:
  MemoryPort(const Pins& pins, const Memory& memory, Dice& dice)
      : memory_(memory),
        dice_(dice),
        read_address_(address_channel(pins, "AR")),
        write_address_(address_channel(pins, "AW")),
        write_data_(pins, "W", {{"ID", 6}, {"DATA", 64}, {"STRB", 8}, {"LAST", 1}}),
        read_data_(pins, "R", {{"ID", 6}, {"DATA", 64}, {"RESP", 2}, {"LAST", 1}}),
        response_(pins, "B", {{"ID", 6}, {"RESP", 2}}) {}

  bool is_unused() const { return read_address_.is_unused() && write_address_.is_unused(); }

  // Whether a burst is open, which a new bitstream would leave open for ever.
  bool is_busy() const {
    return !reads_.empty() || !writes_.empty() || !beats_.empty() || !written_.empty();
  }

  void drive() {
    ++clock_;
    read_address_.drive(reads_.size() < kBursts && dice_.goes());
    write_address_.drive(writes_.size() + written_.size() < kBursts && dice_.goes());
    write_data_.drive(beats_.size() < kBeats && dice_.goes());
    read_data_.withdraw_if_taken();
    response_.withdraw_if_taken();
    if (!read_data_.is_valid() && is_due(reads_)) offer_read(reads_.front());
    if (!response_.is_valid() && is_due(written_)) respond(written_.front());
  }

  void sample() {
    if (read_address_.sample()) reads_.push_back(burst_on(read_address_));
    if (write_address_.sample()) writes_.push_back(burst_on(write_address_));
    if (write_data_.sample()) {
      beats_.push_back({write_data_[0], write_data_[1], write_data_[2], write_data_[3] != 0});
    }
    if (read_data_.sample() && ++reads_.front().done == reads_.front().beats) reads_.pop_front();
    if (response_.sample()) written_.pop_front();
    while (!writes_.empty() && !beats_.empty()) pair_beat(writes_.front());
  }

 private:
  // The port's FIFOs, from UG585. The latency is a guess at an idle DDR's, near 100 MHz.
  static constexpr size_t kBursts = 8, kBeats = 128;
  static constexpr u64 kLatency = 24;
  static constexpr u64 kBeatBytes = 8, kPageBytes = 4096;

  struct Beat {
    u64 id, data, strobes;
    bool is_last;
  };
  struct Burst {
    u64 id, address, beats, due, done;
    std::array<Beat, 16> data;

    bool is_decoded() const { return address < Memory::kEnd; }
    Response response() const { return is_decoded() ? kOkay : kDecodeError; }
  };
  enum AddressField { kId, kAddress, kLength, kSize, kKind, kLock };

  static Incoming address_channel(const Pins& pins, const char* name) {
    return {
        pins, name, {{"ID", 6}, {"ADDR", 32}, {"LEN", 4}, {"SIZE", 2}, {"BURST", 2}, {"LOCK", 2}}};
  }

  Burst burst_on(const Incoming& channel) const {
    const Burst burst{
        channel[kId], channel[kAddress], channel[kLength] + 1, clock_ + kLatency, 0, {}};
    if (channel[kSize] != 3 || channel[kKind] != 1 || channel[kLock] != 0 ||
        burst.address % kBeatBytes != 0) {
      throw Violation(channel.name() + " asked for a burst that is not aligned, incrementing, " +
                      "unlocked and 64 bits wide, the only kind that is modelled");
    }
    if (burst.address % kPageBytes + burst.beats * kBeatBytes > kPageBytes) {
      throw Violation(channel.name() + "'s burst at " + hex(burst.address) + " crosses 4 KiB");
    }
    return burst;
  }

  bool is_due(const std::deque<Burst>& bursts) {
    return !bursts.empty() && bursts.front().due <= clock_ && dice_.goes();
  }

  void offer_read(const Burst& burst) {
    const u64 address = burst.address + burst.done * kBeatBytes;
    const u64 data =
        burst.is_decoded() ? load<u64>(memory_.word_at(address, read_address_.name())) : 0;
    read_data_.offer({burst.id, data, burst.response(), burst.done + 1 == burst.beats});
  }

  // AXI lets data run ahead of their address.
  void pair_beat(Burst& burst) {
    const Beat& beat = burst.data[burst.done++] = beats_.front();
    beats_.pop_front();
    if (beat.id != burst.id) throw Violation(write_data_.name() + "ID is not its burst's");
    if (beat.is_last != (burst.done == burst.beats)) {
      throw Violation(write_data_.name() + "LAST is not on the last beat alone");
    }
    if (!beat.is_last) return;
    burst.due = clock_ + kLatency;
    written_.push_back(burst);
    writes_.pop_front();
  }

  // Data land as late as AXI allows, so a design that reports its end too soon is found out.
  void respond(const Burst& burst) {
    for (u64 index = 0; burst.is_decoded() && index < burst.beats; ++index) {
      u8* word = memory_.word_at(burst.address + index * kBeatBytes, write_address_.name());
      for (u64 byte = 0; byte < kBeatBytes; ++byte) {
        if (burst.data[index].strobes >> byte & 1) word[byte] = burst.data[index].data >> 8 * byte;
      }
    }
    response_.offer({burst.id, burst.response()});
  }

  const Memory& memory_;
  Dice& dice_;
  Incoming read_address_, write_address_, write_data_;
  Outgoing read_data_, response_;
  std::deque<Burst> reads_, writes_, written_;
  std::deque<Beat> beats_;
  u64 clock_ = 0;
};

}  // namespace ntru::fabric
