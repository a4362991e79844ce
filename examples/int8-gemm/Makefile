# No -march: every vector instruction of a tier must come from oneDNN.
CXXFLAGS = -std=c++20 -O1 -Wall -Wextra
LDLIBS = -lgtest -ldnnl

gemm_test: gemm_test.o oracle_test.o
	$(CXX) -o $@ $^ $(LDLIBS)

gemm_test.o: oracle.hpp scenarios.hpp
oracle_test.o: oracle.hpp
