// A depth image for any cloud, whatever its lens and whether or not it is organised.
#include <algorithm>

#include "../cloud.hpp"
#include "../returns.hpp"
#include "../simd.hpp"
#include "pose.hpp"

namespace pointuq {
namespace {

constexpr int kMostPoints = 110'000;
constexpr int kBorder = 2;                // cells. The outermost must stay empty in `nearest` too
constexpr float kPointsInCell = 2;        // on average. With fewer, gaps between the points would show
constexpr float kWidestAngle = 4;         // tan(θ / 2) of the lines of sight that are kept: 152° from the middle one
constexpr float kLongestSide = 1024;      // in cells

// An odd stride, so that it does not take the same columns from each row of an image.
int stride_for(int size, int wanted) { return (size + wanted - 1) / wanted | 1; }

bool is_return(Vector ray) { return ray.dot(ray) > 0 && ray.dot(ray) < 1e26f; }

// The stereographic places of every `stride`th point. A point that is left out gets an infinite range.
POINTUQ_SIMD void project(const double* points, int count, int stride, Place eye, std::array<Vector, 3> axes, float* __restrict across,
                          float* __restrict down, float* __restrict ranges) {
  for (int i = 0; i < count; ++i, points += 3 * stride) {
    __builtin_prefetch(points + 3 * stride * kLookAhead);
    const Vector ray = between(eye, points);
    across[i] = ray.x, down[i] = ray.y, ranges[i] = ray.z;
  }
  for (int i = 0; i < count; ++i) {
    const Vector ray{across[i], down[i], ranges[i]};
    const float range = ray.norm(), scale = 1 / (range + ray.dot(axes[2])), x = ray.dot(axes[0]) * scale, y = ray.dot(axes[1]) * scale;
    across[i] = x, down[i] = y, ranges[i] = x * x + y * y < kWidestAngle * kWidestAngle ? range : kInfinity;
  }
}

}  // namespace

RangeImage::RangeImage(const double* points, int size, Place eye) : eye_(eye) {
  Vector forward{0, 0, 1e-6f};
  for (int i = 0, stride = stride_for(size, 500); i < size; i += stride) {
    if (const Vector ray = between(eye, points + 3 * size_t(i)); is_return(ray)) forward = forward + ray.unit();
  }
  const std::array<Vector, 3> axes = axes_along(forward.unit());

  const int stride = stride_for(size, kMostPoints), count = (size + stride - 1) / stride;
  std::vector<float> across(count), down(count), ranges(count);
  project(points, count, stride, eye, axes, across.data(), down.data(), ranges.data());
  float left = 0, right = 0, top = 0, bottom = 0;
  int kept = 0;
  for (int i = 0; i < count; ++i) {
    const float x = across[i], y = down[i];
    if (!(ranges[i] < 1e13f)) continue;
    left = std::min(left, x), right = std::max(right, x), top = std::min(top, y), bottom = std::max(bottom, y);
    across[kept] = x, down[kept] = y, ranges[kept++] = ranges[i];
  }

  const float wide = right - left, high = bottom - top;
  const float cell = std::max({std::sqrt(kPointsInCell * wide * high / std::max(kept, 1)), std::max(wide, high) / kLongestSide, 1e-7f});
  const int width = int(wide / cell) + 2 + 2 * kBorder, height = int(high / cell) + 2 + 2 * kBorder;
  layout_ = {nullptr, nullptr, {}, {}, {left / cell - kBorder - 0.5f, top / cell - kBorder - 0.5f}, cell, width, height};
  for (int i = 0; i < 3; ++i) put(axes[i], layout_.axes[i]);

  own_.assign(size_t(width) * height, kInfinity), nearest_ = own_;
  const float per_cell = 1 / cell, first_column = layout_.low[0], first_row = layout_.low[1];
  std::vector<int32_t> cells(kept);
  for (int i = 0; i < kept; ++i) cells[i] = int(down[i] * per_cell - first_row) * width + int(across[i] * per_cell - first_column);
  for (int i = 0; i < kept; ++i) own_[cells[i]] = std::min(own_[cells[i]], ranges[i]);
  for (size_t i = width; i < own_.size() - width; ++i) {
    nearest_[i] = std::min(std::min(std::min(own_[i - 1], own_[i + 1]), std::min(own_[i - width], own_[i + width])), own_[i]);
  }
}

float RangeImage::hidden_share(const double* points, int size, float margin) const {
  int hidden = 0, seen = 0;
  for (int i = 0, stride = stride_for(size, 500); i < size; i += stride) {
    const Vector ray = between(eye_, points + 3 * size_t(i));
    const float range = ray.norm(), scale = 1 / ((range + ray.dot(vector_of(layout_.axes[2]))) * layout_.cell);
    const float column = ray.dot(vector_of(layout_.axes[0])) * scale - layout_.low[0];
    const float row = ray.dot(vector_of(layout_.axes[1])) * scale - layout_.low[1];
    if (!(column >= 0 && column < layout_.width && row >= 0 && row < layout_.height)) continue;
    // A steep surface spans several cells' widths in depth. A cell is half as wide as its angle.
    ++seen, hidden += range > own_[int(row) * layout_.width + int(column)] + margin + 6 * layout_.cell * range;
  }
  return float(hidden) / std::max(seen, 1);
}

Ranges RangeImage::relative_to(const Place& origin) const {
  Ranges ranges = layout_;
  ranges.own = own_.data(), ranges.nearest = nearest_.data();
  put(between(origin, eye_.data()), ranges.eye);
  return ranges;
}

}  // namespace pointuq
