include(CheckCSourceRuns)
find_package(Threads REQUIRED)

file(GLOB parts CONFIGURE_DEPENDS ptx/*.c exec/*.c isa/*.c driver/*.c)
tilec_library(tilec_sim ${parts})
target_include_directories(tilec_sim SYSTEM PRIVATE ${TILEC_CUDA_INCLUDE})
target_link_libraries(tilec_sim PUBLIC tilec_support Threads::Threads)
# A register is read as whichever type an instruction names, and lane loops must vectorise.
target_compile_options(tilec_sim PRIVATE -fno-strict-aliasing -fno-math-errno -fno-trapping-math)
set_source_files_properties(isa/matrix.c PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

check_c_source_runs("int main(void) {
    return !(__builtin_cpu_supports(\"avx2\") && __builtin_cpu_supports(\"fma\"));
}" TILEC_SIM_AVX2)
if(TILEC_SIM_AVX2)
    target_compile_options(tilec_sim PRIVATE -mavx2 -mfma -mf16c) # whatever has the first two has the third
endif()

add_library(tilec_sim_stand_in SHARED stand_in/exports.c)
target_include_directories(tilec_sim_stand_in SYSTEM PRIVATE ${TILEC_CUDA_INCLUDE})
target_link_libraries(tilec_sim_stand_in PRIVATE tilec_sim)
set_target_properties(tilec_sim_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/sim)
