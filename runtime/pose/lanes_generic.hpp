// ICP and the measures of a fit, for kWidth poses at once. The file that includes this gives the vector types.
// It uses nothing of the standard library, whose inline functions the linker might take from the AVX2 build.
#pragma once

#include "lanes.hpp"

namespace {

using namespace pointuq;

constexpr int kBatch = 16;           // points that are looked up together, so that their cache misses overlap
constexpr float kDamping = 0.004f;   // of a step, in directions that the surface leaves free
constexpr float kPlainness = 0.05f;  // colours that deviate less than this are noise and shading, and no pattern
constexpr float kGrey = 0.6f;        // hues weaker than this are mostly the white balance
constexpr float kLightness = 0.6f;   // counts for less than hue, as it changes with the light

inline Floats all(float value) { return value - Floats{}; }
inline Floats positive(Floats v) { return most(v, Floats{}); }
inline Floats magnitude(Floats v) { return Floats(Ints(v) & 0x7fffffff); }
inline Floats where(Ints mask, Floats v) { return Floats(mask & Ints(v)); }
inline Ints index_below(Floats v, int size) { return __builtin_convertvector(least(positive(v), all(size - 1)), Ints); }

struct Triple {
  Floats x, y, z;

  static Triple of(const float* v) { return {all(v[0]), all(v[1]), all(v[2])}; }
  Triple operator+(const Triple& o) const { return {x + o.x, y + o.y, z + o.z}; }
  Triple operator-(const Triple& o) const { return {x - o.x, y - o.y, z - o.z}; }
  Triple operator*(Floats factor) const { return {x * factor, y * factor, z * factor}; }
  Floats dot(const Triple& o) const { return x * o.x + y * o.y + z * o.z; }
  Triple cross(const Triple& o) const { return {y * o.z - z * o.y, z * o.x - x * o.z, x * o.y - y * o.x}; }
};

struct Poses {
  Triple columns[3], translation;

  Triple turned(const Triple& v) const { return columns[0] * v.x + columns[1] * v.y + columns[2] * v.z; }
  Triple turned_back(const Triple& v) const { return {columns[0].dot(v), columns[1].dot(v), columns[2].dot(v)}; }

  // By Cayley's formula, which needs no sine, and turns by less than half a turn however long `spin` is.
  void move(const Triple& spin, const Triple& shift) {
    const Triple half = spin * all(0.5f);
    const Floats scale = 2 / (1 + half.dot(half));
    for (Triple& column : columns) column = column + half.cross(column + half.cross(column)) * scale;
    translation = translation + shift;
  }
};

template <class Record>
inline void gather(const Record* records, const uint16_t* rows, Floats* columns) {
  const float* starts[kWidth];
  for (int lane = 0; lane < kWidth; ++lane) starts[lane] = reinterpret_cast<const float*>(records + rows[lane]);
  transposed(starts, 0, columns), transposed(starts, 4, columns + 4);
}

// One of the object's points, and the model's surfel for it under each pose.
struct Pair {
  Triple arm, own_normal;  // the point and its normal, turned
  Triple offset, normal;   // from the surfel to the point, and the surfel's normal
  Floats height;           // of the point over the surfel
  Floats gap;              // the squared distance to the surfel's disc
  const uint16_t* rows;
};

template <class Visit>
inline void for_each_pair(const Problem& problem, const Poses& poses, int points, Visit visit) {
  const Grid& grid = problem.grid;
  const Triple from_corner = poses.translation - Triple::of(grid.low);
  const float per_cell = 1 / grid.cell, disc = 1.5f * grid.cell * grid.cell;
  for (int first = 0; first < points; first += kBatch) {
    const int count = points - first < kBatch ? points - first : kBatch;
    Triple arms[kBatch], normals[kBatch];
    Ints cells[kBatch];
    for (int i = 0; i < count; ++i) {
      const Surfel& sample = problem.samples[first + i];
      const Triple n = normals[i] = poses.turned(Triple::of(sample.normal));
      arms[i] = poses.turned(Triple::of(sample.point));
      const Triple place = (arms[i] + from_corner) * all(per_cell);
      const Floats x = magnitude(n.x), y = magnitude(n.y), z = magnitude(n.z);
      // A true comparison is -1.
      const Ints facing = z > most(x, y) ? 4 - (n.z < 0) : y > x ? 2 - (n.y < 0) : -(n.x < 0);
      const Ints slab = facing * grid.size[2] + index_below(place.z, grid.size[2]);
      cells[i] = (slab * grid.size[1] + index_below(place.y, grid.size[1])) * grid.size[0] + index_below(place.x, grid.size[0]);
    }
    uint16_t rows[kBatch][kWidth];
    for (int i = 0; i < count; ++i) {
      for (int lane = 0; lane < kWidth; ++lane) rows[i][lane] = grid.nearest[cells[i][lane]];
    }
    for (int i = 0; i < count; ++i) {
      Floats found[8];
      gather(problem.surfels, rows[i], found);
      const Triple offset = arms[i] + poses.translation - Triple{found[0], found[1], found[2]};
      const Triple normal{found[4], found[5], found[6]};
      const Floats height = offset.dot(normal), gap = most(offset.dot(offset) - disc, height * height);
      visit(first + i, Pair{arms[i], normals[i], offset, normal, height, gap, rows[i]});
    }
  }
}

// Least squares for a small motion: a spin about the object's middle, and a shift.
struct NormalEquations {
  Floats left[6][6] = {}, right[6] = {};  // only the lower triangle is kept

