tilec_library(tilec_support)
target_link_libraries(tilec_support PUBLIC m)
