// GP0 of a Zynq-7000, as the processor's loads and stores of one word drive it.
#pragma once

#include "pins.hpp"

namespace ntru::fabric {

class ControlPort {
 public:
  ControlPort(const Pins& pins, Dice& dice)
      : dice_(dice),
        read_address_(address_channel(pins, "AR")),
        write_address_(address_channel(pins, "AW")),
        write_data_(pins, "W", {{"ID", 12}, {"DATA", 32}, {"STRB", 4}, {"LAST", 1}}),
        read_data_(pins, "R", {{"ID", 12}, {"RESP", 2}, {"DATA", 32}, {"LAST", 1}}),
        response_(pins, "B", {{"ID", 12}, {"RESP", 2}}) {}

  void begin(u32 address, bool is_write, u32 data) {
    access_ = {address, data, dice_.bits(12), is_write, kToSend, is_write ? kToSend : kSent};
    is_busy_ = true;
  }

  bool is_busy() const { return is_busy_; }
  u32 data() const { return access_.data; }

  void drive() {
    for (Outgoing* channel : {&read_address_, &write_address_, &write_data_}) {
      channel->withdraw_if_taken();
    }
    read_data_.drive(dice_.goes());
    response_.drive(dice_.goes());
    if (!is_busy_) return;
    if (access_.address_stage == kToSend && dice_.goes()) {
      // One beat of 4 bytes, in an incrementing burst.
      (access_.is_write ? write_address_ : read_address_)
          .offer({access_.id, access_.address, 0, 2, 1});
      access_.address_stage = kOffered;
    }
    if (access_.data_stage == kToSend && dice_.goes()) {
      write_data_.offer({access_.id, access_.data, 0xF, 1});
      access_.data_stage = kOffered;
    }
  }

  void sample() {
    const bool is_asked = is_busy_ && access_.address_stage == kSent && access_.data_stage == kSent;
    if (answers(read_data_, is_asked && !access_.is_write)) {
      if (!read_data_[kLast]) throw Violation(read_data_.name() + "LAST is low on the only beat");
      access_.data = read_data_[kData];
    }
    answers(response_, is_asked && access_.is_write);
    if (read_address_.sample()) access_.address_stage = kSent;
    if (write_address_.sample()) access_.address_stage = kSent;
    if (write_data_.sample()) access_.data_stage = kSent;
  }

 private:
  enum Stage { kToSend, kOffered, kSent };
  enum AnswerField { kId, kResponse, kData, kLast };
  struct Access {
    u32 address, data, id;
    bool is_write;
    Stage address_stage, data_stage;
  };

  static Outgoing address_channel(const Pins& pins, const char* name) {
    return {pins, name, {{"ID", 12}, {"ADDR", 32}, {"LEN", 4}, {"SIZE", 2}, {"BURST", 2}}};
  }

  bool answers(Incoming& channel, bool is_asked) {
    if (channel.is_valid() && !is_asked) {
      throw Violation(channel.name() + "VALID is high with no access to answer");
    }
    if (!channel.sample()) return false;
    if (channel[kId] != access_.id) throw Violation(channel.name() + "ID is not the access's");
    if (channel[kResponse] != kOkay) {
      throw Violation(channel.name() + "RESP is an error for " + hex(access_.address) +
                      ", which would end the process with a bus error");
    }
    is_busy_ = false;
    return true;
  }

  Dice& dice_;
  Outgoing read_address_, write_address_, write_data_;
  Incoming read_data_, response_;
  Access access_{};
  bool is_busy_ = false;
};

}  // namespace ntru::fabric