  void add(const Triple& arm, const Triple& slope, Floats residual, Floats weight) {
    const Triple spin = arm.cross(slope);
    const Floats row[6] = {spin.x, spin.y, spin.z, slope.x, slope.y, slope.z};
#pragma GCC unroll 6
    for (int i = 0; i < 6; ++i) {
      const Floats weighted = weight * row[i];
      right[i] -= weighted * residual;
#pragma GCC unroll 6
      for (int j = 0; j <= i; ++j) left[i][j] += weighted * row[j];
    }
  }

  // By elimination, which needs no pivots, as damping has made the matrix positive definite. `right` becomes the answer.
  void solve() {
    Floats inverses[6];
#pragma GCC unroll 6
    for (int k = 0; k < 6; ++k) {
      inverses[k] = 1 / left[k][k];
      for (int i = k + 1; i < 6; ++i) {
        const Floats factor = left[i][k] * inverses[k];
        right[i] -= factor * right[k];
        for (int j = k + 1; j <= i; ++j) left[i][j] -= factor * left[j][k];
      }
    }
#pragma GCC unroll 6
    for (int k = 5; k >= 0; --k) {
      for (int i = k + 1; i < 6; ++i) right[k] -= left[i][k] * right[i];
      right[k] *= inverses[k];
    }
  }
};

// Weighted sums over one channel of the object's colours and of the model's.
struct Covariance {
  Floats own{}, model{}, own_squared{}, model_squared{}, both{};

  void add(float own_value, Floats model_value, Floats weight) {
    const Floats a = weight * own_value, b = weight * model_value;
    own += a, model += b, own_squared += a * own_value, model_squared += b * model_value, both += a * model_value;
  }

  // The means, and the moments about them.
  Covariance centred(Floats total) const {
    const Floats share = 1 / (total + 1e-6f), a = own * share, b = model * share;
    return {a, b, positive(own_squared * share - a * a), positive(model_squared * share - b * b), both * share - a * b};
  }
};

// With colour, a step also follows the model's shades. `shades` are the last step's, and relate the two exposures.
template <bool kColour>
void step(const Problem& problem, const Pass& pass, Poses& poses, Covariance& shades) {
  const float gate = pass.gate * pass.gate, floor = kPlainness * kPlainness;
  const Floats own_variance = shades.own_squared + floor, model_variance = shades.model_squared + floor;
  const Floats gain = root(model_variance / own_variance);
  const Floats correlation = positive(shades.both) / root(own_variance * model_variance);
  const Floats trust = pass.colour * problem.tolerance * problem.tolerance * correlation / model_variance;

  NormalEquations equations;
  Covariance sums;
  Triple torque{}, force{};
  Floats total{};
  for_each_pair(problem, poses, pass.points, [&](int row, const Pair& pair) {
    const Floats nearness = gate / (gate + pair.gap);
    const Floats weight = nearness * nearness * positive(pair.normal.dot(pair.own_normal));
    equations.add(pair.arm, pair.normal, pair.height, weight);
    const Triple tug = pair.offset * weight;
    torque = torque + pair.arm.cross(tug), force = force + tug, total += weight;
    if (!kColour) return;
    Floats paint[8];
    gather(problem.paints, pair.rows, paint);
    const Triple slope{paint[4], paint[5], paint[6]};
    const float *colour = problem.sample_paints[row].colour, *axis = problem.shade_axis;
    const float own = colour[0] * axis[0] + colour[1] * axis[1] + colour[2] * axis[2];
    const Floats shade = paint[7] + slope.dot(pair.offset), error = shade - shades.model - gain * (own - shades.own);
    equations.add(pair.arm, slope, error, weight * trust * model_variance / (model_variance + error * error));
    sums.add(own, shade, weight);
  });
  if (kColour) shades = sums.centred(total);

  // The point-to-point terms have a nearly constant, diagonal matrix.
  const Floats stiffness = (pass.pull + kDamping) * (total + 0.01f);
  const Floats tugs[6] = {torque.x, torque.y, torque.z, force.x, force.y, force.z};
  for (int i = 0; i < 6; ++i) {
    equations.left[i][i] += stiffness * (i < 3 ? 0.5f * problem.radius * problem.radius : 1);
    equations.right[i] -= pass.pull * tugs[i];
  }
  equations.solve();
  const Floats* motion = equations.right;
  poses.move({motion[0], motion[1], motion[2]}, {motion[3], motion[4], motion[5]});
}

// What a camera measured along the lines of sight through some points.
struct Sight {
  Triple ray;
  Floats range, own, nearest;

