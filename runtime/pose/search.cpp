// The search for a pose: many starts are each given a little work, and the few that do well are given more.
#include <algorithm>
#include <cfloat>
#include <tuple>

#include "../nth_least.hpp"
#include "../simd.hpp"
#include "pose.hpp"

namespace pointuq {
namespace {

constexpr float kSamePose = 0.04f;  // poses that move the model's points less than this share of its diameter are one
constexpr float kTurn = 6.2831853f;

Vector row_of(const Hypothesis& pose, int row) { return vector_of(pose.rotation[row]); }

// Where the model's centre lies, seen from the object's.
Vector centre_of(const Hypothesis& pose) {
  const float* t = pose.translation;
  return (row_of(pose, 0) * t[0] + row_of(pose, 1) * t[1] + row_of(pose, 2) * t[2]) * -1;
}

// The mean squared distance between the model's points under two poses.
float squared_distance(const Hypothesis& a, const Hypothesis& b, const Moments& spread) {
  const Vector x = row_of(a, 0) - row_of(b, 0), y = row_of(a, 1) - row_of(b, 1), z = row_of(a, 2) - row_of(b, 2);
  const Vector shift = centre_of(a) - centre_of(b);
  return shift.dot(shift) + spread.diagonal.dot({x.dot(x), y.dot(y), z.dot(z)}) + 2 * spread.mixed.dot({x.dot(y), y.dot(z), z.dot(x)});
}

float score_of(const Measures& m, const Measures& w) {
  // Colours say nothing of the points that the model does not explain.
  const float colour = w.pattern * m.pattern + w.detail * m.detail + w.tint * m.tint + w.contrast * m.contrast;
  return m.explained * (w.explained + colour) + w.unseen * m.unseen + w.confirmed * m.confirmed + w.floating * m.floating + w.sunk * m.sunk;
}

// The first stages use the coarse level. They leave many poses and have not yet drawn them together, so none count as the same.
bool is_rough(const Stage& stage) { return stage.points < 32; }

// Of the poses that score at least `least`, best first.
std::vector<Hypothesis> best_distinct(const std::vector<Hypothesis>& all, const Stage& stage, const Model& model, float least) {
  std::vector<std::pair<float, int>> order;
  for (size_t i = 0; i < all.size(); ++i) {
    if (all[i].score >= least) order.emplace_back(-all[i].score, int(i));
  }
  std::sort(order.begin(), order.end());
  const float same = kSamePose * kSamePose * model.diameter * model.diameter;
  std::vector<Hypothesis> kept;
  for (size_t i = 0; i < order.size() && int(kept.size()) < stage.keep; ++i) {
    const Hypothesis& next = all[order[i].second];
    const auto is_same = [&](const Hypothesis& other) { return squared_distance(next, other, model.spread) < same; };
    if (is_rough(stage) || std::none_of(kept.begin(), kept.end(), is_same)) kept.push_back(next);
  }
  return kept;
}

void cut(std::vector<Contender>& contenders, const Stage& stage) {
  std::vector<std::vector<float>> losses;  // by team
  float best = -FLT_MAX;
  for (const Contender& each : contenders) {
    losses.resize(std::max<size_t>(losses.size(), each.team + 1));
    for (const Hypothesis& pose : each.poses) losses[each.team].push_back(-pose.score), best = std::max(best, pose.score);
  }
  std::vector<float> bars;
  for (std::vector<float>& own : losses) {
    const float leader = bars.empty() && !own.empty() ? -*std::min_element(own.begin(), own.end()) : best;
    const bool is_crowded = is_rough(stage) && own.size() > size_t(stage.keep);
    bars.push_back(std::max({leader - stage.lag, is_crowded ? -nth_least(own, stage.keep - 1) : -FLT_MAX, -FLT_MAX}));
  }
  for (Contender& each : contenders) each.poses = best_distinct(each.poses, stage, *each.model, bars[each.team]);
}

void advance(Contender& contender, const Stage& stage, const Measures& weights, const PoseLoops& loops) {
  const auto& [model, target, around] = std::tie(*contender.model, *contender.target, contender.surroundings);
  std::vector<Ranges> sightings;
  for (const auto& sighting : model.sightings) sightings.push_back(sighting->relative_to(model.centre));
  const Ranges scene = around.depth ? around.depth->relative_to(target.centre) : Ranges{};

  Problem problem{};
  problem.samples = target.samples.data(), problem.scene = around.depth ? &scene : nullptr;
  problem.sample_paints = model.paints.empty() || target.paints.empty() ? nullptr : target.paints.data();
  problem.partners = target.partners.data();
  double height = around.support[3];
  for (int i = 0; i < 3; ++i) problem.support[i] = around.support[i], height += around.support[i] * target.centre[i];
  problem.support[3] = height, problem.radius = std::max(target.radius, around.tolerance), problem.tolerance = around.tolerance;
  const Level& level = is_rough(stage) ? model.coarse : model;
  problem.surfels = level.surfels.data(), problem.paints = level.paints.data(), problem.probes = model.probes.data();
  problem.grid = level.grid(), put(level.shade_axis, problem.shade_axis);
  problem.sightings = sightings.data(), problem.sighting_count = int(sightings.size()), problem.depth = model.diameter;

  const int points = std::clamp(stage.points, 1, int(target.samples.size())), probes = std::min(stage.probes, int(model.probes.size()));
  const Pass pass{points, stage.steps, probes, std::max(stage.reach * target.radius, around.tolerance), stage.pull, stage.colour};
  loops.advance(problem, pass, contender.poses.data(), int(contender.poses.size()));
  for (Hypothesis& pose : contender.poses) {
    pose.score = score_of(pose.measures, weights);
    if (!std::isfinite(pose.score + centre_of(pose).norm())) pose.score = -INFINITY;
  }
}

Fit fit_of(const Hypothesis& found, const Model& model, const Target& target) {
  Fit fit{{}, found.measures, found.score};
  for (int row = 0; row < 3; ++row) {
    fit.pose[4 * row + 3] = target.centre[row];
    for (int column = 0; column < 3; ++column) {
      fit.pose[4 * row + column] = found.rotation[column][row];
      fit.pose[4 * row + 3] -= found.rotation[column][row] * (model.centre[column] + found.translation[column]);
    }
  }
  fit.pose[15] = 1;
  return fit;
}

}  // namespace

const std::vector<const PoseLoops*>& pose_instruction_sets() {
  static const std::vector<const PoseLoops*> supported = [] {
    std::vector<const PoseLoops*> sets;
#if defined(POINTUQ_AVX)
    if (runs_avx512()) sets.push_back(&kAvx512PoseLoops);
    if (__builtin_cpu_supports("avx2")) sets.push_back(&kAvx2PoseLoops);
#endif
    sets.push_back(&kPortablePoseLoops);
    return sets;
  }();
  return supported;
}

std::vector<Hypothesis> starts_all_round(const Model& model, const Target& target, int turns) {
  const std::array<Vector, 3> seen = axes_along(target.eye ? between(target.centre, target.eye->data()).unit() : Vector{0, 0, 1});
  std::vector<Hypothesis> starts;
  starts.reserve(model.viewpoints.size() * std::max(turns, 0));
  std::vector<std::array<Vector, 3>> facings;
  for (const Model::Viewpoint& viewpoint : model.viewpoints) facings.push_back(axes_along(viewpoint.towards));
  static const auto asides = [] {
    std::array<Vector, 101> spread;
    for (int i = 0; i < 101; ++i) spread[i] = on_sphere(i * 37 % 101, 101);
    return spread;
  }();
  for (int turn = 0; turn < turns; ++turn) {
    const float cosine = std::cos(kTurn * turn / turns), sine = std::sin(kTurn * turn / turns);
    const Vector a = seen[0] * cosine + seen[1] * sine, b = seen[1] * cosine - seen[0] * sine;
    for (const Model::Viewpoint& viewpoint : model.viewpoints) {
      const auto [u, v, w] = facings[starts.size() % facings.size()];
      Hypothesis& start = starts.emplace_back();
      put(a * u.x + b * v.x + seen[2] * w.x, start.rotation[0]);
      put(a * u.y + b * v.y + seen[2] * w.y, start.rotation[1]);
      put(a * u.z + b * v.z + seen[2] * w.z, start.rotation[2]);
      if (!target.eye) continue;
      // An object that looks smaller than this side of the model is partly hidden, and may be any part of it.
      const float slack = std::sqrt(std::max(viewpoint.radius * viewpoint.radius - target.radius * target.radius, 0.0f));
      const Vector aside = asides[starts.size() % asides.size()] * slack;
      put(viewpoint.middle + u * aside.x + v * aside.y, start.translation);
    }
  }
  return starts;
}

std::vector<Hypothesis> starts_at(const Model& model, const Target& target, const double* poses, int count) {
  std::vector<Hypothesis> starts(count);
  for (Hypothesis& start : starts) {
    for (int row = 0; row < 3; ++row) {
      double translation = -model.centre[row];
      for (int column = 0; column < 3; ++column) {
        start.rotation[row][column] = poses[4 * column + row];
        translation += poses[4 * column + row] * (target.centre[column] - poses[4 * column + 3]);
      }
      start.translation[row] = translation;
    }
    poses += 16;
  }
  return starts;
}

std::vector<std::vector<Fit>> race(std::vector<Contender> contenders, const std::vector<Stage>& stages, const Measures& weights, const PoseLoops& loops) {
  for (const Contender& each : contenders) {
    if (!(each.surroundings.tolerance > 0) || unsigned(each.team) > 1u << 16) throw std::invalid_argument("a contender needs a team, and a tolerance above 0");
  }
  for (const Stage& stage : stages) {
    for (Contender& each : contenders) advance(each, stage, weights, loops);
    if (stage.keep > 0) cut(contenders, stage);
  }
  std::vector<std::vector<Fit>> fits(contenders.size());
  for (size_t i = 0; i < fits.size(); ++i) {
    for (const Hypothesis& pose : contenders[i].poses) fits[i].push_back(fit_of(pose, *contenders[i].model, *contenders[i].target));
  }
  return fits;
}

std::vector<Fit> fit(const Model& model, const Target& target, const Surroundings& around, std::vector<Hypothesis> starts,
                     const std::vector<Stage>& stages, const Measures& weights, const PoseLoops& loops) {
  return race({{&model, &target, around, 0, std::move(starts)}}, stages, weights, loops)[0];
}

}  // namespace pointuq
