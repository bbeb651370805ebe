tilec_library(tilec_lower)
target_link_libraries(tilec_lower PUBLIC tilec_ir)
