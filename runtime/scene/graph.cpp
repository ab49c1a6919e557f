// Kernels over a graph of neighbouring points.
#include <algorithm>
#include <numeric>

#include "cloud.hpp"
#include "numbering.hpp"
#include "scene.hpp"
#include "simd.hpp"
#include "spread.hpp"

namespace pointuq::scene {
namespace {

template <class Visit>
void for_each_pair(Graph graph, Visit visit) {
  if (graph.size < 0) throw std::invalid_argument("a graph's size cannot be negative");
  check_rows(graph.pairs, 2 * graph.pair_count, graph.size);
  for (int64_t i = 0; i < graph.pair_count; ++i) visit(graph.pairs[2 * i], graph.pairs[2 * i + 1]);
}

// Padded, so that each row is one load.
std::vector<Quad> quads_of(const float* table, int size) {
  std::vector<Quad> quads(size);
  for (size_t row = 0; row < quads.size(); ++row) quads[row] = Quad{table[3 * row], table[3 * row + 1], table[3 * row + 2], 0};
  return quads;
}

float total(Quad values) { return values[0] + values[1] + values[2]; }

// Sums over the steps from a point to its neighbours. The last lane of `steps` counts them.
struct Neighbourhood {
  Quad squares, products, steps;
};

// A block at a time and one column for each sum, so that the eigenvectors are found side by side.
POINTUQ_SIMD void normals_of(const Neighbourhood* sums, const Quad* points, int size, Vector sensor, float* __restrict axes) {
  constexpr int kLanes = 64;
  for (int first = 0; first < size; first += kLanes) {
    const int count = std::min(kLanes, size - first);
    float in[9][kLanes], out[3][kLanes];
    for (int i = 0; i < count; ++i) {
      const auto& [squares, products, steps] = sums[first + i];
      const Quad mean = steps / (steps[3] + 1), diagonal = squares - mean * steps, mixed = products - mean * Quad{steps[1], steps[2], steps[0], 0};
      for (int axis = 0; axis < 3; ++axis) in[axis][i] = diagonal[axis], in[3 + axis][i] = mixed[axis], in[6 + axis][i] = points[first + i][axis];
    }
    for (int i = 0; i < count; ++i) {
      const Vector axis = thinnest_axis({{in[0][i], in[1][i], in[2][i]}, {in[3][i], in[4][i], in[5][i]}});
      const Vector sight = (sensor - Vector{in[6][i], in[7][i], in[8][i]}).unit();
      const Vector normal = axis * std::copysign(1.0f, axis.dot(sight)) + sight * float(axis.dot(axis) == 0);
      out[0][i] = normal.x, out[1][i] = normal.y, out[2][i] = normal.z;
    }
    for (int i = 0; i < count; ++i) {
      for (int axis = 0; axis < 3; ++axis) axes[3 * size_t(first + i) + axis] = out[axis][i];
    }
  }
}

}  // namespace

std::vector<int32_t> components(Graph graph) {
  DisjointSets sets(std::max(graph.size, 0));
  for_each_pair(graph, [&](int32_t a, int32_t b) { sets.join_roots(sets.root(a), sets.root(b)); });
  return std::move(sets).labels();
}

std::vector<float> normals(const float* points, Graph graph, Vector sensor) {
  const std::vector<Quad> places = quads_of(points, graph.size);
  std::vector<Neighbourhood> sums(graph.size);
  for_each_pair(graph, [&](int32_t a, int32_t b) {
    const Quad step = places[b] - places[a], squares = step * step, products = step * Quad{step[1], step[2], step[0], step[3]}, one{0, 0, 0, 1};
    sums[a].squares += squares, sums[a].products += products, sums[a].steps += one + step;
    sums[b].squares += squares, sums[b].products += products, sums[b].steps += one - step;
  });
  std::vector<float> axes(3 * sums.size());
  normals_of(sums.data(), places.data(), graph.size, sensor, axes.data());
  return axes;
}

std::vector<int32_t> supervoxels(Surface surface, int fewest, int most) {
  const Graph graph = surface.graph;
  const auto places = quads_of(surface.centres, graph.size), axes = quads_of(surface.normals, graph.size), colours = quads_of(surface.colours, graph.size);
  // The pairs in the order of how unlike their voxels are, from 0 to 255. A concave turn counts more.
  std::vector<uint8_t> contrasts(graph.pair_count);
  size_t starts[257] = {}, next = 0;
  for_each_pair(graph, [&](int32_t a, int32_t b) {
    const Quad turn = axes[a] - axes[b], shade = colours[a] - colours[b];
    const int weight = 1 + 2 * (total((places[b] - places[a]) * turn) > 0);
    ++starts[(contrasts[next++] = uint8_t(std::min(255.0f, 128 * std::sqrt(total(float(weight) * turn * turn + 4 * shade * shade))))) + 1];
  });
  std::partial_sum(starts, starts + 257, starts);
  std::vector<std::pair<int32_t, int32_t>> sorted(graph.pair_count);
  for (size_t i = 0; i < sorted.size(); ++i) sorted[starts[contrasts[i]]++] = {graph.pairs[2 * i], graph.pairs[2 * i + 1]};

  // Sets stay small and most pairs join nothing, so each voxel knows its set at once. A set's voxels form a ring.
  std::vector<int32_t> sets(graph.size), sizes(graph.size, 1);
  std::iota(sets.begin(), sets.end(), 0);
  std::vector<int32_t> ring = sets;
  const auto may_join = [&](int32_t a, int32_t b) { return (a != b) & ((sizes[a] + sizes[b] <= most) | (std::min(sizes[a], sizes[b]) < fewest)); };
  // Sets only grow, so a pair that may not join now never will. Those are sifted out a batch at a time, with no branch.
  constexpr size_t kBatch = 64;
  for (size_t first = 0; first < sorted.size(); first += kBatch) {
    size_t end = first;
    for (size_t i = first; i < std::min(first + kBatch, sorted.size()); ++i) {
      const auto [one, other] = sorted[end] = sorted[i];
      end += may_join(sets[one], sets[other]);
    }
    for (size_t i = first; i < end; ++i) {
      const int32_t a = sets[sorted[i].first], b = sets[sorted[i].second];
      if (!may_join(a, b)) continue;
      const int32_t larger = sizes[a] < sizes[b] ? b : a, smaller = a + b - larger;
      for (int32_t voxel = smaller, left = sizes[smaller]; left > 0; voxel = ring[voxel], --left) sets[voxel] = larger;
      std::swap(ring[a], ring[b]), sizes[larger] += sizes[smaller];
    }
  }
  std::vector<int32_t> numbers(graph.size, -1);
  int32_t count = 0;
  for (int32_t& set : sets) set = numbers[set] < 0 ? numbers[set] = count++ : numbers[set];
  return sets;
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
