# Compiles FILE with COMMAND and -DBREAK_<CASE>. It must fail with exactly one error, and the
# diagnostic that the file names for that case must stand in the first lines.

file(STRINGS "${FILE}" marked REGEX "BREAK_${CASE}\\)? +// ")
string(REGEX REPLACE ".*// " "" expected "${marked}")
execute_process(COMMAND ${COMMAND} -DBREAK_${CASE} "${FILE}"
                RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
if(status EQUAL 0 OR NOT expected)
  message(FATAL_ERROR "${CASE} compiled, or names no diagnostic")
endif()

string(REGEX MATCHALL "error: " errors "${output}")
list(LENGTH errors count)

# Compilers differ in spaces and in the namespaces that they print.
string(REGEX REPLACE "(In file included| +) from [^\n]*\n" "" first_lines "${output}")
string(SUBSTRING "${first_lines}" 0 1500 first_lines)
string(REGEX REPLACE "sluice::|diagnostics::| " "" first_lines "${first_lines}")
string(REPLACE " " "" wanted "${expected}")
string(FIND "${first_lines}" "${wanted}" found)
if(NOT count EQUAL 1 OR found EQUAL -1)
  message(FATAL_ERROR "Expected one error, ${expected}, but got ${count}:\n${output}")
endif()
