"""The Helm chart, installed on a real API server as the manual says."""

import json
import os
import secrets
import shutil
from pathlib import Path

import pytest
import yaml

import blocked_drain
from kubelet import Kubelet, fetch, passes_probes
from receivers import Receiver
from support import (
    ROLLCALL,
    ROOT,
    VERSION,
    Process,
    blocks,
    confined,
    eventually,
    make_certificate,
    run,
    shell,
)

pytestmark = pytest.mark.needs("helm")
CHART = ROOT / "deploy/helm/rollcall"
INSTALL, SOURCES, INSTALL_ELSEWHERE = blocks("docs/guides/deploy.md", "sh")


def settings(*values):
    return [word for value in values for word in ("--set", value)]


def render(*values, flags=()):
    text = run("helm", "template", "rollcall", CHART, *settings(*values), *flags)
    return {(o["kind"], o["metadata"]["name"]): o for o in yaml.safe_load_all(text) if o}


@pytest.fixture(scope="module")
def workdir(cluster, tmp_path_factory):
    """The folder in which the manual's commands were run."""
    folder = tmp_path_factory.mktemp("workdir")
    (folder / "deploy").symlink_to(ROOT / "deploy")
    shell(INSTALL, cwd=folder, env=cluster.env | {"IMAGE": "rollcall"})
    return folder


@pytest.fixture
def kubelet(cluster, workdir):
    return Kubelet(cluster)


def install(kubelet, release, *values):
    words = ("install", release, CHART, "-n", "rollcall")
    run("helm", *words, *settings(*values), env=kubelet.cluster.env)


def add_token(kubelet, key):
    token = secrets.token_hex(32)
    kubelet.kubectl(
        "patch", "secret/rollcall-tokens", "-p", json.dumps({"stringData": {key: token}})
    )
    return token


def run_client(workdir, service, words, **options):
    flags = ("--server", service.address(), "--tls-ca=tls.crt", "--tls-server-name=localhost")
    return run(ROLLCALL, *words.split(), *flags, "--token-file=pipelines", cwd=workdir, **options)


def coverage(workdir, service):
    """Maps each coverage status to the kinds that have it."""
    (source,) = json.loads(run_client(workdir, service, "sources -o json"))["sources"]
    found = {}
    for scope in source["coverage"]["scopes"]:
        found.setdefault(scope["status"], set()).add(scope["scope"]["kind"])
    return found


def test_it_passes_lint_and_has_the_version_of_the_program():
    run("helm", "lint", "--strict", CHART)
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == VERSION


def test_its_collector_watches_every_provider_with_its_own_token(kubelet, workdir):
    with (
        kubelet.start("statefulset/rollcall") as service,
        kubelet.start("deployment/rollcall-collector", service.address()) as collector,
    ):
        eventually(lambda: passes_probes(service) and passes_probes(collector))
        run_client(workdir, service, "wait cluster/prod/edge nodepool/general machineset/worker-a")
        assert "MACHINE_DELETING" in run_client(workdir, service, "status md/stuck/workers", code=1)
        assert coverage(workdir, service).keys() == {"WATCHING", "NOT_INSTALLED"}
        assert coverage(workdir, service)["NOT_INSTALLED"] == {
            "Machine",  # Gardener's, as is the MachineDeployment.
            "MachineConfigNode",
            "MachineDeployment",
            "NodePool",  # HyperShift's.
            "RKE2ControlPlane",
        }
        port = service.address().split(":")[1]
        assert "prod-eu" in shell(SOURCES.replace("7655", port), cwd=workdir)
        assert sorted(f.name for f in collector.root.rglob("*") if f.is_file()) == [
            "ca.crt",
            "token",
        ]

        recipe = ROOT / "deploy/recipes/gitops-job.yaml"
        kubelet.kubectl("apply", "-f", recipe)
        with kubelet.start("job/wait-for-edge", service.address()) as job:
            assert job.finish() == 0, job.output()


