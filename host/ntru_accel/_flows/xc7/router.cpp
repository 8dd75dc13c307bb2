// Timing-driven routing by negotiated congestion, after McMurchie and Ebeling's PathFinder.
// routes.py writes the problem, and says what its numbers mean.
//
//   router CHIP PROBLEM SOLUTION
//
// Nets may share a node at first, at a price that rises each round. A connection weighs that price
// against its delay from the net's source, by how near it is to the slowest path. The solution is
// empty if the chip's file is of an unknown version.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <utility>
#include <vector>

#include "nets.hpp"

namespace xc7 {
namespace {

// Urgent connections are routed again in each of the first rounds, and then after each solution.
constexpr int kHurriedRounds = 6, kSolutions = 10;
constexpr int kPatience = 150;  // It stops after so many rounds that bring no fewer clashes.

// Prices are in nanoseconds. A node's is its delay, and a toll that grows with the other nets on
// it, by the pressure, and with the rounds in which it was shared.
constexpr float kToll = 0.12F, kHistoryStep = 0.5F;
constexpr float kFirstPressure = 0.5F, kPressureAfterSolution = 3;
// Under more pressure, nets would crowd a busy region further with their detours.
constexpr float kPressureGrowth = 1.4F, kMostPressure = 6;

// A connection's urgency is the square of its slowest path's share of the period.
constexpr float kLeastUrgency = 0.15F, kMostUrgency = 0.98F, kUrgent = 0.8F;
constexpr float kMemory = 0.7F;  // Without it, paths would take turns at being the slowest.
constexpr float kNotableRise = 0.1F;
constexpr float kAmpleShare = 0.85F;  // Of the period. A connection in no hurry may fill so much.

// A search's guess at the nanoseconds left. It errs upwards, which saves most of the time.
constexpr float kLastHopsNs = 0.35F, kColumnNs = 0.07F, kRowNs = 0.05F;
constexpr float kUsualLoad = 8;  // In femtofarads: that of one switch.
// A search that takes this long is held up beside its goal, so it gives up all that lies further.
constexpr int kLongSearch = 1000, kDetour = 3;

struct Use {
  int nets = 0;
  float history = 1;
  int owner = kNone;     // The latest tree to hold it.
  int leads_in = kNone;  // The latest search to one of whose pins it leads, from outside the mesh.
  // How the latest search that reached it did so.
  int search = kNone;
  float cost = 0;
  int from = kNone, tile = 0;  // For a node of the tree, `from` is its branch.
  const Switch* driver = nullptr;
};

// A branch from which a search can go anywhere. Each search reads them all, so they lie together.
struct Fork {
  Node node;
  int branch;
};

struct Lead {
  float total, cost;
  int node, branch;  // It has a branch only if it is in the tree.
  bool operator<(const Lead& other) const {
    return total != other.total ? total > other.total : node > other.node;
  }
};

float switch_ns(const Switch& driver, const Node& node, float load) {
  const float femtoseconds =
      driver.ohms * (node.femtofarads + load) + node.ohms * (node.femtofarads / 2 + load);
  return driver.ns + 1e-6F * femtoseconds;
}

class Router {
 public:
  Router(const Chip& chip, std::istream& in)
      : chip_(chip), nets_(read_nets(chip, in)), arcs_(read_arcs(in)), uses_(chip.nodes()) {
    for (Net& net : nets_) {
      for (Connection& connection : net.connections) wires_.push_back(&connection);
    }
  }

  // Returns no nets if some would always share a node.
  std::vector<Net> route() {
    std::vector<Net> best;
    double best_period = INFINITY;
    guess_delays();
    find_urgencies();
    bool hurrying = true;
    int solutions = 0, fewest = INT32_MAX;
    for (int round = 1, last = kPatience; round <= last && solutions < kSolutions; ++round) {
      for (Net& net : nets_) {
        if (rip_up(net, hurrying) && !complete(net)) return {};
      }
      const int shared = charge_for_sharing();
      const double period = find_urgencies();
      std::printf("round %d: %d clashes are left, and the slowest path takes about %.2f ns\n",
                  round, shared, period);
      std::fflush(stdout);
      hurrying = round < kHurriedRounds || shared == 0;
      pressure_ = shared == 0 ? kPressureAfterSolution
                              : std::min(pressure_ * kPressureGrowth, kMostPressure);
      solutions += shared == 0;
      if (shared < fewest) last = round + kPatience;
      fewest = shared == 0 ? INT32_MAX : std::min(fewest, shared);
      if (shared == 0 && period < best_period) {
        best_period = period;
        best = nets_;
      }
    }
    return best;
  }

