// What stands out from a support by its colour, although depth shows little or nothing of it.
#include <algorithm>
#include <cstring>

#include "numbering.hpp"
#include "scene.hpp"
#include "simd.hpp"

namespace pointuq::scene {
namespace {

constexpr int kTilesAcross = 26;
constexpr int kTileSamples = 4;     // along each side
constexpr int kMedianReach = 2;     // in tiles. Whatever is narrower than this cannot pass for the support
constexpr float kLevelTile = 0.5f;  // in clearances. A tile that lies higher on average is the top of a flat thing
constexpr int kBlackLevel = 24;     // added to each channel, as the hue of a dark pixel is mostly noise
constexpr int kBridge = 2;          // pixels, such as the glint on a spoon, that do not divide a blob

// Relative to the support's colour, so that exposure has no effect. Hue counts more, as a shadow hardly changes it.
struct Reference {
  int16_t colour, gain;

  static Reference of(int value, float scale = 1) { return {int16_t(value), int16_t(16 * kFull * scale / (value + kBlackLevel) + 0.5f)}; }
};

inline int16_t change(uint8_t value, int16_t colour, int16_t gain) { return int16_t(int16_t(value - colour) * gain) >> 4; }

inline uint8_t contrast(int16_t red, int16_t green, int16_t blue) {
  const int16_t sum = red + green + blue, hue = std::max(std::max(red, green), blue) - std::min(std::min(red, green), blue);
  const uint16_t lightness = uint16_t(std::max<int16_t>(sum, -sum) * 11) >> 5;
  return uint8_t(std::min<int16_t>(lightness + hue + (hue >> 1), 255));
}

bool is_level(int8_t relief, int clearances) { return std::abs(relief) < clearances * kClearance; }

// The support's colour in one tile of the image, and its mean contrast with itself there. Negative is no support.
using Tile = std::array<int16_t, 4>;

class SupportColours {
 public:
  const int side, rows, columns;

  explicit SupportColours(const ReliefImage& image)
      : side(std::max(image.width / kTilesAcross, 2 * kTileSamples)),
        rows((image.height + side - 1) / side),
        columns((image.width + side - 1) / side) {
    for (int tile = 0; tile < rows * columns; ++tile) tiles_.push_back(measure(image, tile / columns, tile % columns));
    // A median follows gradients and steps, and leaves out whatever is small.
    take_medians(columns, 1), take_medians(rows, columns);
  }

  const Tile& at(int row, int column) const { return tiles_[row * columns + column]; }

 private:
  Tile measure(const ReliefImage& image, int row, int column) const {
    const uint8_t* seen[kTileSamples * kTileSamples];
    int sums[3] = {}, relief = 0, count = 0, grain = 0;
    for (int i = 0; i < kTileSamples * kTileSamples; ++i) {
      const int y = std::min(row * side + (2 * (i / kTileSamples) + 1) * side / (2 * kTileSamples), image.height - 1);
      const int x = std::min(column * side + (2 * (i % kTileSamples) + 1) * side / (2 * kTileSamples), image.width - 1);
      const size_t pixel = size_t(y) * image.width + x;
      if (!is_level(image.relief[pixel], 1)) continue;
      seen[count++] = image.rgb + 3 * pixel, relief += image.relief[pixel];
      for (int channel = 0; channel < 3; ++channel) sums[channel] += image.rgb[3 * pixel + channel];
    }
    if (3 * count < kTileSamples * kTileSamples || relief > kLevelTile * kClearance * count) return {-1, -1, -1, -1};
    const Reference r = Reference::of(sums[0] / count), g = Reference::of(sums[1] / count), b = Reference::of(sums[2] / count);
    for (int i = 0; i < count; ++i) {
      grain += contrast(change(seen[i][0], r.colour, r.gain), change(seen[i][1], g.colour, g.gain), change(seen[i][2], b.colour, b.gain));
    }
    return {r.colour, g.colour, b.colour, int16_t(grain / count)};
  }

