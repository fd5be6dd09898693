find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)
include(GoogleTest)

# Tests spend their time in the code under test, and compile twice as fast like this.
add_compile_options(-O0 ${ROLLCALL_WARNINGS})

rollcall_library(test_objects
  SOURCES support/cluster_api_objects.cc support/karpenter_objects.cc support/openshift_objects.cc
          support/snapshot.cc support/workload_objects.cc
  PUBLIC rollcall::common nlohmann_json::nlohmann_json
  PRIVATE OpenSSL::Crypto)
add_subdirectory(fuzz)

rollcall_library(test_support
  SOURCES support/api_server.cc support/cloud_fixture.h support/environment.cc support/fake_aks.cc
          support/fake_eks.cc support/fake_gke.cc support/fake_server.cc
          support/verdict_helpers.cc support/postgres_server.cc support/process.cc support/raw_call.cc
          support/recordings.cc support/simulation.cc support/tcp_client.h support/test_service.cc
          support/web_client.cc
  PUBLIC rollcall::aks_client rollcall::cli rollcall::database rollcall::eks_client
         rollcall::gke_client rollcall::kube_feed
         rollcall::polling_feed rollcall::sqlite_store rollcall::test_objects GTest::gmock
  PRIVATE rollcall::client rollcall::health rollcall::rpc PkgConfig::httplib OpenSSL::Crypto)
set_source_files_properties(support/environment.cc PROPERTIES COMPILE_DEFINITIONS
  "ROLLCALL_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";ROLLCALL_BINARY=\"${PROJECT_BINARY_DIR}/rollcall\"")
add_dependencies(rollcall_test_support rollcall)

add_executable(rollcall_tests
  chaos/chaos_test.cc
  chaos/faulty_proxy.cc
  chaos/lagging_api.cc
  chaos/pipeline.cc
  chaos/scenario.cc
  chaos/simulated_cluster.cc
  chaos/simulation_test.cc
  clients/cli/command_line_test.cc
  clients/cli/database_test.cc
  clients/cli/input_limits_test.cc
  clients/cli/output_test.cc
  clients/local/playback_test.cc
  fuzz/targets_test.cc
  services/collector/collector_test.cc
  services/collector/files/directory_test.cc
  services/collector/files/files_test.cc
  services/collector/kubernetes/cluster_watch_test.cc
  services/collector/kubernetes/confirmation_test.cc
  services/collector/kubernetes/kubeconfig_test.cc
  services/collector/kubernetes/pod_filter_test.cc
  services/collector/kubernetes/watch_test.cc
  services/common/common_test.cc
  services/common/compression_test.cc
  services/engine/clusters/catalog_test.cc
  services/engine/clusters/rule_test.cc
  services/engine/clusters/support_dates_test.cc
  services/engine/event_loop_test.cc
  services/engine/ingest/sources_test.cc
  services/engine/lists/capacity_test.cc
  services/engine/lists/cluster_list_test.cc
  services/engine/loading_test.cc
  services/engine/replication/replicas_test.cc
  services/engine/rollouts/estimates_test.cc
  services/engine/rollouts/rollouts_test.cc
  services/engine/rollouts/soak_test.cc
  services/engine/threads_test.cc
  services/engine/verdicts/conditions_test.cc
  services/engine/verdicts/drains_test.cc
  services/engine/verdicts/pools_test.cc
  services/engine/verdicts/preflight_test.cc
  services/engine/verdicts/verdicts_test.cc
  services/engine/waits/query_throttle_test.cc
  services/engine/waits/round_scopes_test.cc
  services/engine/waits/waits_test.cc
  services/fleet/links_test.cc
  services/fleet/object_test.cc
  services/providers/aks/client_test.cc
  services/providers/aks/traps_test.cc
  services/providers/cluster_api/explanations_test.cc
  services/providers/cluster_api/traps_test.cc
  services/providers/common/cloud_test.cc
  services/providers/common/permissions_test.cc
  services/providers/declared/builtin_test.cc
  services/providers/declared/definitions_test.cc
  services/providers/eks/client_test.cc
  services/providers/eks/traps_test.cc
  services/providers/gke/client_test.cc
  services/providers/gke/lag_test.cc
  services/providers/gke/schedule_test.cc
  services/providers/gke/traps_test.cc
  services/providers/karpenter/budgets_test.cc
  services/providers/karpenter/deployment_test.cc
  services/providers/karpenter/traps_test.cc
  services/providers/nodes/groups_test.cc
  services/providers/openshift/edits_test.cc
  services/providers/openshift/explanations_test.cc
  services/providers/openshift/traps_test.cc
  services/providers/properties_test.cc
  services/providers/recordings_test.cc
  services/providers/workloads/traps_test.cc
  services/server/auth/access_test.cc
  services/server/auth/grants_file_test.cc
  services/server/dashboard/handler_test.cc
  services/server/grpc/limits_test.cc
  services/server/grpc/load_test.cc
  services/server/grpc/server_test.cc
  services/server/grpc/tls_test.cc
  services/server/history/entries_test.cc
  services/server/history/past_test.cc
  services/server/notify/delivery_test.cc
  services/server/notify/routes_file_test.cc
  services/server/reports/report_test.cc
  storage/conformance_test.cc
  storage/dictionary_test.cc
  storage/faults_test.cc
  storage/faulty_disk.cc
  storage/replication_test.cc
  storage/retention_test.cc
  storage/sqlite_store_test.cc)
target_link_libraries(rollcall_tests PRIVATE
  rollcall::test_support rollcall::fuzz_targets rollcall::aks rollcall::gke rollcall::karpenter rollcall::grpc_server rollcall::notify rollcall::reports rollcall::sync_stream rollcall::rpc PkgConfig::httplib SQLite::SQLite3 GTest::gmock_main)
