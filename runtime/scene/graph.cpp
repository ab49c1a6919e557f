// Kernels over a graph of neighbouring points.
#include <algorithm>
#include <numeric>

#include "cloud.hpp"
#include "numbering.hpp"
#include "scene.hpp"
#include "spread.hpp"

namespace pointuq::scene {
namespace {

template <class Visit>
void for_each_pair(Graph graph, Visit visit) {
  if (graph.size < 0) throw std::invalid_argument("a graph's size cannot be negative");
  check_rows(graph.pairs, 2 * graph.pair_count, graph.size);
  for (int64_t i = 0; i < graph.pair_count; ++i) visit(graph.pairs[2 * i], graph.pairs[2 * i + 1]);
}

// How unlike two neighbouring voxels are, from 0 to 255.
uint8_t contrast(const Surface& surface, int32_t a, int32_t b) {
  const Vector step = Vector::at(surface.centres, b) - Vector::at(surface.centres, a);
  const Vector turn = Vector::at(surface.normals, a) - Vector::at(surface.normals, b);
  const Vector shade = Vector::at(surface.colours, a) - Vector::at(surface.colours, b);
  const float concave = step.dot(turn) > 0;
  const float squared = (1 + 2 * concave) * turn.dot(turn) + 4 * shade.dot(shade);
  return uint8_t(std::min(255.0f, 128 * std::sqrt(squared)));
}

}  // namespace

std::vector<int32_t> components(Graph graph) {
  DisjointSets sets(std::max(graph.size, 0));
  for_each_pair(graph, [&](int32_t a, int32_t b) { sets.join_roots(sets.root(a), sets.root(b)); });
  return std::move(sets).labels();
}

std::vector<float> normals(const float* points, Graph graph, Vector sensor) {
  struct Sums {
    Moments moments;
    Vector steps;
    float count = 1;
  };
  std::vector<Sums> sums(graph.size);
  for_each_pair(graph, [&](int32_t a, int32_t b) {
    const Vector step = Vector::at(points, b) - Vector::at(points, a);
    sums[a].moments.add(step), sums[a].steps = sums[a].steps + step, ++sums[a].count;
    sums[b].moments.add(step), sums[b].steps = sums[b].steps - step, ++sums[b].count;
  });
  std::vector<float> axes(3 * sums.size());
  for (size_t row = 0; row < sums.size(); ++row) {
    const auto& [moments, steps, count] = sums[row];
    Moments drift;
    drift.add(steps);
    drift = drift * (1 / count);
    const Vector axis = thinnest_axis({moments.diagonal - drift.diagonal, moments.mixed - drift.mixed});
    const Vector sight = (sensor - Vector::at(points, row)).unit();
    const Vector normal = axis.dot(axis) == 0 ? sight : axis * std::copysign(1.0f, axis.dot(sight));
    axes[3 * row] = normal.x, axes[3 * row + 1] = normal.y, axes[3 * row + 2] = normal.z;
  }
  return axes;
}

std::vector<int32_t> supervoxels(Surface surface, int fewest, int most) {
  const Graph graph = surface.graph;
  std::vector<uint8_t> contrasts(graph.pair_count);
  size_t starts[257] = {}, next = 0;
  for_each_pair(graph, [&](int32_t a, int32_t b) { ++starts[(contrasts[next++] = contrast(surface, a, b)) + 1]; });
  std::partial_sum(starts, starts + 257, starts);
  std::vector<std::pair<int32_t, int32_t>> sorted(graph.pair_count);
  for (size_t i = 0; i < sorted.size(); ++i) sorted[starts[contrasts[i]]++] = {graph.pairs[2 * i], graph.pairs[2 * i + 1]};

  DisjointSets sets(graph.size);
  std::vector<int32_t> sizes(graph.size, 1);
  for (auto [a, b] : sorted) {
    a = sets.root(a), b = sets.root(b);
    const int32_t joint = sizes[a] + sizes[b];
    if ((a != b) & ((joint <= most) | (std::min(sizes[a], sizes[b]) < fewest))) sizes[sets.join_roots(a, b)] = joint;
  }
  return std::move(sets).labels();
}

std::vector<int32_t> best_pairs(Graph graph, const float* scores, float least) {
  std::vector<int32_t> best(std::max(graph.size, 0), -1);
  int32_t pair = 0;
  for_each_pair(graph, [&](int32_t, int32_t smaller) {
    if (scores[pair] > (best[smaller] < 0 ? least : scores[best[smaller]])) best[smaller] = pair;
    ++pair;
  });
  best.erase(std::remove(best.begin(), best.end(), -1), best.end());
  return best;
}

}  // namespace pointuq::scene
