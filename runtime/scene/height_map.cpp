// A support as the sensor saw it: a polynomial through its facets, its noise, and its outline.
#include <algorithm>

#include "cloud.hpp"
#include "colour.hpp"
#include "scene.hpp"
#include "simd.hpp"

namespace pointuq::scene {
namespace {

constexpr int kDegree = 4, kTerms = (kDegree + 1) * (kDegree + 2) / 2;
constexpr int kCells = 48;  // along the longer side of the height map
using Terms = std::array<double, kTerms>;

template <class Visit>
void for_each_term(Visit visit) {
  for (int i = 0, term = 0; i <= kDegree; ++i) {
    for (int j = 0; i + j <= kDegree; ++j) visit(term++, i, j);
  }
}

// A polynomial runs away beyond its data, so it is held level there.
Terms terms_at(double x, double y) {
  double xs[kDegree + 1] = {1}, ys[kDegree + 1] = {1};
  for (int i = 0; i < kDegree; ++i) xs[i + 1] = xs[i] * std::clamp(x, -1.0, 1.0), ys[i + 1] = ys[i] * std::clamp(y, -1.0, 1.0);
  Terms terms;
  for_each_term([&](int term, int i, int j) { terms[term] = xs[i] * ys[j]; });
  return terms;
}

double dot(const Terms& a, const Terms& b) {
  double sum = 0;
  for (int i = 0; i < kTerms; ++i) sum += a[i] * b[i];
  return sum;
}

struct Knot {
  Terms terms;
  double height, count, weight, level = 0;
  int facet;
};

// Least squares, with a penalty on bending. The matrix is positive definite, so elimination needs no pivots.
POINTUQ_SIMD Terms solve(const std::vector<Knot>& knots, double stiffness) {
  double system[kTerms][kTerms + 1] = {};
  for_each_term([&](int term, int i, int j) { system[term][term] = stiffness * (0.002 * (i + j > 1) * std::pow(i + j, 4) + 1e-6); });
  for (const Knot& knot : knots) {
    double row[kTerms + 1];
    std::copy_n(knot.terms.data(), kTerms, row), row[kTerms] = knot.height;
    for (int i = 0; i < kTerms; ++i) {
      for (int j = 0; j <= kTerms; ++j) system[i][j] += knot.weight * row[i] * row[j];
    }
  }
  for (int pivot = 0; pivot < kTerms; ++pivot) {
    for (int i = 0; i < kTerms; ++i) {
      const double factor = i == pivot ? 0 : system[i][pivot] / system[pivot][pivot];
      for (int j = 0; j <= kTerms; ++j) system[i][j] -= factor * system[pivot][j];
    }
  }
  Terms warp;
  for (int i = 0; i < kTerms; ++i) warp[i] = system[i][kTerms] / system[i][i];
  return warp;
}

// Books and plates lie above the support and nothing lies below, so a facet that is too high loses its weight sooner.
Terms fit_warp(std::vector<Knot>& knots) {
  Terms warp;
  std::vector<double> errors;
  for (double stiffness : {100, 10, 1, 1}) {
    warp = solve(knots, stiffness), errors.clear();
    for (Knot& knot : knots) {
      knot.level = dot(knot.terms, warp);
      if (knot.weight > 0) errors.push_back(std::fabs(knot.height - knot.level));
    }
    std::nth_element(errors.begin(), errors.begin() + errors.size() / 2, errors.end());
    const double limit = std::max(5 * errors[errors.size() / 2], 0.002);
    for (Knot& knot : knots) {
      const double error = (knot.height - knot.level) / (knot.height > knot.level ? limit : 2 * limit);
      knot.weight = knot.count * std::pow(std::max(1 - error * error, 0.0), 2);
    }
  }
  return warp;
}

// A line through the noise of the nearer points and that of the farther, against the square of the range.
std::array<float, 2> fit_noise(const std::vector<Vector>& places, Vector sensor, float least) {
  const auto range_of = [&](Vector place) { return (place - sensor).dot(place - sensor); };
  double mean = 0, counts[2] = {}, ranges[2] = {}, noises[2] = {};
  for (Vector place : places) mean += range_of(place);
  mean /= places.size();
  for (Vector place : places) {
    const bool is_far = range_of(place) > mean;
    ++counts[is_far], ranges[is_far] += range_of(place), noises[is_far] += std::fabs(place.z);
  }
  if (counts[0] == 0 || counts[1] == 0) return {least, 0};
  for (int i : {0, 1}) ranges[i] /= counts[i], noises[i] = std::max<double>(1.25 * noises[i] / counts[i], least);
  const double growth = std::clamp((noises[1] - noises[0]) / (ranges[1] - ranges[0]), 0.0, noises[0] / ranges[0]);
  return {float(noises[0] - growth * ranges[0]), float(growth)};
}

}  // namespace

const Compass kCompass = [] {
  Compass compass;
  for (int i = 0; i < kHeadings; ++i) compass.x[i] = std::cos(2 * M_PI * i / kHeadings), compass.y[i] = std::sin(2 * M_PI * i / kHeadings);
  return compass;
}();

POINTUQ_SIMD Outline outline_of(const std::vector<Vector>& places) {
  std::array<int32_t, kHeadings> farthest{};
  Outline outline;
  Reach reach;
  reach.fill(-kInfinity);
  for (int32_t row = 0; row < int32_t(places.size()); ++row) {
    const float x = places[row].x, y = places[row].y;
    for (int i = 0; i < kHeadings; ++i) {
      const float along = x * kCompass.x[i] + y * kCompass.y[i];
      farthest[i] = std::max(farthest[i], row & -int32_t(along > reach[i])), reach[i] = std::max(reach[i], along);
    }
  }
  outline.reach = reach;
  for (int i = 0; i < kHeadings; ++i) outline.corners[2 * i] = places[farthest[i]].x, outline.corners[2 * i + 1] = places[farthest[i]].y;
  return outline;
}

FittedSupport fit_support(FacetedSample sample, const uint8_t* ties, const float* placing, Vector sensor, SupportLimits limits) {
  check_rows(sample.facet_of, sample.size, sample.facet_count);
  const auto placed = [&](const float* point) { return turned(placing, Vector::at(point, 0) - Vector::at(placing, 3)); };
  float extent_x = 0, extent_y = 0;
  for (int facet = 0; facet < sample.facet_count; ++facet) {
    const Vector place = placed(sample.facets + kFacetWidth * facet).abs();
    if (ties[facet] == 2) extent_x = std::max(extent_x, place.x + 0.05f), extent_y = std::max(extent_y, place.y + 0.05f);
  }
  if (!(extent_x > 0)) throw std::invalid_argument("a support needs a facet");
  std::vector<Knot> knots;
  for (int facet = 0; facet < sample.facet_count; ++facet) {
    if (!ties[facet]) continue;
    const Vector place = placed(sample.facets + kFacetWidth * facet);
    const double count = std::max(sample.facets[kFacetWidth * facet + 9], 1.0f) / 14;
    knots.push_back({terms_at(place.x / extent_x, place.y / extent_y), place.z, count, count * (ties[facet] == 2), 0, facet});
  }
  const Terms warp = fit_warp(knots);

  FittedSupport fitted;
  std::vector<float> levels(sample.facet_count, kInfinity);
  for (const Knot& knot : knots) {
    if (knot.weight > 0) levels[knot.facet] = knot.level, fitted.facets.push_back(knot.facet);
  }
  std::vector<Vector> places;
  Vector colour;
  places.reserve(sample.size);
  for (int row = 0; row < sample.size; ++row) {
    if (levels[sample.facet_of[row]] == kInfinity) continue;
    places.push_back(placed(sample.points + 3 * row) - Vector{0, 0, levels[sample.facet_of[row]]});
    if (sample.rgb) colour = colour + Vector{float(sample.rgb[3 * row]), float(sample.rgb[3 * row + 1]), float(sample.rgb[3 * row + 2])};
  }
  if (places.empty()) throw std::invalid_argument("a support needs a point");
  fitted.colour = opponent_colour(colour.x, colour.y, colour.z, places.size());
  fitted.noise = fit_noise(places, sensor, limits.least_noise), fitted.outline = outline_of(places);

  const Reach& reach = fitted.outline.reach;
  const float half_x = std::max(reach[0], reach[kHeadings / 2]) + limits.overhang;
  const float half_y = std::max(reach[kHeadings / 4], reach[3 * kHeadings / 4]) + limits.overhang;
  const float cell = fitted.cell = 2 * std::max(half_x, half_y) / kCells;
  const int rows = std::ceil(2 * half_x / cell - 1e-3f), columns = fitted.columns = std::max<int>(std::ceil(2 * half_y / cell - 1e-3f), 1);
  for (int i = 0; i < std::max(rows, 1) * columns; ++i) {
    const Vector place{cell * (i / columns + 0.5f - rows / 2.0f), cell * (i % columns + 0.5f - columns / 2.0f), 0};
    const bool is_outside = overhang(reach, place, 3) > limits.overhang + cell / 2;
    fitted.cells.push_back(is_outside ? kInfinity : dot(terms_at(place.x / extent_x, place.y / extent_y), warp));
    fitted.cells.push_back(limits.clearance * (fitted.noise[0] + fitted.noise[1] * (place - sensor).dot(place - sensor)));
  }
  return fitted;
}

}  // namespace pointuq::scene
