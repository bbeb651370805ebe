# The library as one object, whose calls to the allocator go to the test. LLVM's calls do not.
set(parts support grammar ir frontend lower backend sim launch runtime)
list(TRANSFORM parts PREPEND tilec_)
list(TRANSFORM parts REPLACE .+ $<TARGET_FILE:\\0> OUTPUT_VARIABLE archives)
set(wrapped malloc calloc aligned_alloc strdup free)
list(TRANSFORM wrapped PREPEND --wrap=)
add_custom_command(OUTPUT library.o DEPENDS ${parts}
                   COMMAND ${CMAKE_LINKER} -r ${wrapped} --whole-archive ${archives} -o library.o)

tilec_unit_tests(tilec_runtime)
target_sources(allocation_test_failures PRIVATE library.o)
target_link_options(allocation_test_failures PRIVATE LINKER:--gc-sections)
