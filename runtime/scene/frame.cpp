// The passes over every point of a frame.
#include <algorithm>
#include <cstring>
#include <limits>

#include "cloud.hpp"
#include "returns.hpp"
#include "scene.hpp"
#include "simd.hpp"

namespace pointuq::scene {
namespace {

bool counts(const Frame& frame, size_t row) {
  const double* p = frame.points + 3 * row;
  const auto& b = frame.bounds;
  return is_return(p) & (p[0] * p[0] + p[1] * p[1] + p[2] * p[2] <= b[0] * b[0]) & (p[0] >= b[1]) & (p[0] <= b[2]) &
                             (p[1] >= b[3]) & (p[1] <= b[4]) & (p[2] >= b[5]) & (p[2] <= b[6]);
}

uint64_t quick_hash(const double* point) {
  uint64_t bits[3];
  std::memcpy(bits, point, sizeof bits);
  const uint64_t mixed = bits[0] + 3 * (bits[1] >> 7) + 5 * (bits[2] >> 13);
  return (mixed ^ mixed >> 29) * 0x9E3779B97F4A7C15ull;
}

Sample with_points(Sample sample, const Frame& frame) {
  for (int32_t row : sample.rows) {
    for (int axis = 0; axis < 3; ++axis) sample.middle[axis] += frame.points[3 * size_t(row) + axis];
  }
  for (double& each : sample.middle) each = std::round(10 * each / std::max<size_t>(sample.rows.size(), 1)) / 10;
  sample.points.resize(3 * sample.rows.size());
  for (size_t i = 0; i < sample.rows.size(); ++i) {
    for (int axis = 0; axis < 3; ++axis) sample.points[3 * i + axis] = float(frame.points[3 * size_t(sample.rows[i]) + axis] - sample.middle[axis]);
  }
  return sample;
}

constexpr int kChunk = 256;
constexpr int kWidestRangeImage = 320;  // cells

// A few points at a time in a surface's axes, in steps that vectorise and stay in the cache.
struct Chunk {
  double origins[3 * kChunk];
  float axes[9], x[kChunk], y[kChunk], heights[kChunk];
  uint8_t is_lifted[kChunk];
};

POINTUQ_SIMD void lift_chunk(const double* __restrict points, int size, const HeightMap& surface, const uint8_t* __restrict counted,
                             Chunk& __restrict chunk, int8_t* __restrict relief) {
  float offsets[3 * kChunk], under[2 * kChunk];
  int32_t cells[kChunk], states[kChunk];  // 0 for no return, 1 for off the map, and 3 for on it
  for (int i = 0; i < 3 * size; ++i) offsets[i] = float(points[i] - chunk.origins[i]);
  const Vector zero{float(-chunk.origins[0]), float(-chunk.origins[1]), float(-chunk.origins[2])};
  const int stride = surface.columns;
  const float per_cell = 1 / surface.cell, rows = surface.rows, columns = stride, slab = surface.slab, ceiling = surface.ceiling;
  for (int i = 0; i < size; ++i) {
    const Vector offset = Vector::at(offsets, i), place = turned(chunk.axes, offset);
    const float row = place.x * per_cell + rows / 2, column = place.y * per_cell + columns / 2;
    const int inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns);
    const int returned = (std::fabs(place.z) < 1e12f) & ((offset.x != zero.x) | (offset.y != zero.y) | (offset.z != zero.z));
    chunk.x[i] = place.x, chunk.y[i] = place.y, chunk.heights[i] = place.z;
    cells[i] = int32_t(inside ? row : 0.0f) * stride + int32_t(inside ? column : 0.0f), states[i] = returned * (1 + 2 * inside);
  }
  for (int i = 0; i < size; ++i) {
    std::memcpy(under + 2 * i, surface.cells + 2 * cells[i], 2 * sizeof(float));
    __builtin_prefetch(points + 3 * (i + size));
  }
  for (int i = 0; i < size; ++i) {
    const float height = chunk.heights[i] -= under[2 * i], clear = under[2 * i + 1];
    const int32_t before = relief[i];
    const int claims = (states[i] == 3) & (before == kUnclaimed) & (height > -slab) & (height < ceiling) & (counted[i] != 0);
    const float scaled = std::min(std::max(-127.0f, height / clear * kClearance + 0.5f), 126.0f);
    const int32_t own = int32_t(scaled + 128) - 128, kept = states[i] == 0 ? kNoDepth : before;
    relief[i] = int8_t(claims ? own : kept), chunk.is_lifted[i] = claims & (height > clear);
  }
}

// Every `step`th point goes into the nearest `depths`. The same points of the next line lie `ahead`.
POINTUQ_SIMD void draw_chunk(const double* points, int count, int step, size_t ahead, const double* eye, RangeImage image, float* depths) {
  float x[kChunk], y[kChunk], z[kChunk];
  int32_t cells[kChunk];
  for (int i = 0; i < count; ++i, points += 3 * step) {
    __builtin_prefetch(points + 3 * ahead);
    const bool is_zero = (points[0] == 0) & (points[1] == 0) & (points[2] == 0);
    x[i] = float(points[0] - eye[0]), y[i] = float(points[1] - eye[1]), z[i] = is_zero ? NAN : float(points[2] - eye[2]);
  }
  for (int i = 0; i < count; ++i) std::tie(cells[i], z[i]) = image.project({x[i], y[i], z[i]});
  for (int i = 0; i < count; ++i) {
    if (cells[i] >= 0) depths[cells[i]] = std::min(depths[cells[i]], z[i]);
  }
}

}  // namespace

