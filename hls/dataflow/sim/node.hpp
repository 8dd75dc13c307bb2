// A stage in the emulator's graph: its registers, RAM and ports, all made anew for each call.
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

namespace ntru {
namespace sim {

struct Port {
  Queue* channel;
  bool is_output;

  Queue::End end() const { return is_output ? Queue::kWriter : Queue::kReader; }
};

class Node {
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
    construct(noise);
    running_ = true;
  }

  unsigned calls_done() const { return calls_done_; }

  std::string name;
  std::string type;
  std::vector<Port> ports;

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
    running_ = false;
    ++calls_done_;
    // Each order of magnitude up to 127 clocks is as likely as the others.
    const unsigned bits = noise.next() % 8;
    pause_ = noise.next() % (1U << bits);
  }

  bool running_ = false;
  unsigned calls_done_ = 0;
  unsigned pause_ = 0;
};

template <class Stage, class... Ports>
class StageNode final : public Node {
 public:
  StageNode(const std::string& stage_name, Channel<typename Ports::Payload>&... channels)
      : channels_(channels...) {
    name = stage_name;
    const std::unique_ptr<char, void (*)(void*)> demangled(
        abi::__cxa_demangle(typeid(Stage).name(), nullptr, nullptr, nullptr), std::free);
    type = demangled.get();
    ports = {{&channels, Ports::kIsOutput}...};
  }

 private:
  static_assert(std::is_trivially_destructible<Stage>::value, "a stage holds only registers");
  using Indices = std::index_sequence_for<Ports...>;
  using Channels = std::tuple<Channel<typename Ports::Payload>&...>;

  /// What lasts for one call. A new RAM counts as unwritten, so no call can read an earlier one's.
  struct Process {
    Process(const std::string& name, const Channels& channels) : ram(name), ports(channels) {}
    ~Process() { wipe(registers, sizeof registers); }
    Stage& stage() { return *reinterpret_cast<Stage*>(registers); }

    Banks<typename Stage::Ram> ram;
    std::tuple<Ports...> ports;
    alignas(Stage) unsigned char registers[sizeof(Stage)];
  };

  /// Over noise, so that a register that the constructor forgets shows up as a wrong result.
  void construct(Noise& noise) override {
    process_ = std::make_unique<Process>(name, channels_);
    for (unsigned char& byte : process_->registers) byte = static_cast<unsigned char>(noise.next());
    asm volatile("" : : "r"(process_->registers) : "memory");  // Or the compiler drops the stores.
    new (process_->registers) Stage;
  }

  bool step() override { return step(*process_, Indices()); }

  /// Flattened, so that the compiler sees a step whole, with constant indices, as Vitis does.
  template <std::size_t... Index>
  __attribute__((flatten)) bool step(Process& process, std::index_sequence<Index...> /*ports*/) {
    for (const bool full : {(Ports::kIsOutput && !std::get<Index>(channels_).has_room())...}) {
      if (full) return false;
    }
    call(process.stage(), process.ram, std::get<Index>(process.ports)...);
    return process.stage().done;
  }

  static void call(Stage& stage, Banks<NoRam>& /*ram*/, Ports&... ends) { stage.step(ends...); }
  template <class Ram>
  static void call(Stage& stage, Ram& ram, Ports&... ends) {
    ram.begin_step();
    stage.step(ram, ends...);
  }

  Channels channels_;
  std::unique_ptr<Process> process_;
};

}  // namespace sim
}  // namespace ntru
