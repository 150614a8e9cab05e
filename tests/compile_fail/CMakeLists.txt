# Each case is tried with the first of g++ and clang++ that is installed, and with nvcc where CUDA is
# built. The extra tests try both of the former.

if(SLUICE_SANITIZE)
  return()
endif()

# The diagnostics are all in the typed front, so the engine is left out.
set(flags -std=c++20 "-I${PROJECT_SOURCE_DIR}/include" -DSLUICE_SEPARATE_COMPILATION)
set(compilers "")
foreach(name IN ITEMS g++ clang++)
  find_program(SLUICE_${name} ${name})
  if(SLUICE_${name} AND SLUICE_BUILD_HOST AND (SLUICE_EXTRA_TESTS OR NOT compilers))
    list(APPEND compilers ${name})
    set(command "${SLUICE_${name}}" ${flags} -DSLUICE_HOST_BACKEND)
    # Both compilers look for NAME.gch when they are told to include NAME.
    set(header "${CMAKE_CURRENT_BINARY_DIR}/for_${name}.hpp")
    file(CONFIGURE OUTPUT "${header}" CONTENT "#include <sluice/pipeline.hpp>\n#include <vector>\n")
    add_test(NAME precompile_${name} COMMAND ${command} -x c++-header "${header}" -o "${header}.gch")
    set_tests_properties(precompile_${name} PROPERTIES
      LABELS compile_fail FIXTURES_SETUP header_${name})
    set(command_${name} ${command} -include "${header}" -fsyntax-only)
  endif()
endforeach()
if(SLUICE_BUILD_CUDA)
  list(APPEND compilers nvcc)
  set(command_nvcc "${CMAKE_CUDA_COMPILER}" ${flags} -x cu -c -o /dev/null)
endif()

file(GLOB files CONFIGURE_DEPENDS *.cpp)
if(NOT SLUICE_EXTRA_TESTS)
  # The longest plan takes half as long to compile as all the other cases together.
  list(FILTER files EXCLUDE REGEX "/limits\\.cpp$")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
file(READ common.hpp common)
string(REGEX MATCHALL "struct [a-z_]+" tags "${common}")
list(TRANSFORM tags REPLACE "struct " "")
list(JOIN tags "|" tags)

set(together "")
foreach(file IN LISTS files)
  get_filename_component(group "${file}" NAME_WE)
  file(READ "${file}" text)
  string(REGEX MATCHALL "BREAK_[a-z_]+" cases "${text}")
  list(TRANSFORM cases REPLACE "BREAK_" "")
  foreach(compiler IN LISTS compilers)
    set(tests "")
    if(NOT compiler STREQUAL "nvcc")
      set(tests compiles_${group}_${compiler})
      add_test(NAME ${tests} COMMAND ${command_${compiler}} "${file}")
    endif()
    foreach(case IN LISTS cases)
      # Only a diagnostic that names a tag can be told from those of other cases in the same run.
      if(compiler STREQUAL "nvcc" AND text MATCHES "BREAK_${case}\\)? +// [a-z_<]+<(${tags})[,>]")
        list(APPEND together "${file}:${case}")
        continue()
      endif()
      list(APPEND tests rejects_${case}_${compiler})
      add_test(NAME rejects_${case}_${compiler}
               COMMAND "${CMAKE_COMMAND}" "-DCOMMAND=${command_${compiler}}" "-DFILE=${file}"
                       -DCASE=${case} -P "${CMAKE_CURRENT_SOURCE_DIR}/check.cmake")
    endforeach()
    set_property(TEST ${tests} PROPERTY LABELS compile_fail)
    set_property(TEST ${tests} PROPERTY FIXTURES_REQUIRED header_${compiler})
  endforeach()
endforeach()

if(SLUICE_BUILD_CUDA)
  set(check python3 "${CMAKE_CURRENT_SOURCE_DIR}/check_together.py")
  add_test(NAME compiles_all_nvcc COMMAND ${check} ${files} -- ${command_nvcc})
  add_test(NAME rejects_together_nvcc COMMAND ${check} ${together} -- ${command_nvcc})
  set_tests_properties(compiles_all_nvcc rejects_together_nvcc PROPERTIES LABELS compile_fail)
endif()

# With the CUDA back end, a kernel cannot be launched from a file that nvcc does not compile.
if(SLUICE_BUILD_CUDA)
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE toolkit)
  add_test(NAME rejects_for_each_outside_nvcc
           COMMAND "${CMAKE_CXX_COMPILER}" ${flags} ${toolkit} -fsyntax-only -x c++
                   "${PROJECT_SOURCE_DIR}/examples/first_pipeline.cu")
  set_tests_properties(rejects_for_each_outside_nvcc PROPERTIES
    LABELS compile_fail PASS_REGULAR_EXPRESSION "must be compiled by nvcc")
  add_test(NAME rejects_packed_outside_nvcc
           COMMAND "${CMAKE_CXX_COMPILER}" ${flags} ${toolkit} -fsyntax-only -x c++
                   "${PROJECT_SOURCE_DIR}/examples/packing/revenue_query.cu")
  set_tests_properties(rejects_packed_outside_nvcc PROPERTIES
    LABELS compile_fail PASS_REGULAR_EXPRESSION "packed launches a kernel")
endif()
