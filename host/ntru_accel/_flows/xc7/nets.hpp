// The router's nets and their trees, as its problem gives them and as its solution lists them.
#pragma once

#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "chip.hpp"

namespace xc7 {

struct Pin {
  int node;
  float ns;
};

struct Connection {
  std::vector<Pin> pins;  // Any one will do.
  int pin = 0, branch = kNone;
  float ns = 0, most_ns = 0;  // Beyond the latter, even one in no hurry minds its delay.
  float urgency = 0, urgency_when_routed = 0;  // From 0 to 1.
};

// A node of a net's tree. Parents come first.
struct Branch {
  int node, parent;
  TileWire wire;         // For a root.
  const Switch* driver;  // Of that wire's tile, for any other.
  float ns;              // From the source.
  bool is_before_mesh;   // Other nodes outside the mesh lead only into their own site.
};

struct Net {
  std::string source;  // A constant's has no tile, as every switch box has that wire.
  std::vector<Connection> connections;
  std::vector<Branch> tree;

  bool is_constant() const { return source.find('/') == std::string::npos; }
};

inline std::vector<Net> read_nets(const Chip& chip, std::istream& in) {
  const auto read_pin = [&](Pin& pin) {
    std::string name;
    in >> name >> pin.ns;
    pin.node = chip.node_at(chip.wire_named(name));
  };
  return read_list<Net>(in, [&](Net& net) {
    in >> net.source;
    net.connections =
        read_list<Connection>(in, [&](Connection& c) { c.pins = read_list<Pin>(in, read_pin); });
  });
}

// A line for each net, in nextpnr's notation. Then one for each connection, with the pin it took.
inline void write_routes(const Chip& chip, const std::vector<Net>& nets, std::ostream& out) {
  for (const Net& net : nets) {
    const char* separator = "";
    for (const Branch& branch : net.tree) {  // A wire or a switch, and how firmly it is held.
      out << std::exchange(separator, ";");
      if (branch.driver) {
        out << ';' << chip.name_of(branch.wire.tile, *branch.driver) << ";1";
      } else {
        out << chip.name_of(branch.wire) << ";;1";
      }
    }
    out << '\n';
  }
  for (const Net& net : nets) {
    for (const Connection& connection : net.connections) out << connection.pin << '\n';
  }
}

}  // namespace xc7
