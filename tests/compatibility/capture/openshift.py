"""A written recording of OpenShift: a config rolls over two workers, and then a Machine fails."""

import json

_MACHINE_API = "machine.openshift.io/v1beta1"
_CONFIG_API = "machineconfiguration.openshift.io/v1"
_NAMESPACE = "openshift-machine-api"
_START = "2026-01-10T10:00:00Z"
_TEMPLATE = {
    "providerSpec": {
        "value": {
            "kind": "AWSMachineProviderConfig",
            "instanceType": "m6i.xlarge",
            "placement": {"region": "us-east-1", "availabilityZone": "us-east-1a"},
        }
    }
}


def _object(api_version, kind, name, spec, status, **metadata):
    metadata = {"name": name, "uid": f"{kind}-{name}", "generation": 1} | metadata
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": metadata | {"creationTimestamp": "2026-01-01T00:00:00Z"},
        "spec": spec,
        "status": status,
    }


def _conditions(**statuses):
    return [
        {"type": name, "status": str(status), "lastTransitionTime": _START}
        for name, status in statuses.items()
    ]


def _labels(machine_set):
    return {
        "machine.openshift.io/cluster-api-machineset": machine_set,
        "machine.openshift.io/cluster-api-machine-role": "worker",
    }


def _machine_set(name, replicas, ready):
    template = {"metadata": {"labels": _labels(name)}, "spec": _TEMPLATE}
    spec = {"replicas": replicas, "selector": {"matchLabels": _labels(name)}, "template": template}
    status = {"observedGeneration": 1, "replicas": replicas}
    status |= {"readyReplicas": ready, "availableReplicas": ready}
    return _object(_MACHINE_API, "MachineSet", name, spec, status, namespace=_NAMESPACE)


def _machine(name, machine_set, failed=False):
    status = {"phase": "Running", "nodeRef": {"kind": "Node", "name": name}}
    if failed:
        status = {"phase": "Failed", "errorMessage": "the instance was terminated"}
    owner = {"apiVersion": _MACHINE_API, "kind": "MachineSet", "name": machine_set}
    owner |= {"uid": f"MachineSet-{machine_set}", "controller": True}
    spec = _TEMPLATE | {"providerID": f"test:///{name}"}
    metadata = {"namespace": _NAMESPACE, "labels": _labels(machine_set), "ownerReferences": [owner]}
    return _object(_MACHINE_API, "Machine", name, spec, status, **metadata)


def _node(name, current, desired):
    annotations = {
        "machine.openshift.io/machine": f"{_NAMESPACE}/{name}",
        "machineconfiguration.openshift.io/currentConfig": f"rendered-worker-{current}",
        "machineconfiguration.openshift.io/desiredConfig": f"rendered-worker-{desired}",
        "machineconfiguration.openshift.io/state": "Done" if current == desired else "Working",
    }
    spec = {"providerID": f"test:///{name}", "unschedulable": current != desired}
    status = {"nodeInfo": {"kubeletVersion": "v1.32.6"}, "conditions": _conditions(Ready=True)}
    labels = {"node-role.kubernetes.io/worker": ""}
    return _object("v1", "Node", name, spec, status, labels=labels, annotations=annotations)


def _config_pool(generation, updated):
    def configuration(number):
        return {"name": f"rendered-worker-{number}", "source": [{"name": "00-worker"}]}

    done = updated == 2
    spec = {
        "nodeSelector": {"matchLabels": {"node-role.kubernetes.io/worker": ""}},
        "machineConfigSelector": {"matchLabels": {"role": "worker"}},
        "configuration": configuration(generation),
    }
    status = {
        "observedGeneration": generation,
        "configuration": configuration(generation if done else 1),
        "machineCount": 2,
        "updatedMachineCount": updated,
        "readyMachineCount": updated,
        "conditions": _conditions(Updated=done, Updating=not done, Degraded=False),
    }
    return _object(_CONFIG_API, "MachineConfigPool", "worker", spec, status, generation=generation)


def _cluster():
    release = {"version": "4.19.3", "image": "release:4.19.3"}
    version = {
        "observedGeneration": 1,
        "desired": release,
        "history": [release | {"state": "Completed", "startedTime": "2026-01-01T00:00:00Z"}],
        "conditions": _conditions(Available=True, Progressing=False, Failing=False),
    }
    infrastructure = {"infrastructureName": "edge-x7k2p", "platformStatus": {"type": "AWS"}}
    return [
        _object("config.openshift.io/v1", "ClusterVersion", "version", {}, version),
        _object("config.openshift.io/v1", "Infrastructure", "cluster", {}, infrastructure),
        _object(_CONFIG_API, "MachineConfig", "00-worker", {}, {}, labels={"role": "worker"}),
    ]


def recording():
    initial = [*_cluster(), _config_pool(1, 2)]
    for zone in "ab":
        name, machine_set = f"worker-{zone}-0", f"worker-{zone}"
        initial += [_machine_set(machine_set, 1, 1), _machine(name, machine_set), _node(name, 1, 1)]
    minutes = {
        0: initial,
        5: [_config_pool(2, 0), _node("worker-a-0", 1, 2)],
        9: [_node("worker-a-0", 2, 2), _config_pool(2, 1), _node("worker-b-0", 1, 2)],
        14: [_node("worker-b-0", 2, 2), _config_pool(2, 2)],
        30: [_machine("worker-b-0", "worker-b", failed=True), _machine_set("worker-b", 1, 0)],
    }
    events = (
        {"time": f"2026-01-10T10:{minute:02}:00Z", "type": "MODIFIED", "object": item}
        for minute, objects in minutes.items()
        for item in objects
    )
    return "".join(json.dumps(event) + "\n" for event in events)
