// A rough plan of where things lie, for the annealer to start from. Its own moves are too short to
// untangle a large design, whose wires would then be too long to route.
//
// Each round lets every body move to the mean of those that it is wired to, many times over, and
// then spreads them evenly again in the order that they have taken.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "problem.hpp"

namespace xc7 {

using Place = std::array<float, 2>;

struct Pull {
  int item;
  float weight;
};

struct Body {
  Place at;
  float slices;  // The room that it takes. One that takes none is fixed.
  std::vector<Pull> pulls;
};

// Halves the slices across their longer side, and the bodies likewise.
inline void spread(Body** bodies, Body** bodies_end, Place* slices, Place* slices_end) {
  if (bodies == bodies_end) return;
  if (slices_end - slices == 1) {
    std::for_each(bodies, bodies_end, [&](Body* body) { body->at = *slices; });
    return;
  }
  const auto extent = [&](int axis) {
    const auto [low, high] = std::minmax_element(
        slices, slices_end, [&](const Place& a, const Place& b) { return a[axis] < b[axis]; });
    return (*high)[axis] - (*low)[axis];
  };
  const int axis = extent(1) > extent(0);
  std::stable_sort(slices, slices_end,
                   [&](const Place& a, const Place& b) { return a[axis] < b[axis]; });
  std::stable_sort(bodies, bodies_end,
                   [&](const Body* a, const Body* b) { return a->at[axis] < b->at[axis]; });
  float room = 0;
  std::for_each(bodies, bodies_end, [&](const Body* body) { room += body->slices; });
  Place* const middle = slices + (slices_end - slices) / 2;
  room *= static_cast<float>(middle - slices) / (slices_end - slices);
  Body** cut = bodies;
  while (cut != bodies_end && room > (*cut)->slices / 2) room -= (*cut++)->slices;
  spread(bodies, cut, slices, middle);
  spread(cut, bodies_end, middle, slices_end);
}

inline void plan(std::vector<Body>& bodies, std::vector<Place> slices) {
  constexpr int kRounds = 60;
  constexpr double kFirstSweeps = 60, kLastSweeps = 2;
  std::vector<Body*> movable;
  for (Body& body : bodies) {
    if (body.slices > 0) movable.push_back(&body);
  }
  for (int round = 0; round < kRounds; ++round) {
    const double sweeps =
        kFirstSweeps * std::pow(kLastSweeps / kFirstSweeps, 1.0 * round / kRounds);
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      for (Body& body : bodies) {
        if (body.slices == 0 || body.pulls.empty()) continue;
        float x = 0, y = 0, weight = 0;
        for (const Pull& pull : body.pulls) {
          x += pull.weight * bodies[pull.item].at[0];
          y += pull.weight * bodies[pull.item].at[1];
          weight += pull.weight;
        }
        body.at = {x / weight, y / weight};
      }
    }
    spread(movable.data(), movable.data() + movable.size(), slices.data(),
           slices.data() + slices.size());
  }
}

}  // namespace xc7
