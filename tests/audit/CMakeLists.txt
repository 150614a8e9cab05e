if(TARGET audit_cuda_tests)
  target_link_libraries(audit_cuda_tests PRIVATE CUDA::cublas)
endif()
