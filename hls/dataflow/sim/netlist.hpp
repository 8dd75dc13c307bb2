// A graph as JSON, which host/ntru_accel/_flows/emulator.py reads. Its names are C++ identifiers
// and types, which need no escaping.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "../dataflow.hpp"

namespace ntru {
namespace sim {

inline std::string json(const Port& port) {
  return R"({"channel": ")" + port.channel->name() + R"(", "local": ")" + port.local +
         R"(", "direction": ")" + (port.is_output ? "out" : "in") + R"("})";
}

inline std::string json(const Queue& channel) {
  return R"({"name": ")" + channel.name() + R"(", "depth": )" + std::to_string(channel.depth()) +
         "}";
}

inline std::string json(const Member& member);

template <class Item>
std::string json(const std::unique_ptr<Item>& item) {
  return json(*item);
}

template <class Item>
std::string json(const std::vector<Item>& items) {
  std::string text;
  for (const Item& item : items) text += (text.empty() ? "" : ", ") + json(item);
  return "[" + text + "]";
}

inline std::string json(const Member& member) {
  return R"({"name": ")" + member.name + R"(", "type": ")" + member.type + R"(", "ports": )" +
         json(member.ports) + "}";
}

inline std::string netlist(const Graph& graph) {
  return R"({"channels": )" + json(graph.channels()) + R"(, "stages": )" + json(graph.nodes()) +
         R"(, "graphs": )" + json(graph.graphs()) + "}";
}

}  // namespace sim
}  // namespace ntru
