// From a dense surface to a model: surfels, their look-up grid, and the viewpoints that a search starts from.
#include <algorithm>

#include "../cloud.hpp"
#include "../kernels.hpp"
#include "surface.hpp"

namespace pointuq {
namespace {

constexpr int kMargin = 2;           // cells round the surface. A point beyond them takes the outermost cell
constexpr int kCoarseCells = 16;     // along the diameter. The rough stages find no more with a finer grid
constexpr int kProbes = 512;
constexpr int kBlurs = 2;
constexpr size_t kMostSurfels = 65535;
constexpr float kLeastFacing = 0.4f;  // a normal's main axis has 0.58 or more of it, and this leaves room for noise
constexpr float kLeastShown = 0.4f;   // of what its best viewpoint shows, for a partial model to be tried from another

int facing_of(Vector normal) {
  const Vector size = normal.abs();
  return size.z > std::max(size.x, size.y) ? 4 + (normal.z < 0) : size.y > size.x ? 2 + (normal.y < 0) : normal.x < 0;
}

int cell_of(const Level& level, Vector point) {
  const Vector place = (point - level.low) * (1 / level.cell);
  const auto index = [&](float along, int axis) { return int(std::clamp(along, 0.0f, level.size[axis] - 1.0f)); };
  return (index(place.z, 2) * level.size[1] + index(place.y, 1)) * level.size[0] + index(place.x, 0);
}

int cell_count(const Level& level) { return level.size[0] * level.size[1] * level.size[2]; }

// The longest span along many directions, which is within 3% of the true diameter.
float diameter_of(const std::vector<Vector>& points) {
  float diameter = 0;
  for (int i = 0; i < 64; ++i) {
    const Vector along = on_sphere(i, 128);
    float least = kInfinity, most = -kInfinity;
    for (size_t row = 0; row < points.size(); row += points.size() / 2048 + 1) {
      least = std::min(least, points[row].dot(along)), most = std::max(most, points[row].dot(along));
    }
    diameter = std::max(diameter, most - least);
  }
  return diameter;
}

// The least and the greatest corner.
std::pair<Vector, Vector> box_of(const std::vector<Vector>& points) {
  Vector low = points[0], high = low;
  for (Vector p : points) {
    low = {std::min(low.x, p.x), std::min(low.y, p.y), std::min(low.z, p.z)};
    high = {std::max(high.x, p.x), std::max(high.y, p.y), std::max(high.z, p.z)};
  }
  return {low, high};
}

void lay_out_grid(Level& level, Vector low, Vector sides, float cell, int margin) {
  level.cell = cell, level.low = low - Vector{1, 1, 1} * (margin * cell);
  const auto count = [&](float side) { return int(side / cell) + 1 + 2 * margin; };
  level.size = {count(sides.x), count(sides.y), count(sides.z)};
}

// One surfel for each cell and facing, so that the two sides of a thin wall stay apart.
void merge_into_surfels(Level& level, const std::vector<Vector>& points, const float* normals, const uint8_t* rgb) {
  struct Sum {
    Vector point, normal, rgb;
    float count = 0;
  };
  std::vector<Sum> sums;
  std::vector<int32_t> rows(size_t(kFacings) * cell_count(level), -1);
  for (size_t i = 0; i < points.size(); ++i) {
    const Vector normal = Vector::at(normals, i);
    int32_t& row = rows[facing_of(normal) * cell_count(level) + cell_of(level, points[i])];
    if (row < 0 && sums.size() == kMostSurfels) continue;
    if (row < 0) row = int32_t(sums.size()), sums.emplace_back();
    Sum& sum = sums[row];
    sum = {sum.point + points[i], sum.normal + normal, rgb ? sum.rgb + colour_at(rgb, i) : Vector{}, sum.count + 1};
  }
  level.surfels.reserve(sums.size()), level.paints.reserve(rgb ? sums.size() : 0);
  for (const Sum& sum : sums) {
    level.surfels.push_back(surfel_of(sum.point * (1 / sum.count), sum.normal.unit()));
    if (rgb) level.paints.push_back(paint_of(sum.rgb, sum.count));
  }
}

// For each cell, the nearest surfel found so far: the offset to it, in cells, and its row.
struct Field {
  std::vector<float> x, y, z, row;

  explicit Field(int cells) : x(cells, 1e6f), y(x), z(x), row(cells, 0) {}

