// The cues of colour, outline and breadth. A change to their numbers needs a new VERSION in colour.py.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <string_view>

#include "nth_least.hpp"
#include "objects.hpp"

namespace pointuq {
namespace {

using Rows = std::vector<int32_t>;

// Some of a crop's pixels.
struct Silhouette {
  std::vector<uint8_t> in;
  int height, width, area;

  Silhouette(std::vector<uint8_t> flags, const Crop& crop)
      : in(std::move(flags)), height(crop.height), width(crop.width), area(std::accumulate(in.begin(), in.end(), 0)) {}

  // Those on a square lattice, of which it holds about `most`.
  Rows sampled(int most) const {
    const double step = std::sqrt(std::max(double(area) / most, 1.0));
    Rows columns, pixels;
    for (double column = step / 2; column < width; column += step) columns.push_back(int(column));
    pixels.resize(columns.size() * size_t(height / step + 2));
    size_t count = 0;
    for (double row = step / 2; row < height; row += step) {
      for (int column : columns) count += in[pixels[count] = int(row) * width + column];
    }
    pixels.resize(count);
    return pixels;
  }

  // The outermost pixels are mixed with what lies behind.
  Rows sampled_without_rim(int most) const {
    const Rows pixels = sampled(most);
    Rows inner;
    std::copy_if(pixels.begin(), pixels.end(), std::back_inserter(inner), [&](int at) {
      return at >= width && at + width < height * width && in[at - 1] & in[at + 1] & in[at - width] & in[at + width];
    });
    return 4 * inner.size() > pixels.size() ? inner : pixels;
  }
};

// With the pixels that the mask surrounds, along their row and their column. A segmenter leaves holes and notches
// where a thing gleams or has its table's colour, and a mask that was drawn for teaching has none.
Silhouette filled(const Crop& crop) {
  const size_t width = crop.width;
  const auto* mask = reinterpret_cast<const uint8_t*>(crop.mask);
  std::vector<uint8_t> in(mask, mask + crop.height * width), below(width);
  for (int row = 1; row < crop.height; ++row) {
    uint8_t* line = &in[row * width];
    std::transform(line, line + width, line - width, line, std::bit_or());
  }
  for (int row = crop.height - 1; row >= 0; --row) {
    const uint8_t* own = mask + row * width;
    uint8_t* line = &in[row * width];
    std::transform(own, own + width, below.data(), below.data(), std::bit_or());
    std::transform(line, line + width, below.data(), line, std::bit_and());
    const std::string_view text(reinterpret_cast<const char*>(own), width);
    std::fill(line, line + std::min(text.find(1), width), 0), std::fill(line + (text.rfind(1) + 1), line + width, 0);
  }
  return {std::move(in), crop};
}

// A place from 0 to 1 is shared between the two nearest of some evenly spaced bins.
struct SoftBin {
  int first;
  std::array<double, 2> shares;

