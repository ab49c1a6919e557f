// From the points that one camera saw of an object to a small image of its depth, normals and colours.
#include <algorithm>

#include "../cloud.hpp"
#include "../colour.hpp"
#include "../kernels.hpp"
#include "least_squares.hpp"
#include "views.hpp"

namespace pointuq {
namespace {

constexpr int kBorder = 3;              // empty pixels all round, so that no window leaves the image
constexpr int kLongestSide = 160;
constexpr int kFewestPixels = 30;
constexpr float kFarthest = 1e6f;       // metres. Single precision could not square more
constexpr float kWidest = 1.7f;         // the tangent of the angle from the middle line of sight, beyond which points are left out
constexpr float kPointsInPixel = 1.3f;  // with fewer, gaps between the points would show
constexpr int kPlenty = 5;              // points for a pixel. More would not make it truer
constexpr float kJump = 5;              // pixels' widths of depth between neighbours, which part two surfaces
constexpr float kScrap = 0.2f;          // a patch with less than this share of the largest one's pixels
constexpr float kScrapReach = 1.7f;     // is kept within this many of the others' radii
constexpr int kSurroundings = 4;        // pixels each way, whose colour is taken from the detail
constexpr float kEdgeTrust = 0.02f;     // in the colour at an edge
constexpr float kRimTrust = 0.4f;       // and one pixel farther in
constexpr float kGrazing = 0.25f;       // the cosine at which a surface is seen too obliquely for its colour to be trusted
constexpr float kVivid = 0.08f;         // detail is capped near this, or a highlight would outweigh a print

using Plane = std::vector<float>;  // a number for each pixel
using Field = std::vector<Quad>;   // a vector for each pixel, and a weight

// The points in the camera's frame, a column for each axis.
struct Rays {
  Plane across, down, depth;  // the first two are tangents
  std::vector<int> rows;
};

// The image while it is made.
struct Canvas {
  int width, size;
  float jump;     // as a share of the depth
  Plane x, y, z;  // Z is 0 where nothing was seen
  Field rgb;
  std::vector<int> seen;

  explicit Canvas(const View& view) : width(view.width), size(width * view.height), jump(kJump * view.step), x(size), y(size), z(size), rgb(size) {}
  Vector point(int at) const { return {x[at], y[at], z[at]}; }
  Vectors points(int at) const { return {quad_at(&x[at]), quad_at(&y[at]), quad_at(&z[at])}; }
  void put(int at, Vector point) { x[at] = point.x, y[at] = point.y, z[at] = point.z; }
  bool adjoins(float depth, float other) const { return other > 0 && std::fabs(other - depth) < jump * depth; }
  Mask adjoins(Quad depth, Quad other, float pixels = 1) const { return (other > 0) & (magnitude(other - depth) < pixels * jump * depth); }

  // Each visit is for four pixels. They stay two rows and columns from the ends of the planes.
  template <class Visit>
  void for_each_quad(Visit visit) const {
    for (int at = kBorder * width; at < size - kBorder * width; at += 4) visit(at);
  }

