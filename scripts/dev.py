#!/usr/bin/env python3
"""Set silkline up in .venv, then run its demo or its tests. Needs only Python 3.11 or later."""

import argparse
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BIN = ROOT / ".venv" / "bin"

# Debian packages that the slow tests use, each with a path that shows it is installed.
TEST_PACKAGES = {
    "postgresql-doc-15": "usr/share/doc/postgresql-doc-*/html/index.html",
    "chromium": "usr/bin/chromium",
    "iproute2": "sbin/ip",
}

AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]
# Root's tests run OpenSearch as another user, who may be able to read neither the checkout nor root's home.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") if AS_ROOT else Path("/var/cache")
OPENSEARCH = CACHE / "silkline-tests" / "opensearch"


def run(*command: object) -> None:
    print("$", *command, flush=True)
    if status := subprocess.run([str(part) for part in command], cwd=ROOT, check=False).returncode:
        sys.exit(status)


def install_debian_packages(*packages: str) -> bool:
    if not all(map(shutil.which, [*AS_ROOT, "apt-get"])):
        return False
    apt = [*AS_ROOT, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    print("Installing", *packages, flush=True)
    subprocess.run([*apt, "update"], check=False)
    return subprocess.run([*apt, "install", "-y", "--no-install-recommends", *packages], check=False).returncode == 0


def install_postgresql() -> None:
    if any(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or not install_debian_packages("postgresql-common"):
        return
    # The tests start servers of their own, so the package is told not to make and start the system's.
    setting = Path("/etc/postgresql-common/createcluster.d/silkline-tests.conf")
    write = [*AS_ROOT, "install", "-D", "--mode=644", "/dev/stdin", str(setting)]
    subprocess.run(write, input=b"create_main_cluster = false\n", check=False)
    try:
        install_debian_packages("postgresql")
    finally:
        subprocess.run([*AS_ROOT, "rm", "-f", str(setting)], check=False)


def install_opensearch() -> None:
    # The package lacks this folder, and the server needs it. Made last, it also marks a finished install.
    plugins = OPENSEARCH / "libexec" / "opensearch" / "plugins"
    if plugins.is_dir() or not shutil.which("micromamba"):
        return
    print("Installing OpenSearch in", OPENSEARCH, flush=True)
    create = ["micromamba", "create", "--quiet", "--yes", "--prefix", str(OPENSEARCH)]
    package = ["--override-channels", "--channel", "conda-forge", "opensearch=3"]
    if subprocess.run([*create, *package], check=False, umask=0o022).returncode == 0:
        plugins.mkdir(exist_ok=True)
        plugins.chmod(0o755)


def install(*, for_tests: bool) -> None:
    if not (BIN / "uv").exists():
        # Debian ships this part of Python separately.
        venv_package = f"python3.{sys.version_info.minor}-venv"
        if find_spec("ensurepip") is None and not install_debian_packages(venv_package):
            sys.exit(f"This Python cannot make a virtual environment. Install {venv_package} and try again.")
        run(sys.executable, "-m", "venv", BIN.parent)
        run(BIN / "python", "-m", "pip", "install", "--quiet", "uv")
    wanted = ["--editable", ".[all]", "--group", "dev"] if for_tests else ["--editable", "."]
    run(BIN / "uv", "pip", "install", "--quiet", "--python", BIN / "python", *wanted)
    # uv does not compile an editable install, and where Python may not write bytecode, every start would.
    run(BIN / "python", "-m", "compileall", "-q", *ROOT.glob("build/__editable__.*"))


def test(pytest_arguments: list[str], *, quick: bool) -> None:
    install(for_tests=True)
    if not quick:  # a test whose package could not be had skips, and says so
        for package, path in TEST_PACKAGES.items():
            if not any(Path("/").glob(path)):
                install_debian_packages(package)
        install_postgresql()
        install_opensearch()
    run(BIN / "ruff", "check", ".")
    run(BIN / "ruff", "format", "--check", "--quiet", ".")
    run(BIN / "mypy")
    run(BIN / "lint-imports", "--no-logo")
    run(
        BIN / "pytest",
        "-q",
        "-rs",
        "-n",
        "3",
        "--dist",
        "loadgroup",
        *(["-m", "not slow"] if quick else []),
        *pytest_arguments,
    )


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("silkline needs Python 3.11 or later.")
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other arguments after `test` go to pytest.")
    parser.add_argument("task", choices=["demo", "test"])
    parser.add_argument("--quick", action="store_true", help="leave out the slow tests")
    arguments, rest = parser.parse_known_args()
    if arguments.task == "test":
        test(rest, quick=arguments.quick)
    else:
        install(for_tests=False)
        run(BIN / "silkline", "demo", *rest)
        print(f"To have the command on your PATH: source {BIN / 'activate'}")


if __name__ == "__main__":
    main()
