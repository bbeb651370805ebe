# The stand-in driver, with the launches passing through interceptor.c.
add_library(mutation_driver SHARED interceptor.c ${PROJECT_SOURCE_DIR}/sim/stand_in/exports.c)
target_include_directories(mutation_driver SYSTEM PRIVATE ${TILEC_CUDA_INCLUDE})
target_link_libraries(mutation_driver PRIVATE tilec_sim)
target_link_options(mutation_driver PRIVATE
                    LINKER:--wrap=sim_run,--wrap=sim_load_module,--wrap=sim_append_forms)
set_target_properties(mutation_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/mutation)
