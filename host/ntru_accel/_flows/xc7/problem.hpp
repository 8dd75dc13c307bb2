// What the annealer's and the router's problems share: lists, and the graph of delays.
#pragma once

#include <algorithm>
#include <istream>
#include <vector>

namespace xc7 {

constexpr int kNone = -1;

template <typename T>
int count(const std::vector<T>& list) {
  return static_cast<int>(list.size());
}

// A list follows its length.
template <typename T, typename Read>
std::vector<T> read_list(std::istream& in, Read read) {
  size_t length = 0;
  in >> length;
  std::vector<T> list(length);
  for (T& each : list) read(each);
  return list;
}

// Times flow from node 0 to node 1. Arcs come in an order in which they can be followed.
struct Arc {
  int from, to, wire;
  double delay;  // Besides that of its wire, if it has one.
};

inline std::vector<Arc> read_arcs(std::istream& in) {
  return read_list<Arc>(in, [&](Arc& a) { in >> a.from >> a.to >> a.wire >> a.delay; });
}

inline int nodes_of(const std::vector<Arc>& arcs) {
  int nodes = 2;
  for (const Arc& arc : arcs) nodes = std::max({nodes, arc.from + 1, arc.to + 1});
  return nodes;
}

}  // namespace xc7
