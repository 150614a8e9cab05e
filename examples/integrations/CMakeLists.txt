option(SLUICE_TRITON_EXAMPLE "Build the example that needs Triton" OFF)
option(SLUICE_TORCH_EXAMPLE "Build the example that needs libtorch" OFF)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_FOUND)
  sluice_add_example(mpi_histogram NO_TEST LIBRARIES MPI::MPI_CXX)
  foreach(target IN ITEMS mpi_histogram mpi_histogram_host mpi_histogram_hip)
    sluice_test_example(${target} python3 "${CMAKE_CURRENT_SOURCE_DIR}/mpi_histogram_test.py"
                        "${MPIEXEC_EXECUTABLE}" "$<TARGET_FILE:${target}>")
  endforeach()
else()
  message(STATUS "No MPI was found, so mpi_histogram is neither built nor tested")
endif()

if((SLUICE_TRITON_EXAMPLE OR SLUICE_TORCH_EXAMPLE) AND NOT SLUICE_BUILD_CUDA)
  message(FATAL_ERROR "The Triton and libtorch examples need nvcc, and SLUICE_BUILD_CUDA=ON.")
endif()

if(SLUICE_TRITON_EXAMPLE)
  if(CUDAToolkit_VERSION VERSION_LESS 12.8)
    message(FATAL_ERROR "The Triton example loads its kernel with calls of CUDA 12.8 and later.")
  endif()
  set(SLUICE_TRITON_ARCHITECTURE native CACHE STRING "A compute capability, such as 90, or native")
  add_custom_command(OUTPUT softmax_kernel.hpp DEPENDS softmax_kernel.py
    COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/softmax_kernel.py" ${SLUICE_TRITON_ARCHITECTURE}
            softmax_kernel.hpp
    VERBATIM)
  sluice_add_example(triton_softmax CUDA_ONLY SOURCE triton_softmax.cpp)
  target_sources(triton_softmax PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/softmax_kernel.hpp")
  target_include_directories(triton_softmax PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
endif()

if(SLUICE_TORCH_EXAMPLE)
  # find_package(Torch) would set the whole project's CUDA flags and architectures.
  execute_process(
    COMMAND python3 -c "import importlib.util as u; print(*u.find_spec('torch').submodule_search_locations)"
    OUTPUT_VARIABLE python_torch OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_path(SLUICE_TORCH_ROOT lib/libtorch_cuda.so PATHS "${python_torch}" NO_DEFAULT_PATH)
  if(NOT SLUICE_TORCH_ROOT)
    message(FATAL_ERROR "python3 has no PyTorch for CUDA. Install it, or set SLUICE_TORCH_ROOT to "
                        "a libtorch directory.")
  endif()

  set(libraries torch_cuda torch_cpu c10_cuda c10)
  list(TRANSFORM libraries REPLACE "(.+)" "${SLUICE_TORCH_ROOT}/lib/lib\\1.so")
  sluice_add_example(torch_module CUDA_ONLY SOURCE torch_module.cpp LIBRARIES ${libraries})
  target_include_directories(torch_module SYSTEM PRIVATE
    "${SLUICE_TORCH_ROOT}/include" "${SLUICE_TORCH_ROOT}/include/torch/csrc/api/include")
  # libtorch_cuda registers its kernels when it is loaded, and finds its own dependencies then.
  target_link_options(torch_module PRIVATE "LINKER:--no-as-needed,--allow-shlib-undefined")
endif()
