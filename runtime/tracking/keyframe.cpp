#include "batch.hpp"

namespace pointuq {
namespace {

constexpr int kColumns = 320;  // about as many cells span the image, and never 1.5 times as many
constexpr int kWidenings = 2;  // of an object's window, each of which doubles it
constexpr float kDark = 20;    // is added to each channel, since the hue of a dark pixel is noise

Vector point_at(const double* p) { return {float(p[0]), float(p[1]), float(p[2])}; }
int32_t packed(const uint8_t* rgb) { return rgb[0] | rgb[1] << 8 | rgb[2] << 16; }

// Every `stride`-th of the next `length` points, or as many of those as fit.
POINTUQ_SIMD void load(const double* __restrict points, int length, int stride, Batch& __restrict batch) {
  const int count = batch.count = std::min((length + stride - 1) / stride, kBatch);
  if (stride == 1) {
    for (int i = 0; i < count; ++i) batch.set(i, point_at(points + 3 * i));
  } else {
    for (int i = 0; i < count; ++i) batch.set(i, point_at(points + 3 * i * stride));
  }
  for (int i = 0; i < count; ++i) {
    const Vector p = batch[i];
    const bool is_ahead = (std::fabs(p.x) + std::fabs(p.y) + p.z < 1e6f) & (p.z > 0);
    batch.set(i, {is_ahead ? p.x : 0, is_ahead ? p.y : 0, is_ahead ? p.z : 0});
  }
}

POINTUQ_SIMD void nearest_cells(const Cells& cells, const Batch& batch, int* __restrict found) {
  const int count = batch.count, rows = cells.rows, columns = cells.columns;
  const Pinhole camera = cells.camera;
  for (int i = 0; i < count; ++i) {
    const Place place(batch[i], camera, rows, columns, 0.5f);
    found[i] = place.row * columns + place.column;
  }
}

// An edge wavers by a pixel or two, so all the rays round a point must have gone past it. One without depth may not have.
POINTUQ_SIMD void find_clear(const int32_t* __restrict depths, int count, int columns, float* __restrict clear) {
  for (int first = columns + 1, end = count - 2 * columns - 2; first < end; first += kBatch) {
    const int length = std::min(kBatch, end - first);
    int least[kBatch + 3], holes[kBatch + 3];
    for (int i = 0; i < length + 3; ++i) {
      const int32_t* at = depths + first + i - 1;
      const int a = at[-columns], b = at[0], c = at[columns], d = at[2 * columns], far = as<int32_t>(kFar);
      least[i] = std::min(std::min(a, b), std::min(c, d)), holes[i] = (a >= far) + (b >= far) + (c >= far) + (d >= far);
    }
    for (int i = 0; i < length; ++i) {
      const int a = least[i], b = least[i + 1], c = least[i + 2], d = least[i + 3];
      const float depth = depth_of(std::min(std::min(a, b), std::min(c, d)));
      clear[first + i] = holes[i] + holes[i + 1] + holes[i + 2] + holes[i + 3] <= 2 ? depth : 0;
    }
  }
}

// What a keyframe knows of each point of a batch.
struct Findings {
  int cells[kBatch], origins[kBatch], on_support[kBatch];
};

POINTUQ_SIMD void look_up(const Cells& cells, const Batch& seen, Motion motion, Findings& __restrict found) {
  const int count = seen.count, rows = cells.rows, columns = cells.columns;
  const Pinhole camera = cells.camera;
  const Tolerances tolerances = cells.tolerances;
  Batch points;
  float down[kBatch], across[kBatch];
  for (int i = 0; i < count; ++i) {
    const Vector point = motion(seen[i]);
    const Place place(point, camera, rows, columns, 0);
    points.set(i, point), down[i] = place.down - place.row, across[i] = place.across - place.column;
    found.cells[i] = place.row * columns + place.column, found.on_support[i] = 0;
  }
  for (const Slab slab : cells.supports) {
    for (int i = 0; i < count; ++i) found.on_support[i] |= std::fabs(slab.normal.dot(points[i]) + slab.offset) < slab.thickness;
  }
  int32_t above[2 * kBatch], below[2 * kBatch];
  float clear[kBatch];
  for (int i = 0; i < count; ++i) {
    const int32_t* first = &cells.depths[found.cells[i]];
    std::memcpy(above + 2 * i, first, 8), std::memcpy(below + 2 * i, first + columns, 8), clear[i] = cells.clear[found.cells[i]];
  }
  for (int i = 0; i < count; ++i) {
    // Positive floats are ordered as their bits are, so the least distance brings its origin along.
    const float z = points.z[i], limit = tolerances.at(z), side = z * (1 / camera.fx);
    const auto distance = [&](int32_t cell, int row, int column) {
      const Vector gap{(across[i] - column) * side, (down[i] - row) * side, depth_of(cell) - z};
      return (as<int32_t>(gap.dot(gap)) & 0x7fffff00) | (cell & 255);
    };
    const int32_t a = distance(above[2 * i], 0, 0), b = distance(above[2 * i + 1], 0, 1);
    const int32_t c = distance(below[2 * i], 1, 0), d = distance(below[2 * i + 1], 1, 1), least = std::min(std::min(a, b), std::min(c, d));
    const int other = (z > 0) & (clear[i] >= z + limit / 2) ? kArrived : kRevealed;
    const int origin = depth_of(least) < limit * limit ? least & 255 : other;
    found.origins[i] = seen.z[i] > 0 ? origin : kNoReturn;
  }
}

inline int are_alike(int32_t one, int32_t other, float tolerance) {
  const auto lit = [](int32_t rgb) { return Vector{(rgb & 255) + kDark, (rgb >> 8 & 255) + kDark, (rgb >> 16) + kDark}; };
  const Vector a = lit(one), b = lit(other);
  const float of_a = a.x + a.y + a.z, of_b = b.x + b.y + b.z, most = 1 + 8 * tolerance;
  const Vector gap = (a * of_b - b * of_a).abs();
  return std::max(gap.x + gap.y + gap.z - tolerance * of_a * of_b, std::max(of_a - most * of_b, of_b - most * of_a)) < 0;
}

// The points of objects and supports whose colour no cell near them has. Colour is seldom registered to depth more closely.
POINTUQ_SIMD void find_recoloured(const Cells& cells, const Findings& found, const uint8_t* rgb, int stride, int count, int* __restrict changed) {
  int32_t now[kBatch], before[kBatch];
  float tolerances[kBatch];
  const float usual = cells.tolerances.colour;
  for (int i = 0; i < count; ++i) now[i] = packed(rgb + 3 * i * stride), before[i] = cells.colours[found.cells[i]];
  for (int i = 0; i < count; ++i) {
    const int is_object = found.origins[i] < kBackground, is_support = (found.origins[i] == kBackground) & found.on_support[i];
    tolerances[i] = is_object ? usual : 3 * usual;  // glare wanders over a table as the camera moves
    changed[i] = (is_object | is_support) & ~are_alike(now[i], before[i], tolerances[i]);
  }
  for (int i = 0; i < count; ++i) {
    for (int row = -1; row < 3 && changed[i]; ++row) {
      const int32_t* near = &cells.colours[found.cells[i] + row * cells.columns - 1];
      for (int column = 0; column < 4; ++column) changed[i] &= !are_alike(now[i], near[column], tolerances[i]);
    }
  }
}

// While an object is carried, each pixel of its window is one of these.
enum Mark : uint8_t { kOther, kOwn, kOpen, kHole };

// Returns how many are the object's own.
POINTUQ_SIMD int mark(const Findings& found, int count, int object, uint8_t* __restrict marks) {
  int own = 0;
  for (int i = 0; i < count; ++i) {
    const int origin = found.origins[i], is_open = (origin == kRevealed) & !found.on_support[i];
    marks[i] = (origin == object) * kOwn + is_open * kOpen + (origin == kNoReturn) * kHole, own += origin == object;
  }
  return own;
}

// The places of all the marks of one kind, in order.
std::vector<int> places_of(const std::vector<uint8_t>& marks, Mark kind) {
  std::vector<int> places;
  const uint8_t *first = marks.data(), *end = first + marks.size();
  for (const uint8_t* at = first; (at = static_cast<const uint8_t*>(std::memchr(at, kind, end - at)));) {
    for (; *at == kind; ++at) places.push_back(at - first);
  }
  return places;
}

// One object's marks in a window of a later frame.
struct Patch {
  int width, height, left, top, right, bottom, across;  // `across` counts a border, which is never the object's
  int found = 0;
  std::vector<uint8_t> marks;
  std::vector<int> grown;  // places of revealed surface that continues its own, and that no other has taken

