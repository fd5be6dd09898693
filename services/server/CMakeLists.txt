rollcall_library(server
  SOURCES collector_rpc.cc fleet_rpc.cc server.cc transport.cc
  PUBLIC rollcall::access rollcall::engine
  PRIVATE rollcall::history rollcall::rpc rollcall::health gRPC::grpc++_reflection spdlog::spdlog)
