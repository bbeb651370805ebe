find_package(BISON 3.6 REQUIRED)
find_package(FLEX 2.6 REQUIRED)
bison_target(parser parser.y ${CMAKE_CURRENT_BINARY_DIR}/parser.c COMPILE_FLAGS "-Wall -Werror")
flex_target(lexer lexer.l ${CMAKE_CURRENT_BINARY_DIR}/lexer.c)
add_flex_bison_dependency(lexer parser)
# flex always defines a fatal-error function and a few parameters that this scanner does not use.
set_source_files_properties(${FLEX_lexer_OUTPUTS} PROPERTIES COMPILE_OPTIONS
                            "-Wno-unused-function;-Wno-unused-parameter")

tilec_library(tilec_grammar ${BISON_parser_OUTPUTS} ${FLEX_lexer_OUTPUTS})
target_include_directories(tilec_grammar PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tilec_grammar PUBLIC tilec_support)
