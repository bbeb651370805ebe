include_directories(SYSTEM ${TILEC_CUDA_INCLUDE})
tilec_unit_tests(tilec_sim ${CMAKE_DL_LIBS})

add_dependencies(sim_test_stand_in tilec_sim_stand_in)
target_compile_definitions(sim_test_stand_in PRIVATE STAND_IN="$<TARGET_FILE:tilec_sim_stand_in>")
