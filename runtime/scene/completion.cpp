// The pixels that are a segment's own, although depth left them out: the floor of a bowl, and what returned none.
#include <algorithm>

#include "cloud.hpp"
#include "colour.hpp"
#include "returns.hpp"
#include "scene.hpp"
#include "simd.hpp"

namespace pointuq::scene {
namespace {

constexpr int kSwatches = 32;
constexpr float kLeastContrast = 0.12f, kDeepestShadow = 0.75f;
// A pixel's colour must be at least this share as far from the surroundings' as from the object's own. A side that
// returned no depth may have another colour, but a sensor's shadow beside the object has no depth either.
constexpr float kLead = 0.55f;
// In clearances. An enclosed floor is entered from a rim this low, and is the object's if it rises this much on average.
constexpr float kLowRim = 4, kRaisedFloor = 0.45f;
constexpr float kFootSlack = 0.003f;  // metres beyond a footprint, for the lowest part of a sloping side
constexpr int kFootProbes = 256;

struct Swatches {
  float light[kSwatches], red[kSwatches], yellow[kSwatches];

  void set(int i, Vector colour) { light[i] = colour.x, red[i] = colour.y, yellow[i] = colour.z; }

  // Squared, to each swatch in a light as dim as `dimmest`.
  std::array<float, kSwatches> distances(Vector colour, float dimmest) const {
    std::array<float, kSwatches> squares;
    for (int i = 0; i < kSwatches; ++i) {
      const float lighter = std::max(std::max(colour.x - light[i], dimmest * light[i] - colour.x), 0.0f);
      const Vector step{lighter, colour.y - red[i], colour.z - yellow[i]};
      squares[i] = step.dot(step);
    }
    return squares;
  }
};

POINTUQ_SIMD bool is_like(const Swatches& own, const Swatches& around, Vector colour) {
  const auto outside = around.distances(colour, kDeepestShadow);
  const auto is_usual = [&](float limit) {
    int near = 0;
    for (float square : outside) near += square < limit;
    return near > 1;  // One swatch may have fallen on the object itself.
  };
  if (is_usual(kLeastContrast * kLeastContrast)) return false;
  const auto inside = own.distances(colour, 1);
  return !is_usual(kLead * kLead * *std::min_element(inside.begin(), inside.end()));
}

// Whether a pixel's colour is a segment's own or that of a rectangle round it. Each colour is judged once.
class Palette {
 public:
  Palette(const ReliefImage& image, const int32_t* seeds, int count, int top, int bottom, int left, int right) : rgb_(image.rgb) {
    for (int i = 0; i < kSwatches; ++i) {
      own_.set(i, colour_at(seeds[int64_t(2 * i + 1) * count / (2 * kSwatches)]));
      const int step = 2 * (i / 4) + 1, side = i % 4;
      const int row = side == 0 ? top : side == 1 ? bottom : top + step * (bottom - top) / (kSwatches / 2);
      const int column = side == 2 ? left : side == 3 ? right : left + step * (right - left) / (kSwatches / 2);
      around_.set(i, colour_at(size_t(row) * image.width + column));
    }
  }

  bool holds(size_t pixel) {
    const uint8_t* rgb = rgb_ + 3 * pixel;
    int8_t& verdict = verdicts_[(rgb[0] >> 3) << 10 | (rgb[1] >> 3) << 5 | rgb[2] >> 3];
    if (!verdict) verdict = is_like(own_, around_, colour_at(pixel)) ? 1 : -1;
    return verdict > 0;
  }

 private:
  Vector colour_at(size_t pixel) const { return opponent_colour(rgb_[3 * pixel], rgb_[3 * pixel + 1], rgb_[3 * pixel + 2], 1); }

  const uint8_t* rgb_;
  Swatches own_, around_;
  std::array<int8_t, 1 << 15> verdicts_{};
};

struct Span {
  int first = INT32_MAX, last = -1;

