cmake_minimum_required(VERSION 3.18)
project(pointuq_edge LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_library(kernels STATIC
  runtime/farthest_points.cpp
  runtime/hash_order.cpp
  runtime/patches.cpp
  runtime/objects.cpp
  runtime/appearance.cpp
  runtime/alignment.cpp
  runtime/nearest_neighbours.cpp
  runtime/instruction_sets.cpp
  runtime/loops_scalar.cpp)
target_sources(kernels PRIVATE
  runtime/scene/blobs.cpp
  runtime/scene/boxes.cpp
  runtime/scene/completion.cpp
  runtime/scene/cut_outs.cpp
  runtime/scene/facets.cpp
  runtime/scene/frame.cpp
  runtime/scene/graph.cpp
  runtime/scene/grid.cpp
  runtime/scene/height_map.cpp
  runtime/scene/objectness.cpp
  runtime/scene/raster.cpp
  runtime/scene/regions.cpp
  runtime/scene/tally.cpp)
target_sources(kernels PRIVATE
  runtime/pose/align.cpp
  runtime/pose/explore.cpp
  runtime/pose/inspection.cpp
  runtime/pose/lanes_portable.cpp
  runtime/pose/model.cpp
  runtime/pose/range_image.cpp
  runtime/pose/search.cpp
  runtime/pose/surface.cpp
  runtime/pose/view.cpp)
target_sources(kernels PRIVATE runtime/tracking/keyframe.cpp runtime/tracking/align.cpp)
target_sources(kernels PRIVATE runtime/encoder/layer.cpp runtime/encoder/patchnet.cpp)
target_include_directories(kernels PUBLIC runtime)
find_package(Threads REQUIRED)
target_link_libraries(kernels PUBLIC Threads::Threads)
# A fused multiply-add rounds differently, and every instruction set must pick the same points.
target_compile_options(kernels PUBLIC -ffp-contract=off -fno-math-errno -fno-trapping-math PRIVATE -Wall -Wextra)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set(avx2 runtime/loops_avx2.cpp runtime/pose/lanes_avx2.cpp)
  set(avx512 runtime/loops_avx512.cpp runtime/pose/lanes_avx512.cpp)
  target_sources(kernels PRIVATE ${avx2} ${avx512})
  # Only these files may hold such code, so that the wheel runs on any x86-64. GCC 12 warns of its own AVX-512 headers.
  set_source_files_properties(${avx2} PROPERTIES COMPILE_OPTIONS -mavx2)
  set_source_files_properties(${avx512} PROPERTIES COMPILE_OPTIONS "-mavx512bw;-mavx512dq;-mavx512vnni;-Wno-uninitialized")
  target_compile_definitions(kernels PRIVATE POINTUQ_AVX)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_sources(kernels PRIVATE runtime/loops_neon.cpp runtime/loops_dotprod.cpp)
  set_source_files_properties(runtime/loops_dotprod.cpp PROPERTIES COMPILE_OPTIONS -march=armv8.2-a+dotprod)
  target_compile_definitions(kernels PRIVATE POINTUQ_NEON)
endif()

if(SKBUILD)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(nanobind CONFIG REQUIRED)
  nanobind_add_module(_native NOMINSIZE runtime/binding.cpp runtime/pose/binding.cpp runtime/pose/views_binding.cpp)
  target_sources(_native PRIVATE runtime/tracking/binding.cpp)
  target_sources(_native PRIVATE runtime/scene/binding.cpp)
  target_sources(_native PRIVATE runtime/encoder/binding.cpp)
  target_link_libraries(_native PRIVATE kernels)
  install(TARGETS _native LIBRARY DESTINATION pointuq_edge)
  install(DIRECTORY export/ DESTINATION pointuq_edge/targets FILES_MATCHING PATTERN "*.toml")
else()
  add_executable(test_kernels runtime/tests/test_kernels.cpp runtime/tests/test_pose.cpp runtime/tests/test_tracking.cpp)
  target_link_libraries(test_kernels PRIVATE kernels)
endif()
