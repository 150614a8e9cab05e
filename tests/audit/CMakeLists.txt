if(TARGET audit_cuda_tests)
  target_link_libraries(audit_cuda_tests PRIVATE CUDA::cublas)
endif()

# SLUICE_AUDIT_EXAMPLES needs a build of its own, since it changes what the examples link.
if(SLUICE_EXTRA_TESTS AND SLUICE_BUILD_HOST)
  set(build "${CMAKE_CURRENT_BINARY_DIR}/audited_example")
  add_test(NAME audited_example
    COMMAND "${CMAKE_CTEST_COMMAND}" --build-and-test "${PROJECT_SOURCE_DIR}" "${build}"
      --build-generator "${CMAKE_GENERATOR}" --build-target first_pipeline_host --build-noclean
      --build-options -DSLUICE_AUDIT_EXAMPLES=ON -DSLUICE_BUILD_CUDA=OFF -DCMAKE_BUILD_TYPE=Debug
        "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}"
        "-DSLUICE_WARNINGS_AS_ERRORS=${SLUICE_WARNINGS_AS_ERRORS}"
      --test-command "${build}/examples/first_pipeline_host")
  set_tests_properties(audited_example PROPERTIES
    ENVIRONMENT SLUICE_AUDIT_LOG=/dev/stdout
    PASS_REGULAR_EXPRESSION "audit: clean"
    FAIL_REGULAR_EXPRESSION "Test command failed")
endif()
