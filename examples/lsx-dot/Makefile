# CC is the cross compiler in a LoongArch cell. Only the kernels may use vectors, so that a witness means them.
CFLAGS = -O2 -Wall -Wextra -fno-tree-vectorize

dot_test: dot_test.c dot.c dot_lsx.o dot_lasx.o
	$(CC) $(CFLAGS) $^ -o $@

dot_%.o: dot_%.c dot.h
	$(CC) $(CFLAGS) -m$* -c $< -o $@
