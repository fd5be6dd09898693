"""The example workflow and its composite action, with a stand-in for GitHub's runner."""

import hashlib
import re
import shutil
from pathlib import Path

import pytest
import yaml

from support import ROOT, TARBALL, VERSION, nginx, run, shell

RECIPES = ROOT / "deploy/recipes"


def expand(text, context):
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context[found[1]], text)


@pytest.fixture
def inputs(packages, service):
    """What the example workflow gives the action."""
    tarball = packages(TARBALL)
    context = {
        "vars.ROLLCALL_TARBALL": tarball.as_uri(),
        "vars.ROLLCALL_SHA256": hashlib.sha256(tarball.read_bytes()).hexdigest(),
        "vars.ROLLCALL_SERVER": service.env["ROLLCALL_SERVER"],
        "vars.ROLLCALL_CA": service.env["ROLLCALL_TLS_CA"].read_text(),
        "secrets.ROLLCALL_TOKEN": service.env["ROLLCALL_TOKEN"],
        "inputs.version": "1.31",
    }
    workflow = yaml.safe_load((RECIPES / "github-actions.yaml").read_text())
    step = workflow["jobs"]["upgrade"]["steps"][-1]
    return {name: expand(value, context) for name, value in step["with"].items()}


def run_action(inputs, env=None, code=0):
    """Leaves the runner's files, `path`, `summary` and `output`, in the current folder."""
    action = yaml.safe_load((RECIPES / "action/action.yml").read_text())
    context = {f"inputs.{name}": inputs.get(name, "") for name in action["inputs"]}
    runner = {
        "PATH": "/usr/bin:/bin",
        "RUNNER_TEMP": Path.cwd(),
        "GITHUB_ACTION_PATH": RECIPES / "action",
        "GITHUB_PATH": Path("path").resolve(),
        "GITHUB_STEP_SUMMARY": Path("summary").resolve(),
        "GITHUB_OUTPUT": Path("output").resolve(),
        "GITHUB_REPOSITORY": "shop/clusters",
        "GITHUB_RUN_ID": 7,
    }
    (step,) = action["runs"]["steps"]
    given = {name: expand(value, context) for name, value in step["env"].items()}
    return run("/bin/sh", "-ec", step["run"], env=runner | given | (env or {}), code=code)


def test_the_example_passes_a_finished_rollout(inputs, service):
    run_action(inputs)
    assert ": READY" in Path("summary").read_text()
    assert Path("output").read_text() == "exit-code=0\n"
    later_step = f'PATH="{Path("path").read_text().strip()}" rollcall waits'
    assert "shop/clusters run 7" in shell(later_step, env=service.env)


def test_it_fails_a_stuck_rollout_with_only_busybox_and_a_kubeconfig(inputs, cluster, packages):
    Path("bin").mkdir()
    run("busybox", "--install", "-s", "bin")
    shutil.copy(packages(TARBALL), "rollcall.tar.gz")
    with nginx(f"server {{ listen ADDRESS; root {Path.cwd()}; }}") as address:
        given = {
            "tarball": f"http://{address}/rollcall.tar.gz",
            "sha256": inputs["sha256"],
            "wait": "md/workers -n stuck\n--timeout 0 --label 'a $(touch ran) b'",
        }
        printed = run_action(given, cluster.env | {"PATH": Path("bin").resolve()}, code=1)
    assert "MACHINE_DELETING" in printed
    assert Path("output").read_text() == "exit-code=1\n"
    assert not Path("ran").exists()


def test_without_a_gate_it_only_installs(inputs, packages):
    printed = run_action({"tarball": str(packages(TARBALL)), "sha256": inputs["sha256"].upper()})
    assert printed == f"rollcall {VERSION}\n"
    assert Path("path").exists()
    assert not Path("output").exists()


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"sha256": "0" * 64}, "not the input sha256"),
        ({"sha256": ""}, "sha256 is empty"),
        ({"tarball": "missing.tar.gz"}, "cannot get the tarball"),
        ({"wait": "cluster/edge -n 'prod"}, "unmatched quote"),
    ],
)
def test_bad_inputs_fail_the_step(inputs, change, error):
    assert error in run_action(inputs | change, code=2)
    assert Path("path").exists() == ("wait" in change)
    assert not Path("summary").exists()
