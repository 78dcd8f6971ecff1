"""The build refuses a file that reaches past its layer."""

import subprocess

import pytest

from support.programs import REPOSITORY

pytestmark = [pytest.mark.peer_only, pytest.mark.xdist_group("layers")]  # one worker builds it

PROJECT = f"""
cmake_minimum_required(VERSION 3.22)
project(layers CXX)
include("{REPOSITORY}/cmake/Layer.cmake")
add_layer(os LEAVES_OUT "windows/|posix/macos")
add_layer(left USES os)
add_layer(right USES os)
add_layer(middle USES left HIDES right)
add_layer(top USES middle)
"""
SOUND = {
    "CMakeLists.txt": PROJECT,
    "include/k8s_auth/os/os.h": "#include <cstddef>\n",
    "include/k8s_auth/right/right.h": "",
    "include/k8s_auth/top/top.h": "",
    "src/os/posix/linux.cpp": "#include <fcntl.h>\n#include <sys/prctl.h>\nint flags = O_PATH;\n",
    "src/os/posix/macos.cpp": "#include <mach-o/dyld.h>\n",
    "src/os/windows/files.cpp": "#include <windows.h>\n",
    "src/os/shared.cpp": "#include <filesystem>\n",
    "src/os/posix/files.cpp": '#include <unistd.h>\nauto shell = "/bin/sh";\nint mode = 0600;\n',
    "src/left/left.cpp": '#include "left/own.h"\n',
    "src/left/own.h": "",
    "src/left/lookalikes.h": """// A comment may speak of errno, of "HOME" and of the mode 0600.
auto token = "/var/run/secrets/kubernetes.io/serviceaccount/token";
auto parts = split(arn, ':');
auto text = curl_easy_strerror(code);
bool has_path = rest.starts_with('/');  // any system: it is a URL
""",
    "src/middle/middle.cpp": '#include "k8s_auth/right/right.h"\n',
    "src/right/right.cpp": "",
    "src/top/top.cpp": '#include "k8s_auth/os/os.h"\n',
}


def build(root):
    return subprocess.run(["cmake", "--build", root / "build"], text=True, check=False,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("layers")
    for name, text in SOUND.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    subprocess.run(["cmake", "-S", root, "-B", root / "build", "-G", "Ninja"], check=True)
    result = build(root)
    assert result.returncode == 0, result.stdout
    return root


def assert_refused(project, name, line, complaint):
    (project / name).write_text(f"{SOUND[name]}{line}\n")
    result = build(project)
    (project / name).write_text(SOUND[name])
    output = " ".join(result.stdout.split())
    assert result.returncode != 0 and f"{name}: " in output and complaint in output, output


@pytest.mark.parametrize("name, line, complaint", [
    ("src/left/left.cpp", '#include "k8s_auth/top/top.h"', "left does not use the layer"),
    ("src/left/left.cpp", '#include "k8s_auth/right/right.h"', "left does not use the layer"),
    ("src/top/top.cpp", "#include <k8s_auth/right/right.h>", "top does not use the layer"),
    ("src/top/top.cpp", '#include "../right/right.cpp"', "is not known"),
    ("src/top/top.cpp", '#include "left/own.h"', "is not known"),
    ("include/k8s_auth/top/top.h", '#include "top/own.h"', "other layers read this file"),
    ("src/top/top.cpp", "#include <unistd.h>", "unistd.h belongs in src/os/posix"),
    ("include/k8s_auth/os/os.h", "#include <sys/stat.h>", "belongs in src/os/posix"),
    ("src/os/posix/files.cpp", "#include <sys/prctl.h>", "belongs in that system's source"),
    ("src/os/posix/files.cpp", 'auto self = "/proc/self";', "belongs in src/os/posix/linux.cpp"),
    ("src/os/posix/files.cpp", "// SOCK_CLOEXEC", "belongs in src/os/posix/linux.cpp"),
    ("src/os/posix/macos.cpp", 'auto self = "/proc/self";', "belongs in src/os/posix/linux.cpp"),
    ("src/os/shared.cpp", "#include <unistd.h>", "belongs in src/os/posix"),
    ("src/os/windows/files.cpp", "#include <unistd.h>", "belongs in src/os/posix"),
    ("src/top/top.cpp", "#include <windows.h>", "belongs in that system's source"),
], ids=["upwards", "sideways", "hidden", "relative", "private", "private-in-a-public-header",
        "posix-above-os", "posix-in-a-header", "linux-header", "linux-path", "linux-flag",
        "linux-path-on-macos", "posix-in-shared-os", "posix-on-windows", "windows-above-os"])
def test_a_line_that_would_compile_is_refused(project, name, line, complaint):
    assert_refused(project, name, line, complaint)


@pytest.mark.parametrize("line, remedy", [
    ("int reason = errno;", "Outcome"),
    ("int output = fileno(stdout);", "Stream"),
    ("auto folders = split(cert_dirs, ':');", "split_path_list"),
    ("bool whole = path.starts_with('/');", "is_absolute"),
    ("bool whole = path[0] == '/';", "is_absolute"),
    ('auto home = variable("HOME");', "kHomeVariable"),
    ('auto shell = "/bin/sh";', "shell_arguments"),
    ('auto roots = "/etc/ssl/certs";', "a function of os/paths.h"),
    ('auto link = "https://example.com", folder = "/tmp";', "a function of os/paths.h"),
    ("auto written = write(path, text, 0600);", "FileKind"),
    ("auto runnable = fs::perms::owner_exec;", "FileKind"),
    ("auto seconds = timegm(&parts);", "a function of os/system.h"),
    ("#ifdef _WIN32\n#endif", "a function of os/"),
    ("#include <filesystem>", "a function of os/"),
], ids=["errno", "descriptor", "path-list", "leading-slash", "first-character", "home", "shell",
        "system-path", "after-a-url", "mode", "permissions", "posix-function", "ifdef",
        "filesystem"])
def test_assuming_posix_outside_os_is_refused(project, line, remedy):
    assert_refused(project, "src/left/own.h", line, f"assumes POSIX. Use {remedy}")
