// Gauss-Newton steps on depth, colour and outline between views, and how well the views then agree.
#include <algorithm>

#include "least_squares.hpp"
#include "views.hpp"

namespace pointuq {
namespace {

using Pixel = View::Pixel;

constexpr float kPlainness = 0.03f;   // detail that deviates less than this is noise
constexpr float kClash = 0.15f;       // between opponent colours
constexpr float kShadow = 0.25f;      // what lightness counts in a clash, where the shading is still in it
constexpr float kStrongHue = 1;       // and how much less a strong hue does
constexpr float kDamping = 0.002f;    // of a step, in directions that the views leave free
constexpr float kLightness = 0.6f;    // counts for less than hue, as it changes with the light

float positive(float value) { return std::max(value, 0.0f); }
float ramp(float value) { return std::clamp(value, 0.0f, 1.0f); }
Vector weighted(Vector colour) { return {kLightness * colour.x, colour.y, colour.z}; }

// Where one view's sample lands in another view.
struct Landing {
  Vector point, normal;  // in that view's frame
  const Pixel* pixel;    // the nearest
  Vector outside;        // metres across the line of sight, to the outline
  float column, row, per_metre;

  Landing(const View& view, const Rigid& into, const Pixel& sample) : point(into * sample.point), normal(into.turned(sample.normal)) {
    const float size = std::max(point.z, 1e-6f) * view.step;
    per_metre = 1 / size;
    const float x = point.x * per_metre - view.left / view.step, y = point.y * per_metre - view.top / view.step;
    // In this order, NaN too ends up inside the image.
    column = std::min(view.width - 1.001f, std::max(0.0f, x)), row = std::min(view.height - 1.001f, std::max(0.0f, y));
    pixel = &view.pixels[int(row + 0.5f) * view.width + int(column + 0.5f)];
    outside = (pixel->outside + Vector{column - x, row - y, 0}) * size;
  }

  float height() const { return (point - pixel->point).dot(pixel->normal); }
  // From 0 to 1. A face that a camera sees at a grazing angle often gives no depth, and so no outline.
  float squareness() const { return ramp(2.5f * std::fabs(normal.z) - 0.9f); }
  // From 0 to 1: whether both face the same way, and the view saw that side at no grazing angle.
  float facing() const { return ramp(2.5f * normal.dot(pixel->normal) - 1) * ramp(-4 * normal.z - 0.4f); }
};

// The detail between four pixels, with its slopes for each metre along X and Y.
struct Detail {
  Vector value, across, down;

  Detail(const View& view, const Landing& at) {
    const Pixel *above = &view.pixels[int(at.row) * view.width + int(at.column)], *below = above + view.width;
    const float x = at.column - int(at.column), y = at.row - int(at.row);
    const Vector upper = above[1].detail - above[0].detail, lower = below[1].detail - below[0].detail;
    const Vector start = above[0].detail + upper * x, fall = below[0].detail + lower * x - start;
    value = start + fall * y, across = (upper + (lower - upper) * y) * at.per_metre, down = fall * at.per_metre;
  }
};

// A small motion of the moving view: a spin about its middle, and a shift.
struct Motion {
  LeastSquares<6, float> equations;
  float overlap = 0;

  void add(Vector arm, Vector slope, float residual, float weight) {
    const Vector spin = arm.cross(slope);
    equations.add({spin.x, spin.y, spin.z, slope.x, slope.y, slope.z}, -residual, weight);
  }

