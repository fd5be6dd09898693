rollcall_library(cli
  SOURCES backend.cc targets.cc exit_codes.h
          commands/capacity.cc commands/collect.cc commands/commands.cc commands/db.cc
          commands/export.cc commands/fleet.cc commands/history.cc commands/lag.cc
          commands/list_helpers.cc
          commands/history_helpers.cc commands/notify.cc commands/report.cc commands/preflight.cc commands/record.cc commands/replay.cc
          commands/rollouts.cc
          commands/serve.cc commands/sources.cc commands/status.cc commands/token.cc
          commands/version.cc commands/wait.cc commands/waits.cc
          flags/command.cc flags/completion.cc flags/data_flags.cc flags/groups.cc
          flags/man_page.cc flags/parse.cc flags/reference_page.cc flags/settings.cc
          output/console.cc output/csv.cc output/document.cc output/document_html.cc output/post_mortem.cc
          output/summary.cc output/waits.cc output/file.cc output/fleet.cc output/junit.cc output/markdown.cc
          output/progress.cc output/reports.cc output/rollouts.cc output/table.cc output/verdicts.cc
  PUBLIC rollcall::builtin_providers rollcall::client rollcall::kube_feed rollcall::local
  PRIVATE rollcall::auth rollcall::database rollcall::notify rollcall::polling_feed rollcall::run_collector
          rollcall::run_server rollcall::sqlite_store rollcall::store_copy rollcall::sync_stream
          CLI11::CLI11 spdlog::spdlog ZLIB::ZLIB)

add_library(rollcall_main OBJECT main.cc)
target_compile_options(rollcall_main PRIVATE ${ROLLCALL_WARNINGS})
target_link_libraries(rollcall_main PUBLIC rollcall::cli spdlog::spdlog)

add_executable(rollcall)
target_link_libraries(rollcall PRIVATE rollcall_main)
if(NOT ROLLCALL_SANITIZE)
  # With the C library's allocator, a third of ingest's time goes on malloc and page faults.
  target_link_libraries(rollcall PRIVATE PkgConfig::jemalloc)
endif()
set_target_properties(rollcall PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Only the tarball has it, as bin/rollcall.
add_executable(rollcall_launcher EXCLUDE_FROM_ALL launcher.cc)
target_compile_options(rollcall_launcher PRIVATE ${ROLLCALL_WARNINGS})
if(NOT ROLLCALL_SANITIZE)
  target_link_options(rollcall_launcher PRIVATE -static)
endif()
set_target_properties(rollcall_launcher PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
