rollcall_proto_library(node_payload
  ROOT ${CMAKE_CURRENT_SOURCE_DIR}/.. FILES common/event.proto common/node.proto common/workload.proto)
rollcall_library(provider
  SOURCES cloud.h cloud_pools.cc cloud_records.cc codes.cc daemon_pods.cc drain.cc events.cc
          eviction.cc finding.cc findings.cc lag.cc metadata.cc node.cc node_groups.cc node_tables.h
          plain_nodes.cc pool_facts.h provider.h providers.cc reports.cc server_version.cc
          workload.cc
  PUBLIC rollcall::fleet rollcall::node_payload)
