rollcall_library(cli
  SOURCES backend.cc targets.cc
          commands/capacity.cc commands/collect.cc commands/db.cc commands/export.cc
          commands/history.cc commands/lag.cc commands/listing.cc commands/past.cc
          commands/record.cc commands/replay.cc commands/rollouts.cc commands/serve.cc
          commands/sources.cc commands/status.cc commands/token.cc
          commands/version.cc commands/wait.cc commands/waits.cc
          flags/administration.cc flags/completion.cc flags/daemons.cc flags/grammar.cc
          flags/man_page.cc flags/parse.cc flags/parts.cc flags/questions.cc flags/settings.cc
          output/console.cc output/file.cc output/junit.cc output/markdown.cc output/progress.cc
          output/rollouts.cc output/table.cc output/verdicts.cc
  PUBLIC rollcall::local rollcall::builtin_providers rollcall::client rollcall::kube_feed
         rollcall::polling_feed
  PRIVATE rollcall::dashboard rollcall::database rollcall::grpc_server rollcall::sqlite_store
          rollcall::store_copy rollcall::sync_stream CLI11::CLI11 spdlog::spdlog ZLIB::ZLIB)

add_executable(rollcall main.cc)
target_compile_options(rollcall PRIVATE ${ROLLCALL_WARNINGS})
target_link_libraries(rollcall PRIVATE rollcall::cli spdlog::spdlog)
if(NOT ROLLCALL_SANITIZE)
  # With the C library's allocator, a third of ingest's time goes on malloc and page faults.
  target_link_libraries(rollcall PRIVATE PkgConfig::jemalloc)
endif()
set_target_properties(rollcall PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
