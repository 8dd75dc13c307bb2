// Timing-driven placement by simulated annealing. placement.py writes the problem, and says what
// its numbers mean.
//
//   annealer PROBLEM SEED SOLUTION
//
// The cost is a weighted sum of the wires' delays. A wire's weight is a little for the routing
// that it takes, and much for its share of the slowest paths. The solution has a line for each
// item, with its site and quarter. It is empty if the items do not fit.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "spreading.hpp"

namespace xc7 {
namespace {

constexpr int kQuarters = 4;

// The schedule. Temperatures are in the cost's unit, a nanosecond of an ordinary wire.
constexpr int kSteps = 200, kMovesPerItem = 16;
constexpr double kFirstTemperature = 1.0, kLastTemperature = 0.01;
constexpr float kSpareRoom = 1.2F;    // The first plan's slices, over those that the items fill.
constexpr double kAcceptance = 0.25;  // The reach of a move shrinks to keep this share accepted.
// A path this many nanoseconds faster than another counts 1/e as much.
constexpr double kFirstSoftness = 1.0, kLastSoftness = 0.2;
constexpr double kTimingShare = 0.3;  // Of all timing weights, over all routing weights.
constexpr double kMemory = 0.9;       // Without it, paths would take turns at being the slowest.

// A block fills a whole site, and has that site's kind.
enum Kind { kSlice, kMemorySlice, kBlockRam, kLut, kFlop, kLutAndFlop, kFixed };

struct Point {
  int x, y;
};

struct Item {
  int kind;
  int controls;  // The flip-flops of a slice share their enable and reset.
  int next;      // The block that must lie above this one, in a carry chain.
  Point at;
  int previous = kNone, site = kNone, quarter = 0;
};

struct Site {
  int kind;
  Point at;
  int above;
  int block = kNone;
  std::array<int, kQuarters> luts{kNone, kNone, kNone, kNone}, flops{kNone, kNone, kNone, kNone};
};

struct Wire {
  int from, to;
  float routing_weight;
  float timing_weight = 0;
};

// In nanoseconds, fitted to routed designs under Project X-Ray's slow corner. The first few tiles
// cost most, since no long wire serves them.
float wire_delay(Point a, Point b) {
  const int dx = std::abs(a.x - b.x), dy = std::abs(a.y - b.y);
  return 0.28F + 0.045F * dx + 0.045F * dy + 0.07F * std::min(dx + dy, 4);
}

// A maximum that also counts what comes close to it.
double soft_max(double a, double b, double softness) {
  const double high = std::max(a, b), gap = std::abs(a - b);
  return softness > 0 ? high + softness * std::log1p(std::exp(-gap / softness)) : high;
}

class Annealer {
 public:
  Annealer(std::istream& in, uint32_t seed) : random_(seed) {
    sites_ = read_list<Site>(in, [&](Site& s) { in >> s.kind >> s.at.x >> s.at.y >> s.above; });
    items_ = read_list<Item>(
        in, [&](Item& i) { in >> i.kind >> i.controls >> i.next >> i.at.x >> i.at.y; });
    wires_ = read_list<Wire>(in, [&](Wire& w) { in >> w.from >> w.to >> w.routing_weight; });
    arcs_ = read_arcs(in);
    nodes_ = nodes_of(arcs_);
    for (const Site& site : sites_) {
      size_ = {std::max(size_.x, site.at.x + 1), std::max(size_.y, site.at.y + 1)};
    }
    tiles_.resize(size_.x * size_.y);
    for (int s = 0; s < count(sites_); ++s) tile(sites_[s].at).push_back(s);
    for (int i = 0; i < count(items_); ++i) {
      if (items_[i].next != kNone) items_[items_[i].next].previous = i;
    }
    for (int i = 0; i < count(items_); ++i) {
      if (items_[i].kind != kFixed && items_[i].previous == kNone) movable_.push_back(i);
    }
  }

