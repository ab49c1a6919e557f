// Outlier trimming and PCA alignment, in double precision: a scan may lie at map coordinates.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "kernels.hpp"
#include "nth_least.hpp"
#include "vector.hpp"

namespace pointuq {
namespace {

using Point = std::array<double, 3>;
using Matrix = std::array<Point, 3>;

double dot(const Point& a, const Point& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

std::vector<Point> gather(const double* points, int size, const int32_t* rows, int count) {
  if (count < 1) throw std::invalid_argument("at least one row is needed");
  check_rows(rows, count, size);
  std::vector<Point> gathered(count);
  for (int i = 0; i < count; ++i) std::memcpy(&gathered[i], points + 3 * size_t(rows[i]), sizeof(Point));
  return gathered;
}

void centre(std::vector<Point>& points) {
  double x = 0, y = 0, z = 0;
  for (const Point& point : points) x += point[0], y += point[1], z += point[2];
  if (!std::isfinite(x + y + z)) throw std::invalid_argument("coordinates must be finite");
  x /= points.size(), y /= points.size(), z /= points.size();
  for (Point& point : points) point = {point[0] - x, point[1] - y, point[2] - z};
}

// The squared radius beyond which a centred point is an outlier: 1.5 times as far out as 95% of them.
double outlier_limit(const std::vector<Point>& points) {
  constexpr double kReach = 1.5 * 1.5;
  std::vector<double> limits(points.size());
  double farthest = 0;
  for (size_t i = 0; i < points.size(); ++i) {
    const double radius = dot(points[i], points[i]);
    limits[i] = kReach * radius;
    farthest = std::max(farthest, radius);
  }
  // Most scans have no outliers, and counting shows that without a selection.
  const size_t bulk = size_t(0.95 * points.size());
  const size_t too_near = std::count_if(limits.begin(), limits.end(), [=](double limit) { return limit < farthest; });
  return too_near <= bulk ? INFINITY : nth_least(limits, bulk);
}

// Jacobi's method. `matrix` becomes diagonal, and the rows of the result are its eigenvectors.
Matrix diagonalise(Matrix& matrix) {
  Matrix axes = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  for (int step = 0; step < 24; ++step) {
    const int p = step % 3, q = (step + 1) % 3;
    if (std::fabs(matrix[p][q]) <= 1e-15 * (matrix[p][p] + matrix[q][q])) continue;
    const double angle = 0.5 * std::atan(2 * matrix[p][q] / (matrix[p][p] - matrix[q][q]));
    const auto turn = [c = std::cos(angle), s = std::sin(angle)](double& a, double& b) {
      const double turned = c * a + s * b;
      b = c * b - s * a, a = turned;
    };
    for (int i = 0; i < 3; ++i) turn(matrix[p][i], matrix[q][i]), turn(axes[p][i], axes[q][i]);
    for (int i = 0; i < 3; ++i) turn(matrix[i][p], matrix[i][q]);
    matrix[p][q] = matrix[q][p] = 0;
  }
  return axes;
}

}  // namespace

std::vector<double> without_outliers(const double* scan, int size, const int32_t* rows, int count) {
  std::vector<Point> points = gather(scan, size, rows, count);
  // Far outliers drag the centroid, and hide nearer ones until they are gone.
  for (size_t earlier = 0; earlier != points.size();) {
    earlier = points.size();
    centre(points);
    const double limit = outlier_limit(points);
    if (std::isinf(limit)) break;
    const auto is_outlier = [limit](const Point& point) { return dot(point, point) > limit; };
    points.erase(std::remove_if(points.begin(), points.end(), is_outlier), points.end());
  }
  std::vector<double> table(3 * points.size());
  std::memcpy(table.data(), points.data(), points.size() * sizeof(Point));
  return table;
}

Aligned pca_aligned(const double* scan, int size, const int32_t* rows, int count, bool turn) {
  std::vector<Point> points = gather(scan, size, rows, count);
  centre(points);
  Matrix moments = {};
  for (const Point& point : points) {
    for (int i = 0; i < 9; ++i) moments[i / 3][i % 3] += point[i / 3] * point[i % 3];
  }
  const Matrix axes = diagonalise(moments);
  std::array<int, 3> order = {0, 1, 2};
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return moments[a][a] > moments[b][b]; });

  Aligned result = {std::vector<float>(3 * points.size()), {}};
  for (int axis : order) result.variances.push_back(std::max(moments[axis][axis] / count, 0.0));
  const double radius = std::sqrt(result.variances[0] + result.variances[1] + result.variances[2]);
  for (int axis = 0; axis < 3; ++axis) {
    const auto along = [&](const Point& point) { return turn ? dot(point, axes[order[axis]]) : point[axis]; };
    double skew = 0;
    for (const Point& point : points) skew += along(point) * along(point) * along(point);
    const double scale = (turn && skew < 0 ? -1 : 1) / radius;
    for (size_t i = 0; i < points.size(); ++i) result.points[3 * i + axis] = float(scale * along(points[i]));
  }
  return result;
}

}  // namespace pointuq
