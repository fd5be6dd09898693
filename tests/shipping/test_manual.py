"""The commands in the manual and the recipes, run as they are written there."""

import contextlib
import gzip
import json
from pathlib import Path

import pytest
import yaml

from support import ROLLCALL, ROOT, TARBALL, Process, blocks, eventually, run, shell

RECIPES = ROOT / "deploy/recipes"
UPGRADE = ROOT / "tests/data/recordings/cluster-api/v1beta2-drain-blocked.jsonl.gz"


def block_with(page, text):
    """The one `sh` block of the page that contains the text."""
    (block,) = [block for block in blocks(page, "sh") if text in block]
    return block


def test_the_readme(cluster):
    direct = block_with("README.md", "rollcall wait cluster/")
    assert "machinedeployment/workers" in shell(direct, env=cluster.env)


def test_the_readmes_wave_gate(demo_fleet):
    printed = shell(block_with("README.md", "rollcall fleet"), env=demo_fleet.env)
    assert "NOT STARTED" in printed
    assert "3/3 targets" in printed


def test_a_support_dates_file_overrides_the_services_dates(demo_fleet):
    (dates,) = blocks("docs/reference/fleet-clusters.md", "yaml")
    Path("dates.yaml").write_text(dates)
    printed = shell("rollcall fleet --support-dates dates.yaml -o json", env=demo_fleet.env)
    origins = {
        cluster["verdict"]["object"]["name"]: cluster["support"]["origin"]
        for cluster in json.loads(printed)["clusters"]
    }
    # Both are on 1.33, but only the first is in prod.
    assert (origins["routes"], origins["catalog"]) == ("vendor", "demo")


@pytest.mark.parametrize(
    ("old", "new", "code", "last_line"),
    [
        ("--ready-for 24h", "--ready-for 48h", 0, "upgrading canary 1.34"),
        ("canary staging prod", "canary", 0, "every wave is on 1.34"),
        ("canary staging prod", "canary unlabelled prod", 3, "try: rollcall fleet"),
    ],
)
def test_the_wave_recipe_stops_at_the_first_wave_that_does_not_pass(
    demo_fleet, old, new, code, last_line
):
    Path("recipe.sh").write_text((RECIPES / "upgrade-waves.sh").read_text().replace(old, new))
    printed = shell("sh recipe.sh 1.34 echo upgrading", env=demo_fleet.env, code=code)
    assert last_line in printed.splitlines()[-1]


def test_getting_started_on_a_real_cluster(cluster):
    commands = block_with("docs/getting-started.md", "rollcall wait")
    assert "machinedeployment/workers" in shell(commands, env=cluster.env)


def test_starting_the_service(cluster):
    served = block_with("docs/guides/run-the-service.md", "rollcall serve")
    address = "127.0.0.1:0"
    with contextlib.ExitStack() as stack:
        *daemons, question = served.replace("127.0.0.1:7656", address).splitlines()
        for line in daemons:
            words = line.removesuffix("&").replace("127.0.0.1:7655", address).split()
            process = stack.enter_context(Process(*words, env=cluster.env))
            address = process.address() if "serve" in words else address
        assert "READY" in shell(question.replace("127.0.0.1:7655", address))


def test_gating_a_pipeline(cluster):
    loops, one_line, _, reports = blocks("docs/guides/gate-a-pipeline.md", "sh")
    assert shell(loops, env=cluster.env).count("condition met") == 8
    assert "6/6" in shell(one_line, env=cluster.env)
    shell(reports, env=cluster.env)
    assert "READY" in Path("reports/rollcall.xml").read_text()


@pytest.mark.needs("kubectl")
def test_waiting_for_an_annotation_from_kustomize():
    page = "docs/guides/gate-a-pipeline.md"
    objects = {}
    for line in gzip.decompress(UPGRADE.read_bytes()).splitlines():
        event = json.loads(line)
        objects[event["object"]["metadata"]["uid"]] = event
    live = [event["object"] for event in objects.values() if event["type"] != "DELETED"]

    def save(file, *kinds):
        Path(file).write_text(yaml.safe_dump_all(o for o in live if o["kind"] in kinds))

    save("cluster.yaml", "Cluster")
    save("workers.yaml", "MachineDeployment")
    save("machines.yaml", "MachineSet", "Machine")
    (kustomization,) = blocks(page, "yaml")
    wait = block_with(page, "--annotation").strip()
    wait = wait.replace("-n prod", "-n site-ee20").replace("cluster/edge", "cluster/prod")
    wait = f"kubectl kustomize | {wait} -f - -f machines.yaml"

    Path("kustomization.yaml").write_text(kustomization)
    assert "READY" in shell(wait)

    # Only the Cluster has been applied. That satisfies a cluster/ target, and not the pool.
    Path("kustomization.yaml").write_text(kustomization.replace(", workers.yaml", ""))
    wait += " -f workers.yaml"
    assert "CHANGE_NOT_SEEN" in shell(wait, code=1)
    assert "READY" in shell(wait.replace("md/workers", ""))


