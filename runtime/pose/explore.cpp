// Rounds of alignment: what a pose scores, and which poses go on.
#include <algorithm>

#include "views.hpp"

namespace pointuq {
namespace {

float square(float value) { return value * value; }
float angle_between(const Rigid& a, const Rigid& b) { return degrees_of((a.x.dot(b.x) + a.y.dot(b.y) + a.z.dot(b.z) - 1) / 2); }
float shift_between(const Rigid& a, const Rigid& b, const View& view) { return (a * view.centre - b * view.centre).norm(); }

float difference(const Rigid& a, const Rigid& b, const View& view) {
  return std::max(angle_between(a, b), shift_between(a, b, view) / view.radius / kDegree);
}

// What a pose gains by agreeing with what the scan says of itself.
float bonus_of(const Aligning& aligning, const Rigid& pose) {
  const Rules& rules = aligning.rules;
  float bonus = 0;
  if (const auto& ups = aligning.ups) {
    bonus += rules.upright_bonus * std::exp(-square(degrees_of(pose.turned((*ups)[0]).dot((*ups)[1])) / rules.upright_angle));
  }
  if (const auto& still = aligning.still) {
    const float turn = angle_between(pose, *still) / rules.still_angle, shift = shift_between(pose, *still, aligning.view) / rules.still_shift;
    bonus += rules.still_bonus * std::exp(-square(turn) - square(shift));
  }
  return bonus;
}

Alignment advanced(const Aligning& aligning, const Round& round, Alignment each) {
  each.agreement = improve(aligning, round, each.pose);
  const Rules& rules = aligning.rules;
  const Agreement &found = each.agreement, &weights = rules.weights;
  // Of a conflict, the first few percent say the most: a handle is no more than that.
  const auto felt = [&](float share) { return std::sqrt(share + rules.noise_share) - std::sqrt(rules.noise_share); };
  each.conflict = -(weights.floating * felt(found.floating) + weights.beyond * felt(found.beyond) + weights.short_of * felt(found.short_of));
  each.loss = each.conflict - weights.clash * found.clash;
  each.score = weights.overlap * found.overlap + weights.detail * found.detail + weights.print * found.print - each.loss + bonus_of(aligning, each.pose);
  return each;
}

// Leaves the distinct ones that are worth going on with, best first.
void cut(const Aligning& aligning, const Round& round, Alignments& all) {
  all.erase(std::remove_if(all.begin(), all.end(), [](const Alignment& each) { return std::isnan(each.score); }), all.end());
  std::stable_sort(all.begin(), all.end(), [](const Alignment& a, const Alignment& b) { return a.score > b.score; });
  Alignments kept;
  for (const Alignment& each : all) {
    if (int(kept.size()) == round.keep || each.score < all[0].score - round.lag) break;
    const auto is_same = [&](const Alignment& other) { return difference(each.pose, other.pose, aligning.view) < aligning.rules.same_angle; };
    if (std::none_of(kept.begin(), kept.end(), is_same)) kept.push_back(each);
  }
  all = std::move(kept);
}

Alignments compared(const View& view, Alignments all) {
  for (Alignment& each : all) each.difference = difference(each.pose, all[0].pose, view);
  return all;
}

}  // namespace

Alignments align(const Aligning& aligning, const Round& round, Alignments starts) {
  for (Alignment& each : starts) each = advanced(aligning, round, each);
  if (round.keep) cut(aligning, round, starts);
  return compared(aligning.view, std::move(starts));
}

Alignments explore(const Aligning& aligning, const std::array<Round, 3>& rounds, Alignments starts, Vector axis, Vector through) {
  const auto& [glance, rough, fine] = rounds;
  const Rules& rules = aligning.rules;
  Alignments found = align(aligning, rough, std::move(starts));
  const auto spun = [&](float degrees) { return Alignment{Rigid::turn(axis * std::tan(degrees * kDegree / 2), through) * found.at(0).pose}; };
  for (int spin = 1; spin < rules.spins; ++spin) {
    // A glance shows whether the shape leaves this spin open.
    const Alignment glanced = advanced(aligning, glance, spun(360.0f * spin / rules.spins));
    if (glanced.conflict < found[0].conflict + glance.lag) found.push_back(advanced(aligning, rough, glanced));
  }
  cut(aligning, rough, found);
  found = align(aligning, fine, std::move(found));
  // Steps slide a round thing back to the best pose, so its neighbours are judged where they stand.
  Round standing = fine;
  standing.steps = 0;
  for (float degrees : {-rules.nudge, rules.nudge}) found.push_back(advanced(aligning, standing, spun(degrees)));
  return compared(aligning.view, std::move(found));
}

}  // namespace pointuq