 private:
  // For the first round's urgencies.
  void guess_delays() {
    for (Net& net : nets_) {
      if (net.is_constant()) continue;
      const int source = chip_.node_at(chip_.wire_named(net.source));
      int entry = source;  // Into the mesh.
      for (std::vector<int> waiting{source}; !waiting.empty() && !chip_.node(entry).in_mesh();) {
        entry = waiting.back();
        waiting.pop_back();
        chip_.for_each_load(entry, [&](int, const Switch&, int next) { waiting.push_back(next); });
      }
      for (Connection& each : net.connections) {
        aim_at(net, each);
        each.ns = uses_[source].leads_in == search_ ? 0 : guess(chip_.node(entry));
      }
    }
  }

  // Takes out each connection that passes a shared node. Returns whether any is now missing.
  bool rip_up(Net& net, bool hurrying) {
    std::vector<Branch>& tree = net.tree;
    std::vector<char> blocked(tree.size()), needed(tree.size());
    for (int i = 0; i < count(tree); ++i) {
      const Branch& branch = tree[i];
      blocked[i] =
          uses_[branch.node].nets > 1 || (branch.parent != kNone && blocked[branch.parent]);
    }
    bool missing = false;
    for (Connection& each : net.connections) {
      const bool urgent =
          each.urgency >
          (hurrying ? kUrgent : std::max(kUrgent, each.urgency_when_routed + kNotableRise));
      if (each.branch == kNone || blocked[each.branch] || urgent) {
        each.branch = kNone;
        missing = true;
      }
      for (int i = each.branch; i != kNone && !needed[i]; i = tree[i].parent) needed[i] = true;
    }
    if (!missing) return false;

    std::vector<Branch> kept;
    std::vector<int> moved(tree.size());
    for (int i = 0; i < count(tree); ++i) {
      --uses_[tree[i].node].nets;
      moved[i] = count(kept);
      if (!needed[i]) continue;
      kept.push_back(tree[i]);
      if (tree[i].parent != kNone) kept.back().parent = moved[tree[i].parent];
    }
    for (Connection& each : net.connections) {
      if (each.branch != kNone) each.branch = moved[each.branch];
    }
    tree.clear();
    forks_.clear();
    ++owner_;
    for (const Branch& branch : kept) grow(net, branch);
    return true;
  }

  void grow(Net& net, const Branch& branch) {
    Use& use = uses_[branch.node];
    ++use.nets;
    use.owner = owner_;
    use.from = count(net.tree);
    const Node& node = chip_.node(branch.node);
    if (node.in_mesh() || branch.is_before_mesh) forks_.push_back({node, use.from});
    net.tree.push_back(branch);
  }

  void add_root(Net& net, TileWire wire) {
    const int node = chip_.node_at(wire);
    if (uses_[node].owner != owner_) grow(net, {node, kNone, wire, nullptr, 0, !net.is_constant()});
  }

  bool complete(Net& net) {
    if (!net.is_constant()) add_root(net, chip_.wire_named(net.source));
    std::vector<Connection*> missing;
    for (Connection& each : net.connections) {
      if (each.branch == kNone) missing.push_back(&each);
    }
    std::stable_sort(missing.begin(), missing.end(), [](const Connection* a, const Connection* b) {
      return a->urgency > b->urgency;
    });
    for (Connection* each : missing) {
      if (!search(net, *each, kDetour) && !search(net, *each, INT16_MAX)) {
        std::printf("nothing leads from %s to one of its loads\n", net.source.c_str());
        return false;
      }
    }
    time_tree(net);
    return true;
  }

