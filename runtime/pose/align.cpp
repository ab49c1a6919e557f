// Gauss-Newton steps on depth, colour and outline between views, and how well the views then agree. Four samples go at once.
#include <algorithm>

#include "least_squares.hpp"
#include "views.hpp"

namespace pointuq {
namespace {

using Pixel = View::Pixel;
using Samples = View::Samples;

constexpr float kPlainness = 0.03f;   // detail that deviates less than this is noise
constexpr float kClash = 0.15f;       // between opponent colours
constexpr float kShadow = 0.25f;      // what lightness counts in a clash, where the shading is still in it
constexpr float kStrongHue = 1;       // and how much less a strong hue does
constexpr float kDamping = 0.002f;    // of a step, in directions that the views leave free
constexpr float kSettled = 0.1f;      // a step that moves the view by less than this share of the tolerance is the last
constexpr float kLightness = 0.6f;    // counts for less than hue, as it changes with the light

Vectors weighted(const Vectors& colour) { return {kLightness * colour.x, colour.y, colour.z}; }
Vectors turned(const Rigid& by, const Vectors& v) { return Vectors::all(by.x) * v.x + Vectors::all(by.y) * v.y + Vectors::all(by.z) * v.z; }
Indices whole(Quad value) { return __builtin_convertvector(value, Indices); }
Quad floored(Quad value) { return __builtin_convertvector(whole(value), Quad); }

Records records_at(const Pixel* pixels, Indices at, Quad Pixel::*field) {
  return {pixels[at[0]].*field, pixels[at[1]].*field, pixels[at[2]].*field, pixels[at[3]].*field};
}

int quads_of(const View& view, const Round& round) { return std::min((round.samples + 3) / 4, int(view.samples.size())); }

// Where one view's samples lie in another view's frame and image.
struct Projection {
  Vectors point;
  Quad x, y, column, row;  // in pixels. The last two stay inside the image
  Quad size;               // a pixel's side, in metres
  Indices nearest_pixel;
};

// All are projected before any is looked up, so that the pixels come from memory side by side.
int project(const View& from, const View& to, const Rigid& into, const Round& round, Projection* projections) {
  const int count = quads_of(from, round);
  for (int i = 0; i < count; ++i) {
    Projection& at = projections[i];
    at.point = turned(into, from.samples[i].point) + Vectors::all(into.shift), at.size = greatest(all(1e-6f), at.point.z) * to.step;
    const Quad per_metre = 1 / at.size;
    at.x = at.point.x * per_metre - to.left / to.step, at.y = at.point.y * per_metre - to.top / to.step;
    at.column = smallest(all(to.width - 1.001f), positive(at.x)), at.row = smallest(all(to.height - 1.001f), positive(at.y));
    at.nearest_pixel = whole(floored(at.row + 0.5f) * float(to.width) + floored(at.column + 0.5f));
    for (int lane = 0; lane < 4; ++lane) __builtin_prefetch(&to.pixels[at.nearest_pixel[lane]]);
  }
  return count;
}

// What they meet there.
struct Landing : Projection {
  const Pixel* pixels;
  Vectors normal, their_normal;
  Vectors outside;      // metres across the line of sight, to the outline
  Quad trust, nearest;  // of the pixel
  Quad height;          // above its plane
  Mask is_seen;

  Landing(const View& view, const Projection& at, const Vectors& normal) : Projection(at), pixels(view.pixels.data()), normal(normal) {
    const Records edge = gathered(&Pixel::edge), plane = gathered(&Pixel::plane);
    outside = {(edge.vector.x + column - x) * size, (edge.vector.y + row - y) * size, Quad{}};
    trust = edge.vector.z, nearest = edge.number, is_seen = trust > 0;
    their_normal = plane.vector, height = point.dot(their_normal) - plane.number;
  }

  Records gathered(Quad Pixel::*field) const { return records_at(pixels, nearest_pixel, field); }
  Quad gap() const { return roots(outside.x * outside.x + outside.y * outside.y); }
  // From 0 to 1. A face that a camera sees at a grazing angle often gives no depth, and so no outline.
  Quad squareness() const { return ramp(2.5f * magnitude(normal.z) - 0.9f); }
  // From 0 to 1: whether both face the same way, and the view saw that side at no grazing angle. Unseen pixels have 0.
  Quad facing() const { return ramp(2.5f * normal.dot(their_normal) - 1) * ramp(-4 * normal.z - 0.4f); }
};

// The detail between four pixels, with its slopes for each pixel along X and Y.
struct Detail {
  Vectors value, across, down;

  Detail(const View& view, const Landing& at) {
    const Quad column = floored(at.column), row = floored(at.row), x = at.column - column, y = at.row - row;
    const Indices first = whole(row * float(view.width) + column);
    const auto corner = [&](int offset) { return records_at(at.pixels + offset, first, &Pixel::detail).vector; };
    const Vectors above = corner(0), below = corner(view.width), upper = corner(1) - above, lower = corner(view.width + 1) - below;
    const Vectors start = above + upper * x;
    down = below + lower * x - start, value = start + down * y, across = upper + (lower - upper) * y;
  }
};

// A small motion of the moving view, in its frame: a spin about its middle, and a shift.
struct Motion {
  Quad left[6][6] = {}, right[6] = {};  // only the upper half is summed
  Quad overlap{};

