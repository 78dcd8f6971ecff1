"""The unit tests, as built for Windows."""

from support import programs


def test_the_unit_tests_pass(plugin):
    result = plugin.run(programs.BINARY.with_name("unit-tests.exe"), "--gtest_brief=1",
                        cwd=programs.REPOSITORY, timeout=300,
                        env={"HTTPS_PROXY": None, "TEMP": plugin.tmp.parent.parent})
    assert result.code == 0 and "[  PASSED  ]" in result.stdout, result.stdout + result.stderr


def test_the_binary_needs_only_windows_own_libraries_and_is_hardened(plugin, peer):
    headers = plugin.run(peer("x86_64-w64-mingw32-objdump"), "-p", programs.BINARY).stdout
    needed = {line.split()[-1].lower() for line in headers.splitlines() if "DLL Name:" in line}
    assert needed and needed <= {f"{name}.dll" for name in (
        "advapi32", "bcrypt", "crypt32", "kernel32", "msvcrt", "ntdll", "ole32", "shell32",
        "user32", "ws2_32")}
    for protection in ("DYNAMIC_BASE", "HIGH_ENTROPY_VA", "NX_COMPAT"):
        assert protection in headers
