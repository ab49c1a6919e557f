// Sums over each supervoxel's voxels, and along each border between two.
#include <algorithm>

#include "cloud.hpp"
#include "sums.hpp"

namespace pointuq::scene {
namespace {

// Four greys, and six hues that are each dark or light.
int palette_bin(Vector colour) {
  if (colour.y * colour.y + colour.z * colour.z < 0.2f * 0.2f) return (colour.x > 0.95f) + (colour.x > 1.35f) + (colour.x > 1.7f);
  const int sextant = colour.z > 1.732f * std::fabs(colour.y) ? 0 : -colour.z > 1.732f * std::fabs(colour.y) ? 1 : 2 + 2 * (colour.y > 0) + (colour.z > 0);
  return 4 + 2 * sextant + (colour.x > 1.2f);
}

void compare_supervoxels(const double* a, const double* b, BorderSums& border) {
  const Vector normal_a = mean_of(a, kNormal).unit(), normal_b = mean_of(b, kNormal).unit();
  const Vector step = mean_of(b, kPlace) - mean_of(a, kPlace), shade = mean_of(a, kColour) - mean_of(b, kColour);
  const float length = border[kLength];
  border[kWideConcavity] = length * step.unit().dot(normal_a - normal_b);
  border[kWideAgreement] = length * normal_a.dot(normal_b);
  border[kWideStep] = length * squashed(std::fabs(step.dot(normal_a + normal_b)) / 2, 0.004f);
  border[kWideColourStep] = length * squashed(shade.norm(), 0.2f);
  border[kWideHueStep] = length * squashed(Vector{0, shade.y, shade.z}.norm(), 0.1f);
}

}  // namespace

Tallies tally(Surface surface, const int32_t* labels, Vector sensor) {
  const Graph graph = surface.graph;
  check_rows(graph.pairs, 2 * graph.pair_count, graph.size);
  const size_t count = label_count(labels, graph.size);
  Tallies tallies{std::vector<double>(count * kSumWidth), std::vector<float>(count * 6, kInfinity), {}, {}};
  for (size_t i = 0; i < 6 * count; ++i) tallies.boxes[i] *= i % 6 < 3 ? 1 : -1;

  // A voxel's points fall with the square of its range. One with fewer than that explains may be flying pixels.
  std::vector<float> fills(graph.size), facings(graph.size);
  std::vector<Vector> sights(graph.size);
  double total = 0;
  for (int voxel = 0; voxel < graph.size; ++voxel) {
    const Vector sight = sensor - Vector::at(surface.centres, voxel);
    total += fills[voxel] = surface.counts[voxel] * sight.dot(sight);
    sights[voxel] = sight.unit(), facings[voxel] = sights[voxel].dot(Vector::at(surface.normals, voxel));
  }
  for (int voxel = 0; voxel < graph.size; ++voxel) {
    const Vector place = Vector::at(surface.centres, voxel), normal = Vector::at(surface.normals, voxel);
    const Vector colour = Vector::at(surface.colours, voxel);
    const double x = place.x, y = place.y, z = place.z, tx = -normal.y, ty = normal.x, moment = tx * x + ty * y;
    fills[voxel] = squashed(fills[voxel], float(total / graph.size) + 1e-20f);
    const Sums own = {1, x, y, z, x * x, y * y, z * z, x * y, y * z, z * x, normal.x, normal.y, normal.z,
                      normal.x * x + normal.y * y + normal.z * z, colour.x, colour.y, colour.z, colour.x * colour.x,
                      colour.y * colour.y + colour.z * colour.z, facings[voxel], fills[voxel], tx * tx, ty * ty, tx * ty,
                      tx * moment, ty * moment, moment * moment, normal.z * normal.z};
    double* sums = &tallies.sums[size_t(labels[voxel]) * kSumWidth];
#pragma GCC unroll 28  // so that the terms stay in registers
    for (int i = 0; i < kPalette; ++i) sums[i] += own[i];
    ++sums[kPalette + palette_bin(colour)];
    float* box = &tallies.boxes[6 * size_t(labels[voxel])];
    for (int axis = 0; axis < 3; ++axis) {
      const float value = surface.centres[3 * size_t(voxel) + axis];
      box[axis] = std::min(box[axis], value), box[3 + axis] = std::max(box[3 + axis], value);
    }
  }

  Borders borders(3 * count);
  // Which pairs cross a border cannot be predicted, so they are listed first, with no branch.
  std::vector<const int32_t*> crossing(graph.pair_count + 1);
  size_t crossings = 0;
  for (const int32_t* pair = graph.pairs; pair != graph.pairs + 2 * graph.pair_count; pair += 2) {
    crossing[crossings] = pair, crossings += labels[pair[0]] != labels[pair[1]];
  }
  for (size_t i = 0; i < crossings; ++i) {
    const int32_t a = crossing[i][0], b = crossing[i][1];
    const Vector from = Vector::at(surface.centres, a), to = Vector::at(surface.centres, b), step = (to - from).unit();
    const Vector normal_a = Vector::at(surface.normals, a), normal_b = Vector::at(surface.normals, b);
    const Vector colour_a = Vector::at(surface.colours, a), colour_b = Vector::at(surface.colours, b);
    const float concavity = step.dot(normal_a - normal_b), colour_step = (colour_a - colour_b).norm();
    const BorderSums own = {1, concavity, normal_a.dot(normal_b), colour_step, std::fabs(step.dot(sights[a])),
                            std::min(facings[a], facings[b]), std::min(fills[a], fills[b]), (from.z + to.z) / 2,
                            float(concavity > 0.15f), float(colour_step > 0.15f), std::min(colour_a.x, colour_b.x)};
    BorderSums& sums = borders.between(labels[a], labels[b]);
#pragma GCC unroll 11
    for (int column = 0; column < kWideConcavity; ++column) sums[column] += own[column];
  }
  for (size_t number = 0; number < borders.sums.size(); ++number) {
    const auto [a, b] = borders.pair(number);
    compare_supervoxels(&tallies.sums[size_t(a) * kSumWidth], &tallies.sums[size_t(b) * kSumWidth], borders.sums[number]);
    tallies.pairs.insert(tallies.pairs.end(), {a, b});
    tallies.borders.insert(tallies.borders.end(), borders.sums[number].begin(), borders.sums[number].end());
  }
  return tallies;
}

}  // namespace pointuq::scene
