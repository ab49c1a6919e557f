#include <algorithm>
#include <cstring>

#include "cloud.hpp"
#include "kernels.hpp"

namespace pointuq {
namespace {

// The minima belong to different rows, so at least k rows lie within the k-th least of them.
float bound_on_kth_distance(const float* minima, int k, const Loops& loops) {
  if (k > kBlock) return std::numeric_limits<float>::max();
  int32_t ranks[kBlock], bits[kBlock], bound = 0;
  loops.rank(minima, kBlock, ranks);
  std::memcpy(bits, minima, sizeof bits);  // Distances sort as their bits do, and integer maxima vectorise.
  for (int i = 0; i < kBlock; ++i) bound = std::max(bound, bits[i] & -int32_t(ranks[i] < k));
  float distance;
  std::memcpy(&distance, &bound, sizeof distance);
  return distance;
}

// Sorts up to a block of rows by distance, with no branch to mispredict. Returns whether any tie, and so are in no order.
bool sort_by_rank(int32_t* rows, int count, const float* distances, const Loops& loops) {
  float values[kBlock];
  int32_t ranks[kBlock], unsorted[kBlock], tied[kBlock] = {}, ties = 0;
  std::fill_n(values, kBlock, kInfinity);
  for (int i = 0; i < count; ++i) values[i] = distances[unsorted[i] = rows[i]];
  loops.rank(values, count, ranks);
  for (int i = 0; i < count; ++i) ties |= tied[ranks[i]], rows[ranks[i] + tied[ranks[i]]++] = unsorted[i];
  return ties;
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
  std::vector<int32_t> candidates(size + kBlock), neighbours(size_t(query_count) * k);
  const auto nearer = [&](int32_t a, int32_t b) {
    return distances[a] != distances[b] ? distances[a] < distances[b] : before(points, a, b);
  };

  for (size_t query = 0; query < size_t(query_count); ++query) {
    float minima[kBlock];
    loops.measure(columns, queries + 3 * query, distances.data(), minima);
    const float bound = bound_on_kth_distance(minima, k, loops);
    int32_t* rows = candidates.data();
    int count = loops.select(distances.data(), columns.padded_size, bound, rows);
    if (count > kBlock) {  // Any block of them gives a bound too, and a tighter one.
      for (int i = 0; i < kBlock; ++i) minima[i] = distances[rows[i]];
      count = loops.select(distances.data(), columns.padded_size, bound_on_kth_distance(minima, k, loops), rows);
    }
    if (count > kBlock) {
      std::partial_sort(rows, rows + k, rows + count, nearer);
    } else if (sort_by_rank(rows, count, distances.data(), loops)) {
      for (int i = 1; i < count; ++i) {
        for (int j = i; j > 0 && nearer(rows[j], rows[j - 1]); --j) std::swap(rows[j], rows[j - 1]);
      }
    }
    std::copy_n(rows, k, neighbours.begin() + query * k);
  }
  return neighbours;
}

}  // namespace pointuq
