linux_user_ss.add(files(
  'assumptions.c', 'floats.c', 'guards.c', 'integers.c', 'jumps.c', 'lanes.c', 'masks.c', 'moves.c', 'operands.c',
  'products.c', 'reductions.c', 'results.c', 'rounding.c', 'rules.c', 'start.c', 'tables.c', 'writer.c', 'x86.c',
))
linux_user_ss.add(when: 'TARGET_ARM', if_true: files('arm/rules.c'))
linux_user_ss.add(when: 'TARGET_AARCH64', if_true: files(
  'arm/branches.c', 'arm/decoder.c', 'arm/moves.c', 'arm/rules.c',
))
linux_user_ss.add(when: 'TARGET_RISCV64', if_true: files('riscv/moves.c', 'riscv/rules.c'))
