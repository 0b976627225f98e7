xejit_add_test(sim_timing
    SOURCES main.c microkernel.c test_eu.c test_fusion.c test_launch.c test_memory.c test_settings.c
    LIBRARIES xejit-sim-core)
add_dependencies(test-sim_timing xejit-calibrate)

xejit_add_test(sim_caches SOURCES caches.c LIBRARIES xejit-bench-core xejit-static)
add_dependencies(test-sim_caches xejit-bench)
