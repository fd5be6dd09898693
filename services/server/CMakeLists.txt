rollcall_library(server
  SOURCES collector_rpc.cc fleet_rpc.cc server.cc
  PUBLIC rollcall::engine
  PRIVATE rollcall::rpc rollcall::health gRPC::grpc++_reflection)
