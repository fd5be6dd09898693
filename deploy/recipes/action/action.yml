name: Rollcall
description: Installs Rollcall on a Linux runner, and waits until a node rollout is really finished.
inputs:
  tarball:
    description: The URL or the path of your build of rollcall-VERSION-linux-MACHINE.tar.gz.
    required: true
  sha256:
    description: The tarball's checksum, from SHA256SUMS.
    required: true
  wait:
    description: >-
      The arguments of `rollcall wait`. Quotes group words, and nothing is expanded.
      Without it, the action only puts Rollcall on PATH.
  server:
    description: The HOST:PORT of a Rollcall service. Without it, Rollcall uses the job's kubeconfig.
  token:
    description: A reader's token for the service.
  ca:
    description: The service's CA certificate, as PEM text. Without it, the system's CAs are used.
outputs:
  exit-code:
    description: The exit code of `rollcall wait`. The step fails unless it is 0.
    value: ${{ steps.gate.outputs.exit-code }}
runs:
  using: composite
  steps:
    - id: gate
      shell: sh
      run: exec sh "$GITHUB_ACTION_PATH/gate.sh"
      env:
        INPUT_TARBALL: ${{ inputs.tarball }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_WAIT: ${{ inputs.wait }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_CA: ${{ inputs.ca }}
