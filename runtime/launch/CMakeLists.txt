# Everything a launch needs, and no compiler: of tilec_ir it uses only the scalar operations.
tilec_library(tilec_launch)
target_include_directories(tilec_launch SYSTEM PUBLIC ${TILEC_CUDA_INCLUDE})
target_link_libraries(tilec_launch PUBLIC tilec_ir Threads::Threads)
