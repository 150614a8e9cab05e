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
cmake_policy(POP)