  template <class Visit>
  void for_each_near(int at, int reach, Visit visit) const {
    for (int down = -reach; down <= reach; ++down) {
      for (int across = -reach; across <= reach; ++across) visit(at + down * width + across);
    }
  }
};

// Turns the view's camera to the middle of the points. There are none if it has no middle to look at.
Rays look_at(View& view, const double* points, int count, int most) {
  const std::array<double, 3>& eye = view.eye;
  const int taken = std::min(count, most);
  const double stride = double(count) / taken;
  std::vector<Vector> offsets(taken);
  Rays rays{Plane(taken), Plane(taken), Plane(taken), std::vector<int>(taken)};
  Vector middle;
  for (int i = 0; i < taken; ++i) {
    // An even stride through an image's rows would leave whole columns out.
    const double* point = points + 3 * size_t(rays.rows[i] = int((i + (i * 2654435769u >> 8) * 0x1p-24) * stride));
    middle = middle + (offsets[i] = {float(point[0] - eye[0]), float(point[1] - eye[1]), float(point[2] - eye[2])});
  }
  if (!(middle.norm() > 1e-6f * taken && middle.norm() < kFarthest * taken)) return {};
  const Vector ahead = middle.unit(), right = (std::fabs(ahead.y) < 0.999f ? Vector{0, 1, 0} : Vector{1, 0, 0}).cross(ahead).unit();
  const Rigid camera = view.camera = {right, ahead.cross(right), ahead, {}};
  size_t kept = 0;
  for (int i = 0; i < taken; ++i) {
    const Vector ray = camera.turned_back(offsets[i]);
    const float across = ray.x / ray.z, down = ray.y / ray.z;
    rays.across[kept] = across, rays.down[kept] = down, rays.depth[kept] = ray.z, rays.rows[kept] = rays.rows[i];
    kept += ray.z > 1e-5f && ray.z < kFarthest && across * across + down * down < kWidest * kWidest;
  }
  rays.rows.resize(kept);
  return rays;
}

// Returns each point's pixel. A first, coarse image shows how much area the object covers.
std::vector<int> lay_out(View& view, const Rays& rays, int wanted) {
  const int count = int(rays.rows.size());
  Quad least = all(kInfinity);
  for (int i = 0; i < count; ++i) least = smallest(least, Quad{rays.across[i], rays.down[i], -rays.across[i], -rays.down[i]});
  const float wide = -least[2] - least[0], high = -least[3] - least[1];
  std::vector<int> places(count);
  const auto use = [&](float step) {
    view.step = step = std::max(step, std::max({wide, high, 1e-6f}) / kLongestSide);
    const int width = view.width = int(wide / step) + 2 + 2 * kBorder;
    view.height = int(high / step) + 2 + 2 * kBorder, view.left = least[0] - kBorder * step, view.top = least[1] - kBorder * step;
    const auto cell = [&](float tangent, float first) { return int((tangent - first) / step + 0.5f) + kBorder; };
    for (int i = 0; i < count; ++i) places[i] = cell(rays.down[i], least[1]) * width + cell(rays.across[i], least[0]);
  };
  use(std::sqrt(2 * wide * high / count));
  std::vector<uint8_t> covered(size_t(view.width) * view.height);
  for (int at : places) covered[at] = 1;
  use(view.step * std::sqrt(std::count(covered.begin(), covered.end(), 1) / std::min(count / kPointsInPixel, float(wanted))));
  return places;
}

// Each pixel takes the mean of its nearest surface's points.
void draw(Canvas& canvas, const Rays& rays, const uint8_t* rgb, const std::vector<int>& places) {
  Plane nearest(canvas.size, kInfinity);
  Field sums(canvas.size);
  for (size_t i = 0; i < places.size(); ++i) nearest[places[i]] = std::min(nearest[places[i]], rays.depth[i]);
  for (size_t i = 0; i < places.size(); ++i) {
    if (rays.depth[i] > nearest[places[i]] * (1 + canvas.jump)) continue;
    sums[places[i]] += record_of(Vector{rays.across[i], rays.down[i], 1} * rays.depth[i], 1);
    if (const size_t row = 3 * size_t(rays.rows[i]); rgb) canvas.rgb[places[i]] += Quad{float(rgb[row]), float(rgb[row + 1]), float(rgb[row + 2])};
  }
  for (int at = 0; at < canvas.size; ++at) {
    const float share = 1 / std::max(sums[at][3], 1.0f);
    canvas.put(at, vector_of(sums[at] * share)), canvas.rgb[at] *= share;
  }
}

// Fills pinholes, drops strays, and smooths the depth.
POINTUQ_SIMD void mend(Canvas& canvas, const View& view, const Plane& drawn) {
  canvas.for_each_quad([&](int at) {
    const Quad own = quad_at(&drawn[at]);
    Quad farthest{}, sum{}, count{};
    canvas.for_each_near(at, 1, [&](int near) { farthest = greatest(farthest, quad_at(&drawn[near])); });
    if (!any(farthest > 0)) return;
    const Quad depth = own > 0 ? own : farthest;
    canvas.for_each_near(at, 1, [&](int near) {
      const Mask is_close = canvas.adjoins(depth, quad_at(&drawn[near]));
      sum += where(is_close, quad_at(&drawn[near])), count += where(is_close, all(1));
    });
    const Mask is_kept = count >= (own > 0 ? all(4) : all(5)), is_hole = is_kept & (own == 0);
    const Quad columns = float(at % view.width) + Quad{0, 1, 2, 3}, wrapped = where(columns >= float(view.width), all(1));
    const Vectors ray{view.left + (columns - wrapped * float(view.width)) * view.step, view.top + (float(at / view.width) + wrapped) * view.step, all(1)};
    const Vectors points = where(is_kept, either((count == 9) | is_hole, ray * (sum / count), canvas.points(at)));
    store(points.x, &canvas.x[at]), store(points.y, &canvas.y[at]), store(points.z, &canvas.z[at]);
    for (int lane = 0; any(is_hole) && lane < 4; ++lane) {
      if (!is_hole[lane]) continue;
      canvas.for_each_near(at + lane, 1, [&](int near) {
        if (canvas.adjoins(depth[lane], drawn[near])) canvas.rgb[at + lane] += canvas.rgb[near] / count[lane];
      });
    }
  });
}

// A mask that bleeds takes in scraps of the table behind. They are small, and lie far from the large patches.
void drop_scraps(Canvas& canvas) {
  Plane left = canvas.z;
  std::vector<int> order(canvas.size + 1), ends{0};  // the pixels, a patch after another
  int count = 0, largest = 0;
  for (int seed = 0; seed < canvas.size; ++seed) {
    if (left[seed] == 0) continue;
    order[count++] = seed, left[seed] = 0;
    for (int next = ends.back(); next < count; ++next) {
      const int at = order[next];
      for (int near : {at - canvas.width - 1, at - 1, at + canvas.width - 1}) {
        const Mask is_close = canvas.adjoins(all(canvas.z[at]), quad_at(&left[near]));
        for (int lane = 0; lane < 3; ++lane) order[count] = near + lane, count -= is_close[lane];
        store(where(~(is_close & Mask{-1, -1, -1, 0}), quad_at(&left[near])), &left[near]);
      }
    }
    largest = std::max(largest, count - ends.back()), ends.push_back(count);
  }
  Vector middle;
  float large = 0, reach = 0;
  const auto for_each_large = [&](auto visit) {
    for (size_t patch = 1; patch < ends.size(); ++patch) {
      if (ends[patch] - ends[patch - 1] >= kScrap * largest) std::for_each(&order[ends[patch - 1]], &order[ends[patch]], visit);
    }
  };
  for_each_large([&](int at) { middle = middle + canvas.point(at), ++large; });
  middle = middle * (1 / std::max(large, 1.0f));
  const auto square_gap = [&](int at) { return (canvas.point(at) - middle).dot(canvas.point(at) - middle); };
  for_each_large([&](int at) { reach = std::max(reach, square_gap(at)); });
  for (int at = 0; at < canvas.size; ++at) {
    if (canvas.z[at] > 0 && square_gap(at) <= kScrapReach * kScrapReach * reach) canvas.seen.push_back(at);
    else canvas.put(at, {});
  }
}

POINTUQ_SIMD void find_normals_and_edges(const Canvas& canvas, View& view) {
  canvas.for_each_quad([&](int at) {
    const Vectors own = canvas.points(at);
    if (!any(own.z > 0)) return;
    Quad nearest = all(kInfinity), count{}, xx{}, xy{}, yy{}, xz{}, yz{};
    Mask is_inner = own.z > 0;
    canvas.for_each_near(at, 1, [&](int near) {
      const Quad depth = quad_at(&canvas.z[near]);
      nearest = smallest(nearest, depth > 0 ? depth : nearest), is_inner &= canvas.adjoins(own.z, depth);
    });
    // Noise lies along the line of sight, so depth is regressed on the place in the image.
    Vectors sum{};
    canvas.for_each_near(at, 2, [&](int near) {
      const Mask is_close = canvas.adjoins(own.z, quad_at(&canvas.z[near]), 1.5f);
      const Vectors offset = where(is_close, canvas.points(near) - own);
      sum = sum + offset, count += where(is_close, all(1));
      xx += offset.x * offset.x, xy += offset.x * offset.y, yy += offset.y * offset.y, xz += offset.x * offset.z, yz += offset.y * offset.z;
    });
    const Vectors mean = sum * (1 / count);
    const Quad scale = 1 / (xx + yy + 1e-30f);
    const Vectors across = (Vectors{xx, xy, xz} - sum * mean.x) * scale, down = (Vectors{xy, yy, yz} - sum * mean.y) * scale;
    const Vectors normal = where(own.z > 0, (down.cross(across) - Vectors::all({0, 0, 1e-6f})).unit());
    const Quad inner = (count < 25 ? all(kRimTrust) : all(1)) * ramp((-normal.z - kGrazing) * 2.5f);
    const Quad offset = normal.dot(own), trust = where(own.z > 0, greatest(where(is_inner, inner), all(kEdgeTrust)));
    for (int lane = 0; lane < 4; ++lane) {
      view.pixels[at + lane].plane = record_of(normal[lane], offset[lane]), view.pixels[at + lane].edge = Quad{0, 0, trust[lane], nearest[lane]};
    }
  });
}

float trust_of(const View::Pixel& pixel) { return pixel.edge[2]; }

template <int kReach>
void blur_along(const float* __restrict from, float* __restrict to, int size, int stride) {
  for (int i = 0; i < size; ++i) {
    float sum = from[i] * (kReach + 1);
    for (int shift = 1; shift <= kReach; ++shift) sum += (from[i - shift * stride] + from[i + shift * stride]) * (kReach + 1 - shift);
    to[i] = sum;
  }
}

// Means within some pixels, weighted by nearness and trust. Its margins are zeros.
class Blur {
 public:
  Blur(const Canvas& canvas, const View& view) : canvas_(canvas), view_(view), margin_(kSurroundings * canvas.width), sums_(2 * canvas.size + 3 * margin_) {}

