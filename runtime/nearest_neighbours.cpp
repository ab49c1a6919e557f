#include <algorithm>

#include "cloud.hpp"
#include "kernels.hpp"

namespace pointuq {
namespace {

// The minima belong to different rows, so at least k rows lie within the k-th least of them.
float bound_on_kth_distance(const float* minima, int k, const Loops& loops) {
  if (k > kBlock) return std::numeric_limits<float>::max();
  int32_t ranks[kBlock];
  loops.rank(minima, ranks);
  float by_rank[kBlock] = {};
  for (int i = 0; i < kBlock; ++i) by_rank[ranks[i]] = minima[i];
  return *std::max_element(by_rank, by_rank + k);  // Equal minima share a rank and leave holes.
}

// Sorts with no branch to mispredict. Declines if the rows exceed a block, or two of them tie.
bool sort_by_rank(int32_t* rows, int count, const float* distances, const Loops& loops) {
  if (count > kBlock) return false;
  float values[kBlock];
  int32_t ranks[kBlock], unsorted[kBlock];
  std::fill_n(values, kBlock, kInfinity);
  for (int i = 0; i < count; ++i) values[i] = distances[unsorted[i] = rows[i]];
  loops.rank(values, ranks);
  int rank_sum = 0;
  for (int i = 0; i < count; ++i) rank_sum += ranks[i];
  if (rank_sum != count * (count - 1) / 2) return false;
  for (int i = 0; i < count; ++i) rows[ranks[i]] = unsorted[i];
  return true;
}

}  // namespace

std::vector<int32_t> nearest_neighbours(const float* points, int size, const float* queries,
                                        int query_count, int k, const Loops& loops) {
  if (k < 1 || k > size) throw std::invalid_argument("k must be between 1 and the number of points");
  check_coordinates(queries, query_count);
  check_coordinates(points, size);
  Cloud cloud(size);
  for (size_t row = 0; row < size_t(size); ++row) cloud.set(row, points + 3 * row);
  const Columns columns = cloud.columns();

  std::vector<float> distances(columns.padded_size);
  std::vector<int32_t> candidates(size), neighbours(size_t(query_count) * k);
  const auto nearer = [&](int32_t a, int32_t b) {
    return distances[a] != distances[b] ? distances[a] < distances[b] : before(points, a, b);
  };

  for (size_t query = 0; query < size_t(query_count); ++query) {
    float minima[kBlock];
    loops.measure(columns, queries + 3 * query, distances.data(), minima);
    const float bound = bound_on_kth_distance(minima, k, loops);
    int32_t* rows = candidates.data();
    const int count = loops.select(distances.data(), columns.padded_size, 0.0f, bound, rows);
    if (!sort_by_rank(rows, count, distances.data(), loops)) std::partial_sort(rows, rows + k, rows + count, nearer);
    std::copy_n(rows, k, neighbours.begin() + query * k);
  }
  return neighbours;
}

}  // namespace pointuq
