tilec_library(tilec_ir)
target_link_libraries(tilec_ir PUBLIC tilec_support)
