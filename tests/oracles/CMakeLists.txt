add_library(xejit-oracles STATIC intel_tools.c listing.c)
target_include_directories(xejit-oracles PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(xejit-oracles PUBLIC xejit-static)
