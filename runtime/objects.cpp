#include "objects.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "kernels.hpp"
#include "nth_least.hpp"
#include "parallel.hpp"
#include "returns.hpp"

namespace pointuq {
namespace {

// The graph's shapes are fixed, so a sparse scan repeats what it has.
template <class T>
void fill(const T* values, size_t size, T* out, size_t count) {
  for (size_t at = 0; at < count; at += size) std::copy_n(values, std::min(size, count - at), out + at);
}

template <class T>
void fill_row(const std::vector<T>& values, std::vector<T>& table, size_t row, size_t width) {
  fill(values.data(), values.size(), &table[row * width], width);
}

Aligned sample(const Object& object, const std::vector<int32_t>& rows, const Layout& layout, const Loops& loops) {
  const std::vector<double> kept = without_outliers(object.points, object.size, rows.data(), rows.size());
  const std::vector<float> rounded(kept.begin(), kept.end());
  const int size = kept.size() / 3, count = std::min(layout.samples, size);
  const std::vector<int32_t> picked = farthest_points(rounded.data(), size, count, loops);
  return pca_aligned(kept.data(), size, picked.data(), count, layout.turn);
}

void group(const std::vector<float>& points, const Layout& layout, const Loops& loops, Prepared& out, size_t row) {
  const int size = points.size() / 3, k = layout.neighbours;
  const auto neighbours = [&](int among, int centres) {
    among = std::min(among, size), centres = std::min(centres, size);
    const int found = std::min(k, among);
    const std::vector<int32_t> nearest = nearest_neighbours(points.data(), among, points.data(), centres, found, loops);
    std::vector<int32_t> filled(size_t(centres) * k);
    for (size_t i = 0; i < size_t(centres); ++i) fill(&nearest[i * found], found, &filled[i * k], k);
    return filled;
  };

  fill_row(points, out.centres, row, 3 * layout.centres[0]);
  if (layout.patches) {
    const std::vector<int32_t> near = neighbours(size, layout.centres[0]);
    const std::vector<float> patches = describe_patches(points.data(), size, near.data(), near.size() / k, k);
    fill_row(patches, out.patches, row, kPatchWidth * layout.centres[0]);
  }
  for (size_t level = 1; level < layout.centres.size(); ++level) {
    const int count = layout.centres[level];
    fill_row(neighbours(layout.centres[level - 1], count), out.neighbours[level - 1], row, count * k);
  }
}

void prepare_one(const Object& object, const Layout& layout, const Loops& loops, Prepared& out, size_t row) {
  const std::vector<int32_t> rows = hash_order(object.points, object.size, layout.most_points);
  describe_appearance(object, rows, &out.colours[row * kColourWidth], &out.outlines[row * kOutlineWidth], &out.breadths[row * kBreadthWidth]);
  if (int(rows.size()) < layout.fewest_points) return;
  const Aligned shape = sample(object, rows, layout, loops);
  if (!(shape.variances[0] > 0)) return;
  fill_row(shape.variances, out.variances, row, 3);
  group(shape.points, layout, loops, out, row);
}

}  // namespace

Prepared prepare(const std::vector<Object>& objects, const Layout& layout, int threads, const Loops& loops) {
  const auto& centres = layout.centres;
  if (centres.empty() || *std::min_element(centres.begin(), centres.end()) < 1 || layout.neighbours < 1) {
    throw std::invalid_argument("each level needs a centre and a neighbour");
  }
  const size_t count = objects.size();
  Prepared out;
  out.centres.resize(count * centres[0] * 3);
  out.patches.resize(layout.patches ? count * centres[0] * kPatchWidth : 0);
  for (size_t i = 1; i < centres.size(); ++i) out.neighbours.emplace_back(count * centres[i] * layout.neighbours);
  out.variances.resize(count * 3), out.colours.resize(count * kColourWidth);
  out.outlines.resize(count * kOutlineWidth), out.breadths.resize(count * kBreadthWidth);

  in_parallel(count, threads, [&](size_t row) { prepare_one(objects[row], layout, loops, out, row); });
  return out;
}

std::vector<double> distances_from_median(const double* points, int size) {
  std::vector<const double*> returns;
  for (size_t row = 0; row < size_t(size); ++row) {
    if (is_return(points + 3 * row)) returns.push_back(points + 3 * row);
  }
  std::vector<double> squares(returns.size()), column(returns.size());
  for (int axis = 0; axis < 3 && !returns.empty(); ++axis) {
    for (size_t i = 0; i < returns.size(); ++i) column[i] = returns[i][axis];
    const double median = nth_least(column, column.size() / 2);
    for (size_t i = 0; i < returns.size(); ++i) squares[i] += (returns[i][axis] - median) * (returns[i][axis] - median);
  }
  for (double& square : squares) square = std::sqrt(square);
  return squares;
}

}  // namespace pointuq
