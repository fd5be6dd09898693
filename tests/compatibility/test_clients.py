"""Programs written for a release's clients build and run with the current ones."""

import sys

from support import BUILD, ROOT, run


def test_the_cpp_example(release, service, tmp_path):
    prefix, built = tmp_path / "prefix", tmp_path / "built"
    run("cmake", "--install", BUILD, "--prefix", prefix, "--component", "development")
    example = release.folder / "cpp_example"
    run("cmake", "-S", example, "-B", built, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", built)
    gate = (built / "gate", service.server, "machinedeployment")
    assert "READY" in run(*gate, "site-bbbf", "workers", "60").split()
    assert "MACHINE_DELETING" in run(*gate, "site-ee20", "workers", "0", code=1).split()


def test_the_python_script(release, service, tmp_path):
    run("scripts/package.sh", tmp_path, "wheel", cwd=ROOT)
    (wheel,) = tmp_path.glob("packages/*.whl")
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--target", site, wheel)
    run(sys.executable, release.folder / "python_client.py", env=service.env | {"PYTHONPATH": site})
