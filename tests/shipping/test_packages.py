"""Each way of installing, used from outside the checkout."""

import json
import os
import re
from pathlib import Path

import pytest
import yaml

from support import ROOT, TARBALL, VERSION, blocks, run, shell


def check_installation(prefix, cluster):
    env = cluster.env | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    printed = shell(blocks("docs/guides/install.md", "sh")[-1], env=env)
    assert f"rollcall {VERSION}" in printed
    assert "READY" in printed
    stuck = run("rollcall", "wait", "md/workers", "-n", "stuck", "--timeout=0", env=env, code=1)
    assert "kubectl get pdb -n shop" in stuck
    assert "Usage: kubectl rollcall wait" in run("kubectl", "rollcall", "wait", "--help", env=env)
    assert "--timeout" in run("kubectl", "__complete", "rollcall", "wait", "--ti", env=env)


def libraries_of(program):
    return re.findall(r"=> (\S+)", run("ldd", program))


def package_of(library):
    tail = "/".join(Path(library).resolve().parts[-2:])  # It may be listed with or without /usr.
    return run("dpkg-query", "--search", f"*/{tail}").split(":")[0]


def names_in(relations):
    return set(re.findall(r"(?:^|, )([^ ,\n]+)", relations))


def test_cmake_install(installed, cluster):
    check_installation(installed, cluster)


def test_the_deb(packages, cluster, tmp_path):
    deb = packages("rollcall_*.deb")
    run("dpkg-deb", "--extract", deb, "root")
    check_installation(tmp_path / "root/usr", cluster)

    depends = run("dpkg-deb", "--field", deb, "Depends")
    needed = re.findall(r"NEEDED +(\S+)", run("objdump", "-p", "root/usr/bin/rollcall"))
    libraries = [lib for lib in libraries_of("root/usr/bin/rollcall") if Path(lib).name in needed]
    assert len(libraries) > 10
    assert not re.search("absl|grpc|protobuf", " ".join(needed))
    assert Path("root/usr/share/doc/rollcall/licences/libprotobuf-dev").exists()
    for package in map(package_of, libraries):
        names = run("dpkg-query", "--show", "--showformat=${Package}, ${Provides}", package)
        assert names_in(names) & names_in(depends), package
    for package in (deb, packages("librollcall-dev_*.deb")):
        run("apt-get", "install", "--simulate", package)


def test_the_deb_restarts_its_units_on_upgrade_and_stops_them_on_removal(packages, tmp_path):
    """With the real dpkg, in a root of its own, and a stand-in for systemctl."""
    for folder in ("root/run/systemd/system", "root/var/lib/dpkg", "bin"):
        Path(folder).mkdir(parents=True)
    for program in ("systemctl", "systemd-sysusers"):
        Path("bin", program).write_text(f'#!/bin/sh\necho "{program} $*"\n')
        Path("bin", program).chmod(0o755)

    def dpkg(*arguments):
        force = "script-chrootless,depends,not-root,bad-path"
        output = run(
            "dpkg",
            f"--root={tmp_path}/root",
            "--log=log",
            f"--force-{force}",
            *arguments,
            env={"PATH": f"{tmp_path}/bin:/usr/bin:/bin:/usr/sbin:/sbin"},
        )
        return re.findall(r"^systemctl (\S+)", output, re.M)

    deb = packages("rollcall_*.deb")
    assert dpkg("--install", deb) == ["daemon-reload"]
    assert dpkg("--install", deb) == ["daemon-reload", "try-restart", "try-restart"]
    assert dpkg("--remove", "rollcall") == ["stop", "daemon-reload"]


def test_the_tarball(packages, cluster, tmp_path):
    prefix = tmp_path / "any where"
    prefix.mkdir()
    run("tar", "-xzf", packages(TARBALL), "-C", prefix, "--strip-components=1")
    check_installation(prefix, cluster)


def test_the_dockerfile_describes_the_same_image(image):
    dockerfile = (ROOT / "deploy/Dockerfile").read_text()
    assert re.findall(r"^RUN (.*)", dockerfile, re.M) == ["./dev package image"]
    (folder,) = re.findall(r"^COPY --from=build /src/(\S+) /$", dockerfile, re.M)
    run("diff", "--recursive", "--no-dereference", ROOT / folder, image.root)
    assert dockerfile.splitlines()[-3:] == [
        f"ENV {' '.join(image.config['Env'])}",
        f"USER {image.config['User']}",
        f"ENTRYPOINT {json.dumps(image.config['Entrypoint'])}",
    ]


def test_every_part_has_the_same_version(packages):
    assert packages(f"rollcall_client-{VERSION}-*.whl")
    chart = yaml.safe_load((ROOT / "deploy/helm/rollcall/Chart.yaml").read_text())
    assert chart["version"] == VERSION
    for file in ("deploy/Dockerfile", "deploy/recipes/gitops-job.yaml", "docs/guides/deploy.md"):
        tags = re.findall(r"(?:rollcall|IMAGE):(\d+\.\d+\.\d+)", (ROOT / file).read_text())
        assert set(tags) == {VERSION}, file


def test_another_cmake_project_waits_with_the_installed_client(packages, service, tmp_path):
    run("dpkg-deb", "--extract", packages("librollcall-dev_*.deb"), "root")
    run("cp", "-r", ROOT / "clients/cpp/example", ".")
    run(
        "cmake",
        "-S",
        "example",
        "-B",
        "built",
        "-GNinja",
        f"-DCMAKE_PREFIX_PATH={tmp_path}/root/usr",
    )
    assert str(ROOT) not in Path("built/build.ninja").read_text()
    run("cmake", "--build", "built")
    gate = ("built/gate", service.env["ROLLCALL_SERVER"], "machinedeployment")
    assert "READY" in run(*gate, "prod", "workers", "60", env=service.env)
    assert "MACHINE_DELETING" in run(*gate, "stuck", "workers", "0", env=service.env, code=1)


@pytest.mark.needs("buf")
def test_buf_makes_stubs_for_go(tmp_path):
    run("buf", "generate", "--template", "clients/buf.gen.yaml", "--output", tmp_path, cwd=ROOT)
    assert "WaitForReady(" in Path("gen/rollcall/v1/fleet_service_grpc.pb.go").read_text()
    assert not Path("gen/grpc").exists()