def test_its_pods_run_in_the_image_as_another_user_with_a_read_only_root(kubelet, workdir, image):
    with (
        kubelet.start("statefulset/rollcall", image=image) as service,
        kubelet.start("deployment/rollcall-collector", service.address(), image) as collector,
    ):
        eventually(lambda: passes_probes(service) and passes_probes(collector))
        run_client(workdir, service, "wait cluster/prod/edge")
        for process in (Path(f"/proc/{pod.child.pid}") for pod in (service, collector)):
            assert "\nUid:\t0\t" not in (process / "status").read_text()
            assert os.statvfs(process / "root").f_flag & os.ST_RDONLY

        # What `kubectl exec` and `kubectl cp` would run to take a backup out.
        volumes = {path: f"{service.root}{path}" for path in ("/tmp", "/var/lib/rollcall")}
        backup = "rollcall db backup /tmp/saved.db && tar cf - /tmp/saved.db | tar tf -"
        env = {"PATH": "/opt/rollcall/bin:/bin", "ROLLCALL_DB": "/var/lib/rollcall/rollcall.db"}
        printed = run(*confined(image.root, "sh", "-ec", backup, volumes=volumes), env=env)
        assert "\ntmp/saved.db\n" in printed
    authorities = (image.root / "etc/ssl/certs/ca-certificates.crt").read_text()
    assert authorities.count("BEGIN CERTIFICATE") > 100


@pytest.mark.parametrize(
    "words",
    [
        "get secrets -A",
        "get secret/rollcall-tokens -n rollcall",
        "get configmaps -A",
        "get namespaces",
        "label md/workers -n prod a=b",
        "delete machine.cluster.x-k8s.io/workers-a-0 -n prod",
        "delete nodepool/general",
        "create deployment x --image=x -n prod",
        "create token rollcall-collector -n rollcall",
    ],
)
def test_its_collector_is_refused_secrets_and_writes(kubelet, words):
    env = {"KUBECONFIG": kubelet.kubeconfig("rollcall-collector")}
    assert "forbidden" in run("kubectl", *words.split(), env=env, code=1)


def test_a_role_for_one_provider_and_namespace_reads_that_and_no_more(kubelet, workdir):
    install(kubelet, "narrow", "service.enabled=false", "collector.namespaces={prod}",
            "collector.source=prod-eu", "collector.server=rollcall.rollcall.svc:7655",
            "collector.caSecret=rollcall-tls")  # fmt: skip
    with (
        kubelet.start("statefulset/rollcall") as service,
        kubelet.start("deployment/narrow-rollcall-collector", service.address()),
    ):
        run_client(workdir, service, "wait cluster/prod/edge")
        eventually(lambda: "NodePool" in coverage(workdir, service).get("FORBIDDEN", ()))
    env = {"KUBECONFIG": kubelet.kubeconfig("narrow-rollcall-collector")}
    for words in ("get md -n stuck", "get pods -n prod"):
        assert "forbidden" in run("kubectl", *words.split(), env=env, code=1)


def test_a_cluster_is_added_without_a_restart(kubelet, workdir):
    script = INSTALL_ELSEWHERE.replace("rollcall.example.com", "localhost").rstrip()
    env = kubelet.cluster.env | {"IMAGE": "rollcall"}
    shell(f"{script} --set collector.tokenKey=prod-us", cwd=workdir, env=env)
    with kubelet.start("statefulset/rollcall") as service:
        address = service.address()
        token = add_token(kubelet, "prod-us")
        grants = [
            {"name": "pipelines", "role": "reader", "scope": "*"},
            {"name": "prod-us", "role": "collector", "source": "prod-us"},
        ]
        words = ("upgrade", "rollcall", CHART, "-n", "rollcall", "--reuse-values")
        run("helm", *words, "--set-json", f"service.grants={json.dumps(grants)}", env=env)
        assert kubelet.get("statefulset/rollcall")["metadata"]["generation"] == 1
        kubelet.mount(service.pod, service.root)
        eventually(lambda: fetch(service, "https", "/metrics", token) == 403)  # Authenticated.
        with kubelet.start("deployment/prod-us-rollcall-collector", address):
            run_client(workdir, service, "wait cluster/prod/edge --source prod-us")


