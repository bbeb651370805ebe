find_package(Threads REQUIRED)
add_subdirectory(choices)
add_subdirectory(launch)

# These use the shared library, as its users do.
include_directories(SYSTEM ${TILEC_CUDA_INCLUDE})
add_compile_definitions(STAND_IN_DRIVER="$<TARGET_SONAME_FILE:tilec_sim_stand_in>")
tilec_unit_tests(tilec Threads::Threads ${CMAKE_DL_LIBS})
