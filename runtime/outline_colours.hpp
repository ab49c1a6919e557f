// How a colour image changes across the outlines of a depth image. It tells whether the two are registered.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace pointuq {

struct OutlineLimits {
  float jump;         // the least, as a share of the depth
  int widest_shadow;  // the pixels without depth that may lie between an outline and what is behind it
  int reach;          // how far to either side the colour is looked at
};

struct OutlineColours {
  std::vector<int32_t> places;  // along the line, on the nearer side of each jump
  std::vector<float> changes;   // 2 * reach + 1 for each, in levels summed over the channels
};

// Of one line of pixels. `depth(place)` is in any unit, and `colour(place, channel)` from 0 to 255.
template <class Depth, class Colour>
void add_outlines(int length, Depth depth, Colour colour, OutlineLimits limits, OutlineColours& found) {
  std::vector<float> z(length + 1);
  std::vector<int> places(length + 1);
  int count = 0;
  for (int place = 0; place < length; ++place) {
    const float value = z[count] = std::fabs(depth(place));  // some SDKs look along -Z
    places[count] = place, count += (value > 0) & (value < INFINITY) & (value != 65535);
  }
  const auto step = [&](int i) { return std::fabs(z[i + 1] - z[i]); };
  for (int i = 2; i < count - 3; ++i) {
    if (step(i) <= limits.jump * z[i + 1]) continue;
    const int gap = places[i + 1] - places[i], place = places[i + (z[i + 1] < z[i])];
    // A slope seen at a grazing angle makes large steps too, but many in a row.
    if (gap > limits.widest_shadow || step(i) <= limits.jump * z[i + 1] + 3 * gap * std::min(step(i - 2), step(i + 2))) continue;
    if (place <= limits.reach || place >= length - limits.reach - 1) continue;
    found.places.push_back(place);
    for (int at = place - limits.reach; at <= place + limits.reach; ++at) {
      const auto change = [&](int channel) { return std::abs(colour(at + 1, channel) - colour(at - 1, channel)); };
      found.changes.push_back(change(0) + change(1) + change(2));
    }
  }
}

}  // namespace pointuq
