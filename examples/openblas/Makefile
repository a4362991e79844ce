# CXX is the cross compiler in an Arm or RISC-V cell.
CXXFLAGS = -O1 -Wall -Wextra

sgemm_test: sgemm_test.cpp
	$(CXX) $(CXXFLAGS) $< -o $@ -lopenblas -lgtest -lgtest_main
