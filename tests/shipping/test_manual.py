"""The commands of the README and the recipes, as they are written there."""

import contextlib
import re
from pathlib import Path

import pytest
import yaml

from support import ROOT, Process, blocks, run, shell

RECIPES = ROOT / "deploy/recipes"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_readme(cluster):
    direct, served = blocks("README.md", "sh")
    assert "machinedeployment/workers" in shell(direct, env=cluster.env)
    address = "127.0.0.1:0"
    with contextlib.ExitStack() as stack:
        *daemons, question = served.replace("127.0.0.1:7656", address).splitlines()
        for line in daemons:
            words = line.removesuffix("&").replace("127.0.0.1:7655", address).split()
            process = stack.enter_context(Process(*words, env=cluster.env))
            address = process.address() if "serve" in words else address
        assert "READY" in shell(question.replace("127.0.0.1:7655", address))


def test_the_page_on_pipelines(cluster):
    loops, one_line, reports = blocks("docs/pipelines.md", "sh")
    assert shell(loops, env=cluster.env).count("condition met") == 8
    assert "6/6" in shell(one_line, env=cluster.env)
    shell(reports, env=cluster.env)
    assert "READY" in Path("reports/rollcall.xml").read_text()


def test_github_actions(packages, service, tmp_path):
    context = {
        "vars.ROLLCALL_TARBALL": packages("rollcall-*.tar.gz").as_uri(),
        "vars.ROLLCALL_SERVER": service.env["ROLLCALL_SERVER"],
        "vars.ROLLCALL_CA": service.env["ROLLCALL_TLS_CA"].read_text(),
        "secrets.ROLLCALL_TOKEN": service.env["ROLLCALL_TOKEN"],
        "inputs.version": "1.31",
    }
    runner = {
        "RUNNER_TEMP": tmp_path,
        "GITHUB_PATH": tmp_path / "path",
        "GITHUB_STEP_SUMMARY": tmp_path / "summary",
        "GITHUB_REPOSITORY": "shop/clusters",
        "GITHUB_RUN_ID": 7,
    }
    Path("path").touch()
    workflow = yaml.safe_load((RECIPES / "github-actions.yaml").read_text())
    for step in workflow["jobs"]["upgrade"]["steps"]:
        env = {name: context[value.strip("${} ")] for name, value in step["env"].items()}
        path = ":".join([*Path("path").read_text().split(), "/usr/bin"])
        shell(step["run"], env=runner | env | {"PATH": path})
    assert ": READY" in Path("summary").read_text()


def test_gitlab_ci(packages, service):
    job = yaml.safe_load((RECIPES / "gitlab-ci.yaml").read_text())["wait-for-nodes"]
    variables = {
        "ROLLCALL_TARBALL": packages("rollcall-*.tar.gz").as_uri(),
        "VERSION": "1.31",
        "CI_JOB_URL": "https://gitlab.example.com/jobs/7",
    }
    shell("\n".join(job["script"]), env=service.env | variables)
    assert 'failures="0" errors="0"' in Path(job["artifacts"]["reports"]["junit"]).read_text()


@pytest.mark.needs("terraform")
def test_terraform(service):
    recipe = (RECIPES / "terraform.tf").read_text()
    Path("main.tf").write_text(recipe)
    env = service.env | {"CHECKPOINT_DISABLE": 1}
    run("terraform", "fmt", "-check", env=env)
    run("terraform", "init", env=env)
    apply = ("terraform", "apply", "-auto-approve", "-no-color")
    assert "READY" in run(*apply, "-var=kubernetes_version=1.31", env=env)
    Path("main.tf").write_text(recipe.replace("--timeout 3h", "--timeout 0"))
    assert "1.32" in run(*apply, "-var=kubernetes_version=1.32", env=env, code=1)


@pytest.mark.needs("grpcurl")
def test_grpcurl(service):
    assert "OUTCOME_READY" in run(RECIPES / "grpcurl.sh", env=service.env)
    unready = (RECIPES / "grpcurl.sh").read_text().replace("prod", "stuck").replace("2700s", "0s")
    assert "MACHINE_DELETING" in shell(unready, env=service.env, code=64 + 9)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_architecture_names_every_part_of_the_tree():
    named = set(re.findall(r"`([\w/]+)/`", (ROOT / "docs/architecture.md").read_text()))
    parts = {
        f"{top}/{folder.name}"
        for top in ("clients", "deploy", "services", "storage")
        for folder in (ROOT / top).iterdir()
        if folder.is_dir()
    }
    assert parts <= named
    assert [name for name in named if "/" in name and not (ROOT / name).is_dir()] == []
