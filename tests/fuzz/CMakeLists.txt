# Makes fuzz_NAME from the given sources: a libFuzzer program with TILEC_FUZZ, and else a test that
# replays corpus/NAME.
function(tilec_fuzz_target name)
    add_executable(fuzz_${name} fuzz_${name}.c ${ARGN})
    set_target_properties(fuzz_${name} PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
    if(TILEC_FUZZ)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        target_sources(fuzz_${name} PRIVATE replay.c)
        target_link_libraries(fuzz_${name} PRIVATE ${CMOCKA_LIBRARY})
        add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
    endif()
endfunction()

# Clang leaves a shared library's sanitizer calls undefined, which ours does not allow.
set(library $<IF:$<BOOL:${TILEC_FUZZ}>,tilec_runtime,tilec>)

tilec_fuzz_target(source)
target_link_libraries(fuzz_source PRIVATE ${library})

tilec_fuzz_target(ptx)
target_link_libraries(fuzz_ptx PRIVATE tilec_sim)

set(cli ${PROJECT_SOURCE_DIR}/cli)
foreach(format npy safetensors)
    tilec_fuzz_target(${format} tensor_file.c ${cli}/${format}.c ${cli}/array.c ${cli}/report.c)
    target_include_directories(fuzz_${format} SYSTEM PRIVATE ${JANSSON_INCLUDE})
    target_link_libraries(fuzz_${format} PRIVATE ${library} ${JANSSON_LIBRARY})
    target_link_options(fuzz_${format} PRIVATE LINKER:--wrap=exit)
endforeach()

add_library(fuzz_mutate_words OBJECT mutate_words.c)
if(TILEC_FUZZ)
    target_link_libraries(fuzz_source PRIVATE fuzz_mutate_words)
    target_link_libraries(fuzz_ptx PRIVATE fuzz_mutate_words)
endif()
