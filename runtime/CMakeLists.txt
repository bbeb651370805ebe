find_package(Threads REQUIRED)
add_subdirectory(launch)

tilec_library(tilec_runtime)
target_compile_definitions(tilec_runtime PRIVATE TILEC_VERSION="${PROJECT_VERSION}")
target_link_libraries(tilec_runtime PUBLIC tilec_launch tilec_frontend tilec_lower tilec_backend
                      tilec_sim ${CMAKE_DL_LIBS})

# The shared library is made of objects, since --exclude-libs hides whatever comes from an archive.
add_library(tilec SHARED $<TARGET_OBJECTS:tilec_runtime> $<TARGET_OBJECTS:tilec_launch>)
set_target_properties(tilec PROPERTIES LINKER_LANGUAGE CXX BUILD_RPATH $ORIGIN
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(tilec PRIVATE tilec_runtime)
target_link_options(tilec PRIVATE LINKER:--gc-sections LINKER:--exclude-libs,ALL LINKER:-z,defs
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
