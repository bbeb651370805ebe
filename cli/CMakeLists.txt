find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tilec_cli ${sources})
set_target_properties(tilec_cli PROPERTIES OUTPUT_NAME tilec)
target_include_directories(tilec_cli SYSTEM PRIVATE ${JANSSON_INCLUDE})
target_link_libraries(tilec_cli PRIVATE tilec ${JANSSON_LIBRARY} Threads::Threads m)