Sample sample_frame(Frame frame, int count) {
  if (count < 1) throw std::invalid_argument("a sample needs a point");
  // Only low hashes can be among the lowest. If too few of those count, the bar is raised.
  std::vector<std::pair<uint64_t, int32_t>> found;
  found.reserve(2 * size_t(count));
  for (double share = 1.8 * count / (frame.size + 1.0);; share *= 1.3 * count / (found.size() + 1.0)) {
    const uint64_t bar = share < 0.99 ? uint64_t(share * 0x1p64) : UINT64_MAX;
    found.clear();
    for (int row = 0; row < frame.size; ++row) {
      const uint64_t hash = quick_hash(frame.points + 3 * size_t(row));
      if (hash <= bar && counts(frame, row)) found.emplace_back(hash, row);
    }
    if (bar == UINT64_MAX || found.size() > size_t(count)) break;
  }
  Sample sample{{}, 1};
  uint64_t bar = UINT64_MAX;
  if (found.size() > size_t(count)) {
    std::vector<uint64_t> hashes(found.size());
    std::transform(found.begin(), found.end(), hashes.begin(), [](auto each) { return each.first; });
    std::nth_element(hashes.begin(), hashes.begin() + count - 1, hashes.end());
    bar = hashes[count - 1], sample.share = bar * 0x1p-64;
  }
  sample.rows.reserve(count);
  for (auto [hash, row] : found) {
    if (hash <= bar && sample.rows.size() < size_t(count)) sample.rows.push_back(row);
  }
  return with_points(std::move(sample), frame);
}

Sample sample_image(Frame frame, int count) {
  if (count < 1) throw std::invalid_argument("a sample needs a point");
  // One pixel from each stretch of rows, at a place in it that falls into line with no image's width.
  Sample sample;
  for (double stretch = std::max(frame.size / double(count), 1.0);;) {
    sample = {{}, 1 / stretch};
    std::vector<int32_t>& rows = sample.rows;
    rows.resize(size_t(frame.size / stretch));
    for (uint32_t i = 0; i < rows.size(); ++i) {
      rows[i] = std::min(int(i * stretch) + int(int(stretch) * ((i * i * 0x9E3779B9u) * 0x1p-32)), frame.size - 1);
    }
    size_t kept = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      prefetch_point(frame.points, rows[std::min(i + kLookAhead, rows.size() - 1)]);
      const int32_t row = rows[kept] = rows[i];
      kept += counts(frame, row);
    }
    rows.resize(kept);
    if (stretch == 1 || rows.size() + 1 > 0.8 * count) return with_points(std::move(sample), frame);
    stretch = std::max(stretch * (sample.rows.size() + 1) / count * 0.99, 1.0);
  }
}

