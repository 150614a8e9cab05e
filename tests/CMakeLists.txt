set(INSTALL_GTEST OFF)
set(BUILD_GMOCK OFF)
sluice_find_or_fetch(GTest https://github.com/google/googletest.git v1.15.2)

option(SLUICE_UNITY_TESTS "Compile each suite as one file: less work, but less of it in parallel" ON)
set(SLUICE_MERGE_SUITES "" CACHE STRING
    "The back ends, host or cuda, whose suites are compiled together as one file: less work still")
option(SLUICE_EXTRA_TESTS "Also check each header, the API reference and CMake's conventions" OFF)

set(back_ends "")
if(SLUICE_BUILD_HOST)
  list(APPEND back_ends host)
endif()
if(SLUICE_BUILD_CUDA)
  list(APPEND back_ends cuda)
endif()
if(SLUICE_BUILD_HIP)
  list(APPEND back_ends hip)
endif()

foreach(back_end IN LISTS back_ends)
  add_library(test_main_${back_end} STATIC support/main.cpp)
  target_include_directories(test_main_${back_end} PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(test_main_${back_end} PUBLIC sluice_${back_end} sluice_warnings GTest::gtest)
endforeach()

# Whether a suite needs a program of its own: `api` is header-only, and another's CMakeLists.txt may
# change its target.
function(stands_alone suite back_end result)
  set(mentions "")
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${suite}/CMakeLists.txt")
    file(STRINGS "${suite}/CMakeLists.txt" mentions REGEX "${suite}_[^ ]*_tests")
  endif()
  if(suite STREQUAL "api" OR mentions OR NOT back_end IN_LIST SLUICE_MERGE_SUITES)
    set(${result} ON PARENT_SCOPE)
  else()
    set(${result} OFF PARENT_SCOPE)
  endif()
endfunction()

# Each directory with tests is a suite, <directory>_<back end>_tests:
#   *_test.cu       runs on every back end
#   *_test.cpp      runs on the host back end only
#   *_gpu_test.cu   runs on the CUDA and HIP back ends
file(GLOB all_tests CONFIGURE_DEPENDS */*_test.cu */*_test.cpp)
if(NOT UNIX)
  # io.hpp needs POSIX. A file that uses it is left out, unless it sets those tests apart itself.
  foreach(source IN LISTS all_tests)
    file(READ "${source}" text)
    if(text MATCHES "<(sluice/io|support/files)\\.hpp>" AND NOT text MATCHES "__linux__")
      list(REMOVE_ITEM all_tests "${source}")
    endif()
  endforeach()
endif()
list(TRANSFORM all_tests REPLACE ".*/([^/]+)/[^/]+$" "\\1" OUTPUT_VARIABLE suites)
list(REMOVE_DUPLICATES suites)

foreach(back_end IN LISTS back_ends)
  set(merged "")
  foreach(suite IN LISTS suites)
    set(sources ${all_tests})
    list(FILTER sources INCLUDE REGEX "/${suite}/[^/]+$")
    if(back_end STREQUAL "host")
      list(FILTER sources EXCLUDE REGEX "_gpu_test\\.cu$")
    else()
      list(FILTER sources EXCLUDE REGEX "\\.cpp$")
    endif()
    if(back_end STREQUAL "hip")
      list(FILTER sources EXCLUDE REGEX "${SLUICE_TESTS_NOT_FOR_HIP}")
    else()
      list(FILTER sources EXCLUDE REGEX "/hip/[^/]+$")
    endif()
    if(NOT sources)
      continue()
    endif()

    set(target ${suite}_${back_end}_tests)
    stands_alone(${suite} ${back_end} alone)
    if(alone)
      if(SLUICE_UNITY_TESTS)
        sluice_write_wrapper("${CMAKE_CURRENT_BINARY_DIR}/${target}.cu" ${sources})
        set(sources "${CMAKE_CURRENT_BINARY_DIR}/${target}.cu")
      endif()
      if(suite STREQUAL "api")
        list(PREPEND sources HEADER_ONLY)
      endif()
      sluice_add_program(${target} ${back_end} ${sources})
      target_link_libraries(${target} PRIVATE test_main_${back_end})
      add_test(NAME ${target} COMMAND ${target} --gtest_brief=1)
    else()
      # Another directory may have the same names: of a file's namespace, and of a group of tests.
      string(APPEND merged
        "#undef TEST\n#define TEST(group, name) GTEST_TEST(${suite}_##group, name)\n"
        "#undef TEST_F\n#define TEST_F(fixture, name) "
        "using ${suite}_##fixture = fixture; GTEST_TEST_F(${suite}_##fixture, name)\n")
      foreach(source IN LISTS sources)
        get_filename_component(name "${source}" NAME_WE)
        string(APPEND merged "#define ${name} ${suite}_${name}\n#include \"${source}\"\n#undef ${name}\n")
      endforeach()
      add_test(NAME ${target} COMMAND merged_${back_end}_tests --gtest_brief=1
                                      "--directory=${CMAKE_CURRENT_SOURCE_DIR}/${suite}/")
    endif()
    set_tests_properties(${target} PROPERTIES
      LABELS ${back_end} SKIP_RETURN_CODE ${SLUICE_SKIPPED} TIMEOUT 900)
  endforeach()

  if(merged)
    set(target merged_${back_end}_tests)
    file(CONFIGURE OUTPUT ${target}.cu CONTENT "#include <gtest/gtest.h>\n${merged}" @ONLY)
    sluice_add_program(${target} ${back_end} "${CMAKE_CURRENT_BINARY_DIR}/${target}.cu")
    target_link_libraries(${target} PRIVATE test_main_${back_end})
  endif()
endforeach()

# Tests that are no GoogleTest suite bring a CMakeLists.txt of their own.
file(GLOB other_tests CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file IN LISTS other_tests)
  get_filename_component(directory "${list_file}" DIRECTORY)
  add_subdirectory("${directory}")
endforeach()
