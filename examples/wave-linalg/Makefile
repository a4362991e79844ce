CXXFLAGS = -std=c++20 -O1 -Wall
LDLIBS = -lshaderc -lvulkan

# The test compiles its shaders as it runs, for the types and shapes that the device lists.
linalg_test: linalg_test.cpp $(wildcard *.hpp)
	$(CXX) $(CXXFLAGS) -o $@ $< $(LDLIBS)
