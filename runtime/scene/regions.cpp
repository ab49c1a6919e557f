// What the segmenter's networks are told about regions, and about pairs of them.
// A region is a set of supervoxels. All that is known of one adds up, so merging never goes back to the voxels.
#include <algorithm>

#include "cloud.hpp"
#include "simd.hpp"
#include "spread.hpp"
#include "sums.hpp"

namespace pointuq::scene {
namespace {

constexpr int kProbes = 16, kPaletteWidth = kSumWidth - kPalette;
constexpr float kSmallestBridged = 6;  // voxels
constexpr float kProtrusionSlack = 0.1f;

// Lengths matter in proportion, and this is cheaper than a logarithm.
float root(float length) { return std::sqrt(10 * std::max(length, 0.0f)); }

struct Shape {
  float count;
  Vector centre, normal;
  Moments covariance;
  float bulge;                      // 1 for a ball, and -1 for the inside of one
  float axis_x, axis_y, radius;     // of the upright axis that the normals point at most nearly
  float wobble, roundness;          // how far they miss it, and how well they fix it

  explicit Shape(const Sums& sums) : count(sums[kCount]) {
    Sums m;
    for (int i = 0; i < kPalette; ++i) m[i] = sums[i] * (1 / sums[kCount]);
    const double x = m[kPlace], y = m[kPlace + 1], z = m[kPlace + 2];
    centre = {float(x), float(y), float(z)}, normal = {float(m[kNormal]), float(m[kNormal + 1]), float(m[kNormal + 2])};
    covariance = {{float(m[kSquares] - x * x), float(m[kSquares + 1] - y * y), float(m[kSquares + 2] - z * z)},
                  {float(m[kProducts] - x * y), float(m[kProducts + 1] - y * z), float(m[kProducts + 2] - z * x)}};
    const double outward = m[kOutward] - m[kNormal] * x - m[kNormal + 1] * y - m[kNormal + 2] * z;
    bulge = outward / std::sqrt(std::max(covariance.trace(), 0.0f) + 1e-6f);

    const double xx = m[kTangents], yy = m[kTangents + 1], xy = m[kTangents + 2], ridge = 0.003;
    const double bx = m[kTangentMoment] - xx * x - xy * y, by = m[kTangentMoment + 1] - xy * x - yy * y;
    const double misses = m[kMomentSquare] - (m[kTangentMoment] + bx) * x - (m[kTangentMoment + 1] + by) * y;
    const double determinant = (xx + ridge) * (yy + ridge) - xy * xy;
    const double dx = ((yy + ridge) * bx - xy * by) / determinant, dy = ((xx + ridge) * by - xy * bx) / determinant;
    axis_x = x + dx, axis_y = y + dy;
    radius = std::sqrt(std::max(dx * dx + dy * dy + covariance.diagonal.x + covariance.diagonal.y, 0.0));
    wobble = std::sqrt(std::max(misses - dx * bx - dy * by, 0.0) / (xx + yy + ridge));
    roundness = 4 * (xx * yy - xy * xy) / ((xx + yy) * (xx + yy) + ridge);
  }

  float off_axis(Vector point) const { return Vector{point.x - axis_x, point.y - axis_y, 0}.norm(); }
};

struct Probe {
  Vector place, normal, colour;
  float offset;  // of the range image from it, which slopes and a support's warp cause
};

// How far the surface that the sensor saw lies beyond a place: infinity where it saw none.
float room_behind(Vector place, const View& view) {
  const auto [cell, depth] = view.ranges.project(place - view.sensor);
  return cell < 0 ? kInfinity : view.ranges.depths[cell] - depth;
}

// Places on straight lines between probes. Within a convex body they are never seen through, whatever hides its middle.
struct Chords {
  float count = 1e-9f, open = 0, covered = 0, unseen = 0;

  void add(const Probe& from, const Probe& to, int places, const View& view) {
    for (int i = 1; i <= places; ++i) {
      const float share = i / (places + 1.0f);
      const float room = room_behind(from.place + (to.place - from.place) * share, view) - from.offset - (to.offset - from.offset) * share;
      const float seen = room < kInfinity, gap = room < kInfinity ? room : 0;  // with no branch, as none could be predicted
      ++count, unseen += 1 - seen, open += squashed(std::max(gap, 0.0f), 0.01f), covered += squashed(std::max(-gap, 0.0f), 0.02f);
    }
  }

  Chords() = default;

