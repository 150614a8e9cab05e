find_program(SLUICE_PYTHON python3)
if(NOT SLUICE_BUILD_HOST OR NOT SLUICE_PYTHON)
  return()
endif()

sluice_add_program(write_exports host write_exports.cpp)
set(check "${SLUICE_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/check_exports.py"
    "$<TARGET_FILE:write_exports>")
add_test(NAME trace_exports_by_python COMMAND ${check} Json Svg Terminal)
add_test(NAME trace_exports_by_tools COMMAND ${check} Tools)
set_tests_properties(trace_exports_by_python trace_exports_by_tools PROPERTIES
  LABELS host SKIP_RETURN_CODE ${SLUICE_SKIPPED} TIMEOUT 300)
