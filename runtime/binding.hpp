// What the binding files share. No others know of Python.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <stdexcept>

namespace nb = nanobind;

template <class T, int... Shape>
using Input = nb::ndarray<const T, nb::shape<Shape...>, nb::c_contig, nb::device::cpu>;
using Points = Input<float, -1, 3>;
using Scan = Input<double, -1, 3>;
using Rows = Input<int32_t, -1>;

template <class Array>
int row_count(const Array& array) {
  if (array.shape(0) > (1u << 30)) throw std::invalid_argument("a cloud holds at most 2^30 points");
  return int(array.shape(0));
}

template <class Kernel>
auto without_gil(Kernel kernel) {
  nb::gil_scoped_release released;
  return kernel();
}

// Hands the values to NumPy with no copy: as a vector, as a table if `width` is given, or as tables of a `height`.
template <class T>
nb::ndarray<nb::numpy, T> to_numpy(std::vector<T> values, size_t width = 0, size_t height = 0) {
  if (values.empty()) values = std::vector<T>(1), values.clear();  // NumPy wants an address even for no values.
  auto* owned = new std::vector<T>(std::move(values));
  nb::capsule owner(owned, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  if (width == 0) return {owned->data(), {owned->size()}, owner};
  if (height == 0) return {owned->data(), {owned->size() / width, width}, owner};
  return {owned->data(), {owned->size() / width / height, height, width}, owner};
}

// A table whose values are yet to be written.
template <class T>
nb::ndarray<nb::numpy, T> new_array(size_t rows, size_t width) {
  T* values = new T[rows * width + 1];
  return {values, {rows, width}, nb::capsule(values, [](void* owned) noexcept { delete[] static_cast<T*>(owned); })};
}

template <class First, class... Others>
void check_same_rows(const First& first, const Others&... others) {
  if (((others.shape(0) != first.shape(0)) || ...)) throw std::invalid_argument("the arrays differ in their rows");
}

namespace pointuq {
void bind_scene(nb::module_& module);
void bind_encoder(nb::module_& module);
void bind_pose(nb::module_& module);
void bind_views(nb::module_& module);
void bind_tracking(nb::module_& module);
}
