# Only a sanitizer can see these races.
if(NOT SLUICE_BUILD_HOST OR NOT SLUICE_SANITIZE)
  return()
endif()

sluice_add_program(missing_wait host HEADER_ONLY missing_wait.cpp)
add_test(NAME race_none_with_all_waits COMMAND missing_wait 4)

add_test(NAME race_none_with_all_waits_of_prefetch COMMAND missing_wait prefetch all)
if(SLUICE_SANITIZE STREQUAL "thread")
  add_test(NAME race_without_wait_for_release COMMAND missing_wait prefetch release)
  set_tests_properties(race_without_wait_for_release PROPERTIES
    PASS_REGULAR_EXPRESSION "ThreadSanitizer: data race")
  foreach(wait RANGE 3)
    add_test(NAME race_without_wait_${wait} COMMAND missing_wait ${wait})
    set_tests_properties(race_without_wait_${wait} PROPERTIES
      PASS_REGULAR_EXPRESSION "ThreadSanitizer: data race")
  endforeach()
endif()
