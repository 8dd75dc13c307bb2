// The emulator's FIFO, clock for clock the same as dataflow/rtl/fifo.v.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "../last_token.hpp"

namespace ntru {
namespace sim {

using Clock = std::uint64_t;

/// Reports a kernel that broke a rule on which Vitis relies.
[[noreturn]] __attribute__((noinline, cold)) inline void violation(const std::string& culprit,
                                                                   const char* problem) {
  throw std::logic_error(culprit + " " + problem);
}

/// FIFOs, RAMs and registers hold keys and plaintext, which must not outlive the call.
inline void wipe(void* memory, std::size_t bytes) {
  std::memset(memory, 0, bytes);
  asm volatile("" : : "r"(memory) : "memory");  // Or the compiler drops the stores.
}

/// The bookkeeping of a channel, apart from its payload.
class Queue {
 public:
  /// A word written in clock t can be read in clock t + kLatency.
  static constexpr Clock kLatency = 2;
  enum End { kReader, kWriter };

  Queue(std::string name, unsigned depth, Clock latency, const Clock& now)
      : name_(std::move(name)), depth_(depth), latency_(latency), now_(now), ready_at_(depth) {
    if (depth == 0 || (depth & (depth - 1)) != 0) violation(name_, "needs a power-of-two depth");
  }
  virtual ~Queue() = default;

  const std::string& name() const { return name_; }
  unsigned depth() const { return depth_; }
  bool is_empty() const { return written_ == read_; }
  bool has_room() const { return written_ - read_ != depth_; }
  bool has_word() const { return !is_empty() && ready_at_[head()] <= now_; }

  unsigned words_written() const { return written_; }
  unsigned words_read() const { return read_; }
  /// Whether a read was tried in this clock.
  bool was_asked() const { return read_at_ == now_; }

  /// Each end is open from the start of its stage until the call's last token passes it.
  void open(End end) { open_[end] = true; }
  bool is_open(End end) const { return open_[end]; }

 protected:
  unsigned head() const { return read_ & (depth_ - 1); }

  bool pop() {
    if (read_at_ == now_) violation(name_, "was read twice in one step");
    read_at_ = now_;
    if (!has_word()) return false;
    if (!open_[kReader]) violation(name_, "lost a token of the next call to its reader");
    ++read_;
    return true;
  }
  void close(End end) { open_[end] = false; }

  /// Returns the cell for the new word.
  unsigned push() {
    if (written_at_ == now_) violation(name_, "was written twice in one step");
    if (!open_[kWriter]) violation(name_, "was written after the last token of the call");
    written_at_ = now_;
    const unsigned tail = written_++ & (depth_ - 1);
    ready_at_[tail] = now_ + latency_;
    return tail;
  }

 private:
  std::string name_;
  unsigned depth_;
  Clock latency_;
  const Clock& now_;  // starts at 1
  std::vector<Clock> ready_at_;
  unsigned written_ = 0;
  unsigned read_ = 0;
  Clock written_at_ = 0;
  Clock read_at_ = 0;
  bool open_[2] = {};
};

template <class Payload>
class Fifo : public Queue {
  // The native size is never less than the declared bits.
  static_assert(sizeof(Payload) * 8 <= 4096, "a Vitis stream element has at most 4096 bits");

 public:
  Fifo(std::string name, unsigned depth, Clock latency, const Clock& now)
      : Queue(std::move(name), depth, latency, now), cells_(depth, blank()) {}
  ~Fifo() override { wipe(cells_.data(), cells_.size() * sizeof(Payload)); }

  const Payload& front() const { return cells_[head()]; }
  /// A failed read leaves stale data in `value`, as hardware does.
  bool read_nb(Payload& value) {
    value = front();
    if (!pop()) return false;
    if (ends_call(value)) close(kReader);
    return true;
  }
  void write(const Payload& value) {
    cells_[push()] = value;
    if (ends_call(value)) close(kWriter);
  }

 private:
  static const Payload& blank() {
    static const Payload zeroed;  // Static storage is zeroed, which a bare ap_uint is not.
    return zeroed;
  }

  std::vector<Payload> cells_;
};

}  // namespace sim

template <class Payload>
using Channel = sim::Fifo<Payload>;

}  // namespace ntru
