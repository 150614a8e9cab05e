sluice_add_example(jacobi)
sluice_add_example(decoder CUDA_ONLY LIBRARIES CUDA::cublas)