  // A run of cells takes the surfels of the run that lies `shift` cells on, and `step` away, where those are nearer.
  void relax(int first, int count, int shift, Vector step) {
    float *xs = &x[first], *ys = &y[first], *zs = &z[first], *rows = &row[first];
#pragma GCC ivdep
    for (int i = 0; i < count; ++i) {
      const Vector held{xs[i], ys[i], zs[i]}, offered = Vector{xs[i + shift], ys[i + shift], zs[i + shift]} + step;
      const float held_row = rows[i], offered_row = rows[i + shift];
      const bool nearer = offered.dot(offered) < held.dot(held);
      xs[i] = nearer ? offered.x : held.x, ys[i] = nearer ? offered.y : held.y, zs[i] = nearer ? offered.z : held.z;
      rows[i] = nearer ? offered_row : held_row;
    }
  }

  // There and back through `slabs` runs of equal length, of which each lies `step` from the one before.
  void sweep(int slabs, Vector step) {
    const int run = int(x.size()) / slabs;
    for (int slab = 1; slab < slabs; ++slab) relax(slab * run, run, -run, step * -1);
    for (int slab = slabs - 2; slab >= 0; --slab) relax(slab * run, run, run, step);
  }

  // Makes the fastest axis, which has `length` cells, the slowest.
  void rotate(int length, std::vector<float>& spare) {
    const int runs = int(x.size()) / length;
    for (std::vector<float>* values : {&x, &y, &z, &row}) {
      for (int run = 0; run < runs; ++run) {
        for (int i = 0; i < length; ++i) spare[i * runs + run] = (*values)[run * length + i];
      }
      values->swap(spare);
    }
  }
};

// A distance transform for each facing, one axis at a time. It is exact to within a small part of a cell.
void fill_grid(Level& level) {
  const int cells = cell_count(level);
  const Vector steps[3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  std::vector<float> spare(cells);
  level.table.reserve(size_t(kFacings) * cells);
  for (int facing = 0; facing < kFacings; ++facing) {
    Field field(cells);
    for (size_t row = 0; row < level.surfels.size(); ++row) {
      const Surfel& surfel = level.surfels[row];
      if (surfel.normal[facing / 2] * (facing % 2 ? -1 : 1) < kLeastFacing) continue;
      const Vector place = (vector_of(surfel.point) - level.low) * (1 / level.cell);
      const Vector offset = place - Vector{int(place.x) + 0.5f, int(place.y) + 0.5f, int(place.z) + 0.5f};
      const int i = cell_of(level, vector_of(surfel.point));
      if (const Vector held{field.x[i], field.y[i], field.z[i]}; offset.dot(offset) < held.dot(held)) {
        field.x[i] = offset.x, field.y[i] = offset.y, field.z[i] = offset.z, field.row[i] = row;
      }
    }
    for (int axis = 0; axis < 3; ++axis) field.rotate(level.size[axis], spare), field.sweep(level.size[axis], steps[axis]);
    level.table.insert(level.table.end(), field.row.begin(), field.row.end());
  }
}

// The four directions along the surface at a surfel, and the surfel that lies `reach` away in each.
std::array<std::pair<Vector, int>, 4> neighbours_of(const Level& level, const Surfel& surfel, float reach) {
  const Vector point = vector_of(surfel.point), normal = vector_of(surfel.normal);
  const std::array<Vector, 3> axes = axes_along(normal);
  const auto at = [&](Vector along) { return std::pair(along, level.nearest(point + along * reach, normal)); };
  return {at(axes[0]), at(axes[1]), at(axes[0] * -1), at(axes[1] * -1)};
}

// Colours are blurred, as a camera's lie a few pixels off its depth. Shades and their slopes are for ICP to follow.
void finish_paints(Level& level) {
  const float reach = 1.5f * level.cell;
  std::vector<std::array<std::pair<Vector, int>, 4>> neighbours;
  for (const Surfel& surfel : level.surfels) neighbours.push_back(neighbours_of(level, surfel, reach));
  for (int pass = 0; pass < kBlurs; ++pass) {
    const std::vector<Paint> sharp = level.paints;
    for (size_t row = 0; row < sharp.size(); ++row) {
      Vector sum = vector_of(sharp[row].colour);
      for (const auto& [along, other] : neighbours[row]) sum = sum + vector_of(sharp[other].colour);
      put(sum * 0.2f, level.paints[row].colour);
    }
  }

  Vector mean;
  for (const Paint& paint : level.paints) mean = mean + vector_of(paint.colour) * (1.0f / level.paints.size());
  Moments moments;
  for (const Paint& paint : level.paints) moments.add(vector_of(paint.colour) - mean);
  level.shade_axis = widest_axis(moments);
  for (Paint& paint : level.paints) paint.shade = vector_of(paint.colour).dot(level.shade_axis);
  for (size_t row = 0; row < neighbours.size(); ++row) {
    Vector slope;
    for (const auto& [along, other] : neighbours[row]) slope = slope + along * (level.paints[other].shade / (2 * reach));
    put(slope, level.paints[row].slope);
  }
}

void choose_probes(Model& model, const std::vector<Vector>& places) {
  const int size = int(places.size());
  for (int row : farthest_points(&places[0].x, size, std::min(size, kProbes), *instruction_sets()[0])) {
    model.probes.push_back(model.surfels[row]);
  }
}

void choose_viewpoints(Model& model, const std::vector<Vector>& places, int count) {
  float radius = 0, best = 0;
  for (Vector place : places) radius = std::max(radius, place.norm());
  std::vector<std::pair<float, Model::Viewpoint>> found;
  for (int i = 0; i < count; ++i) {
    const Vector towards = on_sphere(i, count);
    const std::vector<uint8_t> shows = unhidden(places, towards, radius, 1.5f * model.cell, 3 * model.cell);
    Vector middle;
    float area = 1e-6f, squares = 0;
    for (size_t row = 0; row < places.size(); ++row) {
      const float weight = shows[row] * std::max(vector_of(model.surfels[row].normal).dot(towards), 0.0f);
      middle = middle + places[row] * weight, squares += weight * places[row].dot(places[row]), area += weight;
    }
    middle = middle * (1 / area), best = std::max(best, area);
    found.push_back({area, {towards, middle, std::sqrt(std::max(squares / area - middle.dot(middle), 0.0f))}});
  }
  for (const auto& [area, viewpoint] : found) {
    if (model.sightings.empty() || area >= kLeastShown * best) model.viewpoints.push_back(viewpoint);
  }
}

}  // namespace

Model::Model(const double* given, const float* normals, const uint8_t* rgb, int count, int cells, int viewpoint_count,
             std::vector<std::shared_ptr<const RangeImage>> made_from)
    : centre(mean_of(given, count)), sightings(std::move(made_from)) {
  if (cells < 1 || cells > 128 || viewpoint_count < 1) throw std::invalid_argument("a model needs 1 to 128 cells, and a viewpoint");
  std::vector<Vector> points(count);
  for (size_t i = 0; i < points.size(); ++i) points[i] = between(centre, given + 3 * i);
  check_coordinates(&points[0].x, count, 1e13f), check_coordinates(normals, count, 1.01f);
  const auto [least, most] = box_of(points);
  const Vector sides = most - least;
  diameter = std::max({diameter_of(points), sides.x, sides.y, sides.z});
  if (!(diameter > 1e-9f)) throw std::invalid_argument("the points have no extent");
  lay_out_grid(*this, least, sides, diameter / cells, kMargin), lay_out_grid(coarse, least, sides, diameter / kCoarseCells, 1);
  for (Level* level : {static_cast<Level*>(this), &coarse}) merge_into_surfels(*level, points, normals, rgb), fill_grid(*level);
  if (rgb) finish_paints(*this);

  std::vector<Vector> places;
  for (const Surfel& surfel : surfels) places.push_back(vector_of(surfel.point)), spread.add(places.back());
  spread = spread * (1.0f / places.size());
  choose_probes(*this, places);
  choose_viewpoints(*this, places, viewpoint_count);
}

Grid Level::grid() const { return {table.data(), {low.x, low.y, low.z}, cell, {size[0], size[1], size[2]}}; }

int Level::nearest(Vector point, Vector normal) const { return table[facing_of(normal) * cell_count(*this) + cell_of(*this, point)]; }

bool Model::holds(Vector point, Vector eye, float reach) const {
  if (!(point.dot(point) < diameter * diameter)) return false;
  const Vector towards = eye - point;
  const size_t place = cell_of(*this, point);
  for (const Vector facing : {Vector{towards.x, 0, 0}, Vector{0, towards.y, 0}, Vector{0, 0, towards.z}}) {
    const Surfel& surfel = surfels[table[facing_of(facing) * cell_count(*this) + place]];
    const Vector offset = point - vector_of(surfel.point);
    const float height = offset.dot(vector_of(surfel.normal));
    if (std::max(offset.dot(offset) - cell * cell, height * height) < reach * reach) return true;  // a surfel is a disc
  }
  return false;
}

size_t Level::bytes() const { return surfels.size() * sizeof(Surfel) + paints.size() * sizeof(Paint) + table.size() * sizeof(uint16_t); }

size_t Model::bytes() const { return Level::bytes() + coarse.bytes() + probes.size() * sizeof(Surfel); }

}  // namespace pointuq