  Sight(const Ranges& image, const Triple& point) : ray(point - Triple::of(image.eye)), range(root(ray.dot(ray))) {
    const Floats scale = 1 / ((range + ray.dot(Triple::of(image.axes[2]))) * image.cell);
    const Ints column = index_below(ray.dot(Triple::of(image.axes[0])) * scale - image.low[0], image.width);
    const Ints row = index_below(ray.dot(Triple::of(image.axes[1])) * scale - image.low[1], image.height);
    const Ints cells = row * image.width + column;  // the border is empty, and stands for all that lies beyond it
    for (int lane = 0; lane < kWidth; ++lane) own[lane] = image.own[cells[lane]], nearest[lane] = image.nearest[cells[lane]];
  }

  Ints has_return() const { return own < __builtin_inff(); }
};

struct LaneMeasures {
  Floats explained, unseen, confirmed, floating, sunk, pattern, detail, contrast, tint;
};

// Whether a point lies in the shadow of every sighting that the model was made from.
inline Ints is_unseen(const Problem& problem, const Triple& point, float margin) {
  Ints unseen = Ints{} == 0;
  for (int i = 0; i < problem.sighting_count; ++i) {
    const Sight sight(problem.sightings[i], point);
    unseen &= (sight.range > sight.nearest - margin) & (sight.range < sight.nearest + problem.depth);
  }
  return unseen;
}

void measure_object(const Problem& problem, const Pass& pass, const Poses& poses, LaneMeasures& out) {
  const float per_gate = 1 / (4 * pass.gate * pass.gate);
  const bool thorough = pass.probes > 0, coloured = thorough && problem.sample_paints;
  Covariance channels[3], steps;
  Floats explained{}, unseen{}, paired{}, earlier[kPartnered][4];
  for_each_pair(problem, poses, pass.points, [&](int row, const Pair& pair) {
    const Floats alike = least(positive(2.5f * pair.normal.dot(pair.own_normal) - 1), all(1));
    const Floats weight = positive(1 - pair.gap * per_gate) * alike;
    explained += weight;
    if (thorough && problem.sighting_count) {
      unseen += where(is_unseen(problem, pair.arm + poses.translation, problem.tolerance), 1 - weight);
    }
    if (!coloured) return;
    Floats paint[8];
    gather(problem.paints, pair.rows, paint);
    for (int i = 0; i < 3; ++i) channels[i].add(problem.sample_paints[row].colour[i], paint[i], weight);
    if (row >= kPartnered) return;
    paint[3] = weight;
    for (int i = 0; i < 4; ++i) earlier[row][i] = paint[i];
    const int partner = problem.partners[row];
    const Floats both = weight * earlier[partner][3];
    const float *own = problem.sample_paints[row].colour, *other = problem.sample_paints[partner].colour;
    for (int i = 0; i < 3; ++i) steps.add((own[i] - other[i]) * (i ? 1 : kLightness), (paint[i] - earlier[partner][i]) * (i ? 1 : kLightness), both);
    paired += both;
  });
  out.explained = explained / float(pass.points), out.unseen = unseen / float(pass.points);
  if (!coloured) return;

  const Covariance light = channels[0].centred(explained), red = channels[1].centred(explained), yellow = channels[2].centred(explained);
  const auto summed = [&](Floats Covariance::*moment) { return kLightness * kLightness * light.*moment + red.*moment + yellow.*moment; };
  const Floats own = summed(&Covariance::own_squared), model = summed(&Covariance::model_squared);
  out.pattern = summed(&Covariance::both) / root((own + kPlainness * kPlainness) * (model + kPlainness * kPlainness));
  const Floats floor = kPlainness * kPlainness * (paired + 1);
  out.detail = steps.both / root((steps.own_squared + floor) * (steps.model_squared + floor));
  out.contrast = root(most(own, model));
  // Cameras differ most in how strong they make strong colours.
  const auto length = [](Floats a, Floats b) { return root(a * a + b * b); };
  const Floats strength = kGrey + length(red.own, yellow.own) + length(red.model, yellow.model);
  out.tint = length(red.own - red.model, yellow.own - yellow.model) / strength;
}

// What lies behind the measured surface may be hidden by it, and where there is no return, nothing is known.
void measure_model(const Problem& problem, const Pass& pass, const Poses& poses, LaneMeasures& out) {
  const float margin = 2 * pass.gate;
  const Triple eye = Triple::of(problem.scene->eye), towards = eye * (1 / root(eye.dot(eye) + 1e-30f));
  Floats near_side{}, confirmed{}, floating{}, sunk{};
  for (int i = 0; i < pass.probes; ++i) {
    const Triple point = poses.turned_back(Triple::of(problem.probes[i].point) - poses.translation);
    sunk += where(point.dot(Triple::of(problem.support)) + problem.support[3] < -margin, all(1));
    // Outlines are as uncertain as depths, so a probe near one moves inwards across the line of sight.
    const Triple normal = poses.turned_back(Triple::of(problem.probes[i].normal));
    const Sight sight(*problem.scene, point - (normal - towards * normal.dot(towards)) * all(problem.tolerance));
    const Floats cosine = -normal.dot(sight.ray) / sight.range;
    const Floats weight = least(positive(2 * cosine), all(1));
    const Ints in_front = sight.range < sight.nearest - margin, behind = sight.range > sight.own + margin;
    near_side += weight;
    floating += where(sight.has_return() & in_front, weight);
    confirmed += where(sight.has_return() & ~in_front & ~behind & (sight.range > sight.own - 2 * margin), weight);
  }
  out.confirmed = confirmed / (near_side + 1e-3f), out.floating = floating / (near_side + 1e-3f);
  out.sunk = sunk / float(pass.probes);
}

void advance(const Problem& problem, const Pass& pass, Hypothesis* hypotheses, int count) {
  for (int first = 0; first < count; first += kWidth) {
    const int used = count - first < kWidth ? count - first : kWidth;
    Poses poses;
    Triple* const parts[4] = {&poses.columns[0], &poses.columns[1], &poses.columns[2], &poses.translation};
    const auto entry = [](Hypothesis& of, int row, int part) -> float& { return part < 3 ? of.rotation[row][part] : of.translation[row]; };
    for (int lane = 0; lane < kWidth; ++lane) {
      Hypothesis& from = hypotheses[first + (lane < used ? lane : 0)];
      for (int i = 0; i < 4; ++i) parts[i]->x[lane] = entry(from, 0, i), parts[i]->y[lane] = entry(from, 1, i), parts[i]->z[lane] = entry(from, 2, i);
    }

    Covariance shades;
    const auto take_step = pass.colour > 0 && problem.sample_paints ? step<true> : step<false>;
    for (int i = 0; i < pass.steps; ++i) take_step(problem, pass, poses, shades);
    LaneMeasures m{};
    measure_object(problem, pass, poses, m);
    if (pass.probes > 0 && problem.scene) measure_model(problem, pass, poses, m);

    for (int lane = 0; lane < used; ++lane) {
      Hypothesis& to = hypotheses[first + lane];
      for (int i = 0; i < 4; ++i) entry(to, 0, i) = parts[i]->x[lane], entry(to, 1, i) = parts[i]->y[lane], entry(to, 2, i) = parts[i]->z[lane];
      to.measures = {m.explained[lane], m.unseen[lane],   m.confirmed[lane], m.floating[lane],  m.sunk[lane],
                     m.pattern[lane],   m.detail[lane], m.contrast[lane], m.tint[lane]};
    }
  }
}

}  // namespace
