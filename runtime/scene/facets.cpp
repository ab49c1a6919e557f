// A sample of a scene, cut into small groups of neighbouring points with a plane through each.
#include <algorithm>

#include "cloud.hpp"
#include "scene.hpp"
#include "simd.hpp"
#include "spread.hpp"

namespace pointuq::scene {
namespace {

struct Item {
  float place[3];
  int32_t row;
};

void add_facet(const Item* first, const Item* last, Facets& facets) {
  const float count = last - first;
  double sum[3] = {};
  for (const Item* item = first; item != last; ++item) {
    for (int axis = 0; axis < 3; ++axis) sum[axis] += item->place[axis];
    facets.of_point[item->row] = int32_t(facets.table.size() / kFacetWidth);
  }
  const Vector centre{float(sum[0] / count), float(sum[1] / count), float(sum[2] / count)};
  Moments moments;
  for (const Item* item = first; item != last; ++item) moments.add(Vector::at(item->place, 0) - centre);
  const Spread spread(moments * (1 / count));
  facets.table.insert(facets.table.end(), {centre.x, centre.y, centre.z, spread.normal.x, spread.normal.y,
                                           spread.normal.z, spread.thickness, spread.width, spread.length, count});
}

// Halves the bounding box across its longest side, again and again.
void split(Item* first, Item* last, Item* spare, int most, Facets& facets) {
  if (last - first <= most) return add_facet(first, last, facets);
  float low[3] = {kInfinity, kInfinity, kInfinity}, high[3] = {-kInfinity, -kInfinity, -kInfinity};
  for (const Item* item = first; item != last; ++item) {
    for (int i = 0; i < 3; ++i) low[i] = std::min(low[i], item->place[i]), high[i] = std::max(high[i], item->place[i]);
  }
  int axis = 0;
  for (int i : {1, 2}) axis = high[i] - low[i] > high[axis] - low[axis] ? i : axis;
  const float middle = (low[axis] + high[axis]) / 2;
  // Which side a point falls on cannot be predicted, so it is written to both.
  Item *lower = first, *upper = spare;
  for (const Item* next = first; next != last; ++next) {
    const Item item = *next;
    const bool below = item.place[axis] < middle;
    *lower = *upper = item;
    lower += below, upper += !below;
  }
  std::copy(spare, upper, lower);
  if (lower == first) return add_facet(first, last, facets);
  split(first, lower, spare, most, facets);
  split(lower, last, spare, most, facets);
}

// Each facet's plane, or -1.
POINTUQ_SIMD std::vector<int32_t> coplanar(const float* facets, int size, Tolerance tolerance, int most_planes) {
  std::vector<float> table(size_t(kFacetWidth) * size), weights(size);
  const auto column = [&](int number) { return table.data() + size_t(number) * size; };
  for (size_t i = 0; i < table.size(); ++i) column(i % kFacetWidth)[i / kFacetWidth] = facets[i];
  const float *x = column(0), *y = column(1), *z = column(2), *nx = column(3), *ny = column(4), *nz = column(5);
  const float* thickness = column(6);
  float* unclaimed = column(9);  // each facet's count of points, until a plane takes it

  const auto gather = [&](Vector centre, Vector normal, float bend) {
    for (int i = 0; i < size; ++i) {
      const Vector offset = Vector{x[i], y[i], z[i]} - centre;
      const bool agrees = std::fabs(normal.dot({nx[i], ny[i], nz[i]})) > tolerance.least_cosine;
      const bool near = std::fabs(offset.dot(normal)) < tolerance.distance + 2 * thickness[i] + bend * offset.norm();
      weights[i] = agrees & near ? unclaimed[i] : 0;
    }
    int total = 0;
    for (float weight : weights) total += int(weight);
    return total;
  };
  const auto gather_at = [&](int i, float bend) { return gather({x[i], y[i], z[i]}, {nx[i], ny[i], nz[i]}, bend); };

  std::vector<int32_t> planes(size, -1), votes(size), seeds(size);
  for (int i = 0; i < size; ++i) votes[i] = gather_at(i, tolerance.bend), seeds[i] = i;
  std::stable_sort(seeds.begin(), seeds.end(), [&](int a, int b) { return votes[a] > votes[b]; });
  int count = 0;
  for (int seed : seeds) {
    if (count == most_planes) break;
    if (unclaimed[seed] == 0 || 2 * gather_at(seed, tolerance.bend) < votes[seed]) continue;
    for (int pass = 0; pass < 3; ++pass) {
      Vector sum;
      float total = 1e-9f;
      for (int i = 0; i < size; ++i) sum = sum + Vector{x[i], y[i], z[i]} * weights[i], total += weights[i];
      // Each facet is a disc, so that a single row of them still fixes a plane.
      const Vector centre = sum * (1 / total);
      Moments spread;
      for (int i = 0; i < size; ++i) {
        if (weights[i] == 0) continue;
        const float root = std::sqrt(weights[i]), radius = root * column(7)[i];
        const Vector normal = Vector{nx[i], ny[i], nz[i]} * radius;
        spread.add((Vector{x[i], y[i], z[i]} - centre) * root);
        spread.diagonal = spread.diagonal + Vector{1, 1, 1} * (radius * radius) - normal * normal;
        spread.mixed = spread.mixed - normal * Vector{normal.y, normal.z, normal.x};
      }
      gather(centre, thinnest_axis(spread), tolerance.bend);
    }
    if (std::count_if(weights.begin(), weights.end(), [](float weight) { return weight > 0; }) < 3) continue;
    for (int i = 0; i < size; ++i) {
      if (weights[i] > 0) planes[i] = count, unclaimed[i] = 0;
    }
    ++count;
  }
  return planes;
}

// The connected pieces of one plane's facets. An endless plane also meets other furniture.
void add_pieces(const float* facets, std::vector<int32_t> left, float widest_shadow, std::vector<Plane>& planes) {
  float length = 0;
  for (int32_t facet : left) length += facets[kFacetWidth * facet + 8] / left.size();
  const float gap = std::max(widest_shadow + 3 * length, 6 * length);  // outdoors, one facet is wider than any shadow
  while (!left.empty()) {
    std::vector<int32_t> piece{left.back()};
    left.pop_back();
    for (size_t i = 0; i < piece.size(); ++i) {
      const Vector from = Vector::at(facets + kFacetWidth * piece[i], 0);
      const auto near = std::partition(left.begin(), left.end(), [&](int32_t facet) {
        const Vector step = Vector::at(facets + kFacetWidth * facet, 0) - from;
        return step.dot(step) > gap * gap;
      });
      piece.insert(piece.end(), near, left.end()), left.erase(near, left.end());
    }
    if (piece.size() >= 3) planes.emplace_back().facets = std::move(piece);
  }
}

// A strip that is too narrow to fix its own normal takes a facet's.
void fit(Plane& plane, std::vector<Vector>& places, Vector facet_normal) {
  if (places.empty()) throw std::invalid_argument("a facet needs a point");
  Vector sum;
  for (Vector place : places) sum = sum + (place - places[0]);
  const Vector centre = places[0] + sum * (1.0f / places.size());
  Moments moments;
  for (Vector place : places) moments.add(place - centre);
  const Vector thinnest = thinnest_axis(moments), normal = thinnest.dot(thinnest) > 0 ? thinnest : facet_normal;
  const Vector u = normal.cross(std::fabs(normal.x) < 0.7f ? Vector{1, 0, 0} : Vector{0, 1, 0}).unit(), v = normal.cross(u);
  const float turn = std::atan2(2 * u.dot(moments * v), u.dot(moments * u) - v.dot(moments * v)) / 2;
  const Vector along = u * std::cos(turn) + v * std::sin(turn), across = normal.cross(along);
  plane.placing = {along.x, along.y, along.z, across.x, across.y, across.z, normal.x, normal.y, normal.z, centre.x, centre.y, centre.z};
  float squares = 0;
  for (Vector& place : places) place = turned(plane.placing.data(), place - centre), squares += place.z * place.z;
  plane.reach = outline_of(places).reach, plane.deviation = std::sqrt(squares / places.size()), plane.points = int(places.size());
}

}  // namespace

Facets facets(const float* points, int size, int most) {
  check_coordinates(points, size, 4e12f);
  std::vector<Item> items(size), spare(size + 1);
  for (int row = 0; row < size; ++row) items[row] = {{points[3 * row], points[3 * row + 1], points[3 * row + 2]}, row};
  Facets found{std::vector<int32_t>(size), {}};
  if (size > 0) split(items.data(), items.data() + size, spare.data(), most, found);
  return found;
}

std::vector<Plane> find_planes(FacetedSample sample, const bool* flat, Tolerance tolerance, int most_planes) {
  check_rows(sample.facet_of, sample.size, sample.facet_count), check_coordinates(sample.points, sample.size, 4e12f);
  std::vector<float> table;
  std::vector<int32_t> numbers;
  for (int facet = 0; facet < sample.facet_count; ++facet) {
    if (flat[facet]) numbers.push_back(facet), table.insert(table.end(), sample.facets + kFacetWidth * facet, sample.facets + kFacetWidth * (facet + 1));
  }
  const std::vector<int32_t> labels = coplanar(table.data(), int(numbers.size()), tolerance, most_planes);
  std::vector<std::vector<int32_t>> members(std::max(most_planes, 0));
  for (size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] >= 0) members[labels[i]].push_back(numbers[i]);
  }
  std::vector<Plane> planes;
  for (const auto& each : members) add_pieces(sample.facets, each, tolerance.gap, planes);

  std::vector<int32_t> plane_of(sample.facet_count, -1);
  std::vector<std::vector<Vector>> places(planes.size());
  for (size_t plane = 0; plane < planes.size(); ++plane) {
    for (int32_t facet : planes[plane].facets) plane_of[facet] = int32_t(plane);
  }
  for (int row = 0; row < sample.size; ++row) {
    if (const int32_t plane = plane_of[sample.facet_of[row]]; plane >= 0) places[plane].push_back(Vector::at(sample.points, row));
  }
  for (size_t i = 0; i < planes.size(); ++i) fit(planes[i], places[i], Vector::at(sample.facets + kFacetWidth * planes[i].facets[0], 1));
  return planes;
}

}  // namespace pointuq::scene
