find_program(TILEC_LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)

function(ask_llvm variable)
    execute_process(COMMAND ${TILEC_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer
                    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    separate_arguments(answer UNIX_COMMAND "${answer}")
    set(${variable} ${answer} PARENT_SCOPE)
endfunction()

ask_llvm(llvm_version --version)
if(NOT llvm_version MATCHES "^22\\.")
    message(FATAL_ERROR "tilec needs LLVM 22, and ${TILEC_LLVM_CONFIG} is ${llvm_version}. "
                        "Run scripts/build, or set TILEC_LLVM_CONFIG.")
endif()
ask_llvm(llvm_includes --includedir)
ask_llvm(llvm_folder --libdir)
ask_llvm(llvm_libraries --link-static --libfiles nvptxcodegen)

# LLVM's support library refers to these; its other system libraries serve parts that we leave out.
find_library(TILEC_ZLIB NAMES z HINTS ${llvm_folder} REQUIRED)
find_library(TILEC_ZSTD NAMES zstd HINTS ${llvm_folder} REQUIRED)
find_package(Threads REQUIRED)

tilec_library(tilec_backend)
target_include_directories(tilec_backend SYSTEM PRIVATE ${llvm_includes})
target_link_libraries(tilec_backend PUBLIC tilec_lower
                      PRIVATE ${llvm_libraries} ${TILEC_ZLIB} ${TILEC_ZSTD} stdc++ Threads::Threads
                              ${CMAKE_DL_LIBS})