def test_replicas_share_postgresql_and_prometheus_is_authorized(kubelet, workdir):
    url = f"--from-literal=url={kubelet.cluster.postgres}\n"
    kubelet.kubectl("create", "secret", "generic", "database", url)
    token = add_token(kubelet, "prometheus")
    make_certificate(".", "DNS:shared-rollcall.rollcall.svc")
    files = ("--from-file=tls.crt", "--from-file=tls.key", "--from-file=ca.crt=tls.crt")
    kubelet.kubectl("create", "secret", "generic", "shared-tls", *files)
    install(kubelet, "shared", "service.postgresSecret=database", "service.replicas=2",
            "service.tlsSecret=shared-tls", "monitoring.serviceMonitor=true",
            "monitoring.alerts=true")  # fmt: skip
    with (
        kubelet.start("deployment/shared-rollcall") as first,
        kubelet.start("deployment/shared-rollcall") as second,
    ):
        (endpoint,) = kubelet.get("servicemonitor/shared-rollcall")["spec"]["endpoints"]
        assert (
            kubelet.secret("rollcall-tokens")[endpoint["authorization"]["credentials"]["key"]]
            == token
        )
        assert fetch(first, endpoint["scheme"], "/metrics", token) == 200
        assert fetch(first, endpoint["scheme"], "/metrics") == 401
        with kubelet.start("deployment/shared-rollcall-collector", first.address()):
            shutil.copy(workdir / "pipelines", ".")
            run_client(".", second, "wait cluster/prod/edge")
    rules = yaml.safe_load((CHART / "files/alerts.yaml").read_text())
    assert kubelet.get("prometheusrule/shared-rollcall")["spec"] == rules
    assert kubelet.get("pdb/shared-rollcall")["spec"]["maxUnavailable"] == 1


def test_without_tls_it_still_requires_tokens(kubelet, workdir):
    install(kubelet, "meshed", "service.tlsSecret=")
    with (
        kubelet.start("statefulset/meshed-rollcall") as service,
        kubelet.start("deployment/meshed-rollcall-collector", service.address()) as collector,
    ):
        eventually(lambda: passes_probes(service) and passes_probes(collector))
        wait = (ROLLCALL, "wait", "cluster/prod/edge", "--server", service.address())
        run(*wait, "--token-file", workdir / "pipelines")
        assert "requires a token" in run(*wait, code=3)


@pytest.mark.usefixtures("worker_pool")
def test_its_collector_reads_a_users_own_kinds(kubelet, workdir):
    install(kubelet, "custom", "service.tlsSecret=")
    Path("deploy").symlink_to(ROOT / "deploy")
    upgrade = blocks("docs/guides/add-a-pool-kind.md", "sh")[-1]
    shell(upgrade.replace("upgrade rollcall", "upgrade custom"), env=kubelet.cluster.env)
    with (
        kubelet.start("statefulset/custom-rollcall") as service,
        kubelet.start("deployment/custom-rollcall-collector", service.address()),
    ):
        wait = (ROLLCALL, "wait", "workerpool.example.com/prod/web", "--server", service.address())
        assert "2/2" in run(*wait, "--token-file", workdir / "pipelines")
        status = (ROLLCALL, "status", "workerpool/web", "--server", service.address())
        run(*status, "--token-file", workdir / "pipelines")
    env = {"KUBECONFIG": kubelet.kubeconfig("custom-rollcall-collector")}
    assert "forbidden" in run("kubectl", "delete", "workerpool/web", "-n", "prod", env=env, code=1)


def test_a_change_of_the_kinds_restarts_the_collector():
    first, second = (
        render(f"collector.kinds={text}")["Deployment", "rollcall-collector"] for text in "ab"
    )
    assert first["spec"]["template"] != second["spec"]["template"]


def test_source_labels_and_support_dates_reach_the_fleet_report(kubelet, workdir):
    Path("values.yaml").write_text(
        "collector: {sourceLabels: {wave: canary, example.com/tier: '1'}}\n"
        "service:\n"
        "  tlsSecret: ''\n"
        "  supportDates: [{version: '1.31', end: 2031-05-04, selector: wave=canary, name: ours}]\n"
    )
    words = ("install", "waves", CHART, "-n", "rollcall", "-f", "values.yaml")
    run("helm", *words, env=kubelet.cluster.env)
    with (
        kubelet.start("statefulset/waves-rollcall") as service,
        kubelet.start("deployment/waves-rollcall-collector", service.address()),
    ):
        link = ("--server", service.address(), "--token-file", workdir / "pipelines")
        selector = "--selector=wave=canary,example.com/tier=1"
        run(ROLLCALL, "wait", "fleetclusters", selector, "-n", "prod", *link)
        printed = run(ROLLCALL, "fleet", selector, "-n", "prod", "-o", "json", *link)
    (cluster,) = json.loads(printed.splitlines()[-1])["clusters"]
    assert cluster["support"] == {
        "version": "1.31",
        "endTime": "2031-05-04T00:00:00Z",
        "origin": "ours",
    }


