// Checks the fitting of models in every instruction set, on a lumpy solid whose true pose is known.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <limits>

#include "pose/pose.hpp"

namespace {

using namespace pointuq;

struct Surface {
  std::vector<double> points;
  std::vector<float> normals;
  std::vector<uint8_t> rgb;

  int size() const { return int(points.size() / 3); }
  void add(Vector point, Vector normal, uint8_t red) {
    points.insert(points.end(), {point.x, point.y, point.z}), normals.insert(normals.end(), {normal.x, normal.y, normal.z});
    rgb.insert(rgb.end(), {red, 90, 60});
  }
};

// No turn brings it onto itself.
Vector lump(Vector d) { return Vector{0.09f * d.x, 0.06f * d.y, 0.04f * d.z} * (1 + 0.3f * d.x * d.y + 0.25f * d.z * d.x * d.x + 0.2f * d.y); }

Surface whole_lump() {
  Surface surface;
  for (int i = 0, count = 12000; i < count; ++i) {
    const Vector along = on_sphere(i, count), point = lump(along);
    const std::array<Vector, 3> axes = axes_along(along);
    const auto tangent = [&](int axis) { return (lump((along + axes[axis] * 0.01f).unit()) - point).unit(); };
    surface.add(point, tangent(0).cross(tangent(1)).unit(), uint8_t(128 + 100 * std::sin(60 * point.x)));
  }
  return surface;
}

struct Pose {
  std::array<Vector, 3> rows;
  Vector shift;

  Vector turned(Vector v) const { return {rows[0].dot(v), rows[1].dot(v), rows[2].dot(v)}; }
  std::array<double, 16> matrix() const {
    const auto& [x, y, z] = rows;
    return {x.x, x.y, x.z, shift.x, y.x, y.y, y.z, shift.y, z.x, z.y, z.z, shift.z, 0, 0, 0, 1};
  }
};

// The side that faces a camera at the origin.
Surface seen_in(const Pose& pose, const Surface& whole) {
  Surface seen;
  for (int i = 0; i < whole.size(); ++i) {
    const Vector point = pose.turned(between({}, &whole.points[3 * i])) + pose.shift, normal = pose.turned(vector_of(&whole.normals[3 * i]));
    if (normal.dot(point.unit()) < -0.2f) seen.add(point, normal, whole.rgb[3 * i]);
  }
  return seen;
}

// Of the surfels that face the same way, the grid gives one that is nearly the closest to the cell's middle.
bool looks_up_the_nearest(const Model& model) {
  for (int i = 0; i < 200; ++i) {
    const Vector point = lump(on_sphere(i, 200)) * (0.6f + 0.002f * i), facing{0, i % 2 ? 1.0f : -1.0f, 0};
    float least = std::numeric_limits<float>::max();
    for (const Surfel& surfel : model.surfels) {
      if (vector_of(surfel.normal).dot(facing) > 0.4f) least = std::min(least, (vector_of(surfel.point) - point).norm());
    }
    const Surfel& found = model.surfels[model.nearest(point, facing)];
    if (vector_of(found.normal).dot(facing) < 0.39f || (vector_of(found.point) - point).norm() > 1.25f * least + 1.75f * model.cell) return false;
  }
  return true;
}

bool is_near(const std::array<double, 16>& found, const std::array<double, 16>& truth) {
  for (int i = 0; i < 12; ++i) {
    if (std::fabs(found[i] - truth[i]) > (i % 4 == 3 ? 0.001 : 0.03)) return false;
  }
  return true;
}

}  // namespace

// Counts its checks in `passed` and `failed`.
void check_poses(int& passed, int& failed) {
  const auto check = [&](bool right, const char* what) { ++(right ? passed : failed), right || std::printf("wrong: %s\n", what); };
  const Surface whole = whole_lump();
  const Model model(whole.points.data(), whole.normals.data(), whole.rgb.data(), whole.size(), 40, 64, {});
  check(looks_up_the_nearest(model), "the grid's nearest surfel");

  // The product's search and refinement, as in config/fitting.py.
  const std::vector<Stage> search{{14, 1, 0, 0.35f, 0.2f, 0, 96, 0.4f},    {24, 2, 24, 0.2f, 0.05f, 0, 24, 1},
                                  {40, 3, 32, 0.12f, 0.02f, 0, 8, 1},      {80, 4, 96, 0, 0.005f, 0.7f, 8, 1},
                                  {48, 4, 48, 0.15f, 0.02f, 0.7f, 8, 1},   {256, 4, 256, 0, 0.005f, 0.7f, 8, 1}};
  const std::vector<Stage> measuring{{200, 0, 200, 0, 0, 0, 0, 1}};
  const Measures weights{1, 0, 0.25f, -1.5f, -1.5f, 0.5f, 0, 0, 0};
  for (int view = 0; view < 6; ++view) {
    Pose pose{axes_along(on_sphere(view, 6)), {0.1f, -0.05f, 0.8f}};
    const Surface seen = seen_in(pose, whole);
    const Target target(seen.points.data(), seen.rgb.data(), nullptr, seen.size(), Place{}, 256);
    const RangeImage depth(seen.points.data(), seen.size(), {});
    const Surroundings around{&depth, {}, 0.003f};
    const std::array<double, 16> truth = pose.matrix();
    pose.shift = pose.shift * 0.9f;
    const std::array<double, 16> too_near = pose.matrix();

    std::vector<Fit> found;
    for (const PoseLoops* loops : pose_instruction_sets()) {
      found.push_back(fit(model, target, around, starts_all_round(model, target, 5), search, weights, *loops).at(0));
      const Fit& best = found.back();
      check(is_near(best.pose, truth), "the pose");
      check(best.measures.explained > 0.9f && best.measures.floating < 0.03f && best.measures.pattern > 0.8f, "the true pose's measures");
      check(best.pose == found[0].pose && best.score == found[0].score, "the same bits in each instruction set");
      const Measures wrong = fit(model, target, around, starts_at(model, target, too_near.data(), 1), measuring, weights, *loops).at(0).measures;
      check(wrong.explained < 0.05f && wrong.floating > 0.5f, "a model in front of the depth");
    }
  }
}
