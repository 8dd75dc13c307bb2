// The PS7's pins as buses, and the handshake that all of AXI's channels share.
#pragma once

#include <initializer_list>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "logic.hpp"

namespace ntru::fabric {

// The design has done what would hang a real processor, or corrupt its memory.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline std::string hex(u64 number) {
  std::ostringstream text;
  text << std::showbase << std::hex << number;
  return text.str();
}

enum Response : u64 { kOkay = 0, kDecodeError = 3 };

// A pin that the design leaves unconnected is signal 0.
class Bus {
 public:
  Bus(Logic& logic, std::vector<Signal> signals) : logic_(logic), signals_(std::move(signals)) {}

  u64 get() const { return logic_.get(signals_.data(), signals_.size()); }
  bool is_tied_low() const { return signals_ == std::vector<Signal>(signals_.size()); }

  void set(u64 word) {
    for (size_t bit = 0; bit < signals_.size(); ++bit) {
      if (signals_[bit] != 0) logic_.set(signals_[bit], word >> bit & 1);
    }
  }

 private:
  Logic& logic_;
  std::vector<Signal> signals_;
};

// The pins of one port, such as SAXIHP0, by the rest of their names.
class Pins {
 public:
  using Table = std::unordered_map<std::string, Signal>;

  Pins(Logic& logic, const Table& table, std::string port)
      : logic_(logic), table_(table), port_(std::move(port)) {}

  const std::string& port() const { return port_; }

  Bus bus(const std::string& name, size_t width = 1) const {
    std::vector<Signal> signals;
    for (size_t bit = 0; bit < width; ++bit) {
      const auto pin = table_.find(port_ + name + (width == 1 ? "" : std::to_string(bit)));
      signals.push_back(pin == table_.end() ? 0 : pin->second);
    }
    return {logic_, std::move(signals)};
  }

 private:
  Logic& logic_;
  const Table& table_;
  std::string port_;
};

// A channel from the design to the processor. Once valid, it must hold still until it is taken.
class Incoming {
 public:
  struct Field {
    const char* name;
    size_t width;
  };

  Incoming(const Pins& pins, const std::string& channel, std::initializer_list<Field> fields)
      : name_(pins.port() + channel),
        valid_(pins.bus(channel + "VALID")),
        ready_(pins.bus(channel + "READY")) {
    for (const Field& field : fields) buses_.push_back(pins.bus(channel + field.name, field.width));
    words_.resize(buses_.size());
  }

  const std::string& name() const { return name_; }
  bool is_unused() const { return valid_.is_tied_low(); }
  bool is_valid() const { return valid_.get(); }
  u64 operator[](size_t field) const { return words_[field]; }

  void drive(bool ready) {
    is_ready_ = ready;
    ready_.set(ready);
  }

  // Whether this clock moves a word, whose fields can then be read.
  bool sample() {
    if (!is_valid()) {
      if (is_waiting_) throw Violation(name_ + "VALID fell before the processor was ready");
      return false;
    }
    for (size_t field = 0; field < buses_.size(); ++field) {
      const u64 word = buses_[field].get();
      if (is_waiting_ && word != words_[field]) {
        throw Violation(name_ + " changed while it was valid and the processor was not ready");
      }
      words_[field] = word;
    }
    is_waiting_ = !is_ready_;
    return is_ready_;
  }

 private:
  std::string name_;
  Bus valid_, ready_;
  std::vector<Bus> buses_;
  std::vector<u64> words_;
  bool is_ready_ = false, is_waiting_ = false;
};

// A channel from the processor to the design. Its fields are junk while it is not valid.
class Outgoing {
 public:
  Outgoing(const Pins& pins, const std::string& channel,
           std::initializer_list<Incoming::Field> fields)
      : valid_(pins.bus(channel + "VALID")), ready_(pins.bus(channel + "READY")) {
    for (const auto& field : fields) buses_.push_back(pins.bus(channel + field.name, field.width));
  }

  bool is_valid() const { return is_valid_; }

  void offer(std::initializer_list<u64> words) {
    auto bus = buses_.begin();
    for (const u64 word : words) bus++->set(word);
    is_valid_ = true;
    valid_.set(true);
  }

  // Call it first in each clock.
  void withdraw_if_taken() {
    if (!is_taken_) return;
    for (Bus& bus : buses_) bus.set(~bus.get());
    is_valid_ = is_taken_ = false;
    valid_.set(false);
  }

  bool sample() { return is_taken_ = is_valid_ && ready_.get(); }

 private:
  Bus valid_, ready_;
  std::vector<Bus> buses_;
  bool is_valid_ = false, is_taken_ = false;
};

class Dice {
 public:
  Dice(u32 stall_chance, u32 seed) : stall_chance_(stall_chance), engine_(seed) {}

  bool goes() { return stall_chance_ == 0 || (engine_() & 0xFFFF) >= stall_chance_; }
  u32 bits(int count) { return engine_() & ((1U << count) - 1); }

 private:
  u32 stall_chance_;  // In 65,536.
  std::mt19937 engine_;
};

}  // namespace ntru::fabric
