add_executable(xejit-gen main.c)
xejit_strict(xejit-gen)
# The whole archive, so that a debugger finds the xejit_dump functions.
target_link_libraries(xejit-gen PRIVATE xejit-tools-common $<LINK_LIBRARY:WHOLE_ARCHIVE,xejit-static>)
install(TARGETS xejit-gen)
