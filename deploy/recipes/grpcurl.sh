#!/bin/sh
# Exits 0 only if the cluster is ready. Unlike the clients, it does not ride out a restart of the
# service. grpcurl fills in the token itself, which keeps it out of `ps`.
# shellcheck disable=SC2016
exec grpcurl ${ROLLCALL_TLS_CA:+-cacert "$ROLLCALL_TLS_CA"} \
  -expand-headers -H 'authorization: Bearer ${ROLLCALL_TOKEN}' \
  -d '{
    "targets": [{"kind": "cluster", "namespace": "prod", "name": "edge"}],
    "requirements": {"version": "1.31"},
    "timeout": "2700s"
  }' \
  "$ROLLCALL_SERVER" rollcall.v1.FleetService/WaitForReady
