"""The checkout's protobuf schemas, through buf."""

from support import ROOT, run

# Payloads are stored, and old collectors send them, so they are as fixed as the API.
MODULES = {
    "api": ("proto", "--path", "proto/rollcall"),
    "payloads": ("services/providers",),
}


def build(module, path):
    options = ("--as-file-descriptor-set", "--exclude-source-info", "--output", path)
    run("buf", "build", *MODULES[module], *options, cwd=ROOT)
