// The emulator's reading of dataflow/dataflow.hpp: the graph function registers its channels and
// stages here, and tick() steps them all by one clock.
#pragma once

#include <memory>
#include <set>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#define NTRU_INLINE
#define NTRU_UNROLL
#define NTRU_REGISTERS(name)
#define NTRU_DATAFLOW ntru::sim::Graph::current().open_region();
#define NTRU_CHANNEL(Payload, name, words) \
  auto& name = ntru::sim::Graph::current().add_channel<Payload>(#name, words)
#define NTRU_STAGE(name, Stage, ...) \
  ntru::sim::Graph::current().add_stage<Stage>(#name, #__VA_ARGS__, __VA_ARGS__)
#define NTRU_GRAPH(name, function, ...)  \
  ntru::sim::Graph::current().add_graph( \
      #name, #function, #__VA_ARGS__, [&] { function(__VA_ARGS__); }, __VA_ARGS__)

#include "node.hpp"
// After the channel that its ports wrap.
#include "../ports.hpp"

namespace ntru {
namespace sim {

class Graph {
 public:
  /// For `first` and the calls that follow it.
  explicit Graph(const Call& first)
      : noise_(first.seed),
        added_latency_(first.added_latency),
        halve_depths_(first.halve_depths != 0) {
    for (const Call* call = &first; call != nullptr; call = call->next) ++calls_;
    newest() = this;
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  /// The graph that this thread is building.
  static Graph& current() { return *newest(); }

  /// Each channel takes up to `added_latency` clocks longer, as it may under Vitis.
  template <class Payload>
  Fifo<Payload>& add_channel(const char* name, unsigned depth) {
    const Clock latency = Queue::kLatency + noise_.next() % (added_latency_ + 1);
    auto channel = std::make_unique<Fifo<Payload>>(
        scope_.prefix + name, halve_depths_ ? depth / 2 : depth, latency, now_);
    Fifo<Payload>& added = *channel;
    channels_.push_back(std::move(channel));
    return added;
  }

  /// Tells the graph that the host writes this channel.
  void feed(const Queue& channel) { written_.insert(&channel); }

  /// Vitis would run the stages of a sub-graph without the pragma one after another.
  void open_region() {
    if (scope_.is_region) violation("a graph function", "was called without NTRU_GRAPH");
    scope_.is_region = true;
  }

  /// `arguments` is the source text of `channels`.
  template <class Stage, class... Channels>
  void add_stage(const char* name, const char* arguments, Channels&... channels) {
    add_node(std::make_unique<StageNode<Stage>>(channels...), name, arguments);
  }

  /// A sub-graph leaves only names behind: its stages join the same list as all others.
  template <class Body, class... Channels>
  void add_graph(const char* name, const char* function, const char* arguments, Body body,
                 Channels&... channels) {
    Member graph{{}, function, {{&channels, false, {}}...}};
    enrol(graph, name, arguments);
    const std::set<const Queue*> written = written_, read = read_;
    const Scope outer = std::exchange(scope_, Scope{graph.name + "/", false, {}});
    body();
    if (!std::exchange(scope_, outer).is_region) violation(graph.name, "lacks NTRU_DATAFLOW");
    for (Port& port : graph.ports) {
      port.is_output = written_.count(port.channel) > written.count(port.channel);
      if (port.is_output == (read_.count(port.channel) > read.count(port.channel))) {
        violation(graph.name + " must either read or write", port.channel->name().c_str());
      }
    }
    graphs_.push_back(std::move(graph));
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
    for (const auto& node : nodes_) step_stage(*node);
  }
  void step_stage(Node& node) { node.tick(calls_, noise_); }
  void end_clock() { ++now_; }

  bool all_done() const {
    for (const auto& node : nodes_) {
      if (node->calls_done() != calls_) return false;
    }
    return true;
  }

  const std::vector<std::unique_ptr<Queue>>& channels() const { return channels_; }
  const std::vector<std::unique_ptr<Node>>& nodes() const { return nodes_; }
  /// Each comes after those that it holds.
  const std::vector<Member>& graphs() const { return graphs_; }

 private:
  /// The graph function that is running.
  struct Scope {
    std::string prefix;
    bool is_region = false;
    std::set<std::string> members;
  };

  static Graph*& newest() {
    static thread_local Graph* graph = nullptr;
    return graph;
  }

  /// Names a member of the running function, and its ports.
  void enrol(Member& member, const char* name, const char* arguments) {
    member.name = scope_.prefix + name;
    if (!scope_.members.insert(name).second) violation(member.name, "is the name of two members");
    std::istringstream text(arguments);
    for (Port& port : member.ports) {
      std::getline(text >> std::ws, port.local, ',');
      if (port.local.empty() || port.local.find_first_of(" .([*") != std::string::npos) {
        violation(member.name, "has an argument that is not a channel's name");
      }
    }
  }

  void add_node(std::unique_ptr<Node> node, const char* name, const char* arguments) {
    enrol(*node, name, arguments);
    for (const Port& port : node->ports) {
      if (!port.is_output && written_.count(port.channel) == 0) {
        violation(port.channel->name(), "is read before its writer is listed");
      }
    }
    for (const Port& port : node->ports) {
      if (!(port.is_output ? written_ : read_).insert(port.channel).second) {
        violation(port.channel->name(), "has two writers or two readers");
      }
    }
    node->start(noise_);
    nodes_.push_back(std::move(node));
  }

  Noise noise_;
  unsigned added_latency_;
  bool halve_depths_;
  unsigned calls_ = 0;
  Clock now_ = 1;
  std::vector<std::unique_ptr<Queue>> channels_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<Member> graphs_;
  Scope scope_;
  std::set<const Queue*> written_;
  std::set<const Queue*> read_;
};

}  // namespace sim
}  // namespace ntru
