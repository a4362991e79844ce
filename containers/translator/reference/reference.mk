# Compile the parts of Bochs that the translator uses, in Bochs's own folder: decoder.o, and handlers.o with the
# reference for each vector instruction.
HERE := $(dir $(lastword $(MAKEFILE_LIST)))

FLAGS := -O2 -mavx2 -w -fno-pie -fno-stack-protector -fcf-protection=none -fno-exceptions -fno-strict-aliasing \
	-fno-asynchronous-unwind-tables -U_FORTIFY_SOURCE -I. -Icpu -Iinstrument/stubs

DECODER := $(wildcard cpu/decoder/fetchdecode*.cc)
HANDLERS := $(filter-out cpu/avx/xop.cc cpu/avx/tbm%,$(wildcard cpu/avx/*.cc cpu/sse*.cc)) \
	$(patsubst %,cpu/%.cc,load wide_int fpu/fpu_compare gf2 aes sha sha512 sm3 sm4)

all: decoder.o handlers.o softfloat.a

config.h:
	@echo configuring Bochs
	CXXFLAGS='-O2 -w -fno-pie -fno-stack-protector -fcf-protection=none' ./configure --quiet \
		--with-nogui --enable-x86-64 --enable-cpu-level=6 --enable-avx --enable-evex --enable-amx \
		--enable-cet --enable-protection-keys --enable-all-optimizations --enable-long-phy-address \
		--disable-large-ramfile --disable-pci --disable-cdrom --disable-show-ips --disable-stats \
		--disable-debugger --disable-docbook --disable-readline --disable-plugins

# Most of the time of each file would go into reading the same headers.
common.h.gch: config.h
	printf '#include "%s"\n' $(HERE)thread-cpu.h bochs.h cpu.h >common.h
	$(CXX) $(FLAGS) -DNEED_CPU_REG_SHORTCUTS=1 -x c++-header -o $@ common.h

$(HANDLERS:.cc=.o): %.o: %.cc common.h.gch
	@echo compiling $<
	$(CXX) $(FLAGS) -DNEED_CPU_REG_SHORTCUTS=1 -include common.h -c -o $@ $<

$(DECODER:.cc=.o): %.o: %.cc config.h
	@echo compiling $<
	$(CXX) $(FLAGS) -include $(HERE)thread-cpu.h -c -o $@ $<

# The table of opcodes names the handler of every instruction. Those that always run natively are left null, and
# any other missing function is still an error of the link.
decoder.o: $(DECODER:.cc=.o)
	$(LD) -r -o $@ $^
	objcopy --wildcard --weaken-symbol='_ZN8BX_CPU_C*EP15bxInstruction_c' $@

handlers.o: $(HANDLERS:.cc=.o)
	$(LD) -r -o $@ $^

softfloat.a: config.h
	@echo compiling cpu/softfloat3e
	$(MAKE) -C cpu/softfloat3e >/dev/null
	cp cpu/softfloat3e/libsoftfloat.a $@

.PHONY: all
