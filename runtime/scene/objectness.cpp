// What tells an object from a wall, a container's side, a piece of furniture or a ripple in the table.
#include <algorithm>

#include "cloud.hpp"
#include "numbering.hpp"
#include "scene.hpp"

namespace pointuq::scene {
namespace {

struct Piece {
  float size = 0, border = 0, nearest = kInfinity, farthest = -kInfinity, top = 0, foot = 9;  // two overhangs, two heights
  Vector place, normal;

  void add(const Piece& other) {
    size += other.size, place = place + other.place, normal = normal + other.normal;
    nearest = std::min(nearest, other.nearest), farthest = std::max(farthest, other.farthest);
    top = std::max(top, other.top), foot = std::min(foot, other.foot);
  }
};

// The scene lies before a wall, which runs on beyond the part of it that was taken, and all round an object.
std::array<float, 8> among_facets(Vector centre, Vector normal, float area, const Context& context) {
  float behind = 0, raised_behind = 0, flush = 0, overhead = 0;
  float around = 1e-3f, around_behind = 0, around_flush = 0, around_sunken = 0, around_higher = 0;
  for (const float* facet = context.facets; facet != context.facets + 5 * size_t(context.facet_count); facet += 5) {
    const Vector step = Vector::at(facet, 0) - centre;
    const float offset = step.dot(normal), square = step.dot(step), share = facet[3], near = share * float(square < 0.3f * 0.3f);
    const float is_raised = facet[2] > 0.02f, is_behind = offset < -0.02f, is_flush = is_raised * float(std::fabs(offset) < 0.02f);
    behind += is_behind * share, raised_behind += is_behind * is_raised * share, flush += is_flush * facet[4];
    around += near, around_behind += near * is_behind, around_flush += near * is_flush;
    around_sunken += near * float(facet[2] < -0.03f), around_higher += near * float(step.z > 0.05f);
    overhead += share * float((square - step.z * step.z < 0.2f * 0.2f) & (step.z > 0.15f));
  }
  return {std::sqrt(behind), std::sqrt(raised_behind), squashed(flush, area), std::sqrt(around_behind / around), std::sqrt(around_flush / around),
          std::sqrt(around_sunken / around), std::sqrt(around_higher / around), squashed(overhead, 0.02f)};
}

// All that lies in a tote is an object, but for its rim and its rounded corners.
std::array<float, 3> in_container(Vector centre, const float* container) {
  if (!container) return {};
  const Vector place = turned(container, centre - Vector::at(container, 3)), beyond = place.abs() - Vector::at(container, 4);
  const float outside = std::max(beyond.x, beyond.y);
  return {float(outside < 0.05f), squashed(outside, 0.03f), squashed(place.z, 0.03f)};
}

}  // namespace

Judged object_features(Regions regions, View view, const Context& context, const float* doubts, int count, int smallest) {
  const std::vector<float> own = region_features(regions, view);
  if (own.size() != size_t(count) * kRegionWidth) throw std::invalid_argument("each region needs a doubt");
  std::vector<Piece> pieces(count), clusters(count);
  for (size_t part = 0; part < size_t(regions.graph.size); ++part) {
    const double* sums = regions.sums + part * kSumWidth;
    const Vector place{float(sums[1]), float(sums[2]), float(sums[3])}, normal{float(sums[10]), float(sums[11]), float(sums[12])};
    const float beyond = overhang(context.reach, place * float(1 / sums[0]));
    pieces[regions.labels[part]].add({float(sums[0]), 0, beyond, beyond, regions.boxes[6 * part + 5], regions.boxes[6 * part + 2], place, normal});
  }
  // A piece of something large touches the rest of it.
  DisjointSets touching(count);
  for (int64_t i = 0; i < regions.graph.pair_count; ++i) {
    const int32_t a = regions.labels[regions.graph.pairs[2 * i]], b = regions.labels[regions.graph.pairs[2 * i + 1]];
    if (a == b) continue;
    touching.join_roots(touching.root(a), touching.root(b));
    pieces[a].border += regions.borders[i * kBorderWidth], pieces[b].border += regions.borders[i * kBorderWidth];
  }
  for (int label = 0; label < count; ++label) clusters[touching.root(label)].add(pieces[label]);
  float narrowest = kInfinity;
  for (int i = 0; i < kHeadings / 2; ++i) narrowest = std::min(narrowest, context.reach[i] + context.reach[i + kHeadings / 2]);

  Judged judged;
  const auto add = [&](const auto& values) { judged.features.insert(judged.features.end(), values.begin(), values.end()); };
  for (int label = 0; label < count; ++label) {
    const Piece &piece = pieces[label], &cluster = clusters[touching.root(label)];
    if (piece.size < smallest) continue;
    const Vector centre = piece.place * (1 / piece.size), normal = piece.normal.unit(), sight = view.sensor - centre, inward{-centre.x, -centre.y, 0};
    const float cell = view.side * view.side;
    judged.labels.push_back(label);
    judged.features.insert(judged.features.end(), own.begin() + label * kRegionWidth, own.begin() + (label + 1) * kRegionWidth);
    // Walls stand at a support's edge, and furniture beyond it.
    add(std::array{squashed(piece.nearest, 0.04f), squashed(piece.farthest, 0.04f), squashed(overhang(context.reach, centre), 0.04f),
                   squashed(cluster.farthest, 0.08f), squashed(cluster.top, 0.3f), squashed(cluster.foot, 0.03f),
                   squashed(cluster.size * cell, 0.05f), squashed(piece.border, 4 * std::sqrt(piece.size)),
                   squashed(normal.dot(inward), 0.15f), squashed(inward.norm(), 0.3f)});
    add(among_facets(centre, normal, piece.size * cell, context));
    add(std::array{squashed(sight.norm(), 1), sight.unit().z, squashed(view.noise + view.noise_growth * sight.dot(sight), 0.003f)});
    add(in_container(centre, context.container));
    add(std::array{std::sqrt(doubts[label]), squashed(narrowest, 0.5f), squashed(view.side, 0.01f), float(context.has_support),
                   view.has_colour, float(context.is_main), squashed(context.level, 0.4f)});
  }
  return judged;
}

}  // namespace pointuq::scene
