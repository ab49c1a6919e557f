#include "keyframe.hpp"

#include <algorithm>

#include "../returns.hpp"

namespace pointuq {
namespace {

constexpr int kColumns = 320;  // about as many cells span the image
constexpr int kBorder = 2;     // of empty cells, so that every cell in use has neighbours
constexpr float kFar = 1e9f;
constexpr float kDark = 20;  // is added to each channel, since the hue of a dark pixel is noise

// ICP. Its reach shrinks from the first figure to the sensor's noise, and it takes a third of the samples meanwhile.
constexpr float kFirstReach = 0.15f, kShrinking = 0.65f;
constexpr int kRoughSteps = 10, kFineSteps = 4, kSampleGap = 6;
constexpr float kObjectWeight = 4;  // few samples lie on the objects, and they alone may fix a slide along the table
constexpr double kDamping = 1e-4;

Vector point_at(const double* p) { return {float(p[0]), float(p[1]), float(p[2])}; }
bool is_ahead(const double* p) { return is_return(p) & (p[2] > 0); }
float squared(Vector v) { return v.dot(v); }

bool lies_on(const std::vector<Slab>& supports, Vector point) {
  return std::any_of(supports.begin(), supports.end(), [&](const Slab& s) { return std::fabs(s.normal.dot(point) + s.offset) < s.thickness; });
}

Vector hue_of(const uint8_t* rgb) {
  const Vector lit{rgb[0] + kDark, rgb[1] + kDark, rgb[2] + kDark};
  return lit * (1 / (lit.x + lit.y + lit.z));
}

struct Sample {
  Vector point, normal;
};

std::vector<Sample> samples_of(const Image& image, int step) {
  std::vector<Sample> samples;
  const int arm = 2 * step;
  for (int row = arm; row < image.height - arm; row += kSampleGap * step) {
    for (int column = arm; column < image.width - arm; column += kSampleGap * step) {
      const double* p = image.points + 3 * (size_t(row) * image.width + column);
      const double *left = p - 3 * arm, *right = p + 3 * arm, *above = p - 3 * arm * image.width, *below = p + 3 * arm * image.width;
      if (!(is_ahead(p) && is_ahead(left) && is_ahead(right) && is_ahead(above) && is_ahead(below))) continue;
      const bool is_edge = std::fabs(left[2] + right[2] - 2 * p[2]) + std::fabs(above[2] + below[2] - 2 * p[2]) > 0.02 * p[2];
      if (!is_edge) samples.push_back({point_at(p), (point_at(right) - point_at(left)).cross(point_at(below) - point_at(above)).unit()});
    }
  }
  return samples;
}

// Six normal equations, for a small turn and a shift.
struct Equations {
  float sums[6][8] = {};  // each row ends in its right-hand side, and a zero that fills the vector

  void add(Vector point, Vector normal, float error, float weight) {
    const Vector moment = point.cross(normal);
    const float terms[8] = {moment.x, moment.y, moment.z, normal.x, normal.y, normal.z, error, 0};
    for (int i = 0; i < 6; ++i) {
      for (int j = 0; j < 8; ++j) sums[i][j] += weight * terms[i] * terms[j];
    }
  }

