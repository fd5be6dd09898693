rollcall_library(fuzz_targets
  SOURCES seeds.cc targets.cc
  PUBLIC rollcall::common
  PRIVATE rollcall::local rollcall::builtin_providers rollcall::declared rollcall::gke
          rollcall::kube_feed rollcall::sqlite_store
          rollcall::request_parser rollcall::test_objects)

rollcall_library(fuzz_main SOURCES main.cc PUBLIC rollcall::fuzz_targets PRIVATE spdlog::spdlog)
if(ROLLCALL_SANITIZE MATCHES fuzzer)
  add_executable(rollcall_fuzz $<TARGET_OBJECTS:rollcall_fuzz_main>)
  target_link_libraries(rollcall_fuzz PRIVATE rollcall::fuzz_targets spdlog::spdlog)
  target_link_options(rollcall_fuzz PRIVATE -fsanitize=fuzzer)
endif()