  Patch(const Cells& cells, const Image& image, const Motion& motion, int object, Keyframe::Window window, const std::vector<bool>& is_taken)
      : width(image.width), height(image.height), left(std::clamp(window[0], 0, width)), top(std::clamp(window[1], 0, height)),
        right(std::clamp(window[2], left, width)), bottom(std::clamp(window[3], top, height)), across(right - left + 2),
        marks(size_t(across) * (bottom - top + 2), kOther) {
    Batch batch;
    Findings findings;
    for (int row = top; row < bottom; ++row) {
      for (int column = left; column < right; column += kBatch) {
        load(image.points + 3 * (row * width + column), right - column, 1, batch), look_up(cells, batch, motion, findings);
        found += mark(findings, batch.count, object, &marks[(row - top + 1) * across + column - left + 1]);
      }
    }
    const auto point_of = [&](int place) { return point_at(image.points + 3 * pixel_of(place)); };
    const auto grow = [&](int place, int from) {
      if (marks[from] != kOwn || marks[place] != kOpen || is_taken[pixel_of(place)]) return;
      const Vector point = point_of(place);
      if ((point_of(from) - point).norm() < cells.tolerances.at(point.z)) marks[place] = kOwn, grown.push_back(place);
    };
    for (const int place : places_of(marks, kOpen)) {
      for (const int step : {-1, 1, -across, across}) grow(place, place + step);
    }
    for (size_t i = 0; i < grown.size(); ++i) {
      for (const int step : {-1, 1, -across, across}) grow(grown[i] + step, grown[i]);
    }
  }

