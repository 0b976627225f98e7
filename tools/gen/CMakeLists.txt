add_executable(xejit-gen main.c)
xejit_strict(xejit-gen)
target_link_libraries(xejit-gen PRIVATE xejit-static)
install(TARGETS xejit-gen)
