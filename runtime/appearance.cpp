// The colour and outline cues. A change to the colour's numbers needs a new VERSION in colour.py.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "nth_least.hpp"
#include "objects.hpp"

namespace pointuq {
namespace {

using Rows = std::vector<int32_t>;

Rows thinned(Rows rows, size_t most) {
  const size_t step = rows.size() / most + 1, count = (rows.size() + step - 1) / step;
  for (size_t i = 0; i < count; ++i) rows[i] = rows[i * step];
  rows.resize(count);
  return rows;
}

Rows pixels_of(const Crop& crop) {
  Rows pixels(size_t(crop.height) * crop.width);
  size_t count = 0;
  for (size_t at = 0; at < pixels.size(); ++at) pixels[count] = at, count += crop.mask[at];
  pixels.resize(count);
  return pixels;
}

// The outermost pixels are mixed with what lies behind.
Rows without_rim(const Crop& crop) {
  const int width = crop.width;
  const bool* in = crop.mask;
  Rows inner(size_t(crop.height) * width);
  size_t count = 0;
  for (int row = 1; row < crop.height - 1; ++row) {
    for (int at = row * width + 1; at < (row + 1) * width - 1; ++at) {
      inner[count] = at, count += in[at] & in[at - 1] & in[at + 1] & in[at - width] & in[at + width];
    }
  }
  if (4 * count <= std::accumulate(in, in + inner.size(), size_t(0))) return pixels_of(crop);
  inner.resize(count);
  return inner;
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

// A crop has the pixels without depth too, which on dark or shiny things are many.
void describe_colour(const Object& object, const Rows& hash_order, float* cue) {
  constexpr size_t kMostPixels = 512;
  if (object.crop.mask) {
    const Rows pixels = thinned(without_rim(object.crop), kMostPixels);
    if (!pixels.empty()) colour_histogram(object.crop.pixels, pixels, cue);
  } else if (object.rgb) {
    const Rows rows(hash_order.begin(), hash_order.begin() + std::min(kMostPixels, hash_order.size()));
    const auto all_are = [&](uint8_t level) {
      return std::all_of(rows.begin(), rows.end(), [&](size_t row) {
        return std::count(object.rgb + 3 * row, object.rgb + 3 * row + 3, level) == 3;
      });
    };
    // Many files have a field for colour that the sensor left black or white.
    if (!all_are(0) && !all_are(255)) colour_histogram(object.rgb, rows, cue);
  }
}

// How a mask is spread along its length, whatever its size and its turn in the image. A fork, a spoon and a pen lie
// flat, and a depth camera sees little of any of them. Their outlines still differ.
void describe_outline(const Crop& crop, float* cue) {
  constexpr int kBins = kOutlineWidth - 3, kMostPixels = 1024;
  constexpr double kReach = 2.2;  // in standard deviations along the mask: an even bar ends at 1.73
  constexpr double kScale = 0.25;  // of the measures beside a constant one, so that angles follow distances
  Rows pixels = pixels_of(crop);
  const double area = pixels.size();
  if (area == 0) return;
  pixels = thinned(std::move(pixels), kMostPixels);

  const size_t count = pixels.size();
  std::vector<double> xs(count), ys(count);
  for (size_t i = 0; i < count; ++i) xs[i] = pixels[i] % crop.width, ys[i] = pixels[i] / crop.width;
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
  measures[kBins + 1] = kScale * 2 * std::log(area / (12 * std::sqrt(longer * shorter)));
  measures[kBins + 2] = 1;
  write_unit(measures, cue);
}

}  // namespace pointuq
