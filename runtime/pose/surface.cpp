// Normals, which side of a surface shows, and the samples of an object that models are fitted to.
#include "surface.hpp"

#include <algorithm>
#include <cstring>

#include "../cloud.hpp"
#include "../kernels.hpp"
#include "../simd.hpp"

namespace pointuq {
namespace {

constexpr int kPool = 1280;       // of an object's points, from which its samples are smoothed
constexpr int kSmoothedOver = 16;
constexpr int kColouredOver = 12;
constexpr int kExposures = 40;    // cameras

struct Patch {
  Vector middle, normal;
};

Patch patch_of(const float* points, const int32_t* rows, int count) {
  Vector middle;
  for (int i = 0; i < count; ++i) middle = middle + Vector::at(points, rows[i]);
  middle = middle * (1.0f / count);
  Moments moments;
  for (int i = 0; i < count; ++i) moments.add(Vector::at(points, rows[i]) - middle);
  // The adjugate is widest where the moments are thinnest.
  moments = moments * (1 / (moments.trace() + 1e-30f));
  const Vector x = moments.y().cross(moments.z()), y = moments.z().cross(moments.x()), z = moments.x().cross(moments.y());
  return {middle, widest_axis({{x.x, y.y, z.z}, {x.y, y.z, z.x}})};
}

// A distance sorts as its bits do, and its last eight make way for the row, so that one minimum finds both.
POINTUQ_SIMD void find_nearest_earlier(const float* points, int count, uint8_t* rows) {
  float x[kPartnered], y[kPartnered], z[kPartnered];
  for (int i = 0; i < count; ++i) x[i] = points[3 * i], y[i] = points[3 * i + 1], z[i] = points[3 * i + 2];
  for (int i = 1; i < count; ++i) {
    int32_t least = INT32_MAX;
    for (int j = 0; j < i; ++j) {
      const Vector gap{x[i] - x[j], y[i] - y[j], z[i] - z[j]};
      const float distance = gap.dot(gap);
      int32_t bits;
      std::memcpy(&bits, &distance, sizeof bits);
      least = std::min(least, (bits & ~255) | j);
    }
    rows[i] = uint8_t(least);
  }
}

}  // namespace

std::array<Vector, 3> axes_along(Vector forward) {
  const Vector across = (std::fabs(forward.y) < 0.9f ? Vector{0, 1, 0} : Vector{1, 0, 0}).cross(forward).unit();
  return {across, forward.cross(across), forward};
}

Vector on_sphere(int index, int count) {
  const double z = 1 - (2 * index + 1.0) / count, ring = std::sqrt(1 - z * z), turn = 2.399963229728653 * index;
  return {float(ring * std::cos(turn)), float(ring * std::sin(turn)), float(z)};
}

Place mean_of(const double* points, int size) {
  if (size < 1) throw std::invalid_argument("there are no points");
  Place mean{};
  for (size_t i = 0; i < size_t(size); ++i) {
    for (int axis = 0; axis < 3; ++axis) mean[axis] += points[3 * i + axis] * (1.0 / size);
  }
  return mean;
}

Vector widest_axis(const Moments& moments) {
  if (!(moments.trace() > 1e-20f)) return {0, 0, 1};
  const Moments m = moments * (1 / moments.trace());
  const Vector d = m.diagonal;
  Vector axis = d.x > std::max(d.y, d.z) ? m.x() : d.y > d.z ? m.y() : m.z();
  for (int i = 0; i < 4; ++i) axis = m * axis;
  return axis.unit();
}

std::vector<uint8_t> unhidden(const std::vector<Vector>& points, Vector towards, float radius, float pixel, float slack) {
  const std::array<Vector, 3> axes = axes_along(towards);
  const Vector across = axes[0] * (1 / pixel), down = axes[1] * (1 / pixel);
  const float half = radius / pixel + 1;
  const int side = int(2 * half) + 1, count = int(points.size());
  std::vector<float> tops(size_t(side) * side, -kInfinity), heights(count);
  std::vector<int32_t> pixels(count);
  for (int i = 0; i < count; ++i) {
    pixels[i] = int(points[i].dot(down) + half) * side + int(points[i].dot(across) + half), heights[i] = points[i].dot(towards);
  }
  for (int i = 0; i < count; ++i) tops[pixels[i]] = std::max(tops[pixels[i]], heights[i]);
  std::vector<uint8_t> shows(count);
  for (int i = 0; i < count; ++i) shows[i] = heights[i] >= tops[pixels[i]] - slack;
  return shows;
}

std::vector<float> estimate_normals(const float* points, int size, int neighbours) {
  const int k = std::min(neighbours, size);
  const std::vector<int32_t> near = nearest_neighbours(points, size, points, size, k, *instruction_sets()[0]);
  std::vector<float> normals(3 * size_t(size));
  for (size_t i = 0; i < size_t(size); ++i) put(patch_of(points, &near[i * k], k).normal, &normals[3 * i]);
  return normals;
}

std::vector<float> exposure(const float* points, const float* normals, int size) {
  check_coordinates(points, size, 1e13f);
  std::vector<Vector> all(size);
  float radius = 1e-9f;
  for (int i = 0; i < size; ++i) all[i] = Vector::at(points, i), radius = std::max(radius, all[i].norm());
  // A pixel must hold several points of the near side, or the far side shows through it.
  const float pixel = radius * std::sqrt(48.0f / std::max(size, 1));
  std::vector<float> shown(2 * size_t(size));
  for (int camera = 0; camera < kExposures; ++camera) {
    const Vector towards = on_sphere(camera, kExposures);
    const std::vector<uint8_t> shows = unhidden(all, towards, radius, pixel, pixel);
    for (size_t i = 0; i < size_t(size); ++i) {
      const float cosine = shows[i] * Vector::at(normals, i).dot(towards) * (4.0f / kExposures);
      shown[2 * i] += std::max(cosine, 0.0f), shown[2 * i + 1] += std::max(-cosine, 0.0f);
    }
  }
  return shown;
}

Target::Target(const double* points, const uint8_t* rgb, const float* normals, int size, std::optional<Place> camera, int count)
    : eye(camera) {
  const std::vector<int32_t> rows = hash_order(points, size, kPool);
  const int pooled = int(rows.size());
  std::vector<double> drawn;
  drawn.reserve(3 * pooled);
  for (size_t row : rows) drawn.insert(drawn.end(), points + 3 * row, points + 3 * row + 3);
  centre = mean_of(drawn.data(), pooled);
  std::vector<float> pool(3 * pooled);
  double squares = 0;
  for (int i = 0; i < pooled; ++i) {
    const Vector point = between(centre, &drawn[3 * i]);
    put(point, &pool[3 * i]), squares += point.dot(point);
  }
  radius = std::sqrt(squares / pooled);

  // Among all the points, the farthest would be the strays.
  const Loops& loops = *instruction_sets()[0];
  count = std::min(count, pooled);
  const int k = std::min(std::clamp(pooled / 16, 6, kSmoothedOver), pooled), coloured = std::min(k, kColouredOver);
  std::vector<float> seeds;
  const std::vector<int32_t> spread = farthest_points(pool.data(), std::min(pooled, count + count / 2), count, loops);
  for (int row : spread) seeds.insert(seeds.end(), &pool[3 * row], &pool[3 * row] + 3);
  const std::vector<int32_t> near = nearest_neighbours(pool.data(), pooled, seeds.data(), count, k, loops);

  for (int i = 0; i < count; ++i) {
    const Vector seed = Vector::at(seeds.data(), i);
    if (normals) {
      samples.push_back(surfel_of(seed, Vector::at(normals, rows[spread[i]])));
    } else {
      const auto [middle, normal] = patch_of(pool.data(), &near[i * k], k);
      const Vector outward = eye ? between(centre, eye->data()) - seed : seed;
      samples.push_back(surfel_of(seed - normal * normal.dot(seed - middle), normal * (normal.dot(outward) < 0 ? -1 : 1)));
    }
    if (!rgb) continue;
    Vector sum;
    const int mixed = normals ? 1 : coloured;
    for (int j = 0; j < mixed; ++j) sum = sum + colour_at(rgb, rows[near[i * k + j]]);
    paints.push_back(paint_of(sum, mixed));
  }
  partners.resize(rgb ? std::min(count, kPartnered) : 0);
  find_nearest_earlier(seeds.data(), int(partners.size()), partners.data());
}

}  // namespace pointuq
