// Cuts objects out of a frame: their rows, their points and their masks.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "cloud.hpp"
#include "returns.hpp"
#include "scene.hpp"
#include "simd.hpp"

namespace pointuq::scene {
namespace {

// The row and the column of each pixel, with the least and the greatest of both. A division would take most of the time.
POINTUQ_SIMD std::array<int, 4> place_pixels(const int64_t* pixels, size_t count, int width, int* __restrict ys, int* __restrict xs) {
  int top = INT32_MAX, bottom = -1, left = INT32_MAX, right = -1;
  for (size_t i = 0; i < count; ++i) {
    const int y = ys[i] = int((int(pixels[i]) + 0.5) * (1.0 / width)), x = xs[i] = int(pixels[i]) - y * width;
    top = std::min(top, y), bottom = std::max(bottom, y), left = std::min(left, x), right = std::max(right, x);
  }
  return {top, bottom, left, right};
}

}  // namespace

Groups group_rows(const int32_t* rows, const int32_t* voxels, int size, const float* centres, const int32_t* labels,
                  int voxel_count) {
  check_rows(voxels, size, voxel_count);
  Groups groups;
  for (size_t voxel = 0; voxel < size_t(voxel_count); ++voxel) {
    if (labels[voxel] < 0) continue;
    if (labels[voxel] >= 1 << 24) throw std::invalid_argument("there are too many labels");
    while (groups.boxes.size() <= 6 * size_t(labels[voxel])) {
      groups.boxes.insert(groups.boxes.end(), {kInfinity, kInfinity, kInfinity, -kInfinity, -kInfinity, -kInfinity});
    }
    float* box = &groups.boxes[6 * size_t(labels[voxel])];
    for (int i = 0; i < 3; ++i) {
      box[i] = std::min(box[i], centres[3 * voxel + i]), box[3 + i] = std::max(box[3 + i], centres[3 * voxel + i]);
    }
  }
  std::vector<int32_t>& next = groups.ends;
  next.resize(groups.boxes.size() / 6 + 1);
  for (int i = 0; i < size; ++i) {
    if (labels[voxels[i]] >= 0) ++next[labels[voxels[i]] + 1];
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  groups.rows.resize(next.back());
  next.pop_back();
  for (int i = 0; i < size; ++i) {
    if (labels[voxels[i]] >= 0) groups.rows[next[labels[voxels[i]]]++] = rows[i];
  }
  return groups;
}

void gather_rows(const double* points, const uint8_t* rgb, int size, const int64_t* rows, size_t count, double* own, uint8_t* own_rgb) {
  for (size_t i = 0; i < count; ++i) {
    if (rows[i] < 0 || rows[i] >= size) throw std::invalid_argument("a row lies outside the points");
    prefetch_point(points, rows[std::min(i + 2 * kLookAhead, count - 1)]);
    std::memcpy(own + 3 * i, points + 3 * rows[i], 3 * sizeof(double));
    if (rgb) std::memcpy(own_rgb + 3 * i, rgb + 3 * rows[i], 3);
  }
}

Silhouette silhouette(const int64_t* pixels, size_t count, int height, int width, double margin) {
  if (count < 1 || height < 1 || width < 1 || !(margin >= 0 && margin <= 1)) throw std::invalid_argument("a mask needs a pixel");
  const uint64_t size = uint64_t(height) * width;
  uint64_t outside = size > INT32_MAX;
  for (size_t i = 0; i < count; ++i) outside |= uint64_t(pixels[i]) >= size;
  if (outside) throw std::invalid_argument("a row lies outside the points");
  std::vector<int> ys(count), xs(count);
  const auto [first_y, last_y, first_x, last_x] = place_pixels(pixels, count, width, ys.data(), xs.data());
  const int reach = 1 + int(margin * (std::max(last_y - first_y, last_x - first_x) + 1));
  const int top = std::max(first_y - reach, 0), left = std::max(first_x - reach, 0);
  const int rows = std::min(last_y + 1 + reach, height) - top, columns = std::min(last_x + 1 + reach, width) - left;
  Silhouette found{std::vector<uint8_t>(size_t(rows) * columns), top, left, columns};
  uint8_t* __restrict mask = found.mask.data();
  for (size_t i = 0; i < count; ++i) mask[size_t(ys[i] - top) * columns + xs[i] - left] = 1;
  return found;
}

}  // namespace pointuq::scene