Lifted lift(Frame frame, HeightMap surface, int8_t* relief) {
  if (surface.rows < 1 || surface.columns < 1 || !(surface.cell > 0)) throw std::invalid_argument("the surface has no cells");
  Chunk chunk;
  std::copy_n(surface.placing, 9, chunk.axes);
  for (int i = 0; i < 3 * kChunk; ++i) chunk.origins[i] = surface.placing[9 + i % 3];
  const bool is_bounded = std::any_of(frame.bounds.begin(), frame.bounds.end(), [](double each) { return std::isfinite(each); });
  uint8_t counted[kChunk];
  std::fill_n(counted, kChunk, 1);
  Lifted lifted;
  lifted.rows.reserve(frame.size / 4), lifted.points.reserve(3 * size_t(frame.size / 4));
  for (int first = 0; first < frame.size; first += kChunk) {
    const int size = std::min(kChunk, frame.size - first);
    for (int i = 0; is_bounded && i < size; ++i) counted[i] = counts(frame, first + i);
    lift_chunk(frame.points + 3 * size_t(first), size, surface, counted, chunk, relief + first);
    std::fill(chunk.is_lifted + size, chunk.is_lifted + kChunk, 0);
    int32_t rows[kChunk + 1], count = 0;
    float points[3 * kChunk + 3];
    for (int block = 0; block < size; block += 8) {
      uint64_t any;
      std::memcpy(&any, chunk.is_lifted + block, 8);
      for (int i = block; any && i < std::min(block + 8, size); count += chunk.is_lifted[i++]) {
        rows[count] = first + i, points[3 * count] = chunk.x[i], points[3 * count + 1] = chunk.y[i], points[3 * count + 2] = chunk.heights[i];
      }
    }
    lifted.rows.insert(lifted.rows.end(), rows, rows + count), lifted.points.insert(lifted.points.end(), points, points + 3 * count);
  }
  return lifted;
}

int drop_ripples(int32_t* rows, float* points, int size, const int8_t* relief, const uint8_t* contrasts, int pixels, float highest) {
  check_rows(rows, size, pixels);
  const int bar = int(highest * kClearance);
  size_t kept = 0;
  for (size_t i = 0; i < size_t(size); ++i) {
    const int32_t row = rows[kept] = rows[i];
    std::memmove(points + 3 * kept, points + 3 * i, 3 * sizeof(float));
    kept += (relief[row] > bar) | (contrasts[row] >= kEdge / 2);
  }
  return int(kept);
}

Ranges range_image(const double* points, int size, int columns, int step, const double* placing, Vector sensor, const float* boxes,
                   int box_count, float side) {
  if (columns < 1 || step < 1 || box_count < 1 || !(side > 0)) throw std::invalid_argument("an image needs a pixel");
  check_coordinates(boxes, 2 * box_count, 4e12f);
  const auto sight_of = [&](int box) { return (Vector::at(boxes, 2 * box) + Vector::at(boxes, 2 * box + 1)) * 0.5f - sensor; };
  Vector mean{1e-6f, 1e-6f, 1e-6f};
  for (int box = 0; box < box_count; ++box) mean = mean + sight_of(box) * (1.0f / box_count);
  const Vector ahead = mean.unit(), right = ahead.cross({0, 1e-3f, 1}).unit(), down = ahead.cross(right);
  float low[2] = {2, 2}, high[2] = {-2, -2};
  for (int i = 0; i < 2 * box_count; ++i) {
    const Vector sight = sight_of(i / 2);
    const float slope = std::clamp(sight.dot(i % 2 ? down : right) / std::max(sight.dot(ahead), 1e-3f), -2.0f, 2.0f);
    low[i % 2] = std::min(low[i % 2], slope - 0.02f), high[i % 2] = std::max(high[i % 2], slope + 0.02f);
  }
  const float cell = std::max(side / std::max(mean.norm(), 1e-3f), std::max(high[0] - low[0], high[1] - low[1]) / kWidestRangeImage);
  const int width = int((high[0] - low[0]) / cell) + 1, height = int((high[1] - low[1]) / cell) + 1;
  const Vector rows[3] = {(right - ahead * low[0]) * (1 / cell), (down - ahead * low[1]) * (1 / cell), ahead};

  Ranges ranges{std::vector<float>(size_t(height) * width, kInfinity), width, {}};
  float in_frame[9];
  double eye[3];
  for (int axis = 0; axis < 3; ++axis) {
    const Vector column{float(placing[axis]), float(placing[3 + axis]), float(placing[6 + axis])};
    eye[axis] = placing[9 + axis] + sensor.dot(column);
    ranges.projection[3 * axis] = rows[axis].x, ranges.projection[3 * axis + 1] = rows[axis].y, ranges.projection[3 * axis + 2] = rows[axis].z;
    for (int row = 0; row < 3; ++row) in_frame[3 * row + axis] = rows[row].dot(column);
  }
  const RangeImage image{nullptr, height, width, in_frame};
  if (columns == 1) columns = std::max(size, 1);  // one long line
  for (int row = 0; row < size / columns; row += step) {
    const double* line = points + 3 * size_t(row) * columns;
    for (int first = 0; first < columns; first += kChunk * step) {
      draw_chunk(line + 3 * first, std::min(kChunk, (columns - first + step - 1) / step), step, size_t(step) * columns, eye, image, ranges.depths.data());
    }
  }
  return ranges;
}

}  // namespace pointuq::scene
