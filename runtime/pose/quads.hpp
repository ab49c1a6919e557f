// Four vectors side by side, for the loops over views. Each operation is one instruction of SSE or NEON for each axis.
#pragma once

#include <cstring>

#include "../simd.hpp"
#include "../vector.hpp"

namespace pointuq {

using Mask = int32_t __attribute__((vector_size(16)));  // what comparing Quads gives
using Indices = Mask;

inline Quad all(float value) { return Quad{value, value, value, value}; }
inline Quad where(Mask mask, Quad value) { return Quad(mask & Mask(value)); }  // and elsewhere 0
inline Quad magnitude(Quad value) { return Quad(Mask(value) & 0x7fffffff); }
inline Quad positive(Quad value) { return greatest(Quad{}, value); }  // 0 for NaN too
inline Quad ramp(Quad value) { return smallest(all(1), positive(value)); }
inline float total(Quad value) { return (value[0] + value[2]) + (value[1] + value[3]); }

inline bool any(Mask mask) {
  using Halves = int64_t __attribute__((vector_size(16)));
  return Halves(mask)[0] | Halves(mask)[1];
}

inline Quad quad_at(const float* values) {
  Quad quad;
  return std::memcpy(&quad, values, sizeof quad), quad;
}

inline void store(Quad quad, float* values) { std::memcpy(values, &quad, sizeof quad); }

struct Vectors {
  Quad x, y, z;

  static Vectors all(Vector v) { return {pointuq::all(v.x), pointuq::all(v.y), pointuq::all(v.z)}; }
  Vector operator[](int lane) const { return {x[lane], y[lane], z[lane]}; }
  void set(int lane, Vector v) { x[lane] = v.x, y[lane] = v.y, z[lane] = v.z; }
  Vectors operator+(const Vectors& o) const { return {x + o.x, y + o.y, z + o.z}; }
  Vectors operator-(const Vectors& o) const { return {x - o.x, y - o.y, z - o.z}; }
  Vectors operator*(Quad factor) const { return {x * factor, y * factor, z * factor}; }
  Quad dot(const Vectors& o) const { return x * o.x + y * o.y + z * o.z; }
  Vectors cross(const Vectors& o) const { return {y * o.z - z * o.y, z * o.x - x * o.z, x * o.y - y * o.x}; }
  Vectors unit() const { return *this * (1 / roots(dot(*this) + 1e-20f)); }
};

inline Vectors where(Mask mask, const Vectors& v) { return {where(mask, v.x), where(mask, v.y), where(mask, v.z)}; }
inline Vectors either(Mask mask, const Vectors& a, const Vectors& b) { return {mask ? a.x : b.x, mask ? a.y : b.y, mask ? a.z : b.z}; }

// Four records of a vector and a number, turned into lanes.
struct Records {
  Vectors vector;
  Quad number;

  Records(Quad a, Quad b, Quad c, Quad d) {
    const auto first = [](Quad p, Quad q) { return Quad{p[0], q[0], p[1], q[1]}; };
    const auto last = [](Quad p, Quad q) { return Quad{p[2], q[2], p[3], q[3]}; };
    const Quad ac = first(a, c), bd = first(b, d), ac_end = last(a, c), bd_end = last(b, d);
    vector = {first(ac, bd), last(ac, bd), first(ac_end, bd_end)}, number = last(ac_end, bd_end);
  }
};

inline Quad record_of(Vector v, float number = 0) { return Quad{v.x, v.y, v.z, number}; }
inline Vector vector_of(Quad record) { return {record[0], record[1], record[2]}; }

}  // namespace pointuq