  // Any legal placement: the most demanding items first, each as near its planned place as may be.
  bool place_roughly() {
    const std::vector<Body> bodies = planned();
    std::vector<Point> steps;
    for (int x = -size_.x; x < size_.x; ++x) {
      for (int y = -size_.y; y < size_.y; ++y) steps.push_back({x, y});
    }
    std::stable_sort(steps.begin(), steps.end(),
                     [](Point a, Point b) { return wire_delay(a, {}) < wire_delay(b, {}); });
    const auto demand = [&](int i) {
      return std::array<int, 3>{items_[i].kind == kMemorySlice, count(chain(i)),
                                items_[i].kind <= kBlockRam ? kFixed : items_[i].kind};
    };
    std::stable_sort(movable_.begin(), movable_.end(),
                     [&](int a, int b) { return demand(a) > demand(b); });
    return std::all_of(movable_.begin(), movable_.end(), [&](int item) {
      const auto [x, y] = bodies[item].at;
      return std::any_of(steps.begin(), steps.end(), [&, x = int(x), y = int(y)](Point step) {
        const Point at{x + step.x, y + step.y};
        return is_on_chip(at) && std::any_of(tile(at).begin(), tile(at).end(),
                                             [&](int s) { return settle(item, s); });
      });
    });
  }

  void anneal() {
    double reach = 30;
    for (int step = 0; step <= kSteps; ++step) {
      const auto between = [&](double first, double last) {
        return first * std::pow(last / first, static_cast<double>(step) / kSteps);
      };
      temperature_ = step < kSteps ? between(kFirstTemperature, kLastTemperature) : 0;
      weigh_wires(between(kFirstSoftness, kLastSoftness));
      tried_ = accepted_ = 0;
      for (int move = 0; move < kMovesPerItem * count(items_); ++move) try_move(reach);
      reach = std::clamp(reach * (1 - kAcceptance + accepted_ / (tried_ + 1.0)), 2.0, 30.0);
      if (step % 25 == 0) {
        std::printf("step %d of %d: the slowest path takes about %.2f ns\n", step, kSteps,
                    arrivals(0)[1]);
        std::fflush(stdout);
      }
    }
  }

  void write(std::ostream& out) const {
    for (const Item& item : items_) out << item.site << ' ' << item.quarter << '\n';
  }

 private:
  int below(int limit) { return static_cast<int>(uint64_t{random_()} * limit >> 32); }
  std::vector<int>& tile(Point at) { return tiles_[at.y * size_.x + at.x]; }

  bool is_on_chip(Point at) const {
    return at.x >= 0 && at.y >= 0 && at.x < size_.x && at.y < size_.y;
  }

  // The plan covers enough of the slices that are nearest to the fixed items.
  std::vector<Body> planned() {
    std::vector<Body> bodies;
    Point centre{};
    float room = 0;
    for (const Item& item : items_) {
      const Point at = item.kind == kFixed ? centre = item.at : sites_[below(count(sites_))].at;
      const float slices = item.kind == kFixed ? 0 : item.kind <= kBlockRam ? 1 : 1.0F / kQuarters;
      bodies.push_back({{float(at.x), float(at.y)}, slices, {}});
      room += kSpareRoom * slices;
    }
    for (const Wire& wire : wires_) {
      if (wire.from == wire.to) continue;
      bodies[wire.from].pulls.push_back({wire.to, wire.routing_weight});
      bodies[wire.to].pulls.push_back({wire.from, wire.routing_weight});
    }
    std::vector<Site> nearest = sites_;
    std::stable_sort(nearest.begin(), nearest.end(), [&](const Site& a, const Site& b) {
      return wire_delay(a.at, centre) < wire_delay(b.at, centre);
    });
    std::vector<Place> slices;
    for (int s = 0; s < count(nearest) && s <= room; ++s) {
      slices.push_back({float(nearest[s].at.x), float(nearest[s].at.y)});
    }
    plan(bodies, slices);
    return bodies;
  }

  std::vector<int> chain(int item) const {
    std::vector<int> blocks;
    for (; item != kNone; item = items_[item].next) blocks.push_back(item);
    return blocks;
  }

  static bool suits(int kind, const Site& site) {
    return kind == kMemorySlice || kind == kBlockRam ? site.kind == kind : site.kind != kBlockRam;
  }

  bool controls_agree(const Site& site) const {
    int shared = kNone;
    for (const int flop : site.flops) {
      if (flop == kNone) continue;
      if (shared != kNone && shared != items_[flop].controls) return false;
      shared = items_[flop].controls;
    }
    return true;
  }

