// Kernels that sort points into the cells of a sparse grid.
#include <algorithm>
#include <numeric>

#include "cloud.hpp"
#include "returns.hpp"
#include "scene.hpp"
#include "vector.hpp"

namespace pointuq {
namespace {

// 21 bits an axis. Cells two million sides apart can share a key.
uint64_t cell_key(int64_t x, int64_t y, int64_t z) { return uint64_t(x) + (uint64_t(y) << 21) + (uint64_t(z) << 42); }

template <class Real>
uint64_t cell_key(const Real* point, double cells_per_unit) {
  const auto floored = [&](double value) {
    const double scaled = value * cells_per_unit;
    return int64_t(scaled) - (scaled < double(int64_t(scaled)));
  };
  return cell_key(floored(point[0]), floored(point[1]), floored(point[2]));
}

// Numbers the cells in the order that they are added.
class CellNumbers {
 public:
  std::vector<uint64_t> keys;

  int32_t find(uint64_t key) const { return slots_[slot_of(key)]; }

  int32_t add(uint64_t key) {
    int32_t& number = slots_[slot_of(key)];
    if (number >= 0) return number;
    number = int32_t(keys.size());
    keys.push_back(key);
    if (4 * keys.size() > slots_.size()) grow();
    return int32_t(keys.size() - 1);
  }

 private:
  size_t slot_of(uint64_t key) const {
    size_t slot = key * 0x9E3779B97F4A7C15ull >> (64 - bits_);
    while (slots_[slot] >= 0 && keys[slots_[slot]] != key) slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  void grow() {
    slots_.assign(size_t(1) << (bits_ += 2), -1);
    for (size_t number = 0; number < keys.size(); ++number) slots_[slot_of(keys[number])] = int32_t(number);
  }

  int bits_ = 14;
  std::vector<int32_t> slots_ = std::vector<int32_t>(size_t(1) << bits_, -1);
};

void check_side(double side) {
  if (!(side >= 1e-6 && side <= 1e6)) throw std::invalid_argument("a cell's side must be between 1e-6 and 1e6");
}

}  // namespace

Voxels voxel_grid(const double* points, int size, double side) {
  check_side(side);
  Voxels voxels{std::vector<int32_t>(size, -1), {}, {}};
  CellNumbers cells;
  for (size_t row = 0; row < size_t(size); ++row) {
    const double* point = points + 3 * row;
    if (is_return(point)) voxels.of_row[row] = cells.add(cell_key(point, 1 / side));
  }
  voxels.counts.resize(cells.keys.size());
  voxels.centroids.resize(3 * cells.keys.size());
  for (size_t row = 0; row < size_t(size); ++row) {
    if (voxels.of_row[row] < 0) continue;
    const size_t voxel = voxels.of_row[row];
    ++voxels.counts[voxel];
    for (int axis = 0; axis < 3; ++axis) voxels.centroids[3 * voxel + axis] += points[3 * row + axis];
  }
  for (size_t i = 0; i < voxels.centroids.size(); ++i) voxels.centroids[i] /= voxels.counts[i / 3];
  return voxels;
}

std::vector<int32_t> close_pairs(const float* points, int size, float radius) {
  check_side(radius);
  check_coordinates(points, size, 4e12f);
  CellNumbers cells;
  std::vector<int32_t> cell_of(size), rows(size);
  for (size_t row = 0; row < size_t(size); ++row) cell_of[row] = cells.add(cell_key(points + 3 * row, 0.9999 / radius));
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

}  // namespace pointuq
