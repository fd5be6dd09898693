rollcall_library(auth
  SOURCES auth/authorizer.cc auth/grants_file.cc auth/rate_limiter.h auth/tokens.cc
  PUBLIC rollcall::fleet
  PRIVATE OpenSSL::Crypto spdlog::spdlog)

rollcall_library(history
  SOURCES history/cluster_directory.cc history/entries.cc history/finished_waits.cc history/history.h history/lanes.cc
          history/lookup.cc history/past.cc history/rollouts.cc history/timeline.cc
  PUBLIC rollcall::cluster_list)

rollcall_library(reports
  SOURCES reports/post_mortem.cc reports/report.cc reports/rollout_totals.cc reports/selection.cc
          reports/summary.cc reports/totals.cc
  PUBLIC rollcall::history)

rollcall_library(notify
  SOURCES notify/alertmanager.cc notify/alerts.cc notify/messages.cc notify/notifier.cc notify/payloads.h
          notify/receiver.cc notify/route_reader.cc notify/route_sender.cc notify/routes_file.cc
          notify/slack.cc notify/statistics.h notify/webhook.cc
  PUBLIC rollcall::engine rollcall::history rollcall::http_client
  PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto spdlog::spdlog)

rollcall_library(request_parser
  SOURCES grpc/request.cc
  PUBLIC rollcall::common
  PRIVATE ZLIB::ZLIB)

rollcall_library(grpc_server
  SOURCES grpc/collector_rpc.cc grpc/fleet_rpc.cc grpc/rpc.h grpc/server.cc
          grpc/transport.cc grpc/watch_call.cc
  PUBLIC rollcall::auth rollcall::certificates rollcall::engine rollcall::request_parser
  PRIVATE rollcall::health rollcall::history rollcall::http_server rollcall::listener rollcall::reports rollcall::rpc
          gRPC::grpc++_reflection spdlog::spdlog)

add_subdirectory(dashboard)

rollcall_library(run_server
  SOURCES run.cc
  PUBLIC rollcall::grpc_server
  PRIVATE rollcall::dashboard rollcall::database rollcall::listener rollcall::notify spdlog::spdlog)
