find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_path(CMOCKA_INCLUDE cmocka.h REQUIRED)
include_directories(SYSTEM ${CMOCKA_INCLUDE})
add_compile_options(-Wno-deprecated-declarations) # cmocka 2 renames what 1.1 has

# One cmocka program for each test_*.c of the current folder, linked with the given libraries.
function(tilec_unit_tests)
    file(GLOB sources CONFIGURE_DEPENDS test_*.c)
    file(GLOB helpers CONFIGURE_DEPENDS *.c)
    list(REMOVE_ITEM helpers ${sources})
    get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
    foreach(source ${sources})
        get_filename_component(stem ${source} NAME_WE)
        add_executable(${folder}_${stem} ${source} ${helpers})
        set_target_properties(${folder}_${stem} PROPERTIES
                              RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
        target_link_libraries(${folder}_${stem} PRIVATE ${ARGN} ${CMOCKA_LIBRARY})
        add_test(NAME ${folder}_${stem} COMMAND ${folder}_${stem}
                 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    endforeach()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
    get_filename_component(folder ${suite} DIRECTORY)
    add_subdirectory(${folder})
endforeach()
