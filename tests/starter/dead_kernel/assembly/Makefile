check: test_lanes
	./test_lanes

test_lanes: test_lanes.c liblanes.so
	$(CC) test_lanes.c -L. -llanes -Wl,-rpath,'$$ORIGIN' -o $@

liblanes.so: lanes.c kernels.s
	$(CC) -O2 -shared -fPIC $^ -o $@
