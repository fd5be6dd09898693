rollcall_proto_library(messages INSTALLED
  ROOT ${CMAKE_CURRENT_SOURCE_DIR}
  FILES rollcall/v1/clusters.proto
        rollcall/v1/coverage.proto
        rollcall/v1/fleet.proto
        rollcall/v1/notification.proto
    rollcall/v1/past.proto
        rollcall/v1/record.proto
        rollcall/v1/report.proto
    rollcall/v1/rollout.proto
        rollcall/v1/stored.proto
        rollcall/v1/sync.proto
        rollcall/v1/target.proto
        rollcall/v1/verdict.proto)

rollcall_proto_library(rpc GRPC INSTALLED
  ROOT ${CMAKE_CURRENT_SOURCE_DIR}
  FILES rollcall/v1/collector_service.proto rollcall/v1/fleet_service.proto
  PUBLIC rollcall::messages gRPC::grpc++)
# One object for each service, or the linker would drop the descriptor that reflection needs: no code
# refers to it.
set_target_properties(rollcall_rpc PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 2)

rollcall_proto_library(health ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES grpc/health/v1/health.proto)
