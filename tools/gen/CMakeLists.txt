add_executable(xejit-gen main.c fused.c)
xejit_strict(xejit-gen)
# The whole archive, so that a debugger finds the xejit_dump functions.
target_link_libraries(xejit-gen PRIVATE xejit-bench-core $<LINK_LIBRARY:WHOLE_ARCHIVE,xejit-static>)
install(TARGETS xejit-gen)
