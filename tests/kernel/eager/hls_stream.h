// An unbounded stream whose writer has always finished before its reader starts.
#pragma once

#include <deque>
#include <stdexcept>
#include <string>

namespace hls {

template <class Payload>
class stream {
 public:
  explicit stream(const char* name = "a local FIFO") : name_(name) {}
  void write(const Payload& value) { words_.push_back(value); }

  bool read_nb(Payload& value) {
    if (words_.empty()) throw std::logic_error(name_ + " was polled after its last token");
    value = words_.front();
    words_.pop_front();
    return true;
  }

  Payload read() {
    Payload value;
    read_nb(value);
    return value;
  }

 private:
  std::string name_;
  std::deque<Payload> words_;
};

}  // namespace hls
