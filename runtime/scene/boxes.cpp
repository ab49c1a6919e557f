// The upright box round an object's points.
#include <algorithm>

#include "scene.hpp"
#include "simd.hpp"

namespace pointuq::scene {
namespace {

constexpr int kTurns = 48, kBoxProbes = 256;

// Of some places on a plane: the turn, as one of kTurns in a right angle, at which their rectangle is the smallest.
POINTUQ_SIMD int tightest_turn(const float* xs, const float* ys, int count, const std::array<std::array<float, 2 * kTurns>, 2>& compass) {
  std::array<float, 2 * kTurns> least{}, most{};
  for (int i = 0; i < count; ++i) {
    for (int turn = 0; turn < 2 * kTurns; ++turn) {
      const float reach = xs[i] * compass[0][turn] + ys[i] * compass[1][turn];
      least[turn] = std::min(least[turn], reach), most[turn] = std::max(most[turn], reach);
    }
  }
  const auto area = [&](int turn) { return (most[turn] - least[turn]) * (most[turn + kTurns] - least[turn + kTurns]); };
  int best = 0;
  for (int turn = 1; turn < kTurns; ++turn) best = area(turn) < area(best) ? turn : best;
  return best;
}

using Axis = std::array<double, 3>;

// The least and the most that the points reach along each axis, measured from the first.
POINTUQ_SIMD std::array<Axis, 2> ends_along(const double* points, int size, const std::array<Axis, 3>& axes) {
  using Four = double __attribute__((vector_size(32)));
  const Four x{axes[0][0], axes[1][0], axes[2][0]}, y{axes[0][1], axes[1][1], axes[2][1]}, z{axes[0][2], axes[1][2], axes[2][2]};
  Four low{}, high{};
  for (const double* p = points; p != points + 3 * size_t(size); p += 3) {
    const Four along = (p[0] - points[0]) * x + (p[1] - points[1]) * y + (p[2] - points[2]) * z;
    low = along < low ? along : low, high = along > high ? along : high;
  }
  return {Axis{low[0], low[1], low[2]}, Axis{high[0], high[1], high[2]}};
}

}  // namespace

std::array<double, 15> upright_box(const double* points, int size, const double* up) {
  if (size < 1) throw std::invalid_argument("a box needs a point");
  const auto cross = [](Axis a, Axis b) { return Axis{a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]}; };
  const auto unit = [](Axis a) {
    const double length = std::sqrt(a[0] * a[0] + a[1] * a[1] + a[2] * a[2]);
    return Axis{a[0] / length, a[1] / length, a[2] / length};
  };
  const auto along = [&](Axis axis, size_t row) {
    const double* p = points + 3 * row;
    return (p[0] - points[0]) * axis[0] + (p[1] - points[1]) * axis[1] + (p[2] - points[2]) * axis[2];
  };
  const Axis z = unit({up[0], up[1], up[2]});
  const Axis v = unit(cross(z, std::fabs(z[0]) < 0.7 ? Axis{1, 0, 0} : Axis{0, 1, 0})), u = cross(v, z);

  static const auto compass = [] {
    std::array<std::array<float, 2 * kTurns>, 2> table;
    for (int i = 0; i < 2 * kTurns; ++i) table[0][i] = std::cos(M_PI * i / (2 * kTurns)), table[1][i] = std::sin(M_PI * i / (2 * kTurns));
    return table;
  }();
  float xs[kBoxProbes], ys[kBoxProbes];
  const int probes = std::min(size, kBoxProbes), stride = size <= kBoxProbes ? 1 : 1000003 % size;  // a prime, which falls in step with no image's rows
  for (int i = 0, row = 0; i < probes; ++i, row += stride - (row + stride >= size) * size) xs[i] = along(u, row), ys[i] = along(v, row);
  const int best = tightest_turn(xs, ys, probes, compass);
  const double cosine = std::cos(M_PI * best / (2 * kTurns)), sine = std::sin(M_PI * best / (2 * kTurns));
  const Axis x{cosine * u[0] + sine * v[0], cosine * u[1] + sine * v[1], cosine * u[2] + sine * v[2]};
  std::array<Axis, 3> axes{x, cross(z, x), z};

  const auto [low, high] = ends_along(points, size, axes);
  std::array<double, 15> box{points[0], points[1], points[2], high[0] - low[0], high[1] - low[1], high[2] - low[2]};
  for (int i = 0; i < 9; ++i) box[i % 3] += axes[i / 3][i % 3] * (low[i / 3] + high[i / 3]) / 2;
  if (box[3] < box[4]) std::swap(box[3], box[4]), axes = {axes[1], cross(z, axes[1]), z};
  for (int i = 0; i < 9; ++i) box[6 + i] = axes[i % 3][i / 3];
  return box;
}

}  // namespace pointuq::scene
