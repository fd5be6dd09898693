# Copy the folder `action`, which is beside this file, to .github/actions/rollcall in your repository.
# Needs the variables ROLLCALL_TARBALL (the URL of your build), ROLLCALL_SHA256 (its checksum),
# ROLLCALL_SERVER and ROLLCALL_CA (the text of the service's ca.crt), and the secret ROLLCALL_TOKEN.
name: Upgrade
on:
  workflow_dispatch:
    inputs:
      version: {description: The Kubernetes version, required: true}

jobs:
  upgrade:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4

      # Apply your change here.

      - name: Wait for the nodes
        uses: ./.github/actions/rollcall
        with:
          tarball: ${{ vars.ROLLCALL_TARBALL }}
          sha256: ${{ vars.ROLLCALL_SHA256 }}
          server: ${{ vars.ROLLCALL_SERVER }}
          token: ${{ secrets.ROLLCALL_TOKEN }}
          ca: ${{ vars.ROLLCALL_CA }}
          wait: cluster/edge -n prod --version "${{ inputs.version }}" --timeout 45m
