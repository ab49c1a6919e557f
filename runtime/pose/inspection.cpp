// A close look at the one pose that a search has chosen, to tell the model's own object from a stranger of its shape.
//
// A search that tries every flip of a box finds one in which light faces lie on light faces, and a lamp shades all
// bowls alike. So the colours that the normals explain are taken out of both sides, and what is left is print.
#include <algorithm>

#include "least_squares.hpp"
#include "pose.hpp"

namespace pointuq {
namespace {

constexpr float kAstray = 3;         // tolerances
constexpr float kPlainness = 0.05f;  // colours that deviate less than this are noise, and no print
constexpr float kGrey = 0.2f;        // hues weaker than this are mostly the white balance
constexpr Vector kChannels{0.6f, 1, 1}, kHues{0, 1, 1};  // lightness counts for less, as it changes with the light

// Weighted sums of the products of the object's colours and the model's.
struct Products {
  float own = 0, model = 0, both = 0;

  void add(Vector a, Vector b, float weight) { own += weight * a.dot(a), model += weight * b.dot(b), both += weight * a.dot(b); }
  float cosine(float floor) const { return both / std::sqrt((own + floor) * (model + floor)); }
};

}  // namespace

Inspection inspect(const Model& model, const Target& target, const double* p, float tolerance) {
  const auto turned_back = [&](auto x, auto y, auto z) {
    return Place{p[0] * x + p[4] * y + p[8] * z, p[1] * x + p[5] * y + p[9] * z, p[2] * x + p[6] * y + p[10] * z};
  };
  const auto turned = [&](const float* v) { return between({}, turned_back(v[0], v[1], v[2]).data()); };
  const Vector middle = between(model.centre, turned_back(target.centre[0] - p[3], target.centre[1] - p[7], target.centre[2] - p[11]).data());
  const bool coloured = !model.paints.empty() && !target.paints.empty();

  LeastSquares<4, Vector> own_shading, model_shading;
  Products colours, hues;
  float astray = 0, total = 1e-3f;
  for (size_t i = 0; i < target.samples.size(); ++i) {
    const Vector point = middle + turned(target.samples[i].point), normal = turned(target.samples[i].normal);
    const int row = model.nearest(point, normal);
    const Vector offset = point - vector_of(model.surfels[row].point), facing = vector_of(model.surfels[row].normal);
    const float height = offset.dot(facing), disc = 1.5f * model.cell * model.cell;
    const float gap = std::max(offset.dot(offset) - disc, height * height) / (tolerance * tolerance);
    astray += gap > kAstray * kAstray;
    const float weight = std::max(1 - gap / 4, 0.0f) * std::clamp(2.5f * facing.dot(normal) - 1, 0.0f, 1.0f);
    if (!coloured || weight == 0) continue;
    const Vector own = vector_of(target.paints[i].colour) * kChannels, theirs = vector_of(model.paints[row].colour) * kChannels;
    own_shading.add({1, normal.x, normal.y, normal.z}, own, weight), model_shading.add({1, normal.x, normal.y, normal.z}, theirs, weight);
    colours.add(own, theirs, weight), hues.add(own * kHues, theirs * kHues, weight), total += weight;
  }

  // The products of two fits' residuals are those of their values, less each solution times the other's right side.
  const float damping = 1e-3f * total;
  const auto own = own_shading.solved({1e-6f, damping, damping, damping}), theirs = model_shading.solved({1e-6f, damping, damping, damping});
  for (int i = 0; i < 4; ++i) {
    colours.own -= own[i].dot(own_shading.right[i]), colours.model -= theirs[i].dot(model_shading.right[i]);
    colours.both -= own[i].dot(model_shading.right[i]);
  }
  const auto about_mean = [&](float squares, const auto& sums) { return squares - sums.right[0].dot(sums.right[0] * kHues) / total; };
  return {astray / target.samples.size(), colours.cosine(total * kPlainness * kPlainness),
          std::sqrt(std::max({colours.own, colours.model, 0.0f}) / total), hues.cosine(total * kGrey * kGrey),
          std::sqrt(std::max({about_mean(hues.own, own_shading), about_mean(hues.model, model_shading), 0.0f}) / total)};
}

}  // namespace pointuq
