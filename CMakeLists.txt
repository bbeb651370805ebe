cmake_minimum_required(VERSION 3.22)
project(tilec VERSION 0.1.0 LANGUAGES C CXX) # C++ only to link LLVM

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON) # so that the build folder can be moved
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Werror
                    -ffp-contract=off -ffunction-sections -fdata-sections)
# conda-forge's LLVM has a relocation (a push from the GOT) that ld 2.40 relaxes into a jump.
add_link_options(LINKER:--no-relax)
option(TILEC_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TILEC_FUZZ "Build tests/fuzz for libFuzzer, with the sanitizers; needs Clang" OFF)
if(TILEC_SANITIZE OR TILEC_FUZZ)
    set(CMAKE_C_FLAGS_RELEASE "-Og -g1") # builds several times as fast as -O3 with the checks
    add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                        -fno-omit-frame-pointer $<$<BOOL:${TILEC_FUZZ}>:-fsanitize=fuzzer-no-link>)
    add_link_options(-fsanitize=address,undefined)
endif()
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

find_path(TILEC_CUDA_INCLUDE cuda.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include
          REQUIRED)

# A static library of every C file in the current folder, plus any further sources.
function(tilec_library name)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    add_library(${name} STATIC ${sources} ${ARGN})
endfunction()

add_subdirectory(support)
add_subdirectory(grammar)
add_subdirectory(sim)
add_subdirectory(ir)
add_subdirectory(frontend)
add_subdirectory(lower)
add_subdirectory(backend)

add_subdirectory(runtime)
add_subdirectory(cli)

include(CTest)
if(BUILD_TESTING)
    add_subdirectory(tests)
endif()
