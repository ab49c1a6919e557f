// Three floats, for the kernels that are plain geometry.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

namespace pointuq {

struct Vector {
  float x = 0, y = 0, z = 0;

  static Vector at(const float* table, size_t row) { return {table[3 * row], table[3 * row + 1], table[3 * row + 2]}; }
  Vector operator+(Vector other) const { return {x + other.x, y + other.y, z + other.z}; }
  Vector operator-(Vector other) const { return {x - other.x, y - other.y, z - other.z}; }
  Vector operator*(Vector other) const { return {x * other.x, y * other.y, z * other.z}; }
  Vector operator*(float factor) const { return {x * factor, y * factor, z * factor}; }
  float dot(Vector other) const { return x * other.x + y * other.y + z * other.z; }
  Vector cross(Vector o) const { return {y * o.z - z * o.y, z * o.x - x * o.z, x * o.y - y * o.x}; }
  float norm() const { return std::sqrt(dot(*this)); }
  Vector unit() const { return *this * (1 / std::sqrt(dot(*this) + 1e-20f)); }
  Vector abs() const { return {std::fabs(x), std::fabs(y), std::fabs(z)}; }
};

// A symmetric 3 x 3 matrix: a sum of outer products.
struct Moments {
  Vector diagonal, mixed;  // xx, yy, zz and xy, yz, zx

  void add(Vector v) { diagonal = diagonal + v * v, mixed = mixed + v * Vector{v.y, v.z, v.x}; }
  float trace() const { return diagonal.x + diagonal.y + diagonal.z; }
  Vector x() const { return {diagonal.x, mixed.x, mixed.z}; }
  Vector y() const { return {mixed.x, diagonal.y, mixed.y}; }
  Vector z() const { return {mixed.z, mixed.y, diagonal.z}; }
  Moments operator*(float factor) const { return {diagonal * factor, mixed * factor}; }
  Vector operator*(Vector v) const { return {x().dot(v), y().dot(v), z().dot(v)}; }
};

inline void check_rows(const int32_t* rows, size_t count, int size) {
  int inside = 1;
  for (size_t i = 0; i < count; ++i) inside &= uint32_t(rows[i]) < uint32_t(size);
  if (!inside) throw std::invalid_argument("a row lies outside the points");
}

}  // namespace pointuq
