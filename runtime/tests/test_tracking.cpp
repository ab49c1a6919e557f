// Checks keyframes on balls before a wall, as a camera sees them from two known places.
#include <algorithm>
#include <cstdio>

#include "tracking/keyframe.hpp"

namespace {

using namespace pointuq;

constexpr float kRadius = 0.12f;
const std::vector<Vector> kBalls{{-0.2f, 0.1f, 0.9f}, {0.2f, -0.1f, 0.8f}, {0.2f, 0.2f, 0.9f}};

struct Shot {
  int height, width;
  Pinhole camera{0.9f * width, 0.9f * width, width / 2.f, height / 2.f};
  std::vector<double> points{};
  std::vector<uint8_t> rgb{}, origins{};

  Shot(int height, int width, Vector eye, int balls) : height(height), width(width) {
    for (int pixel = 0; pixel < height * width; ++pixel) {
      const Vector ray{(pixel % width - camera.cx) / camera.fx, (pixel / width - camera.cy) / camera.fy, 1};
      float z = pixel % 97 ? 1.1f - eye.z : NAN;
      uint8_t origin = kBackground;
      for (int ball = 0; ball < balls; ++ball) {
        const Vector centre = kBalls[ball] - eye;
        const float along = centre.dot(ray) / ray.dot(ray), left = kRadius * kRadius - std::pow((ray * along - centre).norm(), 2.f);
        if (left > 0) z = along - std::sqrt(left) / ray.norm(), origin = ball;
      }
      points.insert(points.end(), {ray.x * z, ray.y * z, z}), origins.push_back(origin), rgb.insert(rgb.end(), {origin, 90, 60});
    }
  }

  Image image() const { return {points.data(), rgb.data(), height, width}; }
};

}  // namespace

void check_tracking(int& passed, int& failed) {
  const Vector eye{0.03f, -0.02f, 0.01f};
  for (const auto& [height, width] : {std::pair{2, 2}, {3, 700}, {241, 479}, {480, 640}}) {
    const auto check = [&, width = width](bool is_right, const char* what) {
      ++(is_right ? passed : failed);
      if (!is_right) std::printf("wrong: %s, %d pixels wide\n", what, width);
    };
    const Shot first(height, width, {}, 2), later(height, width, eye, 2), joined(height, width, eye, 3);
    const Keyframe key(first.image(), first.origins.data(), first.camera, {0.006f, 0.006f, 0.12f}, {{{0, 0, -1}, 1.1f, 0.004f}});
    const Keyframe::Changes changes = key.compare(later.image(), {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, {}});
    // The first window is too small, and the second lies partly outside the image.
    const auto carried = key.carry(later.image(), changes.motion, {{width / 5, height / 2, width / 3, 3 * height / 4}, {-9, -9, width + 9, height}});
    if (height < 100) continue;  // too little to register, but the sanitizers have seen it

    check((changes.motion(kBalls[0] - eye) - kBalls[0]).norm() < 0.001f, "the camera's motion");
    check(changes.intrusions.empty() && !key.compare(joined.image(), changes.motion).intrusions.empty(), "what has arrived");
    for (int ball = 0; ball < 2; ++ball) {
      const std::vector<int64_t>& rows = carried[ball].rows;
      const bool is_pure = std::all_of(rows.begin(), rows.end(), [&](int64_t row) { return later.origins[row] == ball; });
      check(is_pure && rows.size() > 0.98 * std::count(later.origins.begin(), later.origins.end(), ball), "a carried object");
    }
  }
}
