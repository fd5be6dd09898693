rollcall_proto_library(karpenter_payload
  ROOT ${CMAKE_CURRENT_SOURCE_DIR}/.. FILES karpenter/payload.proto)
rollcall_library(karpenter
  SOURCES budgets.cc codes.h cron.cc kinds.h provider.cc read.cc read_workloads.cc
          rules/claim.cc rules/demand.cc rules/deployment.cc rules/drift.cc rules/failures.cc
          rules/pool.cc rules/waiting_pods.cc rules/rules.h
  PUBLIC rollcall::provider rollcall::karpenter_payload)
