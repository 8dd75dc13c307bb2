// The emulator's reading of ntru/dataflow.hpp: the graph function registers its channels and
// stages here, and tick() steps them all by one clock.
#pragma once

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <new>
#include <set>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "banks.hpp"
#include "call.hpp"
#include "channel.hpp"

#define NTRU_INLINE
#define NTRU_UNROLL
#define NTRU_REGISTERS(name)
#define NTRU_DATAFLOW
#define NTRU_CHANNEL(Payload, name, words) \
  auto& name = ntru::sim::Graph::current().add_channel<Payload>(#name, words)
#define NTRU_STAGE(name, Stage, ...) \
  ntru::sim::Graph::current().add_stage<Stage>(#name, &Stage::step, __VA_ARGS__)

namespace ntru {
namespace sim {

struct Port {
  const Queue* channel;
  bool is_output;
};

/// A stage in the graph.
struct Node {
  virtual ~Node() = default;
  /// Steps the stage unless it is done or one of its outputs is full, so nothing is ever undone.
  virtual void tick() = 0;
  virtual bool done() const = 0;

  std::string name;
  std::string type;
  std::vector<Port> ports;
};

template <class Stage, class Step>
class StageNode final : public Node {
 public:
  StageNode(const std::string& stage_name, Step step, Noise& noise)
      : step_(step), ram_(stage_name), stage_(construct_over_noise(noise)) {
    name = stage_name;
    const std::unique_ptr<char, void (*)(void*)> demangled(
        abi::__cxa_demangle(typeid(Stage).name(), nullptr, nullptr, nullptr), std::free);
    type = demangled.get();
  }

  void tick() override {
    if (!stage_->done) step_(*stage_, ram_);
  }
  bool done() const override { return stage_->done; }

 private:
  static_assert(std::is_trivially_destructible<Stage>::value, "a stage holds only registers");

  /// So that a register that the constructor forgets shows up as a wrong result.
  Stage* construct_over_noise(Noise& noise) {
    for (unsigned char& byte : storage_) byte = static_cast<unsigned char>(noise.next());
    asm volatile("" : : "r"(storage_) : "memory");  // Or the compiler drops the stores.
    return new (storage_) Stage;
  }

  Step step_;
  Banks<typename Stage::Ram> ram_;
  alignas(Stage) unsigned char storage_[sizeof(Stage)];
  Stage* stage_;
};

class Graph {
 public:
  /// Each channel takes up to `added_latency` clocks longer, as it may under Vitis.
  explicit Graph(std::uint64_t seed, unsigned added_latency = 0, bool halve_depths = false)
      : noise_(seed), added_latency_(added_latency), halve_depths_(halve_depths) {
    newest() = this;
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  /// The graph that this thread is building.
  static Graph& current() { return *newest(); }

  template <class Payload>
  Fifo<Payload>& add_channel(const char* name, unsigned depth) {
    const Clock latency = Queue::kLatency + noise_.next() % (added_latency_ + 1);
    auto channel =
        std::make_unique<Fifo<Payload>>(name, halve_depths_ ? depth / 2 : depth, latency, now_);
    Fifo<Payload>& added = *channel;
    channels_.push_back(std::move(channel));
    return added;
  }

  /// Tells the graph that the host writes this channel.
  void feed(const Queue& channel) { written_.insert(&channel); }

  template <class Stage, class... Ports, class... Channels>
  std::enable_if_t<sizeof...(Ports) == sizeof...(Channels)> add_stage(const char* name,
                                                                      void (Stage::*)(Ports&...),
                                                                      Channels&... channels) {
    add_node<Stage>(name, {{&channels, Ports::kIsOutput}...},
                    [&channels...](Stage& stage, Banks<NoRam>& /*ram*/) {
                      if (all({!Ports::kIsOutput || channels.has_room()...})) {
                        call(stage, Ports(channels)...);
                      }
                    });
  }

  template <class Stage, class... Ports, class... Channels>
  void add_stage(const char* name, void (Stage::*)(Banks<typename Stage::Ram>&, Ports&...),
                 Channels&... channels) {
    add_node<Stage>(name, {{&channels, Ports::kIsOutput}...},
                    [&channels...](Stage& stage, Banks<typename Stage::Ram>& ram) {
                      if (all({!Ports::kIsOutput || channels.has_room()...})) {
                        ram.begin_step();
                        call(stage, ram, Ports(channels)...);
                      }
                    });
  }

  /// Checks that the host's `results` is the only channel that no stage reads.
  void close(const Queue& results) const {
    for (const auto& channel : channels_) {
      if (written_.count(channel.get()) == 0) violation(channel->name(), "has no writer");
      if (read_.count(channel.get()) == (channel.get() == &results ? 1 : 0)) {
        violation(channel->name(), "needs exactly one reader");
      }
    }
  }

  /// Writers come before readers, so each sees the room that there was when the clock began.
  void step_stages() {
    for (const auto& node : nodes_) node->tick();
  }
  void end_clock() { ++now_; }

  bool all_done() const {
    for (const auto& node : nodes_) {
      if (!node->done()) return false;
    }
    for (const auto& channel : channels_) {
      if (!channel->is_empty()) violation(channel->name(), "still holds words after the call");
    }
    return true;
  }

  const std::vector<std::unique_ptr<Queue>>& channels() const { return channels_; }
  const std::vector<std::unique_ptr<Node>>& nodes() const { return nodes_; }

 private:
  static Graph*& newest() {
    static thread_local Graph* graph = nullptr;
    return graph;
  }

  static bool all(std::initializer_list<bool> conditions) {
    bool holds = true;
    for (const bool condition : conditions) holds = holds && condition;
    return holds;
  }

  /// Flattened, so that the compiler sees a step whole, with constant indices, as Vitis does.
  template <class Stage, class... Arguments>
  __attribute__((flatten)) static void call(Stage& stage, Arguments&&... arguments) {
    stage.step(arguments...);
  }

  template <class Stage, class Step>
  void add_node(const char* name, const std::vector<Port>& ports, Step step) {
    for (const Port& port : ports) {
      if (!port.is_output && written_.count(port.channel) == 0) {
        violation(port.channel->name(), "is read before its writer is listed");
      }
    }
    for (const Port& port : ports) {
      if (!(port.is_output ? written_ : read_).insert(port.channel).second) {
        violation(port.channel->name(), "has two writers or two readers");
      }
    }
    nodes_.push_back(std::make_unique<StageNode<Stage, Step>>(name, step, noise_));
    nodes_.back()->ports = ports;
  }

  Noise noise_;
  unsigned added_latency_;
  bool halve_depths_;
  Clock now_ = 1;
  std::vector<std::unique_ptr<Queue>> channels_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::set<const Queue*> written_;
  std::set<const Queue*> read_;
};

}  // namespace sim
}  // namespace ntru