  void add(const Vectors& arm, const Vectors& slope, Quad residual, Quad weight) {
    const Vectors spin = arm.cross(slope);
    const Quad terms[6] = {spin.x, spin.y, spin.z, slope.x, slope.y, slope.z};
#pragma GCC unroll 6
    for (int i = 0; i < 6; ++i) {
      const Quad weighted = weight * terms[i];
      right[i] -= weighted * residual;
#pragma GCC unroll 6
      for (int j = i; j < 6; ++j) left[i][j] += weighted * terms[j];
    }
  }

  Rigid solved(const View& view) const {
    LeastSquares<6, float> equations;
    for (int i = 0; i < 6; ++i) {
      equations.right[i] = total(right[i]);
      for (int j = i; j < 6; ++j) equations.left[i][j] = equations.left[j][i] = total(left[i][j]);
    }
    const float shift = kDamping * (total(overlap) + 1), spin = shift * (view.radius * view.radius + 1e-12f);
    const std::array<float, 6> found = equations.solved({spin, spin, spin, shift, shift, shift});
    Rigid step = Rigid::turn(Vector::at(found.data(), 0) * 0.5f, view.centre);
    step.shift = step.shift + Vector::at(found.data(), 1);
    return step;
  }
};

// The residuals of the samples of `from` in `to`. Either of them may be the one that moves.
template <bool kFromMoves>
void pull(const View& from, const View& to, const Rigid into, float gate, const Aligning& aligning, const Round& round, Motion& motion) {
  const float variance = from.contrast * to.contrast + kPlainness * kPlainness;
  const float colour = from.contrast * to.contrast > 0 ? round.colour * aligning.tolerance * aligning.tolerance : 0;
  const auto nearness = [&](Quad gap) { return gap = gate * gate / (gate * gate + gap * gap), gap * gap; };
  const Rigid back = into.inverse();
  Projection projections[View::kSamples / 4];
  for (int i = 0, count = project(from, to, into, round, projections); i < count; ++i) {
    const Samples& samples = from.samples[i];
    const Landing at(to, projections[i], turned(into, samples.normal));
    const Vectors arm = kFromMoves ? samples.point - Vectors::all(from.centre) : at.point - Vectors::all(to.centre);
    const auto add = [&](const Vectors& slope, Quad residual, Quad weight) {
      motion.add(arm, kFromMoves ? turned(back, slope) : slope, kFromMoves ? residual : -residual, weight);
    };
    // A sample is drawn to the surface that it lands on, or else to the outline.
    const Quad gap = at.gap(), excess = positive(gap - at.size), near = nearness(at.is_seen ? at.height : excess * 0.5f);
    const Quad overlap = at.facing() * near, astray = where(excess > 0, aligning.rules.outline * at.squareness() * near);
    const Vectors slope = either(at.is_seen, (at.their_normal + at.normal) * all(0.5f), at.outside * (-1 / (gap + 1e-20f)));
    add(slope, at.is_seen ? at.height : excess, at.is_seen ? overlap : astray), motion.overlap += overlap;
    const Quad trust = overlap * samples.trust * at.trust;
    if (colour == 0 || !any(trust > 0.05f)) continue;
    // The three channels act as one, along the colour that changes fastest here.
    const Detail detail(to, at);
    const Vectors error = detail.value - samples.detail;
    const Vectors axis = either(detail.across.dot(detail.across) > detail.down.dot(detail.down), detail.across, detail.down).unit();
    const Quad per_metre = 1 / at.size, x = detail.across.dot(axis) * per_metre, y = detail.down.dot(axis) * per_metre;
    const Vectors along{x, y, -(x * at.point.x + y * at.point.y) * per_metre * to.step};
    add(where(trust > 0.05f, along), error.dot(axis), trust * colour / (variance + error.dot(error)));
  }
}

// Sums over the overlaps of several pairs of views.
struct Colours {
  Quad both{}, own{}, other{}, clashing{}, weight{};
};

struct Conflicts {
  float floating, outside;
};

// With `overlaps`, it raises each sample's to what `to` gives it.
Conflicts compare(const View& from, const View& to, const Rigid into, float tolerance, const Round& round, Colours& colours, Quad* overlaps) {
  Projection projections[View::kSamples / 4];
  const int count = project(from, to, into, round, projections);
  const float per_metre = 1 / (2 * tolerance);
  Quad floating{}, outside{};
  for (int i = 0; i < count; ++i) {
    const Samples& samples = from.samples[i];
    const Landing at(to, projections[i], turned(into, samples.normal));
    outside += where(~at.is_seen, at.squareness() * ramp((at.gap() - at.size) * per_metre - 0.5f));
    floating += where(at.is_seen, ramp((at.nearest - at.point.z) * per_metre - 0.75f));
    const Quad height = at.height * per_metre, overlap = at.facing() * positive(1 - height * height);
    if (overlaps) overlaps[i] = greatest(overlaps[i], overlap);
    const Quad trust = overlap * samples.trust * at.trust, weight = where(trust > 0.02f, trust);
    if (from.contrast * to.contrast == 0 || !any(weight > 0)) continue;
    const Vectors own = weighted(samples.detail), other = weighted(Detail(to, at).value);
    colours.both += weight * own.dot(other), colours.own += weight * own.dot(own), colours.other += weight * other.dot(other);
    const Vectors a = samples.colour, b = at.gathered(&Pixel::colour).vector;
    const Quad hues = 1 / (1 + kStrongHue * (roots(a.y * a.y + a.z * a.z) + roots(b.y * b.y + b.z * b.z)));
    const Vectors change{(a.x - b.x) * kShadow, (a.y - b.y) * hues, (a.z - b.z) * hues};
    colours.clashing += weight * ramp(roots(change.dot(change)) * (1 / kClash) - 0.5f), colours.weight += weight;
  }
  return {total(floating) / (4 * count), total(outside) / (4 * count)};
}

POINTUQ_SIMD void take_steps(const Aligning& aligning, const Round& round, const std::vector<PlacedView>& partners, Rigid& pose) {
  const View& view = aligning.view;
  const float reach = std::max(round.reach * view.radius - aligning.tolerance, 0.0f);
  for (int step = 0; step < round.steps; ++step) {
    const float gate = aligning.tolerance + reach * (1 - float(step) / round.steps);
    Motion motion;
    for (const auto& [other, other_pose] : partners) {
      const Rigid into = other_pose.inverse() * pose;
      pull<true>(view, *other, into, gate, aligning, round, motion), pull<false>(*other, view, into.inverse(), gate, aligning, round, motion);
    }
    const Rigid moved = motion.solved(view);
    const float turn = Vector{moved.y.z, moved.z.x, moved.x.y}.norm(), shift = (moved * view.centre - view.centre).norm();
    pose = pose * moved;
    if (reach == 0 && turn * view.radius + shift < kSettled * aligning.tolerance) break;
  }
}

POINTUQ_SIMD Agreement agreement_of(const Aligning& aligning, const Round& round, const std::vector<PlacedView>& witnesses, const Rigid& pose) {
  const View& view = aligning.view;
  Quad overlaps[View::kSamples / 4] = {}, overlap{};
  Colours colours;
  Vector squares;  // a conflict with one view of many must not be lost in a mean
  float print = 0;
  for (const auto& [other, other_pose] : witnesses) {
    const float before = total(colours.both);
    const Rigid into = other_pose.inverse() * pose;
    const Conflicts own = compare(view, *other, into, aligning.tolerance, round, colours, overlaps);
    const Conflicts theirs = compare(*other, view, into.inverse(), aligning.tolerance, round, colours, nullptr);
    const Vector conflicts{own.floating + theirs.floating, own.outside, theirs.outside};
    squares = squares + conflicts * conflicts * (1.0f / witnesses.size());
    print += (total(colours.both) - before) * std::min(degrees_of(into.z.z) / aligning.rules.turned_angle, 1.0f);
  }
  for (int i = 0; i < quads_of(view, round); ++i) overlap += overlaps[i];
  // A few samples correlate by chance, so they count as if among some plain ones.
  const float weight = total(colours.weight), floor = kPlainness * kPlainness * (weight + 0.2f * round.samples);
  const float spread = std::sqrt((total(colours.own) + floor) * (total(colours.other) + floor));
  const float share = total(overlap) / (4 * quads_of(view, round));
  return {share, std::sqrt(squares.x), std::sqrt(squares.y), std::sqrt(squares.z),
          total(colours.both) / spread, print / spread, total(colours.clashing) / (weight + 1)};
}

// The views that look from the most similar directions.
std::vector<PlacedView> nearest_to(const Rigid& pose, std::vector<PlacedView> views, int count) {
  const auto farther = [&](const PlacedView& a, const PlacedView& b) { return a.pose.z.dot(pose.z) < b.pose.z.dot(pose.z); };
  while (int(views.size()) > std::max(count, 0)) views.erase(std::min_element(views.begin(), views.end(), farther));
  return views;
}

}  // namespace

Agreement improve(const Aligning& aligning, const Round& round, Rigid& pose) {
  if (!(aligning.tolerance > 0) || round.samples < 1) throw std::invalid_argument("the tolerance and the samples must be above 0");
  take_steps(aligning, round, nearest_to(pose, aligning.others, round.partners), pose);
  return agreement_of(aligning, round, nearest_to(pose, aligning.others, round.witnesses), pose);
}

}  // namespace pointuq
