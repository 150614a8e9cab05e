if(CMAKE_VERSION VERSION_LESS 3.25)
  set(sluice_FOUND FALSE)
  set(sluice_NOT_FOUND_MESSAGE "sluice needs CMake 3.25 or later, and this is ${CMAKE_VERSION}.")
  return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/sluice-targets.cmake")
get_filename_component(_sluice_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
sluice_define_targets("${_sluice_prefix}/include" "${_sluice_prefix}/share/sluice/sluice.cpp"
                      INSTALLED)
unset(_sluice_prefix)

# A component is the name of a target.
foreach(_sluice_component IN LISTS sluice_FIND_COMPONENTS)
  if(TARGET sluice::${_sluice_component})
    set(sluice_${_sluice_component}_FOUND TRUE)
    continue()
  endif()
  set(sluice_${_sluice_component}_FOUND FALSE)
  if(sluice_FIND_REQUIRED_${_sluice_component})
    set(sluice_FOUND FALSE)
    if(_sluice_component MATCHES "^(sluice|compiled|host_compiled)$")
      string(CONCAT sluice_NOT_FOUND_MESSAGE "sluice::${_sluice_component} is not available. "
        "sluice::sluice and sluice::compiled need the CUDA Toolkit 12.1 or later, and the compiled "
        "targets need CXX or CUDA to be enabled first.")
    elseif(_sluice_component MATCHES "^hip(_compiled)?$")
      string(CONCAT sluice_NOT_FOUND_MESSAGE "sluice::${_sluice_component} is not available. "
        "Install ROCm 5.2 or later, or set hip_ROOT. sluice::hip_compiled also needs CXX to be "
        "enabled first.")
    else()
      string(CONCAT sluice_NOT_FOUND_MESSAGE "sluice has no component '${_sluice_component}'. "
        "It has sluice, compiled, host, host_compiled, hip and hip_compiled.")
    endif()
  endif()
endforeach()
cmake_policy(POP)
