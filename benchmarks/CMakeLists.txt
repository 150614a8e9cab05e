if(NOT SLUICE_BUILD_CUDA)
  message(FATAL_ERROR "The benchmarks need nvcc: install the CUDA Toolkit 12.1 or later.")
endif()

set(BENCHMARK_ENABLE_TESTING OFF)
set(BENCHMARK_ENABLE_INSTALL OFF)
sluice_find_or_fetch(benchmark https://github.com/google/benchmark.git v1.9.1)

add_library(harness STATIC harness/harness.cpp)
target_include_directories(harness PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(harness PUBLIC sluice_cuda sluice_warnings benchmark::benchmark)

# They measure sluice header-only. An unoptimised build only shows that they compile.
if(CMAKE_BUILD_TYPE)
  set(how HEADER_ONLY)
endif()

# Each *_benchmark file is a program, and `benchmarks` builds them all.
add_custom_target(benchmarks)
file(GLOB sources CONFIGURE_DEPENDS *_benchmark.cu *_benchmark.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  sluice_add_program(${name} cuda ${how} "${source}")
  target_link_libraries(${name} PRIVATE harness)
  add_dependencies(benchmarks ${name})
endforeach()

if(TARGET loop_benchmark)
  target_link_libraries(loop_benchmark PRIVATE CUDA::cublas)
endif()

# The same two through HIP. Their rivals are written in CUDA, so they need its NVIDIA platform.
if(SLUICE_BUILD_HIP AND CMAKE_HIP_PLATFORM STREQUAL "nvidia")
  foreach(name IN ITEMS pinned_benchmark pageable_benchmark)
    sluice_add_program(${name}_hip hip ${how} ${name}.cu harness/harness.cpp)
    target_include_directories(${name}_hip PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
    target_link_libraries(${name}_hip PRIVATE benchmark::benchmark)
  endforeach()
endif()
