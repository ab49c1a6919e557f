// The forward pass of training/encoders/patchnet.py and of AAE, as export/folding.py leaves them.
#include "patchnet.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "../kernels.hpp"
#include "../parallel.hpp"
#include "../simd.hpp"
#include "../vector.hpp"

namespace pointuq {
namespace {

POINTUQ_SIMD void rectify(std::vector<float>& values) {
  for (float& value : values) value = value > 0 ? value : 0;
}

Table relu(Table x) { return rectify(x.values), std::move(x); }

POINTUQ_SIMD void add(float* __restrict sums, const float* values, size_t count, float share = 1) {
  for (size_t i = 0; i < count; ++i) sums[i] += share * values[i];
}

Table unit(Table x) {
  for (int row = 0; row < x.rows; ++row) {
    const float length = std::sqrt(std::inner_product(x[row], x[row] + x.width, x[row], 0.0f));
    for (int i = 0; i < x.width; ++i) x[row][i] /= std::max(length, 1e-12f);
  }
  return x;
}

Table side_by_side(const std::vector<Table>& parts) {
  Table joined(parts[0].rows, 0);
  for (const Table& part : parts) joined.width += part.width;
  for (int row = 0; row < joined.rows; ++row) {
    for (const Table& part : parts) joined.values.insert(joined.values.end(), part[row], part[row] + part.width);
  }
  return joined;
}

// The maxima and then the means of a level, whose values are not negative.
POINTUQ_SIMD std::vector<float> pooled(const Table& level) {
  std::vector<float> both(2 * level.width);
  float *__restrict most = both.data(), *__restrict mean = most + level.width;
  for (int row = 0; row < level.rows; ++row) {
    const float* values = level[row];
    for (int i = 0; i < level.width; ++i) most[i] = most[i] > values[i] ? most[i] : values[i], mean[i] += values[i];
  }
  for (int i = 0; i < level.width; ++i) mean[i] /= level.rows;
  return both;
}

struct Pass {
  const PatchNet& net;
  const Loops& loops;

  const Layer& layer(const std::string& name) const { return net.layers.at(name); }
  Table through(const std::string& name, const Table& x) const { return layer(name)(x, loops); }

  Table group(const std::string& name, const Table& below, const float* points, Grouped::Level level) const {
    if (level.size < 1 || level.size > below.rows || level.k < 1) throw std::invalid_argument("the levels are not nested");
    check_rows(level.neighbours, size_t(level.size) * level.k, below.rows);
    Table offered = layer(name + "position")(points, below.rows, 3, loops);
    Table joined = layer(name + "centre")(points, level.size, 3, loops);
    if (offered.width != joined.width) throw std::invalid_argument("the layers do not fit together");
    layer(name + "feature").add_to(offered, below[0], below.width, loops);
    layer(name + "own").add_to(joined, below[0], below.width, loops);
    loops.add_maxima(offered[0], offered.width, level.neighbours, level.size, level.k, joined[0]);
    joined = relu(std::move(joined));
    Table refined = through(name + "refine_1", relu(through(name + "refine_0", joined)));
    if (refined.width != joined.width) throw std::invalid_argument("the layers do not fit together");
    add(refined[0], joined[0], joined.values.size());
    return relu(std::move(refined));
  }

  std::vector<std::vector<float>> pooled_levels(const Grouped& objects, size_t object) const {
    const float* points = objects.centres + object * objects.size * 3;
    const float* patches = objects.patches + object * objects.size * kPatchWidth;
    Table level = relu(through("patches_1", relu(layer("patches_0")(patches, objects.size, kPatchWidth, loops))));
    std::vector<std::vector<float>> levels = {pooled(level)};
    for (Grouped::Level next : objects.levels) {
      next.neighbours += object * next.size * next.k;
      level = group("level_" + std::to_string(levels.size()) + "_", level, points, next);
      levels.push_back(pooled(level));
    }
    return levels;
  }

  // AAE: the main feature asks, and it and each level answer.
  Table enhanced(const Table& main, const std::vector<Table>& levels) const {
    Table tokens = main;
    for (size_t i = 0; i < levels.size(); ++i) {
      const Table token = through("token_" + std::to_string(i), levels[i]);
      if (token.width != main.width) throw std::invalid_argument("the layers do not fit together");
      tokens.values.insert(tokens.values.end(), token.values.begin(), token.values.end()), tokens.rows += token.rows;
    }
    const Table queries = through("query", main), keys = through("key", tokens), values = through("value", tokens);
    const int width = queries.width, span = width / net.heads;
    if (keys.width != width || values.width != width || width % net.heads) throw std::invalid_argument("the heads do not fit");
    Table fused(main.rows, width);
    std::vector<float> shares(levels.size() + 1);
    for (int row = 0; row < main.rows; ++row) {
      for (int head = 0; head < width; head += span) {
        for (size_t i = 0; i < shares.size(); ++i) {
          const float* key = keys[i * main.rows + row] + head;
          shares[i] = std::inner_product(key, key + span, queries[row] + head, 0.0f) / std::sqrt(float(span));
        }
        const float most = *std::max_element(shares.begin(), shares.end());
        float total = 0;
        for (float& share : shares) total += share = std::exp(share - most);
        for (size_t i = 0; i < shares.size(); ++i) add(fused[row] + head, values[i * main.rows + row] + head, span, shares[i] / total);
      }
    }
    Table features = through("out", fused);
    if (features.width != main.width) throw std::invalid_argument("the layers do not fit together");
    add(features[0], main[0], main.values.size());
    return features;
  }
};

}  // namespace

Embeddings PatchNet::run(const Grouped& objects, int threads, const Loops& loops) const {
  if (objects.count < 1 || objects.size < 1 || heads < 1) throw std::invalid_argument("an object, a centre and a head are needed");
  const Pass pass = {*this, loops};
  std::vector<std::vector<std::vector<float>>> each(objects.count);
  in_parallel(each.size(), threads, [&](size_t object) { each[object] = pass.pooled_levels(objects, object); });

  // Most weights lie in what follows, so all objects share one reading of them.
  std::vector<Table> levels;
  for (size_t level = 0; level < each[0].size(); ++level) {
    Table& table = levels.emplace_back(objects.count, each[0][level].size());
    for (int row = 0; row < table.rows; ++row) std::copy_n(each[row][level].begin(), table.width, table[row]);
  }
  const Table all = side_by_side(levels), main = relu(pass.through("main_1", relu(pass.through("main_0", all))));
  return {unit(pass.enhanced(main, levels)), unit(pass.through("descriptor", side_by_side({all, main})))};
}

}  // namespace pointuq