  // Between probes of each that are paired by a stride, which spreads the lines over both.
  Chords(const Probe* one, int ones, const Probe* other, int others, const View& view) {
    for (int i = 0; i < std::max(ones, others); ++i) add(one[i % ones], other[(7 * i + others / 2) % others], 3, view);
  }
};

struct Region {
  Shape shape;
  Spread spread;
  Vector low, high, colour;
  float border;  // its length with all the other regions
  int first_probe, probe_count;
  std::array<float, kRegionWidth> features;
};

struct Scene {
  std::vector<Sums> sums;
  std::vector<Region> regions;
  std::vector<Probe> probes;
};

Vector lesser(Vector a, Vector b) { return {std::min(a.x, b.x), std::min(a.y, b.y), std::min(a.z, b.z)}; }
Vector greater(Vector a, Vector b) { return {std::max(a.x, b.x), std::max(a.y, b.y), std::max(a.z, b.z)}; }
POINTUQ_SIMD Region describe(const Sums& sums, Vector low, Vector high, float border, const Chords& own, const View& view) {
  const Shape shape(sums);
  const Spread spread(shape.covariance);
  const Vector colour = mean_of(sums.data(), kColour), sight = view.sensor - shape.centre;
  const auto mean = [&](int column) { return float(sums[column] / sums[kCount]); };
  const float noise = view.noise + view.noise_growth * sight.dot(sight);
  const float mottling = mean(kLightSquare) + mean(kHueSquare) - colour.dot(colour);
  return {shape, spread, low, high, colour, border, 0, 0,
          {root(std::sqrt(shape.count) * view.side), root(spread.thickness), root(spread.width), root(spread.length),
           squashed(high.z, 0.08f), squashed(low.z, 0.02f), squashed(shape.centre.z, 4 * noise), shape.normal.norm(),
           shape.normal.z, mean(kUpward), shape.bulge, mean(kFacing), mean(kFill),
           std::sqrt(std::max(mottling, 0.0f)) * view.has_colour,
           squashed((colour - view.support_colour).norm(), 0.3f) * view.has_colour, root(shape.wobble), shape.roundness,
           squashed(border, 4 * std::sqrt(shape.count)), own.open / own.count, own.covered / own.count}};
}

Scene gather(const Regions& given, const View& view) {
  const int size = given.graph.size, count = label_count(given.labels, size);
  Scene scene{std::vector<Sums>(count), {}, {}};
  std::vector<Vector> lows(count, {kInfinity, kInfinity, kInfinity}), highs(count, {-kInfinity, -kInfinity, -kInfinity});
  std::vector<int32_t> starts(count + 1), members(size);
  for (size_t part = 0; part < size_t(size); ++part) {
    const int32_t label = given.labels[part];
    for (int i = 0; i < kSumWidth; ++i) scene.sums[label][i] += given.sums[part * kSumWidth + i];
    lows[label] = lesser(lows[label], Vector::at(given.boxes, 2 * part));
    highs[label] = greater(highs[label], Vector::at(given.boxes, 2 * part + 1));
    ++starts[label];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (int part = size; part-- > 0;) members[--starts[given.labels[part]]] = part;

  check_rows(given.graph.pairs, 2 * given.graph.pair_count, size);
  std::vector<float> borders(count);
  for (int64_t i = 0; i < given.graph.pair_count; ++i) {
    const int32_t a = given.labels[given.graph.pairs[2 * i]], b = given.labels[given.graph.pairs[2 * i + 1]];
    const float length = (a != b) * given.borders[i * kBorderWidth + kLength];
    borders[a] += length, borders[b] += length;
  }

  scene.regions.reserve(count), scene.probes.reserve(size);
  for (int label = 0; label < count; ++label) {
    const int64_t held = starts[label + 1] - starts[label];
    if (held == 0) throw std::invalid_argument("labels must leave no number out");
    const int first = int(scene.probes.size()), taken = int(std::min<int64_t>(held, kProbes));
    for (int i = 0; i < taken; ++i) {
      const double* sums = given.sums + size_t(members[starts[label] + (2 * i + 1) * held / (2 * taken)]) * kSumWidth;
      const Vector place = mean_of(sums, kPlace);
      const float offset = room_behind(place, view);
      scene.probes.push_back({place, mean_of(sums, kNormal).unit(), mean_of(sums, kColour), std::fabs(offset) < 0.015f ? offset : 0});
    }
    const Chords own = taken > 1 ? Chords(&scene.probes[first], taken, &scene.probes[first], taken, view) : Chords();
    Region& region = scene.regions.emplace_back(describe(scene.sums[label], lows[label], highs[label], borders[label], own, view));
    region.first_probe = first, region.probe_count = taken;
  }
  return scene;
}

// How two regions lie to each other, from their probes. A convex body lies behind each of its own tangent planes, and
// a hollow one before them.
struct Facing {
  float before = 0, behind = 0;  // the mean over one's tangent planes of how far the other reaches each way
  float continued = 0;           // the share of one's tangent planes that the other has too, as a hidden box or can does
  float oblique = 0;             // 0 if their faces are all parallel or square to each other, as those of one box are
  float gap = kInfinity;
  const Probe *from = nullptr, *to = nullptr;

  Facing(const Scene& scene, const Region& one, const Region& other) {
    const Probe *mine = &scene.probes[one.first_probe], *theirs = &scene.probes[other.first_probe];
    from = mine, to = theirs;
    // Four of one's probes at a time. A short last group repeats a probe, and does not count the repeats.
    for (int first = 0; first < one.probe_count; first += 4) {
      Quad x, y, z, nx, ny, nz, nearest{}, obliques{};
      for (int i = 0; i < 4; ++i) {
        const Probe& probe = mine[std::min(first + i, one.probe_count - 1)];
        x[i] = probe.place.x, y[i] = probe.place.y, z[i] = probe.place.z, nx[i] = probe.normal.x, ny[i] = probe.normal.y, nz[i] = probe.normal.z;
      }
      Quad least = nearest + kInfinity, most = -least, mismatch = least, gaps = least;
      for (int j = 0; j < other.probe_count; ++j) {
        const auto& [place, normal, colour, offset] = theirs[j];
        const Quad dx = place.x - x, dy = place.y - y, dz = place.z - z, height = dx * nx + dy * ny + dz * nz;
        const Quad distance = roots(dx * dx + dy * dy + dz * dz), agreement = normal.x * nx + normal.y * ny + normal.z * nz;
        most = greatest(most, height - kProtrusionSlack * distance), least = smallest(least, height + kProtrusionSlack * distance);
        mismatch = smallest(mismatch, (1 - agreement) * 25 + greatest(height, -height) / (0.003f + 0.05f * distance));
        obliques += 4 * agreement * agreement * (1 - agreement * agreement);
        nearest = distance < gaps ? Quad{} + float(j) : nearest, gaps = smallest(gaps, distance);
      }
      for (int i = 0; i < std::min(4, one.probe_count - first); ++i) {
        before += most[i], behind += least[i], continued += 1 / (1 + mismatch[i] * mismatch[i]), oblique += obliques[i];
        if (gaps[i] < gap) gap = gaps[i], from = mine + first + i, to = theirs + int(nearest[i]);
      }
    }
    before /= one.probe_count, behind /= one.probe_count, continued /= one.probe_count;
    oblique /= one.probe_count * other.probe_count;
  }
};

// How alike two regions' colours are, and the share of the second's that the first has too.
std::pair<float, float> compare_palettes(const Sums& one, const Sums& other) {
  const float per_one = 1 / one[kCount], per_other = 1 / other[kCount];
  Quad likeness{}, shared{};
  for (int bin = kPalette; bin < kPalette + kPaletteWidth; bin += 4) {
    Quad first, second;
    for (int i = 0; i < 4; ++i) first[i] = float(one[bin + i]) * per_one, second[i] = float(other[bin + i]) * per_other;
    likeness += roots(first * second), shared += second * smallest(8 * first, Quad{} + 1);
  }
  return {likeness[0] + likeness[1] + likeness[2] + likeness[3], shared[0] + shared[1] + shared[2] + shared[3]};
}

float overlap(float low_a, float high_a, float low_b, float high_b, float side) {
  return std::max(std::min(high_a, high_b) - std::max(low_a, low_b) + side, 0.0f) / (high_b - low_b + side);
}

POINTUQ_SIMD void describe_pair(const Scene& scene, int32_t larger, int32_t smaller, const BorderSums& border, const View& view,
                   float* features) {
  const Region &a = scene.regions[larger], &b = scene.regions[smaller];
  Sums sums;
  for (int i = 0; i < kPalette; ++i) sums[i] = scene.sums[larger][i] + scene.sums[smaller][i];
  const Shape both(sums);
  const Spread spread(both.covariance);
  const Facing ab(scene, a, b), ba(scene, b, a);
  const Vector step = b.shape.centre - a.shape.centre, shade = a.colour - b.colour;
  const Vector across = (ab.to->place - ab.from->place).unit(), middle = (ab.to->place + ab.from->place) * 0.5f;
  const Vector sight = view.sensor - middle;
  const bool touch = border[kLength] > 0;
  const auto mean = [&](int column) { return touch ? border[column] / border[kLength] : 0; };
  const float height = touch ? mean(kHeight) : middle.z;
  const Chords chords(&scene.probes[a.first_probe], a.probe_count, &scene.probes[b.first_probe], b.probe_count, view);
  Chords bridge;
  bridge.add(*ab.from, *ab.to, touch ? 3 : 7, view);
  const auto [likeness, shared_colours] = compare_palettes(scene.sums[larger], scene.sums[smaller]);
  const std::array<float, kPairWidth - 2 * kRegionWidth> own = {
      // The border
      squashed(border[kLength], 20), squashed(border[kLength], 4 * std::sqrt(b.shape.count)), mean(kConcavity),
      mean(kAgreement), mean(kColourStep), mean(kAlongSight), mean(kLeastFacing), mean(kLeastFill),
      squashed(height, 0.02f), squashed(a.high.z - height, 0.02f), squashed(b.high.z - height, 0.02f),
      border[kLength] / (a.border + 1), border[kLength] / (b.border + 1), b.shape.count / both.count,
      mean(kCreases), mean(kColourEdges), touch ? mean(kDarkest) - std::min(a.colour.x, b.colour.x) : 0,
      mean(kWideConcavity), mean(kWideAgreement), mean(kWideStep), mean(kWideColourStep), mean(kWideHueStep),
      // The gap
      root(ab.gap), across.dot(sight.unit()), across.dot(ab.from->normal), across.dot(ab.to->normal),
      ab.from->normal.dot(ab.to->normal), (ab.from->colour - ab.to->colour).norm(),
      bridge.open / bridge.count, bridge.covered / bridge.count, bridge.unseen / bridge.count, touch ? 0.0f : 1.0f,
      // Where one lies from the other
      root(step.norm()), squashed(step.z, 0.03f), a.shape.normal.dot(b.shape.normal),
      squashed(std::fabs(step.dot(a.spread.normal)), 0.01f), squashed(a.high.z - b.high.z, 0.015f),
      overlap(a.low.x, a.high.x, b.low.x, b.high.x, view.side) * overlap(a.low.y, a.high.y, b.low.y, b.high.y, view.side),
      squashed(ab.before, 0.01f), squashed(ab.behind, 0.01f), squashed(ba.before, 0.01f), squashed(ba.behind, 0.01f),
      squashed(a.shape.off_axis(b.shape.centre) - a.shape.radius, 0.02f),
      squashed(a.shape.off_axis({b.shape.axis_x, b.shape.axis_y, 0}), 0.03f),
      std::fabs(shade.x), Vector{0, shade.y, shade.z}.norm(), likeness, shared_colours,
      ab.continued, ba.continued, ab.oblique, squashed(a.low.z - b.low.z, 0.015f),
      // The two as one
      root(spread.thickness), root(spread.width), root(spread.length), both.bulge, root(both.wobble), both.roundness,
      root(std::min(both.radius, 0.3f)), chords.open / chords.count, chords.covered / chords.count, chords.unseen / chords.count,
      // The view
      root(view.side), root(view.noise + view.noise_growth * sight.dot(sight)), sight.unit().z, view.has_colour};
  std::copy(own.begin(), own.end(), std::copy(b.features.begin(), b.features.end(), std::copy(a.features.begin(), a.features.end(), features)));
}

}  // namespace

std::vector<float> region_features(Regions regions, View view) {
  std::vector<float> features;
  for (const Region& region : gather(regions, view).regions) {
    features.insert(features.end(), region.features.begin(), region.features.end());
  }
  return features;
}

Pairs pair_features(Regions given, View view, float reach) {
  const Graph graph = given.graph;
  const Scene scene = gather(given, view);
  Borders borders(3 * scene.regions.size());
  for (int64_t i = 0; i < graph.pair_count; ++i) {
    const int32_t a = given.labels[graph.pairs[2 * i]], b = given.labels[graph.pairs[2 * i + 1]];
    if (a == b) continue;
    BorderSums& sums = borders.between(a, b);
    for (int column = 0; column < kBorderWidth; ++column) sums[column] += given.borders[i * kBorderWidth + column];
  }
  // Holes and things in front leave gaps in an object. The larger both sides are, the wider a gap is looked across.
  std::vector<int32_t> bridged;
  for (size_t label = 0; reach > 0 && label < scene.regions.size(); ++label) {
    const Region& a = scene.regions[label];
    if (a.shape.count < kSmallestBridged) continue;
    for (int32_t other : bridged) {
      const Region& b = scene.regions[other];
      const Vector gap = greater(greater(a.low - b.high, b.low - a.high), {});
      const float area = std::min(a.shape.count, b.shape.count) * view.side * view.side;
      if (gap.dot(gap) <= std::min(reach * reach, 2 * area)) borders.between(int32_t(label), other);
    }
    bridged.push_back(int32_t(label));
  }

  Pairs found{std::vector<int32_t>(2 * borders.sums.size()), std::vector<float>(borders.sums.size() * kPairWidth)};
  for (size_t number = 0; number < borders.sums.size(); ++number) {
    auto [larger, smaller] = borders.pair(number);
    if (scene.regions[larger].shape.count < scene.regions[smaller].shape.count) std::swap(larger, smaller);
    found.pairs[2 * number] = larger, found.pairs[2 * number + 1] = smaller;
    describe_pair(scene, larger, smaller, borders.sums[number], view, &found.features[number * kPairWidth]);
  }
  return found;
}

}  // namespace pointuq::scene
