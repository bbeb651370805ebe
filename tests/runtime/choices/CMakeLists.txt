include_directories(SYSTEM ${TILEC_CUDA_INCLUDE})
tilec_unit_tests(tilec_runtime)
