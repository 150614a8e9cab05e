set(INSTALL_GTEST OFF)
set(BUILD_GMOCK OFF)
sluice_find_or_fetch(GTest https://github.com/google/googletest.git v1.15.2)

option(SLUICE_UNITY_TESTS "Compile each suite as one file: less work, but less of it in parallel" ON)

set(back_ends "")
if(SLUICE_BUILD_HOST)
  list(APPEND back_ends host)
endif()
if(SLUICE_BUILD_CUDA)
  list(APPEND back_ends cuda)
endif()

foreach(back_end IN LISTS back_ends)
  add_library(test_main_${back_end} STATIC support/main.cpp)
  target_include_directories(test_main_${back_end} PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(test_main_${back_end} PUBLIC sluice_${back_end} sluice_warnings GTest::gtest)
endforeach()

# Each directory with tests is a suite, <directory>_host_tests and <directory>_cuda_tests:
#   *_test.cu       runs on both back ends
#   *_test.cpp      runs on the host back end only
#   *_gpu_test.cu   runs on the CUDA back end only
file(GLOB all_tests CONFIGURE_DEPENDS */*_test.cu */*_test.cpp)
list(TRANSFORM all_tests REPLACE ".*/([^/]+)/[^/]+$" "\\1" OUTPUT_VARIABLE suites)
list(REMOVE_DUPLICATES suites)

foreach(suite IN LISTS suites)
  foreach(back_end IN LISTS back_ends)
    set(sources ${all_tests})
    list(FILTER sources INCLUDE REGEX "/${suite}/[^/]+$")
    if(back_end STREQUAL "host")
      list(FILTER sources EXCLUDE REGEX "_gpu_test\\.cu$")
    else()
      list(FILTER sources EXCLUDE REGEX "\\.cpp$")
    endif()
    if(NOT sources)
      continue()
    endif()

    set(target ${suite}_${back_end}_tests)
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
    set_tests_properties(${target} PROPERTIES
      LABELS ${back_end} SKIP_RETURN_CODE ${SLUICE_SKIPPED} TIMEOUT 900)
  endforeach()
endforeach()

# Tests that are no GoogleTest suite bring a CMakeLists.txt of their own.
file(GLOB other_tests CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file IN LISTS other_tests)
  get_filename_component(directory "${list_file}" DIRECTORY)
  add_subdirectory("${directory}")
endforeach()
