# Sends these calls through the counters in runtime_calls.hpp, whoever makes them.
if(TARGET interop_cuda_tests)
  foreach(call IN ITEMS cudaMalloc cudaMallocAsync cudaMallocFromPoolAsync cudaMallocManaged
                        cudaMallocHost cudaHostAlloc cudaHostRegister cudaFree cudaFreeHost
                        cudaDeviceSynchronize cudaStreamSynchronize cudaEventSynchronize)
    target_link_options(interop_cuda_tests PRIVATE "LINKER:--wrap=${call}")
  endforeach()
  if(CUDAToolkit_VERSION VERSION_LESS 12.6)
    target_compile_definitions(interop_cuda_tests PRIVATE LIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE)
  endif()
endif()