  // Marks the nodes between the mesh and the pins, and finds the switch box where they start.
  // Returns those nodes.
  std::vector<int> aim_at(Net& net, const Connection& connection) {
    ++search_;
    std::vector<int> waiting;
    waiting.reserve(connection.pins.size());
    for (const Pin& pin : connection.pins) waiting.push_back(pin.node);
    bool aimed = false;
    for (int i = 0; i < count(waiting); ++i) {
      if (std::exchange(uses_[waiting[i]].leads_in, search_) == search_) continue;
      chip_.for_each_driver(waiting[i], [&](int tile, const Switch&, int driver) {
        if (!chip_.is_switch_box(tile)) return waiting.push_back(driver);
        if (std::exchange(aimed, true)) return;
        goal_ = chip_.position(tile);
        if (net.is_constant()) add_root(net, chip_.wire_named(tile, net.source));
      });
    }
    return waiting;
  }

  Point gap(const Node& node) const {
    const auto along = [](int low, int high, int goal) {
      return static_cast<int16_t>(std::max({low - goal, goal - high, 0}));
    };
    return {along(node.low.x, node.high.x, goal_.x), along(node.low.y, node.high.y, goal_.y)};
  }

  float guess(const Node& node) const {
    if (!node.in_mesh()) return 0;
    const auto [columns, rows] = gap(node);
    return kLastHopsNs + kColumnNs * columns + kRowNs * rows;
  }

  // A*, from anywhere in the tree.
  bool search(Net& net, Connection& connection, int detour) {
    const float urgency = connection.urgency_when_routed = connection.urgency;
    const auto start_from = [&](int index, float left) {
      const Branch& branch = net.tree[index];
      const float late = branch.ns + left - connection.most_ns;
      const float cost = urgency * branch.ns + (1 - urgency) * std::max(late, 0.0F);
      leads_.push_back({cost + left, cost, branch.node, index});
    };
    leads_.clear();
    for (const int node : aim_at(net, connection)) {
      if (uses_[node].owner == owner_) start_from(uses_[node].from, 0);
    }
    for (const Fork& fork : forks_) start_from(fork.branch, guess(fork.node));
    std::make_heap(leads_.begin(), leads_.end());

    int closest = INT16_MAX;
    for (int expanded = 0; !leads_.empty();) {
      std::pop_heap(leads_.begin(), leads_.end());
      const Lead lead = leads_.back();
      leads_.pop_back();
      if (lead.branch == kNone && lead.cost > uses_[lead.node].cost) continue;
      const Node& node = chip_.node(lead.node);
      if (node.in_mesh()) {
        const auto [columns, rows] = gap(node);
        closest = std::min(closest, columns + rows);
        if (++expanded > kLongSearch && columns + rows > closest + detour) continue;
      } else if (const int pin = pin_at(connection, lead.node);
                 pin != kNone && (lead.branch == kNone || count(connection.pins) == 1)) {
        connection.pin = pin;
        connection.branch = join(net, lead.node);
        return true;
      }
      expand(lead, node.in_mesh(), connection);
    }
    return false;
  }

  static int pin_at(const Connection& connection, int node) {
    for (int pin = 0; pin < count(connection.pins); ++pin) {
      if (connection.pins[pin].node == node) return pin;
    }
    return kNone;
  }

  void expand(const Lead& lead, bool from_mesh, const Connection& connection) {
    const float urgency = connection.urgency;
    chip_.for_each_load(lead.node, [&](int tile, const Switch& driver, int number) {
      const Node& node = chip_.node(number);
      Use& use = uses_[number];
      const bool leads_in = use.leads_in == search_;
      if (use.owner == owner_ || (from_mesh && !node.in_mesh() && !leads_in)) return;
      const float ns = switch_ns(driver, node, kUsualLoad);
      const float price = ns + kToll * (use.history * (1 + pressure_ * use.nets) - 1);
      const int pin = leads_in ? pin_at(connection, number) : kNone;
      const float pin_ns = pin == kNone ? 0 : connection.pins[pin].ns;
      const float cost = lead.cost + urgency * (ns + pin_ns) + (1 - urgency) * price;
      if (use.search == search_ && use.cost <= cost) return;
      use.search = search_;
      use.cost = cost;
      use.from = lead.node;
      use.tile = tile;
      use.driver = &driver;
      leads_.push_back({cost + guess(node), cost, number, kNone});
      std::push_heap(leads_.begin(), leads_.end());
    });
  }

