# Defines sluice::sluice and sluice::host, for the source tree and the installed package alike.
# Their flags depend on the consumer's CMake and toolkit, so they cannot be exported ahead of time.

function(_sluice_add_back_end name back_end include_dir mode)
  if(mode STREQUAL "IN_TREE")
    set(target sluice_${back_end})
    add_library(${target} INTERFACE)
    add_library(sluice::${name} ALIAS ${target})
  else()
    set(target sluice::${name})
    add_library(${target} INTERFACE IMPORTED)
  endif()
  target_include_directories(${target} INTERFACE "${include_dir}")
  target_compile_features(${target} INTERFACE cxx_std_20)
  target_link_libraries(${target} INTERFACE pthread)

  # CMake knows C++20 for nvcc from 3.25.2 on.
  if(CMAKE_VERSION VERSION_LESS 3.25.2)
    target_compile_options(${target} INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>")
  else()
    target_compile_features(${target} INTERFACE cuda_std_20)
  endif()

  # Linking both back ends into one program is then an error when CMake generates.
  set_target_properties(${target} PROPERTIES
    INTERFACE_SLUICE_BACK_END ${back_end}
    COMPATIBLE_INTERFACE_STRING SLUICE_BACK_END)
  set(target ${target} PARENT_SCOPE)
endfunction()

function(sluice_define_targets include_dir mode)
  if(NOT TARGET sluice::host)
    _sluice_add_back_end(host host "${include_dir}" ${mode})
    target_compile_definitions(${target} INTERFACE SLUICE_HOST_BACKEND)
  endif()
  if(TARGET sluice::sluice)
    return()
  endif()

  find_package(CUDAToolkit 12.1 QUIET)
  if(NOT CUDAToolkit_FOUND)
    message(STATUS "sluice: no CUDA Toolkit 12.1 or later was found, so there is only sluice::host. "
                   "For sluice::sluice, install the toolkit or set CUDAToolkit_ROOT.")
    return()
  endif()

  _sluice_add_back_end(sluice cuda "${include_dir}" ${mode})
  target_compile_options(${target} INTERFACE
    "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda>")
  string(TOUPPER "${CMAKE_CUDA_RUNTIME_LIBRARY}" runtime)
  if(runtime STREQUAL "SHARED")
    target_link_libraries(${target} INTERFACE CUDA::cudart)
  else()
    target_link_libraries(${target} INTERFACE CUDA::cudart_static)
  endif()

  # From CUDA 13 on, CCCL's headers are in a directory that only nvcc searches by itself.
  # Look in this toolkit alone: another's CCCL may not compile with it.
  find_package(CCCL CONFIG QUIET PATHS "${CUDAToolkit_LIBRARY_DIR}/cmake/cccl" NO_DEFAULT_PATH)
  if(TARGET CCCL::CCCL)
    target_link_libraries(${target} INTERFACE CCCL::CCCL)
  endif()
endfunction()
