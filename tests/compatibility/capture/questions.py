"""The commands whose answers are recorded."""

from answers import ANY, ask
from capture.fleet import LIVE_SOURCES, TARGETS


def _question(command, **more):
    return {"arguments": command.split()} | more


def _json(command, **more):
    return _question(f"{command} -o json", **more)


def of_the_present():
    """The confirmed questions come first, so that the lists show verdicts that have settled."""
    status = [
        _json(f"status {target} --source {source}")
        for source, targets in TARGETS.items()
        for target in targets
    ]
    return status + [_json(command) for command in ("status", "lag", "capacity", "sources")]


def of_streams():
    questions = of_the_present()
    for source, (target, *_) in TARGETS.items():
        about = f"{target} --source {source}"
        questions.append(_json(f"wait {about} --timeout 0", view="last"))
        questions.append(_json(f"history {about}", view="object history"))
        # A live source is judged as its batches arrive, so its rollouts depend on the replay.
        if source not in LIVE_SOURCES:
            questions.append(_json(f"rollouts {about}"))
    wait = "wait md/workers --source capi-v1beta2 --fail-fast"
    return [
        *questions,
        _json(wait, view="last", env={"ROLLCALL_LABEL": "from the environment"}),
        _question("lag --max-lag 0s"),
        _question("capacity --source openshift --expect worker=9"),
        _question("sources forget nodes"),
    ]


def of_a_database(captured, env):
    listings = ("status", "lag", "capacity", "sources", "rollouts", "waits", "token list")
    questions = [_json(command) for command in listings]
    questions += [_json(f"status --at {captured.last_connected}"), _question("db check")]
    for source, targets in TARGETS.items():
        about = f"{targets[0]} --source {source}"
        rollouts = _json(f"rollouts {about}")
        starts = [rollout["startTime"] for rollout in ask(rollouts, env)["output"][0]["rollouts"]]
        questions += [rollouts, _json(f"history {about}", view="history"), _json(f"waits {about}")]
        for time in (*starts, captured.last_connected):
            questions.append(_json(f"status {about} --at {time}"))
    for name in ("scoped", "revoked", "gke"):
        for command in ("status", "waits"):
            questions.append(_json(command, env={"ROLLCALL_TOKEN": captured.tokens[name]}))
    return [*questions, _json("status", env={"ROLLCALL_TOKEN": ""})]


def of_files():
    files = {"recording": "nodegroup/web"}
    files |= {f"export-{source}": targets[0] for source, targets in TARGETS.items()}
    questions = []
    for name, target in files.items():
        about = f"{target} -f files/{name}.jsonl.gz"
        questions += [_json(f"replay {about}", view="steps"), _json(f"status {about}")]
    return questions


def of_exit_codes():
    """These run with ROLLCALL_SERVER set to an address that refuses connections."""
    ready = "md/workers -f files/export-capi-v1beta1.jsonl.gz"
    blocked = "md/workers -f files/export-capi-v1beta2.jsonl.gz"
    lagging = "-f files/export-gke.jsonl.gz"
    commands = [
        "version",
        "--version",
        "--help",
        "no-such-command",
        f"wait {ready}",
        f"wait {ready} --for rolled-out",
        f"wait {ready} --for deleted",
        f"wait {ready} --version 1.99",
        f"wait {ready} --no-such-flag",
        f"wait {ready} --ignore NO_SUCH_CODE",
        f"wait {blocked}",
        f"wait {blocked} --ignore MACHINE_DELETING,MACHINES_OUTDATED",
        f"wait gkenodepool/checkout/web {lagging} --fail-fast",
        f"status {ready} -o text",
        f"status {blocked}",
        f"status md/absent {lagging}",
        f"status no-such-kind/workers {lagging}",
        "status -f no-such-file",
        f"lag {lagging}",
        f"lag {lagging} --max-lag 0s",
        f"lag {lagging} --max-lag 36500d",
        "capacity -f files/recording.jsonl.gz --expect worker=3",
        "capacity -f files/recording.jsonl.gz --expect worker=9",
        "db check --db files/recording.jsonl.gz",
        "wait md/workers --timeout 0",
        "sources",
    ]
    # A variable that names no file is bad input, which is found before the service is called.
    variables = (f"ROLLCALL_{name}" for name in ("TOKEN_FILE", "TLS_CA", "TLS_CERT", "TLS_KEY"))
    return [_question(command) for command in commands] + [
        _question("sources", env={variable: "no-such-file"}) for variable in variables
    ]


def with_answers(questions, first, second):
    """Takes the answers of two runs. A value that differs depends on the clock, and is masked."""
    return [
        question | {"answer": _common(*answers)}
        for question, *answers in zip(questions, first, second, strict=True)
    ]


def _common(first, second):
    if isinstance(first, dict):
        assert first.keys() == second.keys(), (first, second)
        return {key: _common(first[key], second[key]) for key in first}
    if isinstance(first, list):
        return [_common(*pair) for pair in zip(first, second, strict=True)]
    if first == second:
        return first
    # Only a time or a duration may differ.
    assert str(first).endswith(("Z", "s")), (first, second)
    return ANY
