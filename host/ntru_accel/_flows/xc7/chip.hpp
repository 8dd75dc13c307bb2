// The wires and switches of a chip, from nextpnr's description of it.
//
// That file is records of little-endian words, which point to each other by offsets. Tiles of one
// type share their lists of wires and switches. A *node* is one piece of metal: a wire of each tile
// that it crosses. The *mesh* is the nodes that feed a switch box.
#pragma once

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "problem.hpp"

namespace xc7 {
namespace file {

template <typename T>
struct Pointer {
  int32_t offset;
  const T* get() const {
    return reinterpret_cast<const T*>(reinterpret_cast<const char*>(this) + offset);
  }
};

template <typename T>
struct List {
  Pointer<T> first;
  int32_t size;
  const T* begin() const { return first.get(); }
  const T* end() const { return begin() + size; }
  const T& operator[](int index) const { return begin()[index]; }
};

struct Wire {
  int32_t name, unused[11];
};
struct SwitchDetails {
  int32_t unused[2], setting;
};
struct Switch {
  enum Kind { kBetweenSites = 0, kOutOfSite = 2, kLutPin = 4, kThroughLut = 5, kConstant = 6 };
  int32_t from, to, unused, kind, timing;
  Pointer<SwitchDetails> details;
};
struct TileType {
  int32_t name, unused_before[2];
  List<Wire> wires;
  List<Switch> switches;
  int32_t unused_after[3];
};
struct TileDetails {
  int32_t unused;
  int16_t column, row;
};
struct Tile {
  int32_t unused, type, shape;
  Pointer<TileDetails> details;
};
// Where a wire's node is listed: with that wire of the tile so far away, or else as `dx` says.
struct Link {
  static constexpr int16_t kAlone = 0x7000, kListedHere = 0x7001;
  int16_t dx;
  uint16_t dy, wire;  // If it is listed here, the low and high halves of its shape's number.
};
struct TileShape {
  List<Link> links;
  int32_t unused;
};
struct NodeShape {
  int32_t unused[2], timing;
};
struct Figure {
  int32_t unused[3], slowest;
};
struct SwitchTiming {
  Figure picoseconds, attofarads, ohms;
  int32_t unused;
};
struct NodeTiming {
  Figure ohms, attofarads, unused;  // The order in the file, which nextpnr's reader swaps.
};
struct SpeedGrade {
  int32_t unused;
  List<SwitchTiming> switches;
  List<NodeTiming> nodes;
};
struct Names {
  int32_t first;  // Lower numbers are names that only nextpnr's program holds.
  List<Pointer<char>> texts;
};
struct Root {
  static constexpr int32_t kMagic = 0x00CA7CA7, kVersion = 6;
  int32_t magic, version, width, height, unused_texts[3];
  List<TileType> types;
  List<Tile> tiles;
  List<NodeShape> node_shapes;
  List<TileShape> tile_shapes;
  int32_t unused_packages[2];
  List<SpeedGrade> grades;
  Pointer<Names> names;
};

}  // namespace file

struct Point {
  int16_t x, y;  // The column and row of a switch box.
};

struct Switch {
  int from, to;  // Wires of its tile.
  float ns, ohms, femtofarads;
};

struct TileWire {
  int tile, wire;
};

struct Node {
  Point low{INT16_MAX, INT16_MAX}, high{};  // Around the switch boxes that it feeds.
  float ohms = 0, femtofarads = 0;
  int first_tap = 0;

  bool in_mesh() const { return low.x != INT16_MAX; }
};

class Chip {
 public:
  explicit Chip(const char* path) {
    std::ifstream in(path, std::ios::binary | std::ios::ate);
    words_.resize(std::max<std::streamoff>(in.tellg(), 0) / 4 + 1);
    if (!in.seekg(0).read(reinterpret_cast<char*>(words_.data()), 4 * (words_.size() - 1))) return;
    const auto* root = reinterpret_cast<const file::Pointer<file::Root>*>(words_.data())->get();
    if (root->magic != file::Root::kMagic || root->version != file::Root::kVersion) return;
    root_ = root;
    for (const file::TileType& type : root_->types) types_.push_back(read_type(type));
    number_nodes();
    list_taps();
  }