  // Adds the path that the search found to this node, and returns the node's branch.
  int join(Net& net, int node) {
    const Use& use = uses_[node];
    if (use.owner == owner_) return use.from;
    const int parent = join(net, use.from);
    const Branch& above = net.tree[parent];
    const float ns = above.ns + switch_ns(*use.driver, chip_.node(node), kUsualLoad);
    grow(net, {node,
               parent,
               {use.tile, use.driver->to},
               use.driver,
               ns,
               above.is_before_mesh && !chip_.node(node).in_mesh()});
    return count(net.tree) - 1;
  }

  // Each switch that a node feeds slows it for all the others.
  void time_tree(Net& net) const {
    std::vector<float> loads(net.tree.size());
    for (const Branch& branch : net.tree) {
      if (branch.driver) loads[branch.parent] += branch.driver->femtofarads;
    }
    for (int i = 0; i < count(net.tree); ++i) {
      Branch& branch = net.tree[i];
      if (!branch.driver) continue;
      branch.ns =
          net.tree[branch.parent].ns + switch_ns(*branch.driver, chip_.node(branch.node), loads[i]);
    }
    for (Connection& each : net.connections)
      each.ns = net.tree[each.branch].ns + each.pins[each.pin].ns;
  }

  int charge_for_sharing() {
    int shared = 0;
    for (const Net& net : nets_) {
      for (const Branch& branch : net.tree) {
        Use& use = uses_[branch.node];
        if (use.nets > 1) use.history += kHistoryStep;
        shared += use.nets > 1;
      }
    }
    return shared;
  }

  // Returns the period.
  double find_urgencies() {
    const auto ns = [&](const Arc& arc) {
      return arc.delay + (arc.wire == kNone ? 0 : wires_[arc.wire]->ns);
    };
    std::vector<double> before(nodes_of(arcs_), -1e9), after = before;
    before[0] = after[1] = 0;
    for (const Arc& arc : arcs_)
      before[arc.to] = std::max(before[arc.to], before[arc.from] + ns(arc));
    for (Connection* wire : wires_) {
      wire->urgency = std::max(kLeastUrgency, kMemory * wire->urgency);
      wire->most_ns = INFINITY;
    }
    for (auto arc = arcs_.rbegin(); arc != arcs_.rend(); ++arc) {
      const double rest = ns(*arc) + after[arc->to];
      after[arc->from] = std::max(after[arc->from], rest);
      if (arc->wire == kNone) continue;
      const float share = std::max(0.0, (before[arc->from] + rest) / before[1]);
      Connection& wire = *wires_[arc->wire];
      wire.urgency = std::max(wire.urgency, kMostUrgency * share * share);
      wire.most_ns = std::min<float>(wire.most_ns, wire.ns + (kAmpleShare - share) * before[1]);
    }
    return before[1];
  }

  const Chip& chip_;
  std::vector<Net> nets_;
  std::vector<Arc> arcs_;
  std::vector<Connection*> wires_;  // As the arcs number them.
  std::vector<Use> uses_;           // By node.
  float pressure_ = kFirstPressure;
  int owner_ = 0, search_ = 0;
  Point goal_{};
  std::vector<Fork> forks_;  // Of the tree that is growing.
  std::vector<Lead> leads_;
};

}  // namespace
}  // namespace xc7

int main(int count, char** arguments) {
  if (count != 4) return 2;
  const xc7::Chip chip(arguments[1]);
  std::ifstream problem(arguments[2]);
  std::vector<xc7::Net> nets;
  if (chip.is_known()) {
    xc7::Router router(chip, problem);
    if (problem) nets = router.route();
    if (nets.empty()) return 1;
  }
  std::ofstream solution(arguments[3]);
  xc7::write_routes(chip, nets, solution);
  return solution.flush() ? 0 : 1;
}
