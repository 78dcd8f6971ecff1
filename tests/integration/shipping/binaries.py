"""What must hold for a release binary, of either architecture."""

import re
import subprocess


def assert_hardened_and_small(binary):
    elf = subprocess.run(["readelf", "-W", "--headers", "--dynamic", binary], check=True,
                         capture_output=True, text=True, env={"PATH": "/usr/bin"}).stdout
    assert re.search(r"FLAGS_1.* NOW PIE", elf)
    assert "GNU_RELRO" in elf
    assert re.search(r"GNU_STACK.* RW ", elf)
    for unwanted in ("INTERP", "(NEEDED)", "(RUNPATH)", ".symtab", ".debug_"):
        assert unwanted not in elf
    content = binary.read_bytes()
    # The C library's messages, which are linked in only when something can lead to them.
    assert b"stack smashing detected" in content
    assert b"buffer overflow detected" in content
    assert len(content) <= 12 << 20  # OpenSSL 3.5 takes nearly 3 MiB more than 3.0
