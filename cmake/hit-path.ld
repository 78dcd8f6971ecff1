/* Gathers the code that start-up and a cache hit run. The kernel maps 64 KiB around each page that
   is touched, so code scattered over the binary costs both time and memory. A name that is missing
   here, or matches nothing, costs a little of each and breaks nothing. */
SECTIONS {
  .text.hit_path : {
    *crt*.o(.text)
    *(.text.startup .text.startup.*)

    *libc.a:libc[-_]*.o(.text) *libc.a:init-*.o(.text) *libc.a:dl-*.o(.text)
    *libc.a:*exit.o(.text) *libc.a:*setjmp.o(.text) *libc.a:sig*.o(.text)
    *libc.a:malloc.o(.text) *libc.a:*brk.o(.text) *libc.a:mprotect.o(.text)
    *libc.a:pthread_mutex_*.o(.text) *libc.a:pthread_once.o(.text) *libc.a:elision-conf.o(.text)
    *libc.a:cleanup_compat.o(.text) *libc.a:errno-loc.o(.text)
    *libc.a:open*.o(.text) *libc.a:read.o(.text) *libc.a:write.o(.text) *libc.a:close.o(.text)
    *libc.a:fstat*.o(.text) *libc.a:*access*.o(.text) *libc.a:poll.o(.text) *libc.a:prctl.o(.text)
    *libc.a:?etrlimit*.o(.text) *libc.a:gete*.o(.text) *libc.a:getrandom.o(.text)
    *libc.a:clock_gettime.o(.text) *libc.a:uname.o(.text)
    *libc.a:fileops.o(.text) *libc.a:genops.o(.text) *libc.a:iofflush.o(.text)
    *libc.a:*locale*.o(.text) *libc.a:*ctype*.o(.text) *libc.a:gconv_simple.o(.text)
    *libc.a:btowc.o(.text) *libc.a:wctob.o(.text) *libc.a:strtou*.o(.text)
    *libc.a:*mem*.o(.text .text.*)
    *libc.a:st[rp][cdlnrs]*.o(.text .text.*) *libc.a:strpbrk.o(.text) *libc.a:wcs[cln]*.o(.text)
    *libm*.a:s_llround.o(.text)
    *libgcc_eh.a:unwind-c.o(.text)
    *libcrypto.a:*cpuid.o(.text) *libcrypto.a:*-sha256*.o(.text)
    *libfmt.a:*(.text._*)
    *libstdc++.a:*(.text._Z* .text.__cxa_[bceg]* .text.__dynamic_cast)

    *libk8s_auth_cli.a:*(.text .text._*)
    *libk8s_auth_login.a:*(.text .text._*)
    *libk8s_auth_azure.a:*(.text .text._*)
    *libk8s_auth_provider.a:*(.text .text._*)
    *libk8s_auth_cache.a:*(.text .text._*)
    *libk8s_auth_settings.a:*(.text .text._*)
    *libk8s_auth_crypto.a:*(.text .text._*)
    *libk8s_auth_base.a:*(.text .text._*)
    *libk8s_auth_http.a:*(.text._*Client* .text._*Route* .text._*Connection*_M_clear*)
    *(.text._ZN8k8s_auth*8providerEv)

    /* Inline functions, which are taken from whichever object is linked first. */
    *(.text._Z*basic_string*_M_create* .text._Z*basic_string*push_back* .text._ZStpl*)
    *(.text._ZNKSt17basic_string_view* .text._ZNSt6vector*emplace_back* .text._ZN*D2Ev)
  }
}
INSERT BEFORE .text;