  // Puts an item that has no place yet on this site, if there is room.
  bool settle(int item, int s) {
    const int kind = items_[item].kind;
    if (sites_[s].block != kNone || !suits(kind, sites_[s])) return false;
    if (kind <= kBlockRam) {
      for (int i = item, t = s; i != kNone; i = items_[i].next, t = sites_[t].above) {
        if (t == kNone || sites_[t].block != kNone) return false;
      }
      for (int i = item, t = s; i != kNone; i = items_[i].next, t = sites_[t].above) {
        sites_[t].block = i;
        notify(t);
      }
      return true;
    }
    for (int q = 0; q < kQuarters; ++q) {
      Site filled = sites_[s];
      if (kind != kFlop && std::exchange(filled.luts[q], item) != kNone) continue;
      if (kind != kLut && std::exchange(filled.flops[q], item) != kNone) continue;
      if (!controls_agree(filled)) return false;
      sites_[s] = filled;
      notify(s);
      return true;
    }
    return false;
  }

  // Tells a site's items where they are.
  void notify(int s) {
    const Site& site = sites_[s];
    const auto tell = [&](int i, int quarter) {
      if (i == kNone) return;
      items_[i].site = s;
      items_[i].quarter = quarter;
      items_[i].at = site.at;
    };
    tell(site.block, 0);
    for (int q = 0; q < kQuarters; ++q) {
      tell(site.luts[q], q);
      tell(site.flops[q], q);
    }
  }

  double delay_of(const Arc& arc) const {
    if (arc.wire == kNone) return arc.delay;
    return arc.delay + wire_delay(items_[wires_[arc.wire].from].at, items_[wires_[arc.wire].to].at);
  }

  std::vector<double> arrivals(double softness) const {
    std::vector<double> time(nodes_, -1e9);
    time[0] = 0;
    for (const Arc& arc : arcs_) {
      time[arc.to] = soft_max(time[arc.to], time[arc.from] + delay_of(arc), softness);
    }
    return time;
  }

  // A wire's timing weight is the derivative of the soft period by its delay. So the one wire that
  // a thousand slow paths share weighs as much as all their last wires together.
  void weigh_wires(double softness) {
    const std::vector<double> time = arrivals(softness);
    std::vector<double> node_share(nodes_), wire_share(wires_.size());
    node_share[1] = 1;
    for (auto arc = arcs_.rbegin(); arc != arcs_.rend(); ++arc) {
      const double early = time[arc->to] - time[arc->from] - delay_of(*arc);
      const double share = node_share[arc->to] * std::exp(-early / softness);
      node_share[arc->from] += share;
      if (arc->wire != kNone) wire_share[arc->wire] += share;
    }
    double routing = 0;
    for (const Wire& wire : wires_) routing += wire.routing_weight;
    const double total = std::accumulate(wire_share.begin(), wire_share.end(), 1e-9);
    pulls_.assign(items_.size(), {});
    for (int w = 0; w < count(wires_); ++w) {
      Wire& wire = wires_[w];
      const double wanted = kTimingShare * routing * wire_share[w] / total;
      wire.timing_weight = kMemory * wire.timing_weight + (1 - kMemory) * wanted;
      if (wire.from == wire.to) continue;
      pulls_[wire.from].push_back({wire.to, wire.routing_weight + wire.timing_weight});
      pulls_[wire.to].push_back({wire.from, wire.routing_weight + wire.timing_weight});
    }
  }

  void try_move(double reach) {
    const int item = movable_[below(count(movable_))], kind = items_[item].kind;
    const int span = static_cast<int>(reach) * (kind == kBlockRam ? 8 : kind < kLut ? 2 : 1);
    const Point at{items_[item].at.x + below(2 * span + 1) - span,
                   items_[item].at.y + below(2 * span + 1) - span};
    if (!is_on_chip(at) || tile(at).empty()) return;
    const int from = items_[item].site, to = tile(at)[below(count(tile(at)))];
    if (from == to || !suits(kind, sites_[to])) return;
    changed_.clear();
    const bool whole = kind <= kBlockRam || below(16) == 0;
    if (whole ? swap_sites(item, to) : swap_quarters(item, to)) judge();
  }

