# Each case is tried with each of g++, clang++ and nvcc that is installed.

if(SLUICE_SANITIZE)
  return()
endif()

set(flags -std=c++20 "-I${PROJECT_SOURCE_DIR}/include")
set(compilers "")
foreach(name IN ITEMS g++ clang++)
  find_program(SLUICE_${name} ${name})
  if(SLUICE_${name} AND SLUICE_BUILD_HOST)
    list(APPEND compilers ${name})
    set(command_${name} "${SLUICE_${name}}" ${flags} -DSLUICE_HOST_BACKEND -fsyntax-only)
  endif()
endforeach()
if(SLUICE_BUILD_CUDA)
  list(APPEND compilers nvcc)
  set(command_nvcc "${CMAKE_CUDA_COMPILER}" ${flags} -x cu -c -o /dev/null)
endif()

file(GLOB files CONFIGURE_DEPENDS *.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
foreach(file IN LISTS files)
  get_filename_component(group "${file}" NAME_WE)
  file(READ "${file}" text)
  string(REGEX MATCHALL "BREAK_[a-z_]+" cases "${text}")
  list(TRANSFORM cases REPLACE "BREAK_" "")
  foreach(compiler IN LISTS compilers)
    set(tests compiles_${group}_${compiler})
    add_test(NAME ${tests} COMMAND ${command_${compiler}} "${file}")
    foreach(case IN LISTS cases)
      list(APPEND tests rejects_${case}_${compiler})
      add_test(NAME rejects_${case}_${compiler}
               COMMAND "${CMAKE_COMMAND}" "-DCOMMAND=${command_${compiler}}" "-DFILE=${file}"
                       -DCASE=${case} -P "${CMAKE_CURRENT_SOURCE_DIR}/check.cmake")
    endforeach()
    set_tests_properties(${tests} PROPERTIES LABELS compile_fail)
  endforeach()
endforeach()

# With the CUDA back end, a kernel cannot be launched from a file that nvcc does not compile.
if(SLUICE_BUILD_CUDA)
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE toolkit)
  add_test(NAME rejects_for_each_outside_nvcc
           COMMAND "${CMAKE_CXX_COMPILER}" ${flags} ${toolkit} -fsyntax-only -x c++
                   "${PROJECT_SOURCE_DIR}/examples/first_pipeline.cu")
  set_tests_properties(rejects_for_each_outside_nvcc PROPERTIES
    LABELS compile_fail PASS_REGULAR_EXPRESSION "must be compiled by nvcc")
endif()