  std::array<Vector, 2> solve() const {
    double a[6][7];
    const double damping = kDamping * (sums[3][3] + sums[4][4] + sums[5][5]) + 1e-12;
    for (int i = 0; i < 6; ++i) std::copy_n(sums[i], 7, a[i]), a[i][i] += damping;
    for (int pivot = 0; pivot < 6; ++pivot) {
      for (int i = 0; i < 6; ++i) {
        const double share = i == pivot ? 0 : a[i][pivot] / a[pivot][pivot];
        for (int j = 0; j < 7; ++j) a[i][j] -= share * a[pivot][j];
      }
    }
    const auto x = [&](int i) { return float(a[i][6] / a[i][i]); };
    return {Vector{x(0), x(1), x(2)}, Vector{x(3), x(4), x(5)}};
  }
};

// The motion, and then a small turn and a shift. Its rows are squared up, or rounding would add up over a stream.
Motion followed_by(const Motion& m, Vector turn, Vector shift) {
  const Vector x = (m.rows[0] + m.rows[2] * turn.y - m.rows[1] * turn.z).unit();
  const Vector z = x.cross(m.rows[1] + m.rows[0] * turn.z - m.rows[2] * turn.x).unit();
  return {{x, z.cross(x), z}, m.shift + turn.cross(m.shift) + shift};
}

}  // namespace

Keyframe::Keyframe(const Image& image, const uint8_t* origins, Pinhole camera, Tolerances tolerances)
    : camera_(camera), tolerances_(tolerances), height_(image.height), width_(image.width), in_colour_(image.rgb) {
  step_ = std::max((width_ + kColumns / 2) / kColumns, 1);
  rows_ = height_ / step_ + 1 + 2 * kBorder, columns_ = width_ / step_ + 1 + 2 * kBorder;
  cells_.assign(size_t(rows_) * columns_, {{kFar, kFar, kFar}, {}, kNoReturn});
  for (int row = 0; row < height_; row += step_) {
    for (int column = 0; column < width_; column += step_) {
      const size_t pixel = size_t(row) * width_ + column;
      const double* point = image.points + 3 * pixel;
      if (!is_ahead(point)) {
        Cell& hole = cells_[(row / step_ + kBorder) * columns_ + column / step_ + kBorder];
        if (hole.point.z == kFar) hole.origin = origins[pixel];
      } else if (const int at = cell_of(point_at(point), 0.5f); at >= 0) {
        cells_[at].point = point_at(point), cells_[at].origin = origins[pixel];
        if (image.rgb) std::copy_n(image.rgb + 3 * pixel, 3, cells_[at].rgb);
      }
    }
  }
}

// With an `offset` of a half, the nearest cell. With none, the first of the four round it. -1 if it is out of view.
inline int Keyframe::cell_of(Vector point, float offset) const {
  const float scale = 1 / (point.z * step_);
  const float column = (camera_.fx * point.x + camera_.cx * point.z) * scale + (kBorder + offset);
  const float row = (camera_.fy * point.y + camera_.cy * point.z) * scale + (kBorder + offset);
  const bool is_inside = (point.z > 0) & (column >= 1) & (column < columns_ - 2) & (row >= 1) & (row < rows_ - 2);
  return is_inside ? int(row) * columns_ + int(column) : -1;
}

inline Origin Keyframe::origin_of(Vector point, int cell) const {
  if (cell < 0) return kRevealed;
  const float limit = tolerance(point);
  float least = limit * limit;
  uint8_t origin = kRevealed;
  for (const int at : {cell, cell + 1, cell + columns_, cell + columns_ + 1}) {
    const float distance = squared(cells_[at].point - point);
    origin = distance < least ? cells_[at].origin : origin, least = std::min(least, distance);
  }
  if (origin != kRevealed) return Origin(origin);
  // An edge wavers by a pixel or two, so all the rays round it must have gone past. One without depth may not have.
  int passed = 0;
  for (int row = -1; row < 3; ++row) {
    for (int column = -1; column < 3; ++column) {
      const float z = cells_[cell + row * columns_ + column].point.z;
      if (z < point.z + limit / 2) return kRevealed;
      passed += z < kFar;
    }
  }
  return passed >= 14 ? kArrived : kRevealed;
}

Origin Keyframe::origin_of(const double* point, const Motion& motion) const {
  if (!is_ahead(point)) return kNoReturn;
  const Vector moved = motion(point_at(point));
  return origin_of(moved, cell_of(moved, 0));
}

// Whether any cell near it has that colour. Colour is seldom registered to depth more closely.
bool Keyframe::has_colour(const uint8_t* rgb, int cell, float tolerance) const {
  const Vector hue = hue_of(rgb);
  const float light = rgb[0] + rgb[1] + rgb[2] + 3 * kDark;
  for (const int row : {0, 1, -1, 2}) {
    for (const int column : {0, 1, -1, 2}) {
      const uint8_t* other = cells_[cell + row * columns_ + column].rgb;
      const Vector gap = (hue_of(other) - hue).abs();
      const float ratio = light / (other[0] + other[1] + other[2] + 3 * kDark);
      if (gap.x + gap.y + gap.z < tolerance && std::max(ratio, 1 / ratio) < 1 + 8 * tolerance) return true;
    }
  }
  return false;
}

void Keyframe::check(const Image& image) const {
  if (image.height != height_ || image.width != width_) throw std::invalid_argument("the frame is not of the keyframe's size");
}

Motion Keyframe::align(const Image& image, Motion motion) const {
  check(image);
  const std::vector<Sample> samples = samples_of(image, step_);
  float reach = kFirstReach;
  for (int step = 0; step < kRoughSteps + kFineSteps; ++step, reach *= kShrinking) {
    Equations equations;
    for (size_t i = 0; i < samples.size(); i += step < kRoughSteps ? 3 : 1) {
      const Vector point = motion(samples[i].point);
      const int at = cell_of(point, 0.5f);
      if (at < 0) continue;
      const Vector gap = cells_[at].point - point, normal = motion.turn(samples[i].normal);
      const float scale = reach + tolerance(point) / 4, error = gap.dot(normal);
      if (squared(gap) > 64 * scale * scale) continue;
      const float weight = scale / (scale * scale + error * error);  // squared, it is Geman and McClure's
      equations.add(point, normal, error, weight * weight * (cells_[at].origin < kBackground ? kObjectWeight : 1));
    }
    const auto [turn, shift] = equations.solve();
    motion = followed_by(motion, turn, shift);
    if (step >= kRoughSteps && turn.norm() + shift.norm() < 3e-4f) break;
  }
  return motion;
}

Keyframe::Changes Keyframe::compare(const Image& image, const Motion& motion, const std::vector<Slab>& supports) const {
  check(image);
  Changes changes;
  const int gap = 2 * step_;
  std::vector<uint8_t> above(width_ / gap + 2), here(above.size());
  for (int row = 0; row < height_; row += gap, above.swap(here)) {
    for (int column = 0, i = 1; column < width_; column += gap, ++i) {
      const size_t pixel = size_t(row) * width_ + column;
      here[i] = false;
      if (!is_ahead(image.points + 3 * pixel)) continue;
      const Vector seen = point_at(image.points + 3 * pixel), point = motion(seen);
      const int cell = cell_of(point, 0);
      const Origin origin = origin_of(point, cell);
      ++changes.seen[origin], here[i] = origin == kArrived;
      // Glare wanders over a table as the camera moves, so that must change three times as much.
      const bool is_object = origin < kBackground, matters = is_object || (origin == kBackground && lies_on(supports, seen));
      if (matters && in_colour_ && image.rgb && !has_colour(image.rgb + 3 * pixel, cell, tolerances_.colour * (is_object ? 1 : 3))) {
        ++changes.recoloured[origin], here[i] = !is_object;
      }
      if (here[i] & here[i - 1] & above[i] & above[i - 1]) changes.intrusions.push_back(pixel);
    }
  }
  return changes;
}

std::vector<Keyframe::Carried> Keyframe::carry(const Image& image, const Motion& motion, const std::vector<Slab>& supports,
                                               const std::vector<Window>& windows) const {
  check(image);
  if (windows.size() > kBackground) throw std::invalid_argument("there are too many objects");
  std::vector<Carried> all(windows.size());
  std::vector<bool> is_grown(size_t(height_) * width_);
  std::vector<uint8_t> origins;
  std::vector<int> revealed;
  for (size_t object = 0; object < windows.size(); ++object) {
    const int left = std::clamp(windows[object][0], 0, width_), right = std::clamp(windows[object][2], left, width_);
    const int top = std::clamp(windows[object][1], 0, height_), bottom = std::clamp(windows[object][3], top, height_);
    const int across = right - left + 2;  // with a border, which is never the object's
    const auto place_of = [&](int row, int column) { return (row - top + 1) * across + column - left + 1; };
    const auto pixel_of = [&](int place) { return size_t(place / across + top - 1) * width_ + place % across + left - 1; };
    origins.assign(size_t(across) * (bottom - top + 2), kBackground), revealed.clear();

    // Every other pixel of every other row is looked up. Most of the rest lie between four that agree.
    const auto point_of = [&](int row, int column) { return image.points + 3 * (size_t(row) * width_ + column); };
    for (int row = top; row < bottom; row += 2) {
      for (int column = left; column < right; column += 2) origins[place_of(row, column)] = origin_of(point_of(row, column), motion);
    }
    Carried& own = all[object];
    double depths = 0;
    for (int row = top; row < bottom; ++row) {
      for (int column = left; column < right; ++column) {
        const int place = place_of(row, column), down = (row - top) & 1, along = (column - left) & 1;
        const uint8_t* first = &origins[place - down * across - along];
        const uint8_t* last = first + 2 * down * across;
        const bool agree = (first[0] == first[2 * along]) & (first[0] == last[0]) & (first[0] == last[2 * along]);
        if (agree && *first == kBackground) continue;
        const double *point = point_of(row, column), *looked_up = point_of(row - down, column - along);
        const bool is_between = agree && *first == object && std::fabs(point[2] - looked_up[2]) < tolerances_.near;
        const uint8_t origin = origins[place] = is_between || !(down | along) ? *first : uint8_t(origin_of(point, motion));
        if (origin == object) ++own.found, depths += point[2];
        if (origin == kRevealed && !lies_on(supports, point_at(point))) revealed.push_back(place);
      }
    }
    if (!own.found) continue;

    // One sweep each way reaches all but the far side of a spiral.
    for (int sweep = 0; sweep < 2; ++sweep, std::reverse(revealed.begin(), revealed.end())) {
      for (const int place : revealed) {
        for (const int next : {place - 1, place + 1, place - across, place + across}) {
          if (origins[next] != object || is_grown[pixel_of(place)]) continue;
          const Vector point = point_at(image.points + 3 * pixel_of(place));
          if ((point_at(image.points + 3 * pixel_of(next)) - point).norm() < tolerance(point)) origins[place] = object, is_grown[pixel_of(place)] = true;
        }
      }
    }

    const float z = depths / own.found;  // at which a pixel without depth is looked for
    for (int row = top; row < bottom; ++row) {
      for (int column = left; column < right; ++column) {
        const uint8_t origin = origins[place_of(row, column)];
        if (origin == object) own.rows.push_back(int64_t(row) * width_ + column);
        if (origin != kNoReturn) continue;
        const int at = cell_of(motion(Vector{(column - camera_.cx) / camera_.fx, (row - camera_.cy) / camera_.fy, 1} * z), 0.5f);
        if (at < 0 || cells_[at].origin != object) continue;
        own.holes.push_back(int64_t(row) * width_ + column), own.found += cells_[at].point.z < kFar;
      }
    }
  }
  return all;
}

}  // namespace pointuq