  int pixel_of(int place) const { return (place / across + top - 1) * width + place % across + left - 1; }

  bool is_cut_off() const {
    const int down = bottom - top;
    bool is_at_edge = false;
    for (int i = 1; i < across; ++i) is_at_edge |= (top && marks[across + i] == kOwn) || (bottom < height && marks[down * across + i] == kOwn);
    for (int i = 1; i <= down; ++i) is_at_edge |= (left && marks[i * across + 1] == kOwn) || (right < width && marks[(i + 1) * across - 2] == kOwn);
    return is_at_edge;
  }

  std::vector<int64_t> rows() const {
    std::vector<int64_t> own(found + grown.size() + 1);
    size_t count = 0;
    for (int row = top; row < bottom; ++row) {
      const uint8_t* marked = &marks[(row - top + 1) * across + 1];
      for (int i = 0; i < right - left; ++i) own[count] = row * width + left + i, count += marked[i] == kOwn;
    }
    own.pop_back();
    return own;
  }
};

}  // namespace

Keyframe::Keyframe(const Image& image, const uint8_t* origins, Pinhole camera, Tolerances tolerances, std::vector<Slab> supports)
    : camera_(camera), height_(image.height), width_(image.width), step_(std::max((width_ + kColumns / 2) / kColumns, 1)) {
  const int rows = height_ / step_ + 1 + 2 * kBorder, columns = width_ / step_ + 1 + 2 * kBorder, count = rows * columns;
  const Pinhole to_cells{camera.fx / step_, camera.fy / step_, camera.cx / step_ + kBorder, camera.cy / step_ + kBorder};
  const int32_t empty = as<int32_t>(kFar);
  cells_ = {to_cells, tolerances, rows, columns, std::vector(count, empty | kNoReturn), std::vector(count, 0.f), {}, std::move(supports)};
  cells_.colours.resize(image.rgb ? count : 0);
  Batch batch;
  int found[kBatch];
  for (int row = 0; row < height_; row += step_) {
    for (int column = 0; column < width_; column += kBatch * step_) {
      const int first = row * width_ + column, unbent = (row / step_ + kBorder) * columns + column / step_ + kBorder;
      load(image.points + 3 * first, width_ - column, step_, batch), nearest_cells(cells_, batch, found);
      for (int i = 0, pixel = first; i < batch.count; ++i, pixel += step_) {
        if (found[i]) {
          cells_.depths[found[i]] = (as<int32_t>(batch.z[i]) & ~255) | origins[pixel];
          if (image.rgb) cells_.colours[found[i]] = packed(image.rgb + 3 * pixel);
        } else if (batch.z[i] == 0 && cells_.depths[unbent + i] >= empty) {
          cells_.depths[unbent + i] = empty | origins[pixel];
        }
      }
    }
  }
  find_clear(cells_.depths.data(), count, columns, cells_.clear.data());
}

void Keyframe::check(const Image& image) const {
  if (image.height != height_ || image.width != width_) throw std::invalid_argument("the frame is not of the keyframe's size");
}

std::vector<uint8_t> Keyframe::origins_of(const double* points, int count, const Motion& motion) const {
  std::vector<uint8_t> origins(count);
  Batch batch;
  Findings found;
  for (int first = 0; first < count; first += kBatch) {
    load(points + 3 * size_t(first), count - first, 1, batch), look_up(cells_, batch, motion, found);
    std::copy_n(found.origins, batch.count, &origins[first]);
  }
  return origins;
}

Keyframe::Changes Keyframe::compare(const Image& image, const Motion& guess) const {
  check(image);
  const int gap = 2 * step_;
  static_assert(1.5 * kColumns / 2 <= kBatch, "a row of the coarse grid is one batch");
  std::vector<Batch> grid((height_ + gap - 1) / gap);
  for (size_t row = 0; row < grid.size(); ++row) load(image.points + 3 * row * gap * width_, width_, gap, grid[row]);
  Changes changes{align(cells_, grid, guess), {}, {}, {}};
  Findings found;
  int changed[kBatch] = {};
  uint8_t intruded[2][kBatch + 1] = {};
  for (size_t row = 0; row < grid.size(); ++row) {
    const int first = row * gap * width_, count = grid[row].count;
    look_up(cells_, grid[row], changes.motion, found);
    if (image.rgb && !cells_.colours.empty()) find_recoloured(cells_, found, image.rgb + 3 * first, gap, count, changed);
    uint8_t *here = intruded[row & 1] + 1, *above = intruded[~row & 1] + 1;
    for (int i = 0; i < count; ++i) {
      const int origin = found.origins[i];
      here[i] = ((origin == kArrived) & !found.on_support[i]) | ((origin == kBackground) & changed[i]);
    }
    for (int i = 0; i < count; ++i) {
      ++changes.seen[found.origins[i]];
      if (changed[i]) ++changes.recoloured[found.origins[i]];
      if (here[i] && here[i - 1] & above[i] & above[i - 1]) changes.intrusions.insert(changes.intrusions.end(), {first + i * gap, found.origins[i]});
    }
  }
  return changes;
}

std::vector<Keyframe::Carried> Keyframe::carry(const Image& image, const Motion& motion, const std::vector<Window>& windows) const {
  check(image);
  if (windows.size() > kBackground) throw std::invalid_argument("there are too many objects");
  std::vector<Carried> all;
  std::vector<bool> is_taken(size_t(height_) * width_);
  for (int object = 0; object < int(windows.size()); ++object) {
    Patch patch(cells_, image, motion, object, windows[object], is_taken);
    // An object that comes into view may grow by more than its window allows for.
    for (int widened = 0; widened < kWidenings && patch.is_cut_off(); ++widened) {
      const int margin = std::max(patch.right - patch.left, patch.bottom - patch.top) / 2;
      patch = Patch(cells_, image, motion, object, {patch.left - margin, patch.top - margin, patch.right + margin, patch.bottom + margin}, is_taken);
    }
    for (const int place : patch.grown) is_taken[patch.pixel_of(place)] = true;
    Carried& own = all.emplace_back(Carried{patch.rows(), {}, patch.found});
    if (!own.found) continue;

    double depths = 0;
    const size_t count = own.rows.size(), stride = count / 64 + 1;
    for (size_t i = 0; i < count; i += stride) depths += image.points[3 * own.rows[i] + 2];
    const float z = depths / ((count + stride - 1) / stride);  // at which a pixel without depth is looked for
    for (const int place : places_of(patch.marks, kHole)) {
      const int pixel = patch.pixel_of(place);
      const Vector ray{(pixel % width_ - camera_.cx) / camera_.fx, (pixel / width_ - camera_.cy) / camera_.fy, 1};
      const Place at(motion(ray * z), cells_.camera, cells_.rows, cells_.columns, 0.5f);
      const int32_t cell = cells_.depths[at.row * cells_.columns + at.column];
      if ((cell & 255) == object) own.holes.push_back(pixel), own.found += depth_of(cell) < kFar;
    }
  }
  return all;
}

}  // namespace pointuq