def test_a_change_of_the_support_dates_restarts_the_service():
    def pod(end):
        dates = json.dumps([{"version": "1.30", "end": end}])
        objects = render(flags=("--set-json", f"service.supportDates={dates}"))
        return objects["StatefulSet", "rollcall"]["spec"]["template"]

    assert pod("2027-01-01") == pod("2027-01-01") != pod("2027-01-02")


@pytest.mark.parametrize(
    ("value", "error"),
    [
        ('service.supportDates=[{"version": 1.30, "end": "2027-01-01"}]', "string"),
        ('service.supportDates=[{"version": "1.30.2", "end": "2027-01-01"}]', "pattern"),
        ('service.supportDates=[{"version": "1.30", "ends": "2027-01-01"}]', "ends"),
        ('collector.sourceLabels={"wave": "a,b"}', "pattern"),
    ],
)
def test_labels_and_dates_that_would_stop_a_pod_are_refused(value, error):
    assert error in run("helm", "template", CHART, "--set-json", value, code=1)


def test_routes_are_added_without_a_restart(kubelet, workdir):
    guide = "docs/guides/notifications.md"
    Path("deploy").symlink_to(ROOT / "deploy")
    Path("notify-values.yaml").write_text(blocks(guide, "yaml")[-1])
    Path("audit.secret").write_text("s3cret")
    url = "service.externalUrl=https://rollcall.example.com"
    install(kubelet, "chatty", "service.tlsSecret=", url)
    with Receiver() as chat, kubelet.start("statefulset/chatty-rollcall") as service:
        link = ("--server", service.address(), "--token-file", workdir / "collector")
        for name in ("slack.url", "audit.url"):
            Path(name).write_text(chat.url)
        (script,) = blocks(guide, "sh")
        shell(script.replace("upgrade rollcall", "upgrade chatty"), env=kubelet.cluster.env)
        assert kubelet.get("statefulset/chatty-rollcall")["metadata"]["generation"] == 1
        kubelet.mount(service.pod, service.root)
        service.prints("route audit is loaded")
        with Process(ROLLCALL, "collect", "--source=local", "-f", blocked_drain.stalled(), *link):
            text = chat.gets()[0].json()["text"]
    assert blocked_drain.REFUSAL in text
    assert "<https://rollcall.example.com/pool?source=local" in text


def test_the_manuals_upgrade_grants_the_new_permissions(kubelet):
    install(kubelet, "old", "image.tag=0.1.0", "collector.source=eu")
    env = {"KUBECONFIG": kubelet.kubeconfig("old-rollcall-collector")}
    assert "forbidden" in run("kubectl", "get", "pods,pdb", "-A", env=env, code=1)
    Path("deploy").symlink_to(ROOT / "deploy")
    upgrade = blocks("docs/guides/run-the-service.md", "sh")[-1]
    shell(upgrade.replace("upgrade rollcall", "upgrade old"), env=kubelet.cluster.env)
    run("kubectl", "get", "pods,pdb,md", "-A", env=env)
    for workload in ("statefulset/old-rollcall", "deployment/old-rollcall-collector"):
        pod = kubelet.get(workload)["spec"]["template"]["spec"]
        assert pod["containers"][0]["image"].endswith(f":{VERSION}")
    assert "--source=eu" in pod["containers"][0]["args"]


def test_values_from_before_there_were_routes_still_work():
    missing = (f"service.{key}=null" for key in ("routes", "routesSecret", "externalUrl"))
    assert render(*missing) == render()


