// The emulator's FIFO within a stage. It refuses every use that could stall Vitis's for ever.
#pragma once

#include <vector>

#include "channel.hpp"

namespace ntru {
namespace sim {

/// How full each local FIFO is, of the stage that this thread is constructing.
inline std::vector<const unsigned*>& new_fifo_levels() {
  static thread_local std::vector<const unsigned*> levels;
  return levels;
}

}  // namespace sim

template <int Bits, int Depth>
class LocalFifo {
 public:
  ap_uint<Bits> head = 0;

  LocalFifo() { sim::new_fifo_levels().push_back(&level_); }

  void step(bool pop, bool push, const ap_uint<Bits>& word) {
    if (pop && ripe_ == 0) sim::violation("a local FIFO", "was popped too soon after its push");
    if (push && level_ == Depth) sim::violation("a local FIFO", "was pushed while it was full");
    if (push) words_[(oldest_ + level_) % Depth] = word;
    if (pop) head = words_[oldest_];
    oldest_ = (oldest_ + pop) % Depth;
    level_ = level_ + push - pop;
    pushes_ = pushes_ << 1 | push;
    ripe_ = ripe_ + (pushes_ >> (NTRU_RAM_DISTANCE - 1) & 1) - pop;
  }

 private:
  ap_uint<Bits> words_[Depth];
  unsigned oldest_ = 0;
  unsigned level_ = 0;
  unsigned ripe_ = 0;    // the words that the next step may pop
  unsigned pushes_ = 0;  // a bit a step, the newest lowest
};

}  // namespace ntru
