// Point-to-plane ICP with projective association.
#include "batch.hpp"

namespace pointuq {
namespace {

// The reach shrinks from the first figure to the sensor's noise, and a third of the samples are taken meanwhile.
constexpr float kFirstReach = 0.15f, kShrinking = 0.65f;
constexpr int kRoughSteps = 10, kFineSteps = 4, kSampleGap = 3, kShares = 3;
constexpr float kObjectWeight = 4;  // few samples lie on the objects, and they alone may fix a slide along the table
constexpr double kDamping = 1e-4;
constexpr int kLanes = 8;  // of partial sums, so that every instruction set adds in the same order

struct Samples {
  Batch points{}, normals{};
};

// They are dealt out in turn, so that each share is spread over the image.
std::array<std::vector<Samples>, kShares> samples_of(const std::vector<Batch>& grid) {
  std::array<std::vector<Samples>, kShares> shares;
  for (size_t row = 1, dealt = 0; row + 1 < grid.size(); row += kSampleGap) {
    for (int i = 1; i + 1 < grid[row].count; i += kSampleGap) {
      const Vector p = grid[row][i], left = grid[row][i - 1], right = grid[row][i + 1], above = grid[row - 1][i], below = grid[row + 1][i];
      const float bend = std::fabs(left.z + right.z - 2 * p.z) + std::fabs(above.z + below.z - 2 * p.z);
      if (!(bend < 0.02f * p.z)) continue;  // an edge, or a hole
      std::vector<Samples>& share = shares[dealt++ % kShares];
      if (share.empty() || share.back().points.count == kBatch) share.emplace_back();
      const int at = share.back().points.count++;
      share.back().points.set(at, p), share.back().normals.set(at, (right - left).cross(below - above).unit());
    }
  }
  return shares;
}

// The upper triangle of six normal equations, for a small turn and a shift. Each row ends in its right-hand side.
using Equations = double[6][7];

POINTUQ_SIMD void add(const Cells& cells, const Samples& samples, Motion motion, float reach, Equations& equations) {
  const int count = (samples.points.count + kLanes - 1) / kLanes * kLanes, rows = cells.rows, columns = cells.columns;
  const Pinhole camera = cells.camera;
  const Tolerances tolerances = cells.tolerances;
  Batch points;
  int row[kBatch], column[kBatch], found[kBatch];
  for (int i = 0; i < count; ++i) {
    const Vector point = motion(samples.points[i]);
    const Place place(point, camera, rows, columns, 0.5f);
    points.set(i, point), row[i] = place.row, column[i] = place.column;
  }
  for (int i = 0; i < count; ++i) found[i] = cells.depths[row[i] * columns + column[i]];
  float terms[7][kBatch];
  for (int i = 0; i < count; ++i) {
    const Vector ray{(column[i] - camera.cx) * (1 / camera.fx), (row[i] - camera.cy) * (1 / camera.fy), 1};
    const Vector gap = ray * depth_of(found[i]) - points[i], normal = motion.turn(samples.normals[i]);
    const float scale = reach + tolerances.at(points.z[i]) / 4, error = gap.dot(normal);
    const float trust = (found[i] & 255) < kBackground ? std::sqrt(kObjectWeight) : 1;
    const float weight = gap.dot(gap) < 64 * scale * scale ? trust * scale / (scale * scale + error * error) : 0;
    const Vector push = normal * weight, moment = points[i].cross(push);  // squared, the weight is Geman and McClure's
    terms[0][i] = moment.x, terms[1][i] = moment.y, terms[2][i] = moment.z;
    terms[3][i] = push.x, terms[4][i] = push.y, terms[5][i] = push.z, terms[6][i] = weight * error;
  }
  for (int a = 0; a < 6; ++a) {
    for (int b = a; b < 7; ++b) {
      Quad low{}, high{};
      for (int i = 0; i < count; i += kLanes) {
        const auto quad = [&](int term, int at) { return Quad{terms[term][at], terms[term][at + 1], terms[term][at + 2], terms[term][at + 3]}; };
        low += quad(a, i) * quad(b, i), high += quad(a, i + 4) * quad(b, i + 4);
      }
      for (int lane = 0; lane < 4; ++lane) equations[a][b] += low[lane] + high[lane];
    }
  }
}

std::array<Vector, 2> solve(Equations& a) {
  const double damping = kDamping * (a[3][3] + a[4][4] + a[5][5]) + 1e-12;
  for (int i = 0; i < 6; ++i) {
    for (int j = 0; j < i; ++j) a[i][j] = a[j][i];
    a[i][i] += damping;
  }
  for (int pivot = 0; pivot < 6; ++pivot) {
    for (int i = 0; i < 6; ++i) {
      const double share = i == pivot ? 0 : a[i][pivot] / a[pivot][pivot];
      for (int j = 0; j < 7; ++j) a[i][j] -= share * a[pivot][j];
    }
  }
  const auto x = [&](int i) { return float(a[i][6] / a[i][i]); };
  return {Vector{x(0), x(1), x(2)}, Vector{x(3), x(4), x(5)}};
}

// The motion, and then a small turn and a shift. Its rows are squared up, or rounding would add up over a stream.
Motion followed_by(const Motion& m, Vector turn, Vector shift) {
  const Vector x = (m.rows[0] + m.rows[2] * turn.y - m.rows[1] * turn.z).unit();
  const Vector z = x.cross(m.rows[1] + m.rows[0] * turn.z - m.rows[2] * turn.x).unit();
  return {{x, z.cross(x), z}, m.shift + turn.cross(m.shift) + shift};
}

}  // namespace

Motion align(const Cells& cells, const std::vector<Batch>& grid, Motion motion) {
  const auto shares = samples_of(grid);
  float reach = kFirstReach;
  for (int step = 0; step < kRoughSteps + kFineSteps; ++step, reach *= kShrinking) {
    Equations equations{};
    for (int share = 0; share < (step < kRoughSteps ? 1 : kShares); ++share) {
      for (const Samples& samples : shares[share]) add(cells, samples, motion, reach, equations);
    }
    const auto [turn, shift] = solve(equations);
    motion = followed_by(motion, turn, shift);
    if (step >= kRoughSteps && turn.norm() + shift.norm() < 3e-4f) break;
  }
  return motion;
}

}  // namespace pointuq