  // Along one axis, and for each channel alone.
  void take_medians(int length, int stride) {
    constexpr int kWindow = 2 * kMedianReach + 1;
    const std::vector<Tile> given = tiles_;
    for (int tile = 0; tile < int(given.size()); ++tile) {
      const int place = tile / stride % length;
      Tile sorted[kWindow];
      int count = 0;
      for (int step = -std::min(place, kMedianReach); step <= std::min(length - 1 - place, kMedianReach); ++step) {
        Tile next = given[tile + step * stride];
        if (next[0] < 0) continue;
        for (int i = 0; i < count; ++i) {
          for (int channel = 0; channel < 4; ++channel) {
            const int16_t a = sorted[i][channel], b = next[channel];
            sorted[i][channel] = std::min(a, b), next[channel] = std::max(a, b);
          }
        }
        sorted[count++] = next;
      }
      if (count > 0) tiles_[tile] = sorted[count / 2];
    }
  }

  std::vector<Tile> tiles_;
};

POINTUQ_SIMD void contrast_row(const uint8_t* __restrict rgb, const int16_t* __restrict colours, const int16_t* __restrict gains,
                               const uint8_t* __restrict floors, int width, uint8_t* __restrict contrasts) {
  for (int x = 0; x < width; ++x) {
    contrasts[x] = floors[x] | contrast(change(rgb[3 * x], colours[x], gains[x]), change(rgb[3 * x + 1], colours[width + x], gains[width + x]),
                                        change(rgb[3 * x + 2], colours[2 * width + x], gains[2 * width + x]));
  }
}

// Bernsen's threshold: a pixel stands out if it lies on the high side of a sharp step in contrast, or its contrast is
// great. A soft shadow has no such step, and the outline falls half way up it, so a thing is parted from its own shadow.
POINTUQ_SIMD void mark_row(const ReliefImage& image, const uint8_t* contrasts, int y, int reach, int8_t highest,
                           uint8_t* __restrict lows, uint8_t* __restrict highs, uint8_t* __restrict marks) {
  const int width = image.width, padded = width + 2 * reach;
  const uint8_t* own = &contrasts[size_t(y) * width];
  uint8_t *low = lows + padded, *high = highs + padded;
  std::memset(lows, 255, padded + width), std::memset(highs, 0, padded + width);
  for (int row = std::max(y - reach, 0); row <= std::min(y + reach, image.height - 1); ++row) {
    const uint8_t* other = own + ptrdiff_t(row - y) * width;
    for (int x = 0; x < width; ++x) lows[reach + x] = std::min(lows[reach + x], other[x]), highs[reach + x] = std::max(highs[reach + x], other[x]);
  }
  for (int shift = 0; shift <= 2 * reach; ++shift) {
    for (int x = 0; x < width; ++x) low[x] = std::min(low[x], lows[shift + x]), high[x] = std::max(high[x], highs[shift + x]);
  }
  const int8_t* relief = image.relief + size_t(y) * width;
  const int16_t* owners = image.owners + size_t(y) * width;
  for (int x = 0; x < width; ++x) {
    const uint8_t step = high[x] - low[x];
    const bool at_edge = (step > kEdge) & (uint8_t(own[x] - low[x]) > uint8_t((step >> 1) - (step >> 3))) & (own[x] > 3 * kEdge / 4);
    const bool is_strong = (own[x] > 3 * kEdge / 2) & (own[x] > uint8_t(high[x] >> 1));
    const bool is_free = (owners[x] < 0) & (relief[x] <= highest) & ((relief[x] > -2 * kClearance) | (relief[x] == kNoDepth));
    marks[x] = (at_edge | is_strong) & is_free;
  }
}

struct Run {
  int y, first, end;
};

std::vector<Run> runs_of(const std::vector<uint8_t>& marks, int height, int width) {
  std::vector<Run> runs;
  for (int y = 0; y < height; ++y) {
    const uint8_t *row = &marks[size_t(y) * width], *end = row + width, *next = row;
    while ((next = static_cast<const uint8_t*>(std::memchr(next, 1, end - next)))) {
      const uint8_t* first = next;
      next = std::find(first, end, 0);
      runs.push_back({y, int(first - row), int(next - row)});
    }
  }
  return runs;
}

// Each run's blob.
std::vector<int32_t> connect(const std::vector<Run>& runs) {
  DisjointSets sets(int(runs.size()));
  int cursors[kBridge + 2] = {};  // for each row above, its first run that may still reach the present one
  for (int i = 0; i < int(runs.size()); ++i) {
    const Run& run = runs[i];
    for (int up = 0; up <= kBridge + 1; ++up) {
      int& j = cursors[up];
      while (std::pair(runs[j].y, runs[j].end) < std::pair(run.y - up, run.first - kBridge)) ++j;
      for (int k = j; k < i && runs[k].y == run.y - up && runs[k].first <= run.end + kBridge; ++k) sets.join_roots(sets.root(i), sets.root(k));
    }
  }
  return std::move(sets).labels();
}

void describe_inside(const ReliefImage& image, const std::vector<Run>& runs, Blob& blob) {
  double x = 0, y = 0, xx = 0, xy = 0, yy = 0;
  int holes = 0, relief = 0;
  for (const Run& run : runs) {
    const double count = run.end - run.first, middle = (run.first + run.end - 1) / 2.0;
    x += count * middle, y += count * run.y, xx += count * (middle * middle + count * count / 12), xy += count * middle * run.y, yy += count * run.y * run.y;
    const int first = run.y * image.width + run.first, end = run.y * image.width + run.end;
    blob.pixels.resize(blob.pixels.size() + end - first), std::iota(blob.pixels.end() - (end - first), blob.pixels.end(), first);
    for (int pixel = first; pixel < end; ++pixel) holes += image.relief[pixel] == kNoDepth, relief += image.relief[pixel];
  }
  const Run& longest = *std::max_element(runs.begin(), runs.end(), [](Run a, Run b) { return a.end - a.first < b.end - b.first; });
  blob.inner_pixel = longest.y * image.width + (longest.first + longest.end) / 2;
  const double size = blob.pixels.size();
  xx = (xx - x * x / size) / size, xy = (xy - x * y / size) / size, yy = (yy - y * y / size) / size;
  blob.length = std::sqrt(12 * ((xx + yy) / 2 + std::hypot((xx - yy) / 2, xy)));
  blob.rise = (relief - holes * kNoDepth) / std::max(size - holes, 1.0) / kClearance, blob.holes = holes / size;
}

// What lies just outside a blob, from a step outwards at each pixel of its outline.
void describe_surroundings(const ReliefImage& image, const uint8_t* contrasts, const std::vector<uint8_t>& marks,
                           const std::vector<Run>& runs, int step, Blob& blob) {
  const int width = image.width;
  std::vector<int32_t> touched;
  float outline = 0, ring = 0, ring_holes = 0, edges = 0, sum = 0, squares = 0;
  const auto look = [&](int pixel, int stride, int room) {
    const int near = pixel + step * stride, far = near + step * stride;
    if (room >= 2 * step && marks[near]) return;
    ++outline;
    if (room >= 2 * step && image.owners[near] >= 0) return touched.push_back(image.owners[near]);
    if (room < 2 * step || (!is_level(image.relief[far], 3) && image.relief[far] != kNoDepth && image.owners[far] < 0)) return void(++blob.cut_off);
    const int inner = pixel - stride >= 0 && pixel - stride < image.height * width ? pixel - stride : pixel;
    const int inside = std::max(contrasts[pixel], contrasts[inner]);
    // Where the colour runs on, the blob is only the foot of a wall or the brink of a drop.
    if (4 * contrasts[near] > 3 * inside && !is_level(image.relief[near], 1)) return void(++blob.cut_off);
    blob.edge += inside - contrasts[near], ++edges;
    if (marks[far] || image.owners[far] >= 0) return;
    if (image.relief[far] == kNoDepth) return void(++ring_holes);
    const float relief = float(image.relief[far]) / kClearance;
    ++ring, sum += relief, squares += relief * relief;
  };
  for (const auto& [y, first, end] : runs) {
    look(y * width + first, -1, first), look(y * width + end - 1, 1, width - end);
    for (int pixel = y * width + first; pixel < y * width + end; ++pixel) {
      if (y == 0 || !marks[pixel - width]) look(pixel, -width, y);
      if (y == image.height - 1 || !marks[pixel + width]) look(pixel, width, image.height - 1 - y);
    }
  }
  outline = std::max(outline, 1.0f);
  while (!touched.empty()) {
    const int32_t owner = touched[0];
    const auto others = std::remove(touched.begin(), touched.end(), owner);
    if ((touched.end() - others) / outline > blob.contact) blob.contact = (touched.end() - others) / outline, blob.neighbour = owner;
    touched.erase(others, touched.end());
  }
  // With little of a ring to go by, the support's own level and noise stand in.
  constexpr float kPrior = 8, kUsualNoise = 0.4f;
  const float level = sum / (ring + kPrior);
  blob.rise -= level, blob.noise = std::sqrt((squares + kPrior * kUsualNoise * kUsualNoise) / (ring + kPrior) - level * level);
  blob.holes -= ring_holes / (ring + ring_holes + kPrior), blob.cut_off = (blob.cut_off + ring_holes / 2) / outline;
  blob.width = 2.5f * blob.pixels.size() / outline, blob.edge /= kFull * std::max(edges, 1.0f);
}

}  // namespace

std::vector<uint8_t> support_contrasts(ReliefImage image, float grain) {
  if (image.height < 1 || image.width < 1) throw std::invalid_argument("an image needs a pixel");
  const SupportColours support(image);
  const int width = image.width, side = support.side;
  std::vector<uint8_t> contrasts(size_t(image.height) * width), floors(width);
  std::vector<int16_t> colours(3 * width), gains(3 * width);
  for (int row = 0; row < support.rows; ++row) {
    for (int column = 0; column < support.columns; ++column) {
      const Tile& tile = support.at(row, column);
      const int first = column * side, count = std::min(side, width - first);
      for (int channel = 0; channel < 3; ++channel) {
        const Reference own = tile[0] < 0 ? Reference{0, 0} : Reference::of(tile[channel], kEdge / std::max<float>(kEdge, grain * tile[3]));
        std::fill_n(&colours[channel * width + first], count, own.colour), std::fill_n(&gains[channel * width + first], count, own.gain);
      }
      std::fill_n(&floors[first], count, tile[0] < 0 ? kEdge / 2 : 0);
    }
    for (size_t y = row * side; y < size_t(std::min((row + 1) * side, image.height)); ++y) {
      contrast_row(image.rgb + 3 * y * width, colours.data(), gains.data(), floors.data(), width, &contrasts[y * width]);
    }
  }
  return contrasts;
}

std::vector<Blob> find_blobs(ReliefImage image, const uint8_t* contrasts, BlobLimits limits) {
  const int height = image.height, width = image.width;
  if (height < 1 || width < 1 || limits.step < 1 || limits.step > 64) throw std::invalid_argument("an image needs a pixel, and a step 1 to 64");
  std::vector<uint8_t> marks(size_t(height) * width), lows(2 * (width + limits.step)), highs(lows.size());
  const int8_t highest = int8_t(std::min<float>(limits.relief * kClearance, kUnclaimed - 1));
  for (int y = 0; y < height; ++y) mark_row(image, contrasts, y, limits.step, highest, lows.data(), highs.data(), &marks[size_t(y) * width]);

  const std::vector<Run> runs = runs_of(marks, height, width);
  const std::vector<int32_t> labels = connect(runs);
  std::vector<int32_t> sizes(runs.size()), numbers(runs.size(), -1);
  for (size_t i = 0; i < runs.size(); ++i) sizes[labels[i]] += runs[i].end - runs[i].first;
  std::vector<std::vector<Run>> members;
  for (size_t i = 0; i < runs.size(); ++i) {
    if (sizes[labels[i]] < limits.fewest_pixels) continue;
    if (numbers[labels[i]] < 0) numbers[labels[i]] = int32_t(members.size()), members.emplace_back();
    members[numbers[labels[i]]].push_back(runs[i]);
  }
  std::vector<Blob> blobs(members.size());
  for (size_t i = 0; i < blobs.size(); ++i) {
    describe_inside(image, members[i], blobs[i]), describe_surroundings(image, contrasts, marks, members[i], limits.step, blobs[i]);
  }
  return blobs;
}

}  // namespace pointuq::scene
