// Kernels over a graph of neighbouring points.
#include <algorithm>
#include <numeric>

#include "scene.hpp"
#include "vector.hpp"

namespace pointuq {
namespace {

template <class Visit>
void for_each_pair(Graph graph, Visit visit) {
  check_rows(graph.pairs, 2 * graph.pair_count, graph.size);
  for (int64_t i = 0; i < graph.pair_count; ++i) visit(graph.pairs[2 * i], graph.pairs[2 * i + 1]);
}

// The adjugate has the same axes as the matrix, in reverse order, and squaring it leaves only its longest.
Vector thinnest_axis(Moments moments) {
  if (!(moments.trace() > 0)) return {};
  moments = moments * (1 / moments.trace());
  Vector x = moments.y().cross(moments.z()), y = moments.z().cross(moments.x()), z = moments.x().cross(moments.y());
  if (x.x + y.y + z.z < 1e-4f) return {};
  for (int i = 0; i < 4; ++i) {
    Moments squared;
    for (Vector row : {x, y, z}) squared.add(row);
    squared = squared * (1 / squared.trace());
    x = squared.x(), y = squared.y(), z = squared.z();
  }
  const Vector longest = x.x > y.y && x.x > z.z ? x : y.y > z.z ? y : z;
  return longest * (1 / std::sqrt(longest.dot(longest)));
}

}  // namespace

std::vector<float> normals(const float* points, Graph graph) {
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
  std::vector<float> axes;
  axes.reserve(3 * sums.size());
  for (const auto& [moments, steps, count] : sums) {
    Moments drift;
    drift.add(steps);
    drift = drift * (1 / count);
    const Vector axis = thinnest_axis({moments.diagonal - drift.diagonal, moments.mixed - drift.mixed});
    axes.insert(axes.end(), {axis.x, axis.y, axis.z});
  }
  return axes;
}

std::vector<float> concavity(const float* points, const float* normals, Graph graph) {
  std::vector<float> leans(graph.size), counts(graph.size);
  for_each_pair(graph, [&](int32_t a, int32_t b) {
    const Vector step = Vector::at(points, b) - Vector::at(points, a);
    const float closing = step.dot(Vector::at(normals, a) - Vector::at(normals, b));
    const float lean = (closing + std::fabs(closing)) / 2 / std::sqrt(step.dot(step) + 1e-18f);
    leans[a] += lean, leans[b] += lean, ++counts[a], ++counts[b];
  });
  for (int row = 0; row < graph.size; ++row) leans[row] /= std::max(counts[row], 1.0f);
  return leans;
}

std::vector<int32_t> components(Graph graph, const bool* kept) {
  std::vector<int32_t> parents(graph.size);
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](int32_t row) {
    while (parents[row] != row) row = parents[row] = parents[parents[row]];
    return row;
  };
  for_each_pair(graph, [&](int32_t a, int32_t b) {
    if (parents[a] == parents[b] || !kept[a] || !kept[b]) return;
    a = root(a), b = root(b);
    parents[std::max(a, b)] = std::min(a, b);
  });
  for (int row = 0; row < graph.size; ++row) parents[row] = kept[row] ? parents[parents[row]] : -1;
  return parents;
}

std::vector<int32_t> spread_labels(Graph graph, const int32_t* labels) {
  // Unsigned, -1 is the largest label, so any neighbour's beats it.
  std::vector<uint32_t> now(labels, labels + graph.size), next = now;
  constexpr uint32_t kNone = UINT32_MAX;
  std::vector<std::pair<int32_t, int32_t>> open;
  for_each_pair(graph, [&](int32_t a, int32_t b) {
    if (now[a] == kNone) open.emplace_back(a, b);
    if (now[b] == kNone) open.emplace_back(b, a);
  });
  for (size_t before = 0; before != open.size(); now = next) {
    before = open.size();
    for (auto [to, from] : open) next[to] = std::min(next[to], now[from]);
    open.erase(std::remove_if(open.begin(), open.end(), [&](auto pair) { return next[pair.first] != kNone; }),
               open.end());
  }
  return {now.begin(), now.end()};
}

}  // namespace pointuq
