# A short soak. Sanitizers keep freed memory, so under them it would not be flat.
if(SLUICE_BUILD_HOST AND NOT SLUICE_SANITIZE)
  sluice_add_program(soak_host host soak.cu)
  add_test(NAME soak_host COMMAND soak_host 2000)
  set_tests_properties(soak_host PROPERTIES LABELS host)
endif()

if(SLUICE_BUILD_CUDA)
  sluice_add_program(soak cuda soak.cu)
  add_test(NAME soak COMMAND "${PROJECT_SOURCE_DIR}/tests/support/if_gpu" $<TARGET_FILE:soak> 2000)
  set_tests_properties(soak PROPERTIES LABELS cuda RUN_SERIAL ON SKIP_RETURN_CODE ${SLUICE_SKIPPED})
endif()