def test_the_program_reads_every_key_of_a_route():
    with Receiver() as receiver:
        Path("values.yaml").write_text(
            "service:\n  routes:\n"
            "  - {name: bare, type: webhook, on: [held], secretKey: k, caKey: c, source: [a, b]}\n"
            "  - {name: quoted, type: slack, 'on': [held], namespace: p*, selector: a!=b}\n"
            f"  - {{name: plain, type: alertmanager, on: [held], url: '{receiver.url}'}}\n"
        )
        routes = render(flags=("-f", "values.yaml"))["ConfigMap", "rollcall-routes"]["data"]
        make_certificate(".")
        secret = {"bare": receiver.url, "quoted": receiver.url, "k": "s3cret"}
        secret["c"] = Path("tls.crt").read_text()
        for folder, files in (("routes", routes), ("receivers", secret)):
            Path(folder).mkdir()
            for name, text in files.items():
                Path(folder, name).write_text(text)
        printed = run(ROLLCALL, "notify", "test", "--notify=routes/routes.yaml")
    assert printed == "bare: delivered\nquoted: delivered\nplain: delivered\n"
    assert "X-Rollcall-Signature" in receiver.requests[0].headers
    bare, quoted, _ = yaml.safe_load(routes["routes.yaml"])
    assert (bare["source"], bare["ca-file"]) == (["a", "b"], "../receivers/c")
    assert (quoted["namespace"], quoted["selector"]) == ("p*", "a!=b")


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ([{"on": ["stuck"]}], "stalled"),
        ([{"on": []}], "/on"),
        ([{"type": "mail"}], "alertmanager"),
        ([{"name": "../tokens/x"}], "pattern"),
        ([{"secret": "in the values"}], "secret"),
        ([{"secretKey": "a"}], "webhook"),
        ([{"url": "https://chat.test/secret"}], "alertmanager"),
        ([{"type": "alertmanager", "url": "https://me:secret@alerts.test"}], "pattern"),
        ([{}, {}], "its own name"),
    ],
)
def test_routes_that_would_stop_a_pod_or_expose_a_secret_are_refused(changes, error):
    routes = [{"name": "a", "type": "slack", "on": ["held"]} | change for change in changes]
    value = f"service.routes={json.dumps(routes)}"
    assert error in run("helm", "template", CHART, "--set-json", value, code=1)


def test_its_pods_are_restricted():
    pods = [
        o["spec"]["template"]["spec"] for o in render().values() if "template" in o.get("spec", {})
    ]
    assert len(pods) == 2
    for pod in pods:
        assert pod["securityContext"]["runAsNonRoot"]
        assert pod["containers"][0]["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }
    assert "runAsUser" not in str(render(flags=("--api-versions", "security.openshift.io/v1")))


def test_extra_rules_can_be_limited_to_its_namespaces():
    rule = json.dumps([{"apiGroups": ["k0smotron.io"], "resources": ["*"]}])
    flags = ("--set-json", f"collector.extraNamespacedRules={rule}")
    objects = render("collector.namespaces={prod}", flags=flags)
    assert [kind for (kind, _), o in objects.items() if "k0smotron" in str(o)] == ["Role"]


def test_each_component_renders_only_what_it_needs():
    def kinds(*values):
        return {kind for kind, _ in render(*values)}

    assert kinds("collector.enabled=false") == {"ConfigMap", "Service", "StatefulSet"}
    alone = ("service.enabled=false", "collector.server=a:1")
    assert kinds(*alone) == {"ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Deployment"}
    for cloud in ("gke={projects/shop}", "eks={eu-west-1}", "aks={sub}"):
        assert kinds(*alone, f"collector.{cloud}") == {"ServiceAccount", "Deployment"}


def test_a_clouds_values_become_flags_and_labels():
    def pod(value):
        text = run("helm", "template", CHART, "--set", value, "-s", "templates/collector.yaml")
        return list(yaml.safe_load_all(text))[1]["spec"]["template"]

    aws = pod("collector.eks={a-1,b-2},collector.eksRoles={arn}")
    assert {"--eks=a-1,b-2", "--eks-role=arn"} <= set(aws["spec"]["containers"][0]["args"])
    azure = pod("collector.aks={sub/group}")
    assert "--aks=sub/group" in azure["spec"]["containers"][0]["args"]
    assert azure["metadata"]["labels"]["azure.workload.identity/use"] == "true"


@pytest.mark.parametrize(
    ("value", "error"),
    [
        ("service.replicas=2", "postgresSecret"),
        ("service.enabled=false", "collector.server"),
        ("collector.providers={capi}", "cluster-api"),
        ("collector.sorce=eu", "sorce"),
        ("collector.gke={projects/a},collector.namespaces={b}", "no namespaces"),
        ("collector.eks={a-1},collector.kinds=b", "no custom resources"),
        ("collector.eks={a-1},collector.aks={b}", "one cloud"),
    ],
)
def test_values_that_cannot_work_are_refused(value, error):
    assert error in run("helm", "template", CHART, "--set", value, code=1)
