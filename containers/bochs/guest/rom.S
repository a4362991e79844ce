/* All the firmware there is: enter protected mode and jump to the kernel's PVH entry. See host/boot.cc. */
#define ROM 0xf0000
#define KERNEL_ENTRY 0x5000
#define START_INFO 0x6000

    .code16
start:
    cli
    lgdtl %cs:descriptor - start
    movl $0x11, %eax
    movl %eax, %cr0
    ljmpl $8, $ROM + protected - start

    .code32
protected:
    movl $16, %eax
    movl %eax, %ds
    movl %eax, %es
    movl %eax, %ss
    movl $START_INFO, %ebx
    jmp *KERNEL_ENTRY

    .balign 8
segments:
    .quad 0, 0x00cf9b000000ffff, 0x00cf93000000ffff
descriptor:
    .word descriptor - segments - 1
    .long ROM + segments - start

    .code16
    .org 0xfff0
    ljmp $ROM >> 4, $0
    .org 0x10000
