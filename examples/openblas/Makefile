# CXX is the cross compiler in every cell of this suite.
CXXFLAGS = -O1 -Wall -Wextra

sgemm_test: sgemm_test.cpp
	$(CXX) $(CXXFLAGS) $< -o $@ -lopenblas -lgtest -lgtest_main