  // These two leave in `changed_` each site that the move changes, as it would become.
  bool swap_quarters(int item, int to) {
    if (sites_[to].block != kNone) return false;
    const int from = items_[item].site, p = items_[item].quarter, q = below(kQuarters);
    Site a = sites_[from], b = sites_[to];
    const bool meets_pair = b.luts[q] != kNone && b.luts[q] == b.flops[q];
    const bool both = meets_pair || items_[item].kind == kLutAndFlop;
    if (both || items_[item].kind == kLut) std::swap(a.luts[p], b.luts[q]);
    if (both || items_[item].kind == kFlop) std::swap(a.flops[p], b.flops[q]);
    changed_ = {{from, a}, {to, b}};
    return controls_agree(a) && controls_agree(b);
  }

  // What a chain displaces takes the sites that it leaves, in the same order.
  bool swap_sites(int item, int to) {
    std::vector<int> left, entered;
    for (int i = item, t = to; i != kNone; i = items_[i].next, t = sites_[t].above) {
      if (t == kNone) return false;
      left.push_back(items_[i].site);
      entered.push_back(t);
    }
    const auto has = [](const std::vector<int>& list, int s) {
      return std::find(list.begin(), list.end(), s) != list.end();
    };
    auto vacant = left.begin();
    for (int k = 0; k < count(left); ++k) {
      carry_over(left[k], entered[k]);
      if (has(left, entered[k])) continue;
      while (has(entered, *vacant)) ++vacant;
      if (const int block = sites_[entered[k]].block; block != kNone) {
        if (!suits(items_[block].kind, sites_[*vacant])) return false;
        for (const int link : {items_[block].previous, items_[block].next}) {
          if (link != kNone && !has(entered, items_[link].site)) return false;
        }
      }
      carry_over(entered[k], *vacant++);
    }
    return true;
  }

  void carry_over(int from, int to) {
    const Site &old = sites_[from], &site = sites_[to];
    changed_.emplace_back(to, Site{site.kind, site.at, site.above, old.block, old.luts, old.flops});
  }

  void judge() {
    float rise = 0;
    for (const auto& [s, site] : changed_) {
      rise += shift(site.block, s);
      for (int q = 0; q < kQuarters; ++q) rise += shift(site.luts[q], s) + shift(site.flops[q], s);
    }
    const bool accept = rise <= 0 || random_() < 0x1p32 * std::exp(-rise / temperature_);
    ++tried_;
    accepted_ += accept;
    for (const auto& [s, site] : changed_) {
      if (accept) sites_[s] = site;
      notify(s);
    }
  }

  // Moves an item, and returns the rise in cost.
  float shift(int item, int s) {
    if (item == kNone || items_[item].site == s) return 0;
    const Point from = items_[item].at, to = sites_[s].at;
    float rise = 0;
    for (const Pull& pull : pulls_[item]) {
      const Point other = items_[pull.item].at;
      rise += pull.weight * (wire_delay(to, other) - wire_delay(from, other));
    }
    items_[item].site = s;
    items_[item].at = to;
    return rise;
  }

  std::mt19937 random_;
  std::vector<Site> sites_;
  std::vector<Item> items_;
  std::vector<Wire> wires_;
  std::vector<Arc> arcs_;
  int nodes_ = 2;
  Point size_{};
  std::vector<std::vector<int>> tiles_;
  std::vector<int> movable_;  // A chain moves by its lowest block.
  std::vector<std::vector<Pull>> pulls_;
  std::vector<std::pair<int, Site>> changed_;
  double temperature_ = 0;
  int tried_ = 0, accepted_ = 0;
};

}  // namespace
}  // namespace xc7

int main(int count, char** arguments) {
  if (count != 4) return 2;
  std::ifstream problem(arguments[1]);
  xc7::Annealer annealer(problem, std::strtoul(arguments[2], nullptr, 10));
  if (!problem) return 1;
  std::ofstream solution(arguments[3]);
  if (annealer.place_roughly()) {
    annealer.anneal();
    annealer.write(solution);
  }
  return solution.flush() ? 0 : 1;
}
