# Built only for `./dev bench`. What generates load is optimised, since it shares the cores.
add_executable(rollcall_bench EXCLUDE_FROM_ALL
  abuse_bench.cc accuracy_bench.cc cloud_bench.cc collector_bench.cc confirmation_bench.cc
  direct_wait_bench.cc failover_bench.cc
  fleet_bench.cc ingest_bench.cc latency_bench.cc measure.cc object_template.cc reads_bench.cc report_bench.cc
  rolling_fleet_bench.cc streams.cc waits_bench.cc workload.cc)
set_source_files_properties(ingest_bench.cc streams.cc PROPERTIES COMPILE_OPTIONS -O2)
target_link_libraries(rollcall_bench PRIVATE rollcall::test_support rollcall::rpc benchmark::benchmark_main)
