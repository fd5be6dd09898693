# Needs the variables ROLLCALL_TARBALL (the URL of your build), ROLLCALL_SERVER and ROLLCALL_CA (the text
# of the service's ca.crt), and the secret ROLLCALL_TOKEN.
name: Upgrade
on:
  workflow_dispatch:
    inputs:
      version: {description: The Kubernetes version, required: true}

jobs:
  upgrade:
    runs-on: ubuntu-24.04
    steps:
      - name: Install Rollcall
        env:
          TARBALL: ${{ vars.ROLLCALL_TARBALL }}
        run: |
          mkdir "$RUNNER_TEMP/rollcall"
          curl -fsSL "$TARBALL" | tar -xz -C "$RUNNER_TEMP/rollcall" --strip-components 1
          echo "$RUNNER_TEMP/rollcall/bin" >>"$GITHUB_PATH"

      # Apply your change here.

      - name: Wait for the nodes
        env:
          AUTHORITY: ${{ vars.ROLLCALL_CA }}
          ROLLCALL_SERVER: ${{ vars.ROLLCALL_SERVER }}
          ROLLCALL_TOKEN: ${{ secrets.ROLLCALL_TOKEN }}
          VERSION: ${{ inputs.version }}
        run: |
          export ROLLCALL_TLS_CA=$RUNNER_TEMP/rollcall/ca.crt
          echo "$AUTHORITY" >"$ROLLCALL_TLS_CA"
          rollcall wait cluster/edge -n prod --version "$VERSION" --timeout 45m \
            --label "$GITHUB_REPOSITORY run $GITHUB_RUN_ID" --summary "$GITHUB_STEP_SUMMARY"
