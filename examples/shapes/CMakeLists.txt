sluice_add_example(find_lines NO_TEST SOURCE ../find_lines.cu)
find_library(SLUICE_CSV_LIBRARY csv)
find_path(SLUICE_CSV_INCLUDE csv.h)
if(SLUICE_CSV_LIBRARY AND SLUICE_CSV_INCLUDE)
  add_library(libcsv INTERFACE IMPORTED)
  target_include_directories(libcsv INTERFACE "${SLUICE_CSV_INCLUDE}")
  target_link_libraries(libcsv INTERFACE "${SLUICE_CSV_LIBRARY}")
  sluice_add_example(logistic_regression LIBRARIES libcsv)
else()
  message(NOTICE "sluice: libcsv was not found (apt install libcsv-dev), so the example "
                 "logistic_regression is neither built nor tested.")
endif()
sluice_add_example(ported_loop)
sluice_add_example(byte_statistics CUDA_ONLY)
if(TARGET CUDA::cufft)
  sluice_add_example(spectrogram CUDA_ONLY LIBRARIES CUDA::cufft)
endif()
if(TARGET CUDA::cublas)
  sluice_add_example(batched_inference CUDA_ONLY LIBRARIES CUDA::cublas)
endif()

if(NOT BUILD_TESTING)
  return()
endif()

foreach(target IN ITEMS find_lines find_lines_host find_lines_hip)
  sluice_test_example(${target}
    python3 "${PROJECT_SOURCE_DIR}/tests/examples/find_lines_test.py" "$<TARGET_FILE:${target}>")
endforeach()

if(TARGET logistic_regression_host)
  add_test(NAME example_logistic_regression_files
    COMMAND python3 "${PROJECT_SOURCE_DIR}/tests/examples/logistic_regression_test.py"
            "$<TARGET_FILE:logistic_regression_host>")
  set_tests_properties(example_logistic_regression_files PROPERTIES LABELS "host;example")
endif()

# The ported loop's twin is the same file less one wait. It must not compile, and must say why.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ported_loop.cu)
file(READ ported_loop.cu source)
string(REPLACE ".wait_reuse<converted>()" "" source "${source}")
set(twin "${CMAKE_CURRENT_BINARY_DIR}/ported_loop_twin.cu")
file(WRITE "${twin}" "${source}")

function(test_twin compiler)
  add_test(NAME example_ported_loop_twin_${compiler}
    COMMAND ${ARGN} -std=c++20 -DSLUICE_SEPARATE_COMPILATION "-I${PROJECT_SOURCE_DIR}/include"
            "-I${CMAKE_CURRENT_SOURCE_DIR}" "${twin}")
  set_tests_properties(example_ported_loop_twin_${compiler} PROPERTIES
    LABELS "compile_fail;example"
    PASS_REGULAR_EXPRESSION "missing_wait_reuse<colour, *[a-z:]*read_on<work>, *[a-z:]*written_on<upload>")
endfunction()

if(SLUICE_BUILD_HOST AND NOT SLUICE_SANITIZE)
  test_twin(cxx "${CMAKE_CXX_COMPILER}" -DSLUICE_HOST_BACKEND -fsyntax-only -x c++)
endif()
if(SLUICE_BUILD_CUDA)
  test_twin(nvcc "${CMAKE_CUDA_COMPILER}" --extended-lambda -c -o ported_loop_twin.o)
endif()
