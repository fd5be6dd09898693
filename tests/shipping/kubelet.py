"""A fake kubelet, since the test cluster has none. It runs a pod's container as a process."""

import base64
import json
import re
import ssl
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

from support import ROLLCALL, Process, confined, run


class Kubelet:
    def __init__(self, cluster, namespace="rollcall"):
        self.cluster = cluster
        self.namespace = namespace

    def kubectl(self, *words, **options):
        return run("kubectl", "-n", self.namespace, *words, env=self.cluster.env, **options)

    def get(self, name):
        return json.loads(self.kubectl("get", name, "-o", "json"))

    def secret(self, name):
        data = self.get(f"secret/{name}")["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def kubeconfig(self, account):
        """Writes a kubeconfig with a token for the ServiceAccount `account`."""
        config = json.loads(self.kubectl("config", "view", "--flatten", "-o", "json"))
        config["users"][0]["user"] = {"token": self.kubectl("create", "token", account).strip()}
        path = Path(f"{account}.kubeconfig").resolve()
        path.write_text(json.dumps(config))
        return path

    def start(self, workload, service_address=None, image=None):
        """Runs the pod on free loopback ports, with `service_address` as its --server.

        Given the fixture `image`, it runs inside that. Otherwise it runs the build's program.
        """
        pod = self.get(workload)["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        root = Path(tempfile.mkdtemp(dir=".")).resolve()
        self.mount(pod, root)

        def relocate(text):
            text = re.sub(r"0\.0\.0\.0:\d+", "127.0.0.1:0", text)
            return text if image else re.sub(r"(^|=)(?=/(etc|var)/)", rf"\1{root}", text)

        arguments = []
        for argument in container["args"]:
            if named := re.fullmatch(r"--server=(.*):7655", argument):
                arguments += [f"--server={service_address}"]
                if any(a.startswith("--tls-ca") for a in container["args"]):
                    arguments += [f"--tls-server-name={named[1]}"]
            else:
                arguments.append(relocate(argument))
        env = {v["name"]: relocate(self._value_of(v)) for v in container.get("env", [])}
        if pod.get("automountServiceAccountToken", True):
            env["KUBECONFIG"] = self.kubeconfig(pod["serviceAccountName"])
        if image:
            process = self._start_in(image, container, root, arguments, env)
        else:
            process = Process(ROLLCALL, *arguments, env=env)
        process.pod, process.root = pod, root
        return process

    def _start_in(self, image, container, root, arguments, env):
        paths = [mount["mountPath"] for mount in container["volumeMounts"]]
        if "KUBECONFIG" in env:
            config = json.loads(env.pop("KUBECONFIG").read_text())
            cluster = config["clusters"][0]["cluster"]
            host, port = cluster["server"].removeprefix("https://").split(":")
            env |= {"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port}
            paths.append("/var/run/secrets/kubernetes.io/serviceaccount")
            account = Path(f"{root}{paths[-1]}")
            account.mkdir(parents=True)
            (account / "token").write_text(config["users"][0]["user"]["token"])
            (account / "namespace").write_text(self.namespace)
            (account / "ca.crt").write_bytes(
                base64.b64decode(cluster["certificate-authority-data"])
            )
        volumes = {path: Path(f"{root}{path}") for path in paths}
        for folder in volumes.values():
            folder.chmod(0o777)  # In place of fsGroup.
        words = (*image.config["Entrypoint"], *arguments)
        command = confined(image.root, *words, volumes=volumes, user=image.config["User"])
        return Process(*command, env=dict(v.split("=", 1) for v in image.config["Env"]) | env)

    def mount(self, pod, root):
        """Writes or updates the files of the pod's volumes."""
        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        for mount in pod["containers"][0]["volumeMounts"]:
            folder = root / mount["mountPath"].lstrip("/")
            folder.mkdir(parents=True, exist_ok=True)
            for name, text in self._files_of(volumes.get(mount["name"], {})).items():
                (folder / ".new").write_text(text)
                (folder / ".new").rename(folder / name)

    def _files_of(self, volume):
        if "configMap" in volume:
            return self.get(f"configmap/{volume['configMap']['name']}")["data"]
        if "secret" not in volume:
            return {}
        name = volume["secret"]["secretName"]
        if volume["secret"].get("optional") and not self.kubectl(
            "get", f"secret/{name}", "--ignore-not-found"
        ):
            return {}
        data = self.secret(name)
        items = volume["secret"].get("items")
        return {item["path"]: data[item["key"]] for item in items} if items else data

    def _value_of(self, variable):
        if "value" in variable:
            return variable["value"]
        reference = variable["valueFrom"]["secretKeyRef"]
        return self.secret(reference["name"])[reference["key"]]


def fetch(process, scheme, path, token=None):
    """The status of a GET. Like the kubelet, it does not verify the certificate."""
    port = process.prints(r"(?:dashboard|probes) at \w+://[\d.]+:(\d+)")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    request = urllib.request.Request(f"{scheme.lower()}://127.0.0.1:{port}{path}", headers=headers)
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}),
        urllib.request.HTTPSHandler(context=ssl._create_unverified_context()),
    )
    try:
        return opener.open(request).status
    except urllib.error.HTTPError as error:
        return error.code


def passes_probes(process):
    container = process.pod["containers"][0]
    probes = (container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "liveness", "readiness"))
    return all(fetch(process, probe["scheme"], probe["path"]) == 200 for probe in probes)