  SoftBin(double place, int bins) {
    place = std::clamp(place, 0.0, 1.0) * (bins - 1);
    first = std::min(int(place), bins - 2);
    shares = {1 - (place - first), place - first};
  }
};

template <size_t Width>
void write_unit(const std::array<double, Width>& values, float* cue) {
  const double length = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  for (double value : values) *cue++ = value / length;
}

}  // namespace

// In log RGB a camera's gains are a shift. The object's own near-grey pixels say how far its chroma has shifted, and
// its brightness is partly levelled, so black still differs from white.
void colour_histogram(const uint8_t* rgb, const Rows& rows, float* cue) {
  constexpr int kChromaBins = 9, kBrightnessBins = 5;
  constexpr double kBlackLevel = 12;  // added before the log, as the chroma of a dark pixel is mostly noise
  constexpr double kGreyReach = 0.3, kChromaGain = 1.2;    // in log chroma, and its inverse
  constexpr double kWhiteBalance = 0.9, kLevelling = 0.5;  // the shares of the shifts that are undone
  constexpr float kPower = 0.4f;  // a small patch of colour, such as a pen's cap, counts for more than its area
  static const std::array<double, 256> logs = [] {
    std::array<double, 256> table;
    for (int value = 0; value < 256; ++value) table[value] = std::log(value + kBlackLevel);
    return table;
  }();
  const double darkest = logs[10], brightest = logs[255];

  const size_t count = rows.size();
  std::vector<double> reds(count), yellows(count), brightnesses(count);
  double red_shift = 0, yellow_shift = 0, greys = 0.05 * count;
  for (size_t i = 0; i < count; ++i) {
    const uint8_t* pixel = rgb + 3 * size_t(rows[i]);
    const double r = logs[pixel[0]], g = logs[pixel[1]], b = logs[pixel[2]];
    const double red = reds[i] = r - g, yellow = yellows[i] = 0.435 * (r + g - 2 * b);
    brightnesses[i] = (r + g + b) / 3;
    const double greyness = std::exp(float(brightnesses[i] - 5 - (red * red + yellow * yellow) / (kGreyReach * kGreyReach)));
    red_shift += greyness * red, yellow_shift += greyness * yellow, greys += greyness;
  }
  red_shift *= kWhiteBalance / greys, yellow_shift *= kWhiteBalance / greys;
  std::vector<double> reordered = brightnesses;
  const double black = darkest + kLevelling * (nth_least(reordered, 4 * count / 5) - (brightest - 0.5));

  const auto squashed = [](double chroma) { return 1 / (1.0 + std::exp(float(-2 * kChromaGain * chroma))); };
  std::array<double, kColourWidth> counts = {};
  for (size_t i = 0; i < count; ++i) {
    const SoftBin a(squashed(reds[i] - red_shift), kChromaBins), b(squashed(yellows[i] - yellow_shift), kChromaBins);
    const SoftBin c((brightnesses[i] - black) / (brightest - darkest), kBrightnessBins);
    for (int x : {0, 1}) {
      for (int y : {0, 1}) {
        double* bins = &counts[((a.first + x) * kChromaBins + b.first + y) * kBrightnessBins + c.first];
        for (int z : {0, 1}) bins[z] += a.shares[x] * b.shares[y] * c.shares[z];
      }
    }
  }
  for (double& each : counts) each = each > 0 ? std::pow(float(each), kPower) : 0;
  write_unit(counts, cue);
}

namespace {

constexpr int kColoured = 512;  // points or pixels

void describe_points(const uint8_t* rgb, const Rows& hash_order, float* cue) {
  const Rows rows(hash_order.begin(), hash_order.begin() + std::min<size_t>(kColoured, hash_order.size()));
  const auto all_are = [&](uint8_t level) {
    return std::all_of(rows.begin(), rows.end(), [&](size_t row) { return std::count(rgb + 3 * row, rgb + 3 * row + 3, level) == 3; });
  };
  // Many files have a field for colour that the sensor left black or white.
  if (!all_are(0) && !all_are(255)) colour_histogram(rgb, rows, cue);
}

// How a mask is spread along its length, whatever its size and its turn in the image. A fork, a spoon and a pen lie
// flat, and a depth camera sees little of any of them. Their outlines still differ.
// Gives its breadth in pixels: the geometric mean of its narrower spread and of the root of its area.
double describe_outline(const Silhouette& shape, const Rows& pixels, float* cue) {
  constexpr int kBins = kOutlineWidth - 3;
  constexpr double kReach = 2.2;  // in standard deviations along the mask: an even bar ends at 1.73
  constexpr double kScale = 0.25;  // of the measures beside a constant one, so that angles follow distances
  const size_t count = pixels.size();
  std::vector<double> xs(count), ys(count);
  for (size_t i = 0; i < count; ++i) xs[i] = pixels[i] % shape.width, ys[i] = pixels[i] / shape.width;
  for (std::vector<double>* places : {&xs, &ys}) {
    const double mean = std::accumulate(places->begin(), places->end(), 0.0) / count;
    for (double& place : *places) place -= mean;
  }
  double xx = 0, xy = 0, yy = 0;
  for (size_t i = 0; i < count; ++i) xx += xs[i] * xs[i], xy += xs[i] * ys[i], yy += ys[i] * ys[i];
  const double mean = (xx + yy) / (2 * count) + 1.0 / 12, apart = std::hypot((xx - yy) / 2, xy) / count;
  const double longer = mean + apart, shorter = mean - apart, angle = std::atan2(2 * xy, xx - yy) / 2;

  const double cosine = std::cos(angle), sine = std::sin(angle);
  std::vector<double> along(count);
  double skew = 0;
  for (size_t i = 0; i < count; ++i) along[i] = cosine * xs[i] + sine * ys[i], skew += along[i] * along[i] * along[i];
  const double per_pixel = std::copysign(0.5 / (kReach * std::sqrt(longer)), skew);

  std::array<double, kOutlineWidth> measures = {};
  for (double place : along) {
    const SoftBin bin(0.5 + per_pixel * place, kBins);
    for (int side : {0, 1}) measures[bin.first + side] += bin.shares[side];
  }
  for (int i = 0; i < kBins; ++i) measures[i] = std::sqrt(measures[i] / count);
  const double level = std::accumulate(measures.begin(), measures.end(), 0.0) / kBins;
  for (int i = 0; i < kBins; ++i) measures[i] = kScale * 4 * (measures[i] - level);
  measures[kBins] = kScale * (std::log(longer / shorter) / 2 - 1);
  measures[kBins + 1] = kScale * 2 * std::log(shape.area / (12 * std::sqrt(longer * shorter)));
  measures[kBins + 2] = 1;
  write_unit(measures, cue);
  return std::pow(shorter * shape.area, 0.25);
}

// The image measures a thin, dark or shiny thing better than its few points do. Its log is an angle, so that the
// distance between two of these unit vectors follows the ratio of their breadths.
void describe_breadth(const Object& object, const Rows& hash_order, double pixels, float* cue) {
  constexpr double kTurn = 0.5;  // radians for each unit of the log: half a turn is a ratio of 500
  std::vector<double> depths(std::min<size_t>(hash_order.size(), 64));
  for (size_t i = 0; i < depths.size(); ++i) depths[i] = object.points[3 * size_t(hash_order[i]) + 2];
  const double metres = depths.empty() ? 0 : pixels * object.crop.pitch * nth_least(depths, depths.size() / 2);
  if (metres > 0) cue[0] = std::cos(kTurn * std::log(metres)), cue[1] = std::sin(kTurn * std::log(metres));
}

}  // namespace

// A crop has the pixels without depth too, which on dark or shiny things are many.
void describe_appearance(const Object& object, const Rows& hash_order, float* colour, float* outline, float* breadth) {
  constexpr int kOutlined = 1024;
  constexpr double kMostFilled = 1.5;  // times the area. More is a real hole, or another object in front
  const Crop& crop = object.crop;
  if (!crop.mask) return object.rgb ? describe_points(object.rgb, hash_order, colour) : void();
  const Silhouette own({crop.mask, crop.mask + crop.height * crop.width}, crop), whole = filled(crop);
  const Rows coloured = (whole.area > kMostFilled * own.area ? own : whole).sampled_without_rim(kColoured);
  if (!coloured.empty()) colour_histogram(crop.pixels, coloured, colour);
  if (const Rows pixels = whole.sampled(kOutlined); !pixels.empty()) {
    describe_breadth(object, hash_order, describe_outline(whole, pixels, outline), breadth);
  }
}

}  // namespace pointuq
