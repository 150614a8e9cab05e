if(SLUICE_SANITIZE)
  return()
endif()
set(here "${CMAKE_CURRENT_SOURCE_DIR}")
add_test(NAME layout_and_manual COMMAND python3 "${here}/check_layout.py")

if(NOT SLUICE_EXTRA_TESTS)
  return()
endif()

add_test(NAME reference_and_tags COMMAND python3 "${here}/check_reference.py")
add_test(NAME headers_inner COMMAND python3 "${here}/check_headers.py" Inner)
add_test(NAME headers_entry COMMAND python3 "${here}/check_headers.py" Entry)
if(SLUICE_BUILD_CUDA)
  add_test(NAME headers_entry_nvcc COMMAND python3 "${here}/check_headers.py" EntryWithNvcc)
  set_tests_properties(headers_entry_nvcc PROPERTIES
    ENVIRONMENT "CUDACXX=${CMAKE_CUDA_COMPILER}" COST 60)
endif()
set_tests_properties(headers_inner PROPERTIES COST 50)
