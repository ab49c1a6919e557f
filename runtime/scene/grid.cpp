// Kernels that sort points into the cells of a sparse grid.
#include <algorithm>
#include <numeric>

#include "cloud.hpp"
#include "colour.hpp"
#include "numbering.hpp"
#include "scene.hpp"
#include "simd.hpp"

namespace pointuq::scene {
namespace {

// 21 bits an axis, so that keys sort by Z, then Y, then X. Cells beyond a million sides from the origin share keys.
constexpr uint64_t cell_key(int64_t x, int64_t y, int64_t z) {
  return uint64_t(x) + (uint64_t(y) << 21) + (uint64_t(z) << 42);
}

uint64_t cell_key(const float* point, float cells_per_unit) {
  const auto floored = [&](float value) {
    const float scaled = std::min(std::max(value * cells_per_unit, -1e6f), 1e6f);
    return int32_t(scaled) - (scaled < float(int32_t(scaled))) + 0xFF800;
  };
  return cell_key(floored(point[0]), floored(point[1]), floored(point[2]));
}

POINTUQ_SIMD bool cell_keys(const float* points, int size, float cells_per_unit, uint64_t* __restrict keys) {
  int vast = 0;
  for (int i = 0; i < 3 * size; ++i) vast |= !(std::fabs(points[i]) <= 4e12f);
  if (vast) return false;
  for (int i = 0; i < size; ++i) keys[i] = cell_key(points + 3 * i, cells_per_unit);
  return true;
}

void check_side(float side) {
  if (!(side >= 1e-6f && side <= 1e12f)) throw std::invalid_argument("a cell's side must be between 1e-6 and 1e12");
}

// The cells that share a face, an edge or a corner. In sorted keys, each row of three neighbours only moves forward.
std::vector<int32_t> touching(std::vector<uint64_t> keys) {
  constexpr uint64_t kRows[] = {cell_key(0, 1, 0), cell_key(0, -1, 1), cell_key(0, 0, 1), cell_key(0, 1, 1)};
  const int32_t size = int32_t(keys.size());
  keys.resize(size + 4, UINT64_MAX);
  std::vector<int32_t> pairs;
  pairs.reserve(14 * size_t(size));
  constexpr int kBatch = 64;
  int32_t cursors[4] = {};
  for (int32_t first = 0; first < size; first += kBatch) {
    int32_t found[26 * kBatch + 2], *end = found;
    for (int32_t cell = first; cell < std::min(first + kBatch, size); ++cell) {
      end[0] = cell, end[1] = cell + 1, end += 2 * (keys[cell + 1] == keys[cell] + 1);
      for (int row = 0; row < 4; ++row) {
        const uint64_t middle = keys[cell] + kRows[row];
        int32_t& cursor = cursors[row];
        cursor += (keys[cursor] < middle - 1) + (keys[cursor + 1] < middle - 1) + (keys[cursor + 2] < middle - 1) + (keys[cursor + 3] < middle - 1);
        while (keys[cursor] < middle - 1) ++cursor;
        for (int i = 0; i < 3; ++i) end[2 * i] = cell, end[2 * i + 1] = cursor + i;
        end += 2 * ((keys[cursor] <= middle + 1) + (keys[cursor + 1] <= middle + 1) + (keys[cursor + 2] <= middle + 1));
      }
    }
    pairs.insert(pairs.end(), found, end);
  }
  return pairs;
}

}  // namespace

Voxels voxel_grid(const float* points, int size, float side, const uint8_t* rgb, const int32_t* rows) {
  check_side(side);
  struct Sums {
    double place[3];  // doubles add floats all but exactly, so the order of the rows has no effect
    uint32_t colour[3], count;
  };
  Voxels voxels;
  voxels.of_point.resize(size);
  Numbering cells(size / 3);
  std::vector<Sums> sums;
  sums.reserve(size / 3);
  constexpr int kChunk = 512;
  for (int first = 0; first < size; first += kChunk) {
    const int count = std::min(kChunk, size - first);
    uint64_t keys[kChunk];
    if (!cell_keys(points + 3 * size_t(first), count, 1 / side, keys)) throw std::invalid_argument("coordinates must be finite, and not vast");
    // In an image, a few points in a row share a voxel. Only the first of each such run is looked up.
    int32_t starts[kChunk + 1] = {0}, numbers[kChunk], runs = 1;
    for (int i = 1; i < count; ++i) starts[runs] = i, runs += keys[i] != keys[i - 1];
    for (int run = 0; run < runs; ++run) numbers[run] = cells.add(keys[starts[run]]);
    sums.resize(cells.keys.size());
    for (int i = 0, run = 0; i < count; ++i) {
      const size_t row = first + i;
      Sums& sum = sums[voxels.of_point[row] = numbers[run += keys[i] != keys[std::max(i - 1, 0)]]];
      ++sum.count;
      for (int axis = 0; axis < 3; ++axis) sum.place[axis] += points[3 * row + axis];
      for (int channel = 0; rgb && channel < 3; ++channel) sum.colour[channel] += rgb[3 * size_t(rows[row]) + channel];
    }
  }
  const std::vector<int32_t> order = cells.in_order();
  std::vector<int32_t> ranks(order.size());
  std::vector<uint64_t> keys(order.size());
  voxels.counts.resize(sums.size()), voxels.centres.resize(3 * sums.size()), voxels.colours.resize(3 * sums.size());
  for (size_t voxel = 0; voxel < sums.size(); ++voxel) {
    const auto& [place, colour, count] = sums[order[voxel]];
    ranks[order[voxel]] = int32_t(voxel), keys[voxel] = cells.keys[order[voxel]], voxels.counts[voxel] = count;
    for (int axis = 0; axis < 3; ++axis) voxels.centres[3 * voxel + axis] = float(place[axis] * (1.0 / count));
    const Vector mean = opponent_colour(colour[0], colour[1], colour[2], count);
    voxels.colours[3 * voxel] = mean.x, voxels.colours[3 * voxel + 1] = mean.y, voxels.colours[3 * voxel + 2] = mean.z;
  }
  for (int32_t& voxel : voxels.of_point) voxel = ranks[voxel];
  voxels.pairs = touching(std::move(keys));
  return voxels;
}

std::vector<int32_t> close_pairs(const float* points, int size, float radius) {
  check_side(radius);
  check_coordinates(points, size, 4e12f);
  Numbering cells(size);
  std::vector<int32_t> cell_of(size), rows(size);
  for (size_t row = 0; row < size_t(size); ++row) cell_of[row] = cells.add(cell_key(points + 3 * row, 0.9999f / radius));
  std::vector<int32_t> starts(cells.keys.size() + 1);
  for (int32_t cell : cell_of) ++starts[cell];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (int row = size; row-- > 0;) rows[--starts[cell_of[row]]] = row;

  std::vector<int32_t> pairs, nearby, found;
  std::vector<Vector> places;
  for (size_t cell = 0; cell < cells.keys.size(); ++cell) {
    // The cell itself, then the 13 of its 26 neighbours that come after it.
    nearby.clear(), places.clear();
    for (int step = 13; step < 27; ++step) {
      const int32_t other = cells.find(cells.keys[cell] + cell_key(step % 3 - 1, step / 3 % 3 - 1, step / 9 - 1));
      if (other >= 0) nearby.insert(nearby.end(), rows.begin() + starts[other], rows.begin() + starts[other + 1]);
    }
    for (int32_t row : nearby) places.push_back(Vector::at(points, row));
    found.resize(2 * nearby.size());
    for (size_t i = 0; i < size_t(starts[cell + 1] - starts[cell]); ++i) {
      size_t end = 0;
      for (size_t j = i + 1; j < nearby.size(); ++j) {
        const Vector step = places[i] - places[j];
        found[end] = nearby[i], found[end + 1] = nearby[j];
        end += 2 * (step.dot(step) <= radius * radius);
      }
      pairs.insert(pairs.end(), found.begin(), found.begin() + end);
    }
  }
  return pairs;
}

}  // namespace pointuq::scene
