linux_user_ss.add(files('bounds.c', 'calls.c', 'files.c', 'hooks.c', 'mutants.c', 'outlets.c', 'reading.c', 'state.c'))
linux_user_ss.add(when: 'TARGET_AARCH64', if_true: files('guests/aarch64.c'))
linux_user_ss.add(when: 'TARGET_RISCV64', if_true: files('guests/riscv64.c'))
