// The static binary's first instructions on amd64.
//
// A PIE starts by relocating its tables, most of them OpenSSL's, and would take a page fault for
// each of some 130 pages. One madvise(MADV_POPULATE_WRITE) gets them all for less. A kernel that
// lacks it returns an error, which changes nothing. No C++ can run this early.
asm(R"(
    .section .text.startup, "ax", @progbits
    .globl k8s_auth_entry
k8s_auth_entry:
    endbr64
    mov %rdx, %r8                        # the kernel's argument for _start
    lea __init_array_start(%rip), %rdi   # the writable segment begins with this array
    and $-4096, %rdi
    lea _edata(%rip), %rsi
    sub %rdi, %rsi
    mov $23, %edx                        # MADV_POPULATE_WRITE
    mov $28, %eax                        # SYS_madvise
    syscall
    mov %r8, %rdx
    jmp _start
    .previous
)");
