"""Generates the protobuf modules at build time, so that none are kept in git."""

import shutil
import subprocess
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

PROTO = Path(__file__).resolve().parents[2] / "proto"


class BuildWithMessages(build_py):
    def run(self) -> None:
        super().run()
        files = sorted(PROTO.glob("rollcall/v1/*.proto"))
        if not files or shutil.which("protoc") is None:
            raise SystemExit(
                "the build needs protoc and a complete checkout; run './dev package wheel'"
            )
        outputs = [f"--python_out={self.build_lib}", f"--pyi_out={self.build_lib}"]
        subprocess.run(["protoc", "-I", PROTO, *outputs, *files], check=True)
        Path(self.build_lib, "rollcall/v1/__init__.py").touch()


setup(cmdclass={"build_py": BuildWithMessages})
