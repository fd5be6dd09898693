rollcall_library(collector
  SOURCES collector.cc outbox.cc uplink.cc
  PUBLIC rollcall::base absl::flat_hash_map absl::synchronization
  PRIVATE absl::random_random spdlog::spdlog)

rollcall_library(feeds
  SOURCES feeds/file_feed.cc feeds/gke_feed.cc feeds/grouping_feed.cc feeds/kube_feed.cc
          feeds/recorder.cc feeds/subscription.cc
  PUBLIC rollcall::collector rollcall::files rollcall::kube rollcall::gke_client
  PRIVATE rollcall::gke rollcall::nodes spdlog::spdlog)
