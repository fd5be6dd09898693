#!/bin/sh
# Exits 0 only if the cluster is ready. Unlike Rollcall's own clients, it does not reconnect if the
# service restarts. grpcurl expands the token itself, which keeps it out of `ps`.
# shellcheck disable=SC2016
exec grpcurl ${ROLLCALL_TLS_CA:+-cacert "$ROLLCALL_TLS_CA"} \
  -expand-headers -H 'authorization: Bearer ${ROLLCALL_TOKEN}' \
  -d '{
    "targets": [{"kind": "cluster", "namespace": "prod", "name": "edge"}],
    "requirements": {"version": "1.31"},
    "timeout": "2700s"
  }' \
  "$ROLLCALL_SERVER" rollcall.v1.FleetService/WaitForReady
