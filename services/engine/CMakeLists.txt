rollcall_library(rollouts
  SOURCES rollouts/causes.cc rollouts/estimates.cc rollouts/losses.cc rollouts/lost_time.cc
          rollouts/machine_list.cc rollouts/scaling.cc
          rollouts/soak.cc
          rollouts/tracking.cc rollouts/workload_baselines.cc
  PUBLIC rollcall::provider)

rollcall_library(verdicts
  SOURCES clusters/members.cc clusters/rule.cc clusters/selection.cc
          verdicts/conditions.cc verdicts/decide.cc verdicts/drains.cc verdicts/evaluate.cc
          verdicts/evaluate_query.cc verdicts/evidence.cc verdicts/match_counts.cc
          verdicts/preflight.cc verdicts/query.cc verdicts/ready_for.cc verdicts/requirements.cc
          verdicts/shares.cc verdicts/stalls.cc verdicts/target_nodes.cc verdicts/view_access.h
          verdicts/while_loading.cc
  PUBLIC rollcall::rollouts)

rollcall_library(paging
  SOURCES lists/paging.cc lists/pool_filter.cc
  PUBLIC rollcall::fleet)

rollcall_library(cluster_list
  SOURCES clusters/support_dates.cc lists/cluster_list.cc
  PUBLIC rollcall::paging rollcall::verdicts)

rollcall_library(engine
  SOURCES engine.cc event_loop.cc service.cc statistics.h store_maintenance.cc
          clusters/catalog.cc clusters/workload_sources.cc
          ingest/ingest.cc ingest/pending_commit.cc
          lists/capacity.cc lists/listing.cc
          replication/confirmation_forwarder.cc replication/single_node.cc
          replication/source_leases.cc
          verdicts/pools.cc
          waits/change_deadline.cc waits/query_throttle.cc waits/requests.cc
          waits/round_scopes.cc waits/rounds.cc waits/wait_log.cc
          waits/waits.cc
  PUBLIC rollcall::cluster_list absl::any_invocable
  PRIVATE spdlog::spdlog)
