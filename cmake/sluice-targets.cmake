# Defines sluice's targets, for the source tree and the installed package alike. They depend on the
# consumer's CMake, languages and toolkit, so they cannot be exported ahead of time.
#
# They are imported targets in the source tree too, so that a consumer's install(EXPORT) can name
# them.

function(_sluice_add_target name)
  if(mode STREQUAL "IN_TREE")
    add_library(sluice::${name} INTERFACE IMPORTED GLOBAL)
    set_target_properties(sluice::${name} PROPERTIES SYSTEM OFF)
  else()
    add_library(sluice::${name} INTERFACE IMPORTED)
  endif()
endfunction()

function(_sluice_add_header_only name back_end)
  _sluice_add_target(${name})
  set(target sluice::${name})
  if(mode STREQUAL "IN_TREE")
    add_library(sluice_${back_end} ALIAS ${target})
  endif()
  target_include_directories(${target} INTERFACE "${include_dir}")
  target_link_libraries(${target} INTERFACE "$<$<NOT:$<PLATFORM_ID:Windows>>:pthread>")

  # CMake refuses a feature of a language that only another directory has enabled.
  target_compile_features(${target} INTERFACE "$<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>")
  # It knows C++20 for nvcc from 3.25.2 on.
  if(CMAKE_VERSION VERSION_LESS 3.25.2)
    target_compile_options(${target} INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>")
  else()
    target_compile_features(${target} INTERFACE "$<$<BOOL:$<CUDA_COMPILER_ID>>:cuda_std_20>")
  endif()

  # Linking two back ends into one program is then an error when CMake generates.
  set_target_properties(${target} PROPERTIES
    INTERFACE_SLUICE_BACK_END ${back_end}
    COMPATIBLE_INTERFACE_STRING SLUICE_BACK_END)
endfunction()

# sluice::<name> is sluice::<header_only> and a library that is built when something links it.
function(_sluice_add_compiled name header_only back_end)
  if(TARGET sluice::${name} OR NOT TARGET sluice::${header_only})
    return()
  endif()

  set(library sluice_${back_end}_engine)
  if(NOT TARGET ${library})
    if(NOT CMAKE_CXX_COMPILER_LOADED AND NOT CMAKE_CUDA_COMPILER_LOADED)
      return()
    elseif(NOT CMAKE_CXX_COMPILER_LOADED)
      set_source_files_properties("${source}" PROPERTIES LANGUAGE CUDA)
    endif()
    add_library(${library} STATIC EXCLUDE_FROM_ALL "${source}")
    set_target_properties(${library} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_definitions(${library} PRIVATE SLUICE_SEPARATE_COMPILATION)
    target_link_libraries(${library} PRIVATE sluice::${header_only})
  endif()

  _sluice_add_target(${name})
  target_compile_definitions(sluice::${name} INTERFACE SLUICE_SEPARATE_COMPILATION)
  target_link_libraries(sluice::${name} INTERFACE ${library} sluice::${header_only})
endfunction()

function(_sluice_add_cuda)
  find_package(CUDAToolkit 12.1 QUIET)
  if(NOT CUDAToolkit_FOUND)
    if(NOT sluice_FIND_QUIETLY)
      message(STATUS "sluice: no CUDA Toolkit 12.1 or later was found, so there is no CUDA "
                     "back end. For sluice::sluice, install the toolkit or set CUDAToolkit_ROOT.")
    endif()
    return()
  endif()

  _sluice_add_header_only(sluice cuda)
  target_compile_options(sluice::sluice INTERFACE
    "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda>")

  # The runtime is the one that the linking target asks for, and by default the static one.
  set(runtime "$<UPPER_CASE:$<GENEX_EVAL:$<TARGET_PROPERTY:CUDA_RUNTIME_LIBRARY>>>")
  target_link_libraries(sluice::sluice INTERFACE
    CUDA::toolkit
    "$<$<STREQUAL:${runtime},SHARED>:CUDA::cudart>"
    "$<$<NOT:$<OR:$<STREQUAL:${runtime},SHARED>,$<STREQUAL:${runtime},NONE>>>:CUDA::cudart_static>")

  # From CUDA 13 on, CCCL's headers are in a directory that only nvcc searches by itself. As a
  # system directory it comes after a CCCL of the consumer's own.
  foreach(directory IN LISTS CUDAToolkit_INCLUDE_DIRS)
    if(EXISTS "${directory}/cccl")
      target_include_directories(sluice::sluice SYSTEM INTERFACE "${directory}/cccl")
    endif()
  endforeach()
  # A search that nobody asked for would be cached, and would decide the consumer's own.
  if(CCCL_DIR OR CCCL_ROOT OR DEFINED ENV{CCCL_ROOT})
    find_package(CCCL CONFIG QUIET)
  endif()
  if(TARGET CCCL::CCCL)
    target_link_libraries(sluice::sluice INTERFACE CCCL::CCCL)
  endif()
endfunction()

# HIP's own package is not used: it stops CMake where hipcc is not installed, and before ROCm 6 it
# knows only AMD's platform.
function(_sluice_add_hip)
  set(roots ${hip_ROOT} ${CMAKE_HIP_COMPILER_ROCM_ROOT} ENV ROCM_PATH)
  find_path(_sluice_hip_headers hip/hip_runtime_api.h
            HINTS ${roots} PATHS /opt/rocm PATH_SUFFIXES include NO_CACHE)
  if(NOT _sluice_hip_headers)
    return()
  elseif(CMAKE_HIP_PLATFORM STREQUAL "nvidia")
    find_package(CUDAToolkit 12.1 QUIET)
    set(found ${CUDAToolkit_FOUND})
    set(platform NVIDIA)
    set(runtime CUDA::cudart_static CUDA::cuda_driver)
  else()
    find_library(_sluice_hip_runtime amdhip64
                 HINTS ${roots} PATHS /opt/rocm PATH_SUFFIXES lib NO_CACHE)
    set(found "${_sluice_hip_runtime}")
    set(platform AMD)
    set(runtime "${_sluice_hip_runtime}")
  endif()
  if(NOT found)
    return()
  endif()

  _sluice_add_header_only(hip hip)
  target_compile_definitions(sluice::hip INTERFACE SLUICE_HIP_BACKEND __HIP_PLATFORM_${platform}__=1)
  target_compile_features(sluice::hip INTERFACE "$<$<BOOL:$<HIP_COMPILER_ID>>:hip_std_20>")
  target_compile_options(sluice::hip INTERFACE
    "$<$<OR:$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>,$<COMPILE_LANG_AND_ID:HIP,NVIDIA>>:--extended-lambda>")
  target_include_directories(sluice::hip SYSTEM INTERFACE "${_sluice_hip_headers}")
  target_link_libraries(sluice::hip INTERFACE ${runtime})
endfunction()

# `mode` is IN_TREE or INSTALLED. The functions above read these three arguments.
function(sluice_define_targets include_dir source mode)
  if(NOT TARGET sluice::host)
    _sluice_add_header_only(host host)
    target_compile_definitions(sluice::host INTERFACE SLUICE_HOST_BACKEND)
  endif()
  if(NOT TARGET sluice::sluice)
    _sluice_add_cuda()
  endif()
  if(NOT TARGET sluice::hip)
    _sluice_add_hip()
  endif()
  _sluice_add_compiled(host_compiled host host)
  _sluice_add_compiled(compiled sluice cuda)
  _sluice_add_compiled(hip_compiled hip hip)
endfunction()