  Rigid solved(const View& view) const {
    const float shift = kDamping * (overlap + 1), spin = shift * (view.radius * view.radius + 1e-12f);
    const std::array<float, 6> found = equations.solved({spin, spin, spin, shift, shift, shift});
    const Vector half = Vector::at(found.data(), 0) * 0.5f;
    const auto turned = [&](Vector v) { return v + half.cross(v + half.cross(v)) * (2 / (1 + half.dot(half))); };
    return {turned({1, 0, 0}), turned({0, 1, 0}), turned({0, 0, 1}), view.centre - turned(view.centre) + Vector::at(found.data(), 1)};
  }
};

int samples_of(const View& view, int wanted) { return std::min(wanted, int(view.samples.size())); }

// The residuals of the samples of `from` in `to`. Either of them may be the one that moves.
void pull(const View& from, const View& to, const Rigid& into, bool from_moves, float gate, const Aligning& how, Motion& motion) {
  const float variance = from.contrast * to.contrast + kPlainness * kPlainness;
  const float colour = from.contrast * to.contrast > 0 ? how.colour * how.tolerance * how.tolerance / variance : 0;
  for (int i = 0; i < samples_of(from, how.samples); ++i) {
    const Pixel& sample = from.samples[i];
    const Landing at(to, into, sample);
    const Vector arm = from_moves ? sample.point - from.centre : at.point - to.centre;
    const auto add = [&](Vector slope, float residual, float weight) {
      motion.add(arm, from_moves ? into.turned_back(slope) : slope * -1, residual, weight);
    };
    const auto nearness = [&](float gap) { return gate * gate / (gate * gate + gap * gap); };
    if (!at.pixel->is_seen()) {
      const float gap = at.outside.norm(), excess = gap - 1 / at.per_metre;
      if (excess > 0) add(at.outside * (-1 / gap), excess, how.outline * at.squareness() * nearness(excess / 2) * nearness(excess / 2));
      continue;
    }
    const float height = at.height(), weight = at.facing() * nearness(height) * nearness(height);
    if (weight < 0.02f) continue;
    add((at.pixel->normal + at.normal) * 0.5f, height, weight), motion.overlap += weight;
    const float trust = weight * sample.trust * at.pixel->trust * colour;
    if (trust < 0.05f * colour || colour == 0) continue;
    // The three channels act as one, along the colour that changes fastest here.
    const Detail detail(to, at);
    const Vector error = detail.value - sample.detail;
    const Vector axis = (detail.across.dot(detail.across) > detail.down.dot(detail.down) ? detail.across : detail.down).unit();
    const float x = detail.across.dot(axis), y = detail.down.dot(axis);
    add({x, y, -(x * at.point.x + y * at.point.y) / at.point.z}, error.dot(axis), trust * variance / (variance + error.dot(error)));
  }
}

// Sums over the overlaps of several pairs of views.
struct Colours {
  float both = 0, own = 0, other = 0, clashing = 0, weight = 0;
};

struct Conflicts {
  float floating = 0, outside = 0;
};

// With `overlaps`, it raises each sample's to what `to` gives it.
Conflicts compare(const View& from, const View& to, const Rigid& into, const Aligning& how, Colours& colours, float* overlaps) {
  const int count = samples_of(from, how.samples);
  Conflicts found;
  for (int i = 0; i < count; ++i) {
    const Pixel& sample = from.samples[i];
    const Landing at(to, into, sample);
    if (!at.pixel->is_seen()) {
      found.outside += at.squareness() * ramp((at.outside.norm() - 1 / at.per_metre) / (2 * how.tolerance) - 0.5f) / count;
      continue;
    }
    found.floating += ramp((at.pixel->nearest - at.point.z) / (2 * how.tolerance) - 0.75f) / count;
    const float height = at.height() / (2 * how.tolerance), overlap = at.facing() * positive(1 - height * height);
    if (overlaps) overlaps[i] = std::max(overlaps[i], overlap);
    const float weight = overlap * sample.trust * at.pixel->trust;
    if (weight < 0.02f || from.contrast * to.contrast == 0) continue;
    const Vector own = weighted(sample.detail), other = weighted(Detail(to, at).value);
    colours.both += weight * own.dot(other), colours.own += weight * own.dot(own), colours.other += weight * other.dot(other);
    const Vector a = sample.colour, b = at.pixel->colour;
    const float hues = 1 / (1 + kStrongHue * (std::sqrt(a.y * a.y + a.z * a.z) + std::sqrt(b.y * b.y + b.z * b.z)));
    colours.clashing += weight * ramp(((a - b) * Vector{kShadow, hues, hues}).norm() / kClash - 0.5f), colours.weight += weight;
  }
  return found;
}

Agreement agreement_of(const View& view, const Rigid& pose, const std::vector<PlacedView>& others, const Aligning& how) {
  std::vector<float> overlaps(samples_of(view, how.samples));
  Colours colours;
  Vector squares;  // a conflict with one view of many must not be lost in a mean
  for (const auto& [other, other_pose] : others) {
    const Rigid into = other_pose.inverse() * pose;
    const Conflicts own = compare(view, *other, into, how, colours, overlaps.data());
    const Conflicts theirs = compare(*other, view, into.inverse(), how, colours, nullptr);
    const Vector conflicts{own.floating + theirs.floating, own.outside, theirs.outside};
    squares = squares + conflicts * conflicts * (1.0f / others.size());
  }
  float overlap = 0;
  for (float each : overlaps) overlap += each / overlaps.size();
  // A few samples correlate by chance, so they count as if among some plain ones.
  const float floor = kPlainness * kPlainness * (colours.weight + 0.2f * how.samples);
  const float detail = colours.both / std::sqrt((colours.own + floor) * (colours.other + floor));
  return {overlap, std::sqrt(squares.x), std::sqrt(squares.y), std::sqrt(squares.z), detail, colours.clashing / (colours.weight + 1)};
}

// The views that look from the most similar directions.
std::vector<PlacedView> nearest_to(const Rigid& pose, std::vector<PlacedView> views, int count) {
  const auto farther = [&](const PlacedView& a, const PlacedView& b) { return a.pose.z.dot(pose.z) < b.pose.z.dot(pose.z); };
  while (int(views.size()) > std::max(count, 0)) views.erase(std::min_element(views.begin(), views.end(), farther));
  return views;
}

}  // namespace

Agreement align(const View& view, Rigid& pose, const std::vector<PlacedView>& others, const Aligning& how) {
  if (!(how.tolerance > 0) || how.samples < 1) throw std::invalid_argument("the tolerance and the samples must be above 0");
  const std::vector<PlacedView> partners = nearest_to(pose, others, how.partners);
  for (int step = 0; step < how.steps; ++step) {
    const float gate = how.tolerance + positive(how.reach - how.tolerance) * (1 - float(step) / how.steps);
    Motion motion;
    for (const auto& [other, other_pose] : partners) {
      const Rigid into = other_pose.inverse() * pose;
      pull(view, *other, into, true, gate, how, motion), pull(*other, view, into.inverse(), false, gate, how, motion);
    }
    pose = pose * motion.solved(view);
  }
  return agreement_of(view, pose, nearest_to(pose, others, how.witnesses), how);
}

}  // namespace pointuq
