// A stage in the emulator's graph: its registers, memories and ports, all made anew for each call.
#pragma once

#include <cxxabi.h>

#include <cstdlib>
#include <initializer_list>
#include <memory>
#include <new>
#include <string>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "banks.hpp"
#include "call.hpp"
#include "channel.hpp"
#include "local_fifo.hpp"

namespace ntru {
namespace sim {

struct Port {
  Queue* channel;
  bool is_output;
  std::string local;  // The channel's name in the graph function that holds the port.

  Queue::End end() const { return is_output ? Queue::kWriter : Queue::kReader; }
};

/// A stage or a sub-graph, as the netlist describes it.
struct Member {
  std::string name;  // As in `blinding/sampler`.
  std::string type;
  std::vector<Port> ports;
};

struct Bytes {
  const unsigned char* data;
  std::size_t size;
};

class Node : public Member {
 public:
  virtual ~Node() = default;

  /// Steps the stage unless one of its outputs is full, so nothing is ever undone. While `calls`
  /// remain, a stage that is done starts again after a pause, whatever the others are doing.
  void tick(unsigned calls, Noise& noise) {
    if (running_) {
      if (step()) stop(noise);
    } else if (calls_done_ < calls && pause_-- == 0) {
      start(noise);
    }
  }

  void start(Noise& noise) {
    for (const Port& port : ports) port.channel->open(port.end());
    new_fifo_levels().clear();
    construct(noise);
    fifo_levels_ = new_fifo_levels();
    running_ = true;
  }

  unsigned calls_done() const { return calls_done_; }
  bool is_running() const { return running_; }
  virtual Bytes registers() const = 0;

 private:
  virtual void construct(Noise& noise) = 0;
  /// Returns whether the stage is done.
  virtual bool step() = 0;

  /// A token that is left unread, or an end that is never sent, would spoil the next call.
  void stop(Noise& noise) {
    for (const Port& port : ports) {
      if (port.channel->is_open(port.end())) {
        violation(name + " was done before the last token of", port.channel->name().c_str());
      }
    }
    for (const unsigned* level : fifo_levels_) {
      if (*level != 0) violation(name, "was done with words in a local FIFO");
    }
    running_ = false;
    ++calls_done_;
    // Each order of magnitude up to 127 clocks is as likely as the others.
    const unsigned bits = noise.next() % 8;
    pause_ = noise.next() % (1U << bits);
  }

  std::vector<const unsigned*> fifo_levels_;
  bool running_ = false;
  unsigned calls_done_ = 0;
  unsigned pause_ = 0;
};

template <class Stage, class List = detail::MemoriesOf<Stage>,
          class Streams = detail::StreamsOf<Stage>>
class StageNode;

template <class Stage, class... Shapes, class... Ports>
class StageNode<Stage, Memories<Shapes...>, detail::Streams<Ports...>> final : public Node {
 public:
  explicit StageNode(Channel<typename Ports::Payload>&... channels) : channels_(channels...) {
    const std::unique_ptr<char, void (*)(void*)> demangled(
        abi::__cxa_demangle(typeid(Stage).name(), nullptr, nullptr, nullptr), std::free);
    type = demangled.get();
    ports = {{&channels, Ports::kIsOutput, {}}...};
  }

  Bytes registers() const override { return {process_->registers, sizeof(Stage)}; }

 private:
  static_assert(std::is_trivially_destructible<Stage>::value, "a stage holds only registers");
  using MemoryIndices = std::index_sequence_for<Shapes...>;
  using Channels = std::tuple<Channel<typename Ports::Payload>&...>;

  /// What lasts for one call. A new RAM counts as unwritten, so no call can read an earlier one's.
  struct Process {
    template <std::size_t... Memory>
    Process(const StageNode& node, std::index_sequence<Memory...> /*memories*/)
        : memories(node.memory_name(Memory, Shapes::kIsRom)...), ports(node.channels_) {}
    ~Process() { wipe(registers, sizeof registers); }
    Stage& stage() { return *reinterpret_cast<Stage*>(registers); }

    std::tuple<std::conditional_t<Shapes::kIsRom, Rom<Shapes>, Banks<Shapes>>...> memories;
    std::tuple<Ports...> ports;
    alignas(Stage) unsigned char registers[sizeof(Stage)];
  };

  std::string memory_name(std::size_t index, bool is_rom) const {
    const std::string place =
        sizeof...(Shapes) > 1 ? " in parameter " + std::to_string(index + 1) : "";
    return (is_rom ? "the ROM" : "the RAM") + place + " of " + name;
  }

  /// Over noise, so that a register that the constructor forgets shows up as a wrong result.
  void construct(Noise& noise) override {
    process_ = std::make_unique<Process>(*this, MemoryIndices());
    for (unsigned char& byte : process_->registers) byte = static_cast<unsigned char>(noise.next());
    asm volatile("" : : "r"(process_->registers) : "memory");  // Or the compiler drops the stores.
    new (process_->registers) Stage;
  }

  bool step() override {
    return step(*process_, MemoryIndices(), std::index_sequence_for<Ports...>());
  }

  /// Flattened, so that the compiler sees a step whole, with constant indices, as Vitis does.
  template <std::size_t... Memory, std::size_t... Index>
  __attribute__((flatten)) bool step(Process& process, std::index_sequence<Memory...> /*memories*/,
                                     std::index_sequence<Index...> /*ports*/) {
    for (const bool full : {(Ports::kIsOutput && !std::get<Index>(channels_).has_room())...}) {
      if (full) return false;
    }
    (void)std::initializer_list<int>{(std::get<Memory>(process.memories).begin_step(), 0)...};
    process.stage().step(std::get<Memory>(process.memories)..., std::get<Index>(process.ports)...);
    return process.stage().done;
  }

  Channels channels_;
  std::unique_ptr<Process> process_;
};

}  // namespace sim
}  // namespace ntru