  void add(int place) { first = std::min(first, place), last = std::max(last, place); }
  bool holds(int place) const { return (first < place) & (place < last); }
};

struct Pixel {
  int y, x;
};

// The seeds that lie at the image's edge, or beside a pixel that is not theirs.
std::vector<Pixel> rim_of(const ReliefImage& image, const int32_t* seeds, int count) {
  const int width = image.width, own = image.owners[seeds[0]];
  std::vector<Pixel> rim, line(width + 1);
  for (const int32_t *next = seeds, *end = seeds + count; next != end;) {
    const int y = *next / width, first = y * width;
    const int up = y > 0 ? width : 0, down = y < image.height - 1 ? width : 0;
    Pixel* last = line.data();
    for (const int32_t* stop = std::min(end, next + width); next != stop && *next < first + width; ++next) {
      const int x = *next - first, left = x > 0, right = x < width - 1;
      const int16_t* at = image.owners + *next;
      *last = {y, x}, last += ((at[-left] ^ own) | (at[right] ^ own) | (at[-up] ^ own) | (at[down] ^ own) | !(left & right & !!up & !!down)) != 0;
    }
    rim.insert(rim.end(), line.data(), last);
  }
  return rim;
}

// Those that have a neighbour whose relief passes the test. A flood need start nowhere else, and this takes no branch.
template <class Test>
std::vector<Pixel> beside(const ReliefImage& image, std::vector<Pixel> pixels, Test test) {
  size_t kept = 0;
  for (const auto [y, x] : pixels) {
    const int8_t* at = image.relief + y * image.width + x;
    pixels[kept] = {y, x};
    kept += test(*at, at[-(x > 0)]) | test(*at, at[x < image.width - 1]) | test(*at, at[-(y > 0) * image.width]) | test(*at, at[(y < image.height - 1) * image.width]);
  }
  pixels.resize(kept);
  return pixels;
}

}  // namespace

Completed complete(ReliefImage image, const double* points, const double* placing, const int32_t* seeds, int seed_count, int margin) {
  const int height = image.height, width = image.width;
  check_rows(seeds, seed_count, height * width);
  if (seed_count < 1 || margin < 0 || !std::is_sorted(seeds, seeds + seed_count)) {
    throw std::invalid_argument("a flood needs seeds in order, and a margin that is not negative");
  }
  int16_t* owners = image.owners;
  const int16_t own = owners[seeds[0]];
  if (own < 0) throw std::invalid_argument("the seeds must have an owner");
  std::vector<Span> of_row(height), of_column(width);
  std::vector<Pixel> rim = rim_of(image, seeds, seed_count);
  Span down, across;
  for (const auto [y, x] : rim) of_row[y].add(x), of_column[x].add(y), down.add(y), across.add(x);
  if (rim.empty()) throw std::invalid_argument("the seeds must be all of a segment");
  margin = std::min(margin, height + width);
  const int top = std::max(down.first - margin, 0), bottom = std::min(down.last + margin, height - 1);
  const int left = std::max(across.first - margin, 0), right = std::min(across.last + margin, width - 1);
  // Appends the free pixels that `takes` accepts and that can be reached through such.
  const auto flood = [&](std::vector<Pixel>& pixels, auto takes) {
    for (size_t i = 0; i < pixels.size(); ++i) {
      const auto [y, x] = pixels[i];
      const auto visit = [&](bool is_inside, Pixel next) {
        const int pixel = next.y * width + next.x;
        if (is_inside && owners[pixel] < 0 && takes(next, pixel)) owners[pixel] = own, pixels.push_back(next);
      };
      visit(x > left, {y, x - 1}), visit(x < right, {y, x + 1}), visit(y > top, {y - 1, x}), visit(y < bottom, {y + 1, x});
    }
  };
  Palette palette(image, seeds, seed_count, top, bottom, left, right);

  // The table that shows beside a leg may have its colour, where colour and depth are out of register, and lie far behind it.
  const auto place_of = [&](Pixel at) {
    const double *p = points + 3 * (size_t(at.y) * width + at.x), x = p[0] - placing[9], y = p[1] - placing[10], z = p[2] - placing[11];
    return Vector{float(x * placing[0] + y * placing[1] + z * placing[2]), float(x * placing[3] + y * placing[4] + z * placing[5]), 0};
  };
  const size_t step = rim.size() / kFootProbes + 1;
  std::vector<Vector> places((rim.size() + step - 1) / step);
  for (size_t i = 0; i < places.size(); ++i) places[i] = place_of(rim[i * step]);
  const Reach footprint = outline_of(places).reach;

  // The floor of a bowl or a plate is lost in the support's noise. The table that shows through a handle is not reached.
  const auto is_level = [](int relief) { return std::abs(relief) < 2 * kClearance; };
  std::vector<Pixel> floor = beside(image, rim, [&](int own, int next) { return (own < kLowRim * kClearance) & is_level(next); });
  const size_t entrances = floor.size();
  float rise = 0;
  flood(floor, [&](Pixel at, int pixel) {
    const bool takes = is_level(image.relief[pixel]) && (of_row[at.y].holds(at.x) || of_column[at.x].holds(at.y)) &&
                       overhang(footprint, place_of(at), 2) < kFootSlack;
    prefetch_point(points, std::min(pixel + 2 * width, height * width - 1));
    return rise += takes * image.relief[pixel], takes;
  });
  const bool is_raised = rise > kRaisedFloor * kClearance * (floor.size() - entrances);
  std::vector<int32_t> added;
  for (size_t i = entrances; i < floor.size(); ++i) {
    const int pixel = floor[i].y * width + floor[i].x;
    if (is_raised || palette.holds(pixel)) added.push_back(pixel), rim.push_back(floor[i]);
    else owners[pixel] = -1;
  }
  Completed done{std::vector<int32_t>(seed_count + added.size()), {}};
  std::sort(added.begin(), added.end());
  std::merge(seeds, seeds + seed_count, added.begin(), added.end(), done.rows.begin());

  rim = beside(image, std::move(rim), [](int, int next) { return next == kNoDepth; });
  flood(rim, [&](Pixel, int pixel) {
    const bool takes = image.relief[pixel] == kNoDepth && palette.holds(pixel);
    if (takes) done.holes.push_back(pixel);
    return takes;
  });
  return done;
}

}  // namespace pointuq::scene
