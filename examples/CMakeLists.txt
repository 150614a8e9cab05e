option(SLUICE_SHAKE_EXAMPLES "Build the examples with shaking on, to test them under it" OFF)

# sluice_add_example(name [CUDA_ONLY] [HEADER_ONLY] [NO_TEST] [SOURCE file] [LIBRARIES ...]
#                    [ARGUMENTS ...])
#
# Builds SOURCE, or else name.cu, as `name` for CUDA, and as `name_host` and `name_hip` for the other
# back ends. Unless NO_TEST is given, each is also a test: it checks its own result, and says so by
# its exit code.
function(sluice_add_example name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "CUDA_ONLY;HEADER_ONLY;NO_TEST" "SOURCE" "LIBRARIES;ARGUMENTS")
  if(NOT arg_SOURCE)
    set(arg_SOURCE ${name}.cu)
  endif()
  if(arg_HEADER_ONLY)
    list(PREPEND arg_SOURCE HEADER_ONLY)
  endif()
  set(targets "")
  if(SLUICE_BUILD_CUDA)
    sluice_add_program(${name} cuda ${arg_SOURCE})
    list(APPEND targets ${name})
  endif()
  if(SLUICE_BUILD_HOST AND NOT arg_CUDA_ONLY)
    sluice_add_program(${name}_host host ${arg_SOURCE})
    list(APPEND targets ${name}_host)
  endif()
  if(SLUICE_BUILD_HIP AND NOT arg_CUDA_ONLY)
    sluice_add_program(${name}_hip hip ${arg_SOURCE})
    list(APPEND targets ${name}_hip)
  endif()

  set_property(GLOBAL APPEND PROPERTY sluice_examples ${targets})
  foreach(target IN LISTS targets)
    target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
    set_target_properties(${target} PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/examples")
    if(SLUICE_SHAKE_EXAMPLES)
      target_compile_definitions(${target} PRIVATE SLUICE_SHAKE_SEED=7)
    endif()
    if(NOT arg_NO_TEST)
      sluice_test_example(${target} "$<TARGET_FILE:${target}>" ${arg_ARGUMENTS})
    endif()
  endforeach()
endfunction()

# Tests an example's target with a command, which for CUDA is skipped where there is no GPU.
function(sluice_test_example target)
  if(NOT BUILD_TESTING OR NOT TARGET ${target})
    return()
  endif()
  if(target MATCHES "_host$")
    set(back_end host)
  elseif(target MATCHES "_hip$")
    set(back_end hip)
  else()
    set(back_end cuda)
    list(PREPEND ARGN "${PROJECT_SOURCE_DIR}/tests/support/if_gpu")
  endif()
  add_test(NAME example_${target} COMMAND ${ARGN})
  set_tests_properties(example_${target} PROPERTIES
    LABELS "${back_end};example" SKIP_RETURN_CODE ${SLUICE_SKIPPED} TIMEOUT 600)
endfunction()

sluice_add_example(first_pipeline HEADER_ONLY)
sluice_add_example(manual_waits)
sluice_add_example(block_checksums HEADER_ONLY NO_TEST)
foreach(target IN ITEMS block_checksums block_checksums_host block_checksums_hip)
  sluice_test_example(${target}
    python3 "${PROJECT_SOURCE_DIR}/tests/examples/block_checksums_check.py" "$<TARGET_FILE:${target}>")
endforeach()

file(GLOB groups CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file IN LISTS groups)
  get_filename_component(directory "${list_file}" DIRECTORY)
  add_subdirectory("${directory}")
endforeach()

# For examples/run: the programs of the better back end that this configuration has.
get_property(programs GLOBAL PROPERTY sluice_examples)
if(SLUICE_BUILD_CUDA)
  list(FILTER programs EXCLUDE REGEX "_host$")
endif()
list(JOIN programs "\n" programs)
file(WRITE "${PROJECT_BINARY_DIR}/examples/programs.txt" "${programs}\n")