gtest_discover_tests(rollcall_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)

# `rollcall` with one more provider. Its table takes the place of the one in builtin_providers.
add_subdirectory(services/providers/example)
set(table ${ROLLCALL_GENERATED}/providers_with_example.cc)
rollcall_provider_table(${table} libraries ${ROLLCALL_PROVIDER_FOLDERS} tests/services/providers/example)
add_executable(rollcall-with-example ${table})
target_link_libraries(rollcall-with-example PRIVATE rollcall_main ${libraries})
set_target_properties(rollcall-with-example PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(rollcall_tests rollcall-with-example)

# One process for all, since they share an API server that takes seconds to start.
add_executable(rollcall_e2e
  e2e/cluster_api_test.cc e2e/credentials_test.cc e2e/drains_test.cc e2e/evidence_test.cc
  e2e/fixture.cc e2e/main.cc e2e/providers_test.cc)
target_link_libraries(rollcall_e2e PRIVATE rollcall::test_support)
add_test(NAME EndToEnd COMMAND rollcall_e2e)
set_tests_properties(EndToEnd PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 COST 100)

# Apart, because it needs other projects' CRDs, and is skipped where they are not at hand.
add_executable(rollcall_schemas e2e/main.cc e2e/schemas_test.cc)
target_link_libraries(rollcall_schemas PRIVATE rollcall::test_support)
add_dependencies(rollcall_schemas rollcall_tests)
add_test(NAME Schemas COMMAND rollcall_schemas --gtest_filter=Schemas.*)
set_tests_properties(Schemas PROPERTIES TIMEOUT 300 COST 20)
add_test(NAME UpstreamSchemas COMMAND rollcall_schemas --gtest_filter=UpstreamSchemas.*)
set_tests_properties(UpstreamSchemas PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300 COST 50)

add_test(NAME Cases COMMAND /usr/bin/python3 -B -m pytest -q -p no:cacheprovider
                            ${CMAKE_CURRENT_SOURCE_DIR}/cases)
set_tests_properties(Cases PROPERTIES ENVIRONMENT ROLLCALL=$<TARGET_FILE:rollcall> TIMEOUT 120)

add_test(NAME Demo COMMAND ${PROJECT_SOURCE_DIR}/scripts/demo.sh $<TARGET_FILE:rollcall> 50)
set_tests_properties(Demo PROPERTIES TIMEOUT 180)

add_test(NAME Browser COMMAND node --test ${CMAKE_CURRENT_SOURCE_DIR}/services/server/dashboard/browser.test.js)
add_test(NAME BrowserUpgrade COMMAND node --test ${CMAKE_CURRENT_SOURCE_DIR}/services/server/dashboard/upgrade.test.js)
add_test(NAME BrowserHistory COMMAND node --test ${CMAKE_CURRENT_SOURCE_DIR}/services/server/dashboard/history.test.js)
set_tests_properties(Browser BrowserUpgrade BrowserHistory PROPERTIES ENVIRONMENT ROLLCALL=$<TARGET_FILE:rollcall> TIMEOUT 400 COST 60)
add_test(NAME Alerts COMMAND promtool test rules ${CMAKE_CURRENT_SOURCE_DIR}/services/server/dashboard/alerts_test.yaml)

# What is installed, deployed and documented. A sanitizer's build is none of that.
if(CMAKE_BUILD_TYPE STREQUAL RelWithDebInfo)
  add_executable(rollcall_test_cluster shipping/cluster.cc)
  target_link_libraries(rollcall_test_cluster PRIVATE rollcall::test_support)
  # Debian's Python, since that is the one that has Debian's grpcio.
  add_test(NAME Shipping COMMAND /usr/bin/python3 -B -m pytest -q -p no:cacheprovider
                                 ${CMAKE_CURRENT_SOURCE_DIR}/shipping)
  set_tests_properties(Shipping PROPERTIES
    ENVIRONMENT ROLLCALL_TEST_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 1200 COST 200)
  add_test(NAME Compatibility COMMAND /usr/bin/python3 -B -m pytest -q -p no:cacheprovider
                                      ${CMAKE_CURRENT_SOURCE_DIR}/compatibility)
  set_tests_properties(Compatibility PROPERTIES
    ENVIRONMENT ROLLCALL_TEST_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 600 COST 60)
endif()

add_subdirectory(bench)

# The tests of the code that has threads, for the "thread" preset.
add_library(rollcall_thread_sanitizer OBJECT EXCLUDE_FROM_ALL support/thread_sanitizer.cc)
target_link_libraries(rollcall_thread_sanitizer PUBLIC absl::synchronization protobuf::libprotobuf ${CMAKE_DL_LIBS})
target_link_options(rollcall_thread_sanitizer INTERFACE -rdynamic)
if(ROLLCALL_SANITIZE STREQUAL thread)
  add_executable(rollcall_thread_tests
    services/engine/threads_test.cc services/providers/aks/client_test.cc
    services/providers/eks/client_test.cc services/providers/gke/client_test.cc
    services/collector/kubernetes/cluster_watch_test.cc services/collector/kubernetes/watch_test.cc)
  target_link_libraries(rollcall_thread_tests PRIVATE
    rollcall_thread_sanitizer rollcall::test_support rollcall::auth rollcall::gke GTest::gmock_main)
  # Those that run the binary go through gRPC, whose ordering the sanitizer cannot see.
  add_test(NAME Threads COMMAND rollcall_thread_tests --gtest_filter=-*Binary*)
endif()
