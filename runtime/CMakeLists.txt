find_package(Threads REQUIRED)
find_path(JANSSON_INCLUDE jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)
add_subdirectory(launch)

tilec_library(tilec_runtime)
target_compile_definitions(tilec_runtime PRIVATE TILEC_VERSION="${PROJECT_VERSION}")
# LLVM's headers are for its BLAKE3.
target_include_directories(tilec_runtime SYSTEM PRIVATE ${JANSSON_INCLUDE}
                           $<TARGET_PROPERTY:tilec_backend,INCLUDE_DIRECTORIES>)
target_link_libraries(tilec_runtime PUBLIC tilec_launch tilec_frontend tilec_lower tilec_backend
                      tilec_sim ${JANSSON_LIBRARY} ${CMAKE_DL_LIBS})

# The shared library is made of objects, since --exclude-libs hides whatever comes from an archive.
add_library(tilec SHARED $<TARGET_OBJECTS:tilec_runtime> $<TARGET_OBJECTS:tilec_launch>)
set_target_properties(tilec PROPERTIES LINKER_LANGUAGE CXX BUILD_RPATH $ORIGIN
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(tilec PRIVATE tilec_runtime)
target_link_options(tilec PRIVATE LINKER:--gc-sections LINKER:--exclude-libs,ALL LINKER:-z,defs
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
