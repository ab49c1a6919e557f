// From the points that one camera saw of an object to a small image of its depth, normals and colours.
#include <algorithm>

#include "../cloud.hpp"
#include "../kernels.hpp"
#include "least_squares.hpp"
#include "surface.hpp"
#include "views.hpp"

namespace pointuq {
namespace {

using Pixel = View::Pixel;

constexpr int kBorder = 3;              // empty pixels all round, so that no window leaves the image
constexpr int kLongestSide = 160;
constexpr float kPointsInPixel = 1.3f;  // with fewer, gaps between the points would show
constexpr float kJump = 5;              // pixels' widths of depth between neighbours, which part two surfaces
constexpr float kScrap = 0.2f;          // a patch with less than this share of the largest one's pixels
constexpr float kScrapReach = 1.7f;     // is kept within this many of the others' radii
constexpr int kSurroundings = 4;        // pixels each way, whose colour is taken from the detail
constexpr float kEdgeTrust = 0.02f;
constexpr float kVivid = 0.08f;         // detail is capped near this, or a highlight would outweigh a print
constexpr int kSamples = 384;

template <class Visit>
void for_each_pixel(const View& view, Visit visit) {
  for (int row = kBorder - 1; row <= view.height - kBorder; ++row) {
    for (int column = kBorder - 1; column <= view.width - kBorder; ++column) visit(row * view.width + column);
  }
}

template <class Visit>
void for_each_near(const View& view, int at, int reach, Visit visit) {
  for (int down = -reach; down <= reach; ++down) {
    for (int across = -reach; across <= reach; ++across) visit(at + down * view.width + across);
  }
}

bool adjoins(const View& view, float depth, const Pixel& other, float pixels = 1) {
  return other.is_seen() && std::fabs(other.point.z - depth) < pixels * kJump * view.step * depth;
}

Vector ray_of(const View& view, int at) { return {view.left + at % view.width * view.step, view.top + at / view.width * view.step, 1}; }

// Returns each point's pixel. A first, coarse image shows how much area the object covers.
std::vector<int> lay_out(View& view, const float* points, int count, int wanted) {
  std::vector<float> across(count), down(count);
  for (int i = 0; i < count; ++i) {
    if (!(points[3 * i + 2] > 1e-6f)) throw std::invalid_argument("the points must lie in front of the camera");
    across[i] = points[3 * i] / points[3 * i + 2], down[i] = points[3 * i + 1] / points[3 * i + 2];
  }
  const auto [left, right] = std::minmax_element(across.begin(), across.end());
  const auto [top, bottom] = std::minmax_element(down.begin(), down.end());
  const float wide = *right - *left, high = *bottom - *top, least = std::max({wide, high, 1e-6f}) / kLongestSide;
  std::vector<int> places(count);
  const auto use = [&](float step) {
    view.step = step = std::max(step, least);
    view.width = int(wide / step) + 2 + 2 * kBorder, view.height = int(high / step) + 2 + 2 * kBorder;
    view.left = *left - kBorder * step, view.top = *top - kBorder * step;
    for (int i = 0; i < count; ++i) places[i] = int((down[i] - view.top) / step + 0.5f) * view.width + int((across[i] - view.left) / step + 0.5f);
  };
  use(std::sqrt(2 * wide * high / count));
  std::vector<uint8_t> covered(size_t(view.width) * view.height);
  for (int at : places) covered[at] = 1;
  use(view.step * std::sqrt(std::count(covered.begin(), covered.end(), 1) / std::min(count / kPointsInPixel, float(wanted))));
  view.pixels.resize(size_t(view.width) * view.height);
  return places;
}

// Each pixel takes the mean of its nearest surface's points.
void draw(View& view, const float* points, const uint8_t* rgb, const std::vector<int>& places) {
  std::vector<float> nearest(view.pixels.size(), kInfinity), counts(view.pixels.size());
  for (size_t i = 0; i < places.size(); ++i) nearest[places[i]] = std::min(nearest[places[i]], points[3 * i + 2]);
  for (size_t i = 0; i < places.size(); ++i) {
    if (points[3 * i + 2] > nearest[places[i]] * (1 + kJump * view.step)) continue;
    Pixel& pixel = view.pixels[places[i]];
    const float share = 1 / ++counts[places[i]];
    pixel.point = pixel.point + (Vector::at(points, i) - pixel.point) * share;
    if (rgb) pixel.rgb = pixel.rgb + (colour_at(rgb, i) - pixel.rgb) * share;
  }
}

// Fills pinholes, drops strays, and smooths the depth.
void mend(View& view) {
  const std::vector<Pixel> drawn = view.pixels;
  for_each_pixel(view, [&](int at) {
    float depth = drawn[at].point.z, sum = 0, count = 0;
    if (!drawn[at].is_seen()) for_each_near(view, at, 1, [&](int near) { depth = std::max(depth, drawn[near].point.z); });
    if (depth == 0) return;
    Vector rgb;
    for_each_near(view, at, 1, [&](int near) {
      if (adjoins(view, depth, drawn[near])) sum += drawn[near].point.z, rgb = rgb + drawn[near].rgb, ++count;
    });
    Pixel& pixel = view.pixels[at];
    if (count < (pixel.is_seen() ? 4 : 5)) return void(pixel = {});
    if (!pixel.is_seen()) pixel.rgb = rgb * (1 / count);
    pixel.point = count == 9 || !pixel.is_seen() ? ray_of(view, at) * (sum / count) : pixel.point;
  });
}

// A mask that bleeds takes in scraps of the table behind. They are small, and lie far from the large patches.
void drop_scraps(View& view) {
  std::vector<std::vector<int>> patches;
  std::vector<uint8_t> is_taken(view.pixels.size());
  size_t largest = 0;
  for_each_pixel(view, [&](int seed) {
    if (is_taken[seed] || !view.pixels[seed].is_seen()) return;
    std::vector<int>& patch = patches.emplace_back(1, seed);
    is_taken[seed] = 1;
    for (size_t next = 0; next < patch.size(); ++next) {
      const float depth = view.pixels[patch[next]].point.z;
      for_each_near(view, patch[next], 1, [&](int near) {
        if (!is_taken[near] && adjoins(view, depth, view.pixels[near])) is_taken[near] = 1, patch.push_back(near);
      });
    }
    largest = std::max(largest, patch.size());
  });
  Vector middle;
  float count = 0, reach = 0;
  const auto for_each_large = [&](auto visit) {
    for (const std::vector<int>& patch : patches) {
      if (patch.size() < kScrap * largest) continue;
      for (int at : patch) visit(view.pixels[at].point);
    }
  };
  for_each_large([&](Vector point) { middle = middle + (point - middle) * (1 / ++count); });
  for_each_large([&](Vector point) { reach = std::max(reach, (point - middle).norm()); });
  for (Pixel& pixel : view.pixels) {
    if ((pixel.point - middle).norm() > kScrapReach * reach) pixel = {};
  }
}

void find_normals_and_edges(View& view) {
  for_each_pixel(view, [&](int at) {
    Pixel& pixel = view.pixels[at];
    pixel.nearest = kInfinity;
    int close = 0, count = 0;
    for_each_near(view, at, 1, [&](int near) {
      if (view.pixels[near].is_seen()) pixel.nearest = std::min(pixel.nearest, view.pixels[near].point.z);
      close += adjoins(view, pixel.point.z, view.pixels[near]);
    });
    if (!pixel.is_seen()) return;
    // Noise lies along the line of sight, so depth is regressed on the place in the image.
    Moments moments;
    Vector sum;
    for_each_near(view, at, 2, [&](int near) {
      const Vector offset = view.pixels[near].point - pixel.point;
      if (adjoins(view, pixel.point.z, view.pixels[near], 1.5f)) moments.add(offset), sum = sum + offset, ++count;
    });
    const Vector mean = sum * (1.0f / count), x = moments.x() - sum * mean.x, y = moments.y() - sum * mean.y;
    const Vector normal = (x * (1 / (moments.trace() + 1e-30f))).cross(y * (1 / (moments.trace() + 1e-30f)));
    pixel.normal = (normal + Vector{0, 0, 1e-6f}).unit() * -1;
    pixel.trust = close < 9 ? kEdgeTrust : count < 25 ? 0.4f : 1;
  });
}

// A field's mean within `reach` pixels, weighted by nearness and trust, and taken so many `times` over.
std::vector<Vector> blurred(const View& view, Vector Pixel::*field, int reach, int times) {
  struct Sum {
    Vector value;
    float weight = 0;
  };
  std::vector<Sum> sums, spare(view.pixels.size());
  for (const Pixel& pixel : view.pixels) sums.push_back({pixel.*field * pixel.trust, pixel.trust});
  for (int pass = 0, size = int(sums.size()); pass < 2 * times; ++pass) {
    const int stride = pass % 2 ? view.width : 1;
    std::fill(spare.begin(), spare.end(), Sum{});
    for (int shift = -reach * stride; shift <= reach * stride; shift += stride) {
      const float weight = reach + 1 - std::abs(shift / stride);
      for (int i = std::max(0, -shift); i < std::min(size, size - shift); ++i) {
        spare[i] = {spare[i].value + sums[i + shift].value * weight, spare[i].weight + sums[i + shift].weight * weight};
      }
    }
    sums.swap(spare);
  }
  std::vector<Vector> means;
  for (const Sum& sum : sums) means.push_back(sum.value * (1 / (sum.weight + 1e-9f)));
  return means;
}

// Shading stays with the lamp when a thing is turned, so it would hold any two views of a plain one unturned.
// It is taken to be whatever a quadratic in the normal explains.
void remove_shading(View& view) {
  constexpr int kTerms = 9;
  const auto terms_of = [](Vector n) { return std::array<float, kTerms>{1, n.x, n.y, n.z, n.x * n.x, n.y * n.y, n.x * n.y, n.x * n.z, n.y * n.z}; };
  LeastSquares<kTerms, Vector> fit;
  const std::vector<Vector> normals = blurred(view, &Pixel::normal, 2, 1);
  for (size_t i = 0; i < normals.size(); ++i) {
    if (const Pixel& pixel = view.pixels[i]; pixel.is_seen()) fit.add(terms_of(normals[i]), pixel.colour, pixel.trust);
  }
  std::array<float, kTerms> damping;
  damping.fill(1e-3f * fit.left[0][0] + 1e-6f);
  const std::array<Vector, kTerms> shading = fit.solved(damping);
  for (size_t i = 0; i < normals.size(); ++i) {
    const std::array<float, kTerms> terms = terms_of(normals[i]);
    for (int term = 0; term < kTerms; ++term) view.pixels[i].colour = view.pixels[i].colour - shading[term] * terms[term];
  }
}

void find_detail(View& view) {
  // An edge takes the colour of what lies within it.
  for_each_pixel(view, [&](int at) {
    Pixel& pixel = view.pixels[at];
    if (!pixel.is_seen() || pixel.trust > kEdgeTrust) return;
    for (int reach : {2, 1}) {
      for_each_near(view, at, reach, [&](int near) {
        const Pixel& other = view.pixels[near];
        if (other.trust > kEdgeTrust && adjoins(view, pixel.point.z, other)) pixel.rgb = other.rgb;
      });
    }
  });
  for (Pixel& pixel : view.pixels) {
    if (pixel.is_seen()) pixel.colour = opponent_colour(pixel.rgb.x, pixel.rgb.y, pixel.rgb.z, 1);
  }
  const std::vector<Vector> colours = blurred(view, &Pixel::colour, 1, 1);
  remove_shading(view);
  const std::vector<Vector> fine = blurred(view, &Pixel::colour, 1, 1), coarse = blurred(view, &Pixel::colour, kSurroundings, 2);
  for (size_t i = 0; i < fine.size(); ++i) {
    const Vector detail = fine[i] - coarse[i];
    view.pixels[i].detail = detail * (1 / std::sqrt(1 + detail.dot(detail) / (kVivid * kVivid)));
    view.pixels[i].colour = colours[i];
  }
}

// A distance transform, in two sweeps. Dark and shiny parts leave holes, so what is enclosed counts as inside.
void find_outline(View& view) {
  std::vector<int> left(view.height, view.width), right(view.height, -1), top(view.width, view.height), bottom(view.width, -1);
  for_each_pixel(view, [&](int at) {
    if (const int row = at / view.width, column = at % view.width; view.pixels[at].is_seen()) {
      left[row] = std::min(left[row], column), right[row] = column, top[column] = std::min(top[column], row), bottom[column] = row;
    }
  });
  for (int at = 0; at < int(view.pixels.size()); ++at) {
    const int row = at / view.width, column = at % view.width;
    const bool is_inside = left[row] <= column && column <= right[row] && top[column] <= row && row <= bottom[column];
    view.pixels[at].outside = {is_inside ? 0.0f : 1e4f, 0, 0};
  }
  for (int way : {1, -1}) {
    for (int row = way > 0 ? 0 : view.height - 1; row >= 0 && row < view.height; row += way) {
      for (int column = way > 0 ? 0 : view.width - 1; column >= 0 && column < view.width; column += way) {
        Vector& held = view.pixels[row * view.width + column].outside;
        for (const auto& [across, down] : {std::pair(-way, 0), {-1, -way}, {0, -way}, {1, -way}}) {
          if (unsigned(column + across) >= unsigned(view.width) || unsigned(row + down) >= unsigned(view.height)) continue;
          const Vector offered = view.pixels[(row + down) * view.width + column + across].outside + Vector{float(across), float(down), 0};
          if (offered.dot(offered) < held.dot(held)) held = offered;
        }
      }
    }
  }
}

void choose_samples(View& view) {
  std::vector<const Pixel*> seen;
  for (const Pixel& pixel : view.pixels) {
    if (pixel.is_seen()) seen.push_back(&pixel), view.centre = view.centre + (pixel.point - view.centre) * (1.0f / seen.size());
  }
  const int count = int(seen.size());
  if (count == 0) return;
  std::vector<Vector> offsets;
  float squares = 0, details = 0, trust = 1e-6f;
  for (const Pixel* pixel : seen) {
    offsets.push_back(pixel->point - view.centre), squares += offsets.back().dot(offsets.back());
    details += pixel->trust * pixel->detail.dot(pixel->detail), trust += pixel->trust;
  }
  view.radius = std::sqrt(squares / count), view.contrast = std::sqrt(details / trust);
  // The farthest points would all lie on the edges, so they are chosen from few.
  std::vector<Vector> drawn;
  std::vector<int> rows;
  const int pool = std::min(count, kSamples + kSamples / 4);
  for (int i = 0; i < pool; ++i) rows.push_back(int(int64_t(i) * count / pool)), drawn.push_back(offsets[rows.back()]);
  for (int row : farthest_points(&drawn[0].x, pool, std::min(pool, kSamples), *instruction_sets()[0])) view.samples.push_back(*seen[rows[row]]);
}

}  // namespace

View::View(const float* points, const uint8_t* rgb, int count, int wanted) {
  if (count < 1 || wanted < 1) throw std::invalid_argument("a view needs points and pixels");
  check_coordinates(points, count, 1e9f);
  draw(*this, points, rgb, lay_out(*this, points, count, wanted));
  mend(*this);
  drop_scraps(*this);
  find_normals_and_edges(*this);
  if (rgb) find_detail(*this);
  find_outline(*this);
  choose_samples(*this);
}

}  // namespace pointuq
