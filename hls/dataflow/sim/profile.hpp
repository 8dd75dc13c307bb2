// Watches the emulator's stages and channels through one call, for `ntru-accel profile`. It is a
// wrapper around the kernel, so that other calls pay nothing for it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "graph.hpp"

namespace ntru {
namespace sim {

/// Clocks. A stage that is neither busy nor blocked is starved.
struct StageCounts {
  std::uint64_t busy;
  std::uint64_t blocked;
};

struct ChannelCounts {
  std::uint64_t words;  // written
  std::uint64_t fill;   // summed over the clocks
  std::uint64_t peak;
  std::uint64_t full;  // clocks
};

/// Mirrored by `_Probe` in host/ntru_accel/_targets/probe.py.
struct Probe {
  std::uint32_t first_word;    // counting starts when the host has taken so many result words,
  std::uint32_t last_word;     // and stops at so many
  std::uint32_t pause_period;  // `paused` loses one clock in so many; 0 for none
  std::uint32_t paused;        // a stage's index; one past the last is the bus
  std::uint64_t clocks;        // written by the call, as are the counts
  StageCounts* stages;         // null, to count only clocks
  ChannelCounts* channels;
};

/// Tells the steps of a stage that did work from those that waited.
///
/// Some stages pass a word on in every step, even with nothing to do. So a step is idle if it
/// changed no register and read only bubbles or nothing, and what an idle step writes is a bubble.
class Activity {
 public:
  explicit Activity(const Graph& graph) {
    for (const auto& channel : graph.channels()) bubbles_[channel.get()];
  }

  /// Steps the stage, and returns whether it did work.
  bool step(Graph& graph, Node& node) {
    const Bytes registers = node.registers();
    before_.assign(registers.data, registers.data + registers.size);
    graph.step_stage(node);

    bool worked = !std::equal(before_.begin(), before_.end(), registers.data);
    for (const Port& port : node.ports) {
      if (!port.is_output && took_work(*port.channel)) worked = true;
    }
    for (const Port& port : node.ports) {
      if (port.is_output) bubbles_[port.channel].note_writes(*port.channel, !worked);
    }
    return worked;
  }

 private:
  /// Which of a channel's words are bubbles, the oldest first.
  struct Bubbles {
    std::deque<bool> words;
    unsigned written = 0;
    unsigned read = 0;

    void note_writes(const Queue& channel, bool bubble) {
      for (; written != channel.words_written(); ++written) words.push_back(bubble);
    }
  };

  bool took_work(const Queue& channel) {
    Bubbles& bubbles = bubbles_[&channel];
    if (bubbles.read == channel.words_read()) return false;
    bubbles.note_writes(channel, false);  // The host's.
    const bool bubble = bubbles.words.front();
    bubbles.words.pop_front();
    ++bubbles.read;
    return !bubble;
  }

  std::map<const Queue*, Bubbles> bubbles_;
  std::vector<unsigned char> before_;
};

/// A kernel as drive() wants it.
template <class Kernel>
class Probed : public Kernel {
 public:
  Probed(const Call& call, Probe& probe) : Kernel(call), probe_(probe), activity_(this->graph()) {}

  bool command_room() { return !is_paused(bus()) && Kernel::command_room(); }
  bool result_ready() { return !is_paused(bus()) && Kernel::result_ready(); }

  bool pop_result(std::uint64_t* word) {
    ++results_taken_;
    return Kernel::pop_result(word);
  }

  void tick() {
    Graph& graph = this->graph();
    const bool counting = probe_.first_word <= results_taken_ && results_taken_ < probe_.last_word;
    for (std::size_t index = 0; index < graph.nodes().size(); ++index) {
      if (is_paused(index)) continue;
      if (probe_.stages == nullptr) {
        graph.step_stage(*graph.nodes()[index]);
      } else {
        watch_stage(index, counting);
      }
    }
    this->end_clock();
    if (probe_.channels != nullptr) watch_channels(counting);
    probe_.clocks += counting;
    ++clock_;
  }

 private:
  std::size_t bus() { return this->graph().nodes().size(); }

  bool is_paused(std::size_t index) const {
    return index == probe_.paused && probe_.pause_period != 0 && clock_ % probe_.pause_period == 0;
  }

  void watch_stage(std::size_t index, bool counting) {
    Node& node = *this->graph().nodes()[index];
    if (!node.is_running()) return;
    const bool blocked = std::any_of(node.ports.begin(), node.ports.end(), [](const Port& port) {
      return port.is_output && !port.channel->has_room();
    });
    const bool busy = !blocked && activity_.step(this->graph(), node);
    probe_.stages[index].blocked += counting && blocked;
    probe_.stages[index].busy += counting && busy;
  }

  void watch_channels(bool counting) {
    const auto& channels = this->graph().channels();
    written_.resize(channels.size());
    for (std::size_t index = 0; index < channels.size(); ++index) {
      const Queue& channel = *channels[index];
      if (counting) {
        ChannelCounts& counts = probe_.channels[index];
        const std::uint64_t fill = channel.words_written() - channel.words_read();
        counts.words += channel.words_written() - written_[index];
        counts.fill += fill;
        counts.peak = std::max(counts.peak, fill);
        counts.full += !channel.has_room();
      }
      written_[index] = channel.words_written();
    }
  }

  Probe& probe_;
  Activity activity_;
  std::vector<unsigned> written_;
  std::uint32_t results_taken_ = 0;
  std::uint64_t clock_ = 0;
};

}  // namespace sim
}  // namespace ntru