  // False if the file is of another version.
  bool is_known() const { return root_ != nullptr; }

  int nodes() const { return count(nodes_) - 1; }
  const Node& node(int number) const { return nodes_[number]; }
  int node_at(TileWire at) const { return node_numbers_[first_wires_[at.tile] + at.wire]; }

  bool is_switch_box(int tile) const { return type(tile).is_switch_box; }
  Point position(int tile) const {
    const file::TileDetails& details = *root_->tiles[tile].details.get();
    return {details.column, details.row};
  }

  // Calls visit(tile, switch, other node) for each switch that the node feeds.
  template <typename Visit>
  void for_each_load(int number, Visit visit) const {
    for (int tap = nodes_[number].first_tap; tap < nodes_[number + 1].first_tap; ++tap) {
      const auto [tile, wire] = taps_[tap];
      const int* numbers = &node_numbers_[first_wires_[tile]];
      for (const Switch& each : type(tile).loads[wire]) visit(tile, each, numbers[each.to]);
    }
  }

  // The same for each that drives it.
  template <typename Visit>
  void for_each_driver(int number, Visit visit) const {
    for (int tap = nodes_[number].first_tap; tap < nodes_[number + 1].first_tap; ++tap) {
      const auto [tile, wire] = taps_[tap];
      for (const Switch& each : type(tile).drivers[wire]) {
        visit(tile, each, node_at({tile, each.from}));
      }
    }
  }

  // Names are nextpnr's: X1Y2/WIRE, and X1Y2/TO/FROM for a switch.
  TileWire wire_named(int tile, std::string_view name) const {
    return {tile, type(tile).wires_by_name.at(name)};
  }
  TileWire wire_named(const std::string& name) const {
    const int x = std::stoi(name.substr(1)), y = std::stoi(name.substr(name.find('Y') + 1));
    return wire_named(y * root_->width + x, std::string_view(name).substr(name.find('/') + 1));
  }
  std::string name_of(TileWire at) const {
    return 'X' + std::to_string(at.tile % root_->width) + 'Y' +
               std::to_string(at.tile / root_->width) + '/' += type(at.tile).wire_names[at.wire];
  }
  std::string name_of(int tile, const Switch& each) const {
    return name_of({tile, each.to}) + '/' += type(tile).wire_names[each.from];
  }

 private:
  static constexpr float kOutputMuxNs = 0.21F;  // The file has no delays inside sites.

  struct Type {
    bool is_switch_box = false;
    std::vector<std::string_view> wire_names;
    std::unordered_map<std::string_view, int> wires_by_name;
    std::vector<std::vector<Switch>> loads, drivers;  // By wire.
  };

  const Type& type(int tile) const { return types_[root_->tiles[tile].type]; }

  std::string_view text(int number) const {
    const file::Names& names = *root_->names.get();
    return number < names.first ? "" : names.texts[number - names.first].get();
  }

  Type read_type(const file::TileType& record) const {
    Type type;
    type.is_switch_box = text(record.name) == "INT_L" || text(record.name) == "INT_R";
    for (const file::Wire& wire : record.wires) {
      type.wires_by_name.emplace(text(wire.name), count(type.wire_names));
      type.wire_names.push_back(text(wire.name));
    }
    type.loads.resize(record.wires.size);
    type.drivers.resize(record.wires.size);
    for (const file::Switch& each : record.switches) {
      const std::string_view from = type.wire_names[each.from], to = type.wire_names[each.to];
      if (!is_usable(each) || !is_usable(from) || !is_usable(to)) continue;
      Switch made{each.from, each.to, 0, 0, 0};
      if (each.kind == file::Switch::kBetweenSites) {
        const file::SwitchTiming& timing = root_->grades[0].switches[each.timing];
        made.ns = timing.picoseconds.slowest / 1000.0F;
        made.ohms = timing.ohms.slowest;
        made.femtofarads = timing.attofarads.slowest / 1000.0F;
      } else if (each.kind == file::Switch::kOutOfSite && has(from, "MUX")) {
        made.ns = kOutputMuxNs;
      }
      type.loads[each.from].push_back(made);
      type.drivers[each.to].push_back(made);
    }
    return type;
  }

