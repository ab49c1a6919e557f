// Checks every instruction set against brute force, with no Python, so that it also runs under qemu.
#include <algorithm>
#include <array>
#include <cstdio>
#include <numeric>
#include <random>
#include <tuple>

#include "encoder/patchnet.hpp"
#include "kernels.hpp"
#include "objects.hpp"

namespace {

using Point = std::array<float, 3>;
using Rows = std::vector<int32_t>;

float squared_distance(Point a, Point b) {
  const float dx = a[0] - b[0], dy = a[1] - b[1], dz = a[2] - b[2];
  return dx * dx + dy * dy + dz * dz;
}

Rows ordered_by(const std::vector<float>& keys, const std::vector<Point>& points) {
  Rows rows(points.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::sort(rows.begin(), rows.end(),
            [&](int a, int b) { return std::tie(keys[a], points[a], a) < std::tie(keys[b], points[b], b); });
  return rows;
}

Rows plain_farthest_points(const std::vector<Point>& points, size_t count) {
  Rows sample;
  while (sample.size() < count) {
    std::vector<float> keys;
    for (Point point : points) {
      float gap = squared_distance(point, sample.empty() ? Point{} : points[sample[0]]);
      for (int row : sample) gap = std::min(gap, squared_distance(point, points[row]));
      keys.push_back(-gap);
    }
    for (int row : sample) keys[row] = 1;
    sample.push_back(ordered_by(keys, points)[0]);
  }
  return sample;
}

Rows plain_neighbours(const std::vector<Point>& points, int k) {
  Rows neighbours;
  for (Point query : points) {
    std::vector<float> keys;
    for (Point point : points) keys.push_back(squared_distance(point, query));
    std::copy_n(ordered_by(keys, points).begin(), k, std::back_inserter(neighbours));
  }
  return neighbours;
}

// On two threads, against the scalar loops on one. A uniform grey lies in the middle of the chroma bins.
bool prepares_objects(const pointuq::Loops& loops, std::mt19937& random) {
  std::vector<double> points(3 * 700);
  for (double& value : points) value = std::normal_distribution<double>()(random);
  const std::vector<uint8_t> grey(points.size(), 90);
  std::vector<pointuq::Object> objects;
  for (int size : {700, 20, 300}) objects.push_back({points.data(), size, grey.data(), {}});
  const pointuq::Layout layout{16, 600, 512, {256, 64, 16}, 16, true, true};
  const pointuq::Prepared found = prepare(objects, layout, 2, loops), plain = prepare(objects, layout, 1, pointuq::kScalarLoops);
  const float* middle = &found.colours[(4 * 9 + 4) * 5];
  return found.patches == plain.patches && found.neighbours == plain.neighbours &&
         std::inner_product(middle, middle + 5, middle, 0.0) > 0.999;
}

// Rows that span 0 to 127 exactly lose nothing to rounding. The first row and column would saturate, if any could.
bool multiplies(const pointuq::Loops& loops, std::mt19937& random) {
  constexpr int kRows = 6, kInputs = 48, kOutputs = 32;
  pointuq::Table x(kRows, kInputs);
  std::vector<int8_t> weights(kInputs * kOutputs);
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = i % kOutputs ? int(random() % 255) - 127 : 127;
  for (int row = 0; row < kRows; ++row) {
    for (int i = 0; i < kInputs; ++i) x[row][i] = (i == 0 ? 0 : i == 1 || row == 0 ? 127 : int(random() % 128)) - row;
  }
  const std::vector<float> exact(weights.begin(), weights.end()), ones(kOutputs, 1);
  pointuq::Table expected(kRows, kOutputs);
  for (int at = 0; at < kRows * kOutputs; ++at) {
    expected.values[at] = 1;
    for (int i = 0; i < kInputs; ++i) expected.values[at] += x[at / kOutputs][i] * exact[i * kOutputs + at % kOutputs];
  }
  return pointuq::Layer(weights.data(), kInputs, ones, ones)(x, loops).values == expected.values &&
         pointuq::Layer(exact.data(), kInputs, ones)(x, loops).values == expected.values;
}

}  // namespace

void check_poses(int& passed, int& failed);
void check_tracking(int& passed, int& failed);

int main() {
  std::mt19937 random(0);
  std::normal_distribution<float> normal;
  int passed = 0, failed = 0;
  for (const pointuq::Loops* loops : pointuq::instruction_sets()) {
    std::printf("checking %s\n", loops->name);
    ++(multiplies(*loops, random) ? passed : failed);
    ++(prepares_objects(*loops, random) ? passed : failed);
    for (int size : {1, 5, 31, 32, 33, 100, 257}) {
      for (bool on_grid : {false, true}) {  // A grid is full of ties and repeated points.
        std::vector<Point> points(size);
        for (Point& point : points) {
          for (float& value : point) value = on_grid ? float(random() % 4) : normal(random);
        }
        const float* data = points[0].data();
        for (int wanted : {1, 16, 40}) {
          const int count = std::min(wanted, size);
          const bool right =
              pointuq::farthest_points(data, size, count, *loops) == plain_farthest_points(points, count) &&
              pointuq::nearest_neighbours(data, size, data, size, count, *loops) == plain_neighbours(points, count);
          ++(right ? passed : failed);
          if (!right) std::printf("wrong: %d of %d points, on_grid=%d\n", count, size, on_grid);
        }
      }
    }
  }
  check_poses(passed, failed);
  check_tracking(passed, failed);
  std::printf("kernels: %d passed, %d failed\n", passed, failed);
  return failed != 0;
}