  template <int kReach>
  POINTUQ_SIMD void run(Quad View::Pixel::*field) {
    Quad *sums = &sums_[margin_], *spare = sums + canvas_.size + margin_;
    std::fill_n(sums, canvas_.size, Quad{});
    for (int at : canvas_.seen) sums[at] = record_of(vector_of(view_.pixels[at].*field), 1) * trust_of(view_.pixels[at]);
    blur_along<kReach>(reinterpret_cast<float*>(sums), reinterpret_cast<float*>(spare), 4 * canvas_.size, 4);
    blur_along<kReach>(reinterpret_cast<float*>(spare), reinterpret_cast<float*>(sums), 4 * canvas_.size, 4 * canvas_.width);
  }

  Quad operator[](int at) const { return sums_[margin_ + at] / (sums_[margin_ + at][3] + 1e-9f); }

 private:
  const Canvas& canvas_;
  const View& view_;
  int margin_;
  Field sums_;
};

// Shading stays with the lamp when a thing is turned, so it would hold any two views of a plain one unturned.
// It is taken to be whatever detail the changes in a quadratic of the normal explain.
POINTUQ_SIMD void remove_shading(const Canvas& canvas, const Blur& fine, const Blur& coarse, View& view) {
  constexpr int kTerms = 8;
  const auto terms_at = [&](int at) {
    const Quad a = fine[at], b = coarse[at];
    const Quad linear = a - b, squares = a * a - b * b, mixed = a * Quad{a[1], a[2], a[0]} - b * Quad{b[1], b[2], b[0]};
    return std::array<float, kTerms>{linear[0], linear[1], linear[2], squares[0], squares[1], mixed[0], mixed[1], mixed[2]};
  };
  LeastSquares<kTerms, Quad> fit;
  for (size_t i = 0; i < canvas.seen.size(); i += 1 + canvas.seen.size() / 400) {
    const View::Pixel& pixel = view.pixels[canvas.seen[i]];
    fit.add(terms_at(canvas.seen[i]), pixel.detail, trust_of(pixel));
  }
  std::array<float, kTerms> damping;
  damping.fill(0.01f * (fit.left[0][0] + fit.left[1][1]) + 1e-6f);
  const std::array<Quad, kTerms> shading = fit.solved(damping);
  for (int at : canvas.seen) {
    const std::array<float, kTerms> terms = terms_at(at);
    for (int term = 0; term < kTerms; ++term) view.pixels[at].detail -= shading[term] * terms[term];
  }
}

void find_detail(Canvas& canvas, View& view) {
  using Pixel = View::Pixel;
  for (int at : canvas.seen) {
    // An edge takes the colour of what lies within it.
    for (int reach = 1, is_inner = trust_of(view.pixels[at]) > kEdgeTrust; reach <= 2 && !is_inner; ++reach) {
      canvas.for_each_near(at, reach, [&](int near) {
        if (trust_of(view.pixels[near]) > kEdgeTrust && canvas.adjoins(canvas.z[at], canvas.z[near])) canvas.rgb[at] = canvas.rgb[near], is_inner = true;
      });
    }
    view.pixels[at].detail = record_of(opponent_colour(canvas.rgb[at][0], canvas.rgb[at][1], canvas.rgb[at][2], 1));
  }
  Blur fine(canvas, view), coarse(canvas, view);
  fine.run<1>(&Pixel::detail), coarse.run<kSurroundings>(&Pixel::detail);
  for (int at = 0; at < canvas.size; ++at) view.pixels[at].colour = fine[at], view.pixels[at].detail = fine[at] - coarse[at];
  fine.run<1>(&Pixel::plane), coarse.run<kSurroundings>(&Pixel::plane);
  remove_shading(canvas, fine, coarse, view);
  for (int at = 0; at < canvas.size; ++at) {
    const Vector detail = vector_of(view.pixels[at].detail);
    view.pixels[at].detail = record_of(detail * (1 / std::sqrt(1 + detail.dot(detail) * (1 / (kVivid * kVivid)))));
  }
}

// A distance transform, in two sweeps. Dark and shiny parts leave holes, so what is enclosed counts as inside.
void find_outline(const Canvas& canvas, View& view) {
  const int width = view.width, height = view.height;
  std::vector<int> left(height, width), right(height, -1), top(width, height), bottom(width, -1);
  for (int at : canvas.seen) {
    const int row = at / width, column = at % width;
    left[row] = std::min(left[row], column), right[row] = column, top[column] = std::min(top[column], row), bottom[column] = row;
  }
  struct Way {
    int16_t across, down;
  };
  constexpr Way kLost{10'000, 0};
  std::vector<Way> ways((height + 2) * (width + 2), kLost);  // with a margin
  const auto way_at = [&](int row, int column) -> Way& { return ways[(row + 1) * (width + 2) + column + 1]; };
  for (int row = 0; row < height; ++row) {
    for (int column = left[row]; column <= right[row]; ++column) way_at(row, column) = top[column] <= row && row <= bottom[column] ? Way{} : kLost;
  }
  for (int sign : {1, -1}) {
    for (int row = sign > 0 ? 0 : height - 1; row >= 0 && row < height; row += sign) {
      for (int column = sign > 0 ? 0 : width - 1; column >= 0 && column < width; column += sign) {
        Way held = way_at(row, column);
        int least = held.across * held.across + held.down * held.down;
        if (least == 0) continue;
        for (const auto& [across, down] : {std::pair(-1, -sign), {0, -sign}, {1, -sign}, {-sign, 0}}) {
          const int x = way_at(row + down, column + across).across + across, y = way_at(row + down, column + across).down + down;
          held = x * x + y * y < least ? Way{int16_t(x), int16_t(y)} : held, least = std::min(least, x * x + y * y);
        }
        way_at(row, column) = held, view.pixels[row * width + column].edge[0] = held.across, view.pixels[row * width + column].edge[1] = held.down;
      }
    }
  }
}

void choose_samples(const Canvas& canvas, View& view) {
  const int count = int(canvas.seen.size());
  view.surface.reserve(count);
  for (int at : canvas.seen) {
    view.surface.push_back({canvas.point(at), vector_of(view.pixels[at].plane), vector_of(canvas.rgb[at])});
    view.centre = view.centre + canvas.point(at) * (1.0f / count);
  }
  float squares = 0, details = 0, trust = 1e-6f;
  for (int at : canvas.seen) {
    const Vector offset = canvas.point(at) - view.centre, detail = vector_of(view.pixels[at].detail);
    squares += offset.dot(offset), details += trust_of(view.pixels[at]) * detail.dot(detail), trust += trust_of(view.pixels[at]);
  }
  view.radius = std::sqrt(squares / count), view.contrast = std::sqrt(details / trust);
  // The farthest points would all lie on the edges, so they are chosen from few.
  const int pool = std::min(count, 3 * View::kSamples);
  const auto pixel_of = [&](int row) { return canvas.seen[int64_t(row) * count / pool]; };
  std::vector<Vector> drawn;
  for (int row = 0; row < pool; ++row) drawn.push_back(canvas.point(pixel_of(row)) - view.centre);
  const std::vector<int32_t> rows = farthest_points(&drawn[0].x, pool, std::min(pool, View::kSamples), *instruction_sets()[0]);
  view.samples.resize(rows.size() / 4);
  for (size_t i = 0; i < 4 * view.samples.size(); ++i) {
    const View::Pixel& pixel = view.pixels[pixel_of(rows[i])];
    View::Samples& samples = view.samples[i / 4];
    samples.point.set(i % 4, canvas.point(pixel_of(rows[i]))), samples.normal.set(i % 4, vector_of(pixel.plane));
    samples.colour.set(i % 4, vector_of(pixel.colour)), samples.detail.set(i % 4, vector_of(pixel.detail)), samples.trust[i % 4] = trust_of(pixel);
  }
}

}  // namespace

View::View(const double* points, const uint8_t* rgb, int count, const std::array<double, 3>& eye, int wanted) : eye(eye) {
  if (count < 1 || wanted < 1) throw std::invalid_argument("a view needs points and pixels");
  const Rays rays = look_at(*this, points, count, kPlenty * wanted);
  if (rays.rows.empty()) return;
  const std::vector<int> places = lay_out(*this, rays, wanted);
  Canvas canvas(*this);
  draw(canvas, rays, rgb, places);
  mend(canvas, *this, Plane(canvas.z));
  drop_scraps(canvas);
  if (canvas.seen.size() < kFewestPixels) return;
  pixels.resize(canvas.size);
  find_normals_and_edges(canvas, *this);
  if (rgb) find_detail(canvas, *this);
  find_outline(canvas, *this);
  choose_samples(canvas, *this);
}

}  // namespace pointuq