  static bool has(std::string_view name, std::string_view part) {
    return name.find(part) != std::string_view::npos;
  }

  // A block RAM's cascade would tie it to its neighbours, and the open flow has no RAMB36.
  static bool is_usable(std::string_view wire) {
    return !wire.empty() && !has(wire, "CASC") && !has(wire, "FIFO36");
  }

  // No signal passes through a site, and a LUT's pins are chosen by the router, not by switches.
  static bool is_usable(const file::Switch& each) {
    const int setting = each.details.get()->setting;
    if (each.kind == file::Switch::kBetweenSites) return setting == 0;
    if (each.kind == file::Switch::kLutPin) return (setting >> 4 & 15) == (setting & 15);
    return each.kind != file::Switch::kThroughLut && each.kind != file::Switch::kConstant;
  }

  template <typename Visit>
  void for_each_wire(Visit visit) const {
    for (int tile = 0; tile < root_->tiles.size; ++tile) {
      const file::List<file::Link>& links = root_->tile_shapes[root_->tiles[tile].shape].links;
      for (int wire = 0, wires = count(type(tile).wire_names); wire < wires; ++wire) {
        visit(TileWire{tile, wire}, wire < links.size ? links[wire] : kUnlinked);
      }
    }
  }
  static constexpr file::Link kUnlinked{file::Link::kAlone, 0, 0};

  void number_nodes() {
    for_each_wire([&](TileWire at, const file::Link& link) {
      first_wires_.resize(at.tile + 1, count(node_numbers_));
      node_numbers_.push_back(count(nodes_));
      if (link.dx < file::Link::kAlone) return;
      Node& node = nodes_.emplace_back();
      if (link.dx != file::Link::kListedHere) return;
      const int timing = root_->node_shapes[link.dy | link.wire << 16].timing;
      node.ohms = root_->grades[0].nodes[timing].ohms.slowest;
      node.femtofarads = root_->grades[0].nodes[timing].attofarads.slowest / 1000.0F;
    });
    for_each_wire([&](TileWire at, const file::Link& link) {
      if (link.dx >= file::Link::kAlone) return;
      const int tile = at.tile + static_cast<int16_t>(link.dy) * root_->width + link.dx;
      node_numbers_[first_wires_[at.tile] + at.wire] = node_at({tile, link.wire});
    });
    nodes_.emplace_back();  // Its first tap ends the last node's.
  }

  // A tap is a wire that has switches. Each node's lie together.
  void list_taps() {
    const auto for_each_tap = [&](auto visit) {
      for_each_wire([&](TileWire at, const file::Link&) {
        const Type& its = type(at.tile);
        if (!its.loads[at.wire].empty() || !its.drivers[at.wire].empty()) visit(at);
      });
    };
    for_each_tap([&](TileWire at) { ++nodes_[node_at(at)].first_tap; });
    int taps = 0;
    for (Node& node : nodes_) node.first_tap = taps += node.first_tap;
    taps_.resize(taps);
    for_each_tap([&](TileWire at) {
      Node& node = nodes_[node_at(at)];
      taps_[--node.first_tap] = at;
      if (!is_switch_box(at.tile) || type(at.tile).loads[at.wire].empty()) return;
      const Point here = position(at.tile);
      node.low = {std::min(node.low.x, here.x), std::min(node.low.y, here.y)};
      node.high = {std::max(node.high.x, here.x), std::max(node.high.y, here.y)};
    });
  }

  std::vector<int32_t> words_;
  const file::Root* root_ = nullptr;
  std::vector<Type> types_;
  std::vector<int> first_wires_;   // By tile, into the next list.
  std::vector<int> node_numbers_;  // Of every wire.
  std::vector<Node> nodes_;
  std::vector<TileWire> taps_;
};

}  // namespace xc7
