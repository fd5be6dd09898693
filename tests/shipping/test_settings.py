"""Flags from the environment and from a file, and the systemd units that rely on them."""

import json
import secrets
import shutil
from pathlib import Path

import pytest

from support import ROLLCALL, ROOT, VERSION, Process, blocks, make_certificate, run

SERVE = (ROLLCALL, "serve", "--config", "etc/serve.yaml")
UNITS = ("rollcall.service", "rollcall-collect@.service")


def write(text, encoding="utf-8"):
    Path("etc").mkdir(exist_ok=True)
    Path("etc/serve.yaml").write_bytes(text.encode(encoding))


def databases(*command, env=None):
    with Process(*command, env=env) as service:
        service.address()
    return [str(path) for path in Path().rglob("*.db")]


@pytest.mark.parametrize(
    ("flags", "env", "created"),
    [
        ((), {}, "etc/file.db"),
        ((), {"ROLLCALL_DB": ""}, "etc/file.db"),
        ((), {"ROLLCALL_DB": "variable.db\n"}, "variable.db"),
        (("--db", "flag.db"), {"ROLLCALL_DB": "variable.db"}, "flag.db"),
    ],
)
def test_a_flag_overrides_a_variable_which_overrides_the_file(flags, env, created):
    write("db: file.db\nlisten: 127.0.0.1:0\n")
    assert databases(*SERVE, *flags, env=env) == [created]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("# mine\r\n---\r\ndb: a b.db\r\nlisten: '127.0.0.1:0'\r\nhttp:\r\n", "utf-8-sig"),
        ("db: a b.db\r\nlisten: 127.0.0.1:0\r\ninsecure: False\r\nmax-waits: '5'", "utf-16"),
        ('{\n\t"db": "a b.db",\n\t"listen": "127.0.0.1:0",\n\t"link": []\n}', "utf-8"),
    ],
)
def test_the_file_is_read_in_common_encodings(text, encoding):
    write(text, encoding)
    assert databases(ROLLCALL, "serve", env={"ROLLCALL_CONFIG": "etc/serve.yaml"}) == ["etc/a b.db"]


@pytest.mark.parametrize(
    ("text", "env", "error"),
    [
        ("# nothing\n", {}, "--db is required; give it, or set ROLLCALL_DB"),
        ("db: a\nlisen: x", {}, "unknown key 'lisen'; did you mean listen?"),
        ("db: a\ndb: b", {}, "db appears twice"),
        ("db: a\n---\ndb: b", {}, "a second YAML document"),
        ("db: [a, hunter2]", {}, "serve.yaml: db: it takes one value"),
        ("db: {password: hunter2}", {}, "db takes a value or a list"),
        ("db=postgresql://a:hunter2@b/c", {}, "a flag on each line"),
        ("db: a\ninsecure: perhaps", {}, "insecure: it takes true or false"),
        ("db: a", {"ROLLCALL_MAX_WAITS": "-1"}, "ROLLCALL_MAX_WAITS: it takes a positive integer"),
        ("db: a", {"ROLLCALL_LINK": "first, second"}, "not 'first'"),
    ],
)
def test_an_error_names_the_setting_but_not_its_value(text, env, error):
    write(text + "\nlisten: 127.0.0.1:0" * text.startswith("db:"))
    printed = run(*SERVE, env=env, code=2)
    assert error in printed
    assert "hunter2" not in printed


def test_version():
    assert json.loads(run(ROLLCALL, "version", "-o", "json")) == {"version": VERSION}


def test_the_units_are_valid_and_hardened(installed):
    for unit in UNITS:
        text = (installed / "lib/systemd/system" / unit).read_text()
        copy = Path(unit.replace("@", "@eu")).resolve()
        copy.write_text(text.replace("ExecStart=", f"ExecStart={installed}/bin/"))
        assert run("systemd-analyze", "verify", "--man=no", copy) == ""
        run("systemd-analyze", "security", "--offline=true", "--threshold=20", copy)
    (installed / "etc").mkdir()
    run(
        "systemd-sysusers",
        "--dry-run",
        "--root",
        installed,
        installed / "lib/sysusers.d/rollcall.conf",
    )


def test_the_units_commands_run_on_the_manuals_files(cluster, tmp_path):
    serve, collect = blocks("docs/guides/deploy.md", "yaml")
    make_certificate(".")
    shutil.copy(cluster.env["KUBECONFIG"], "prod-eu.kubeconfig")
    shutil.copy(cluster.env["KUBECONFIG"].rsplit("/", 1)[0] + "/ca.crt", ".")
    (grants,) = blocks("docs/guides/secure-the-service.md", "yaml")
    Path("grants.yaml").write_text(grants.replace("/shop", "/prod"))
    for name in ("prod-eu", "shop-ci"):
        Path(f"{name}.token").write_text(secrets.token_hex(32))

    def command(unit):
        line = (ROOT / "deploy/systemd" / unit).read_text().split("ExecStart=")[1].split("\n")[0]
        return line.replace("%i", "prod-eu").replace("/etc/rollcall", str(tmp_path)).split()

    serve = serve.replace("0.0.0.0:7655", "127.0.0.1:0").replace("0.0.0.0:7656", "127.0.0.1:0")
    Path("serve.yaml").write_text(serve.replace("/var/lib/rollcall", str(tmp_path)))
    with Process(*command(UNITS[0]), cwd="/") as service:
        Path("collect-prod-eu.yaml").write_text(
            collect.replace("localhost:7655", service.address())
        )
        with Process(*command(UNITS[1]), cwd="/"):
            connection = (
                "--server",
                service.address(),
                "--tls-ca=tls.crt",
                "--token-file=shop-ci.token",
            )
            run(ROLLCALL, "wait", "cluster/edge", "-n", "prod", *connection)
            run(ROLLCALL, "status", "cluster/edge", "-n", "stuck", *connection, code=3)