def test_checking_before_and_after_a_rollout(cluster):
    get = ("kubectl", "get", "nodepool/general", "-o", "json")
    pool = json.loads(run(*get, env=cluster.env))
    pool["metadata"].setdefault("annotations", {})["example.com/change"] = "run-4711"
    Path("nodepool.yaml").write_text(json.dumps(pool))
    printed = shell(block_with("docs/guides/check-before-and-after.md", "apply"), env=cluster.env)
    assert "nodepool/general: CLEAR" in printed
    assert "READY" in printed
    assert 'failures="0" errors="0"' in Path("preflight.xml").read_text()


def test_adding_a_pool_kind(cluster, worker_pool):
    check, gate, _ = blocks("docs/guides/add-a-pool-kind.md", "sh")
    printed = shell(check, env=cluster.env)
    assert "READY, 2/2" in printed
    assert "web-2" in printed
    preflight = check.replace("status", "preflight --version 1.99")
    assert "[MINOR_SKIPPED]" in shell(preflight, env=cluster.env, code=1)

    def blocked_by(code):
        return f"[{code}]" in shell(check, env=cluster.env, code=1)

    # The test is the pool's controller. Each step leaves exactly one thing undone.
    with Process("bash", "-euc", gate, env=cluster.env) as pipeline:
        pipeline.prints("PROGRESSING")
        assert blocked_by("GENERATION_NOT_OBSERVED")
        worker_pool.set_status("workerpool/web", observedGeneration=2)
        worker_pool.set_status("node/web-1", nodeInfo={"kubeletVersion": "v1.34.1"})
        assert blocked_by("MACHINES_OUTDATED")
        degraded = {"type": "Degraded", "status": "True", "message": "out of quota"}
        worker_pool.set_status("workerpool/web", conditions=[degraded])
        worker_pool.set_status("node/web-2", nodeInfo={"kubeletVersion": "v1.34.1"})
        assert blocked_by("BEING_CHANGED")
        assert pipeline.child.poll() is None, pipeline.output()
        worker_pool.set_status("workerpool/web", conditions=[])
        assert pipeline.finish() == 0, pipeline.output()


def test_several_pools_in_one_object():
    (definition,) = blocks("docs/providers/declared.md", "yaml")
    Path("kinds.yaml").write_text(definition)
    groups = [{"name": "web", "count": 2}, {"name": "db", "count": 1}]
    site = {
        "apiVersion": "example.com/v1",
        "kind": "Site",
        "metadata": {"name": "edge"},
        "spec": {"version": "v1.33.5", "groups": groups},
    }
    Path("site.json").write_text(json.dumps(site))
    nodes = (ROOT / "tests/data/manual/worker-pool.yaml").read_text()
    Path("nodes.yaml").write_text(nodes.replace("example.com/pool", "example.com/group"))
    status = "rollcall status --kinds kinds.yaml -f site.json -f nodes.yaml"
    assert "READY, 2/2" in shell(f"{status} site/edge-web")
    assert "MACHINES_MISSING" in shell(f"{status} site/edge-db", code=1)


def test_rotating_a_token():
    page = "docs/guides/secure-the-service.md"
    create = block_with(page, "rollcall serve").splitlines()[0]
    shell(create)
    shell(create.replace(">prod-eu.token", ""), code=2)  # The name is in use.
    with Process(ROLLCALL, "serve", "--db=rollcall.db", "--listen=127.0.0.1:0") as server:
        link = (f"--server={server.address()}", "--token-file=prod-eu.token")
        with Process(ROLLCALL, "collect", "--source=prod-eu", "-f", UPGRADE, *link) as collector:
            collector.prints("connected")
            shell(block_with(page, "token revoke"))
            eventually(lambda: collector.output().count("connected to") == 2)


def test_renaming_and_retiring_a_source():
    page = "docs/guides/run-the-service.md"
    shell("rollcall token create eu --db rollcall.db --role collector --source eu >eu.token")
    shell("rollcall token create admin --db rollcall.db --role admin >admin.token")
    shell("rollcall token create all --db rollcall.db --role reader --scope '*' >all.token")
    with Process(ROLLCALL, "serve", "--db=rollcall.db", "--listen=127.0.0.1:0") as server:
        env = {"ROLLCALL_SERVER": server.address(), "ROLLCALL_TOKEN_FILE": "all.token"}
        collect = ("collect", "--source=eu", "--token-file=eu.token", "-f", UPGRADE)
        with Process(ROLLCALL, *collect, env=env):
            run(ROLLCALL, "wait", "md/workers", env=env)

        def sources():
            return json.loads(run(ROLLCALL, "sources", "-o", "json", env=env))["sources"]

        eventually(lambda: not sources()[0]["connected"])
        rename, forget = (
            block_with(page, words).replace("rollcall.example.com:7655", server.address())
            for words in ("sources rename", "sources forget")
        )
        shell(rename)
        forget = forget.replace("old-eu", "prod-eu")
        shell(forget.replace("admin.token", "all.token"), code=3)
        shell(forget)
        assert sources() == []


def test_gitlab_ci(packages, service):
    job = yaml.safe_load((RECIPES / "gitlab-ci.yaml").read_text())["wait-for-nodes"]
    variables = {
        "ROLLCALL_TARBALL": packages(TARBALL).as_uri(),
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
