rollcall_library(collector
  SOURCES collector.cc feed.h grouping_feed.cc record_list.h send_queue.cc sync_client.cc
  PUBLIC rollcall::provider
  PRIVATE spdlog::spdlog)

rollcall_library(kube_client
  SOURCES kubernetes/client/absence.cc kubernetes/client/api.cc kubernetes/client/cluster_watch.cc
          kubernetes/client/credentials.cc kubernetes/client/discovery.cc
          kubernetes/client/identity.cc kubernetes/client/kubeconfig.cc kubernetes/client/reflector.cc
          kubernetes/client/selection.cc
          kubernetes/client/watch_stream.cc
  PUBLIC rollcall::fleet rollcall::http_client
  PRIVATE spdlog::spdlog)

rollcall_library(kube_feed
  SOURCES kubernetes/kube_feed.cc kubernetes/recorder.cc kubernetes/subscription.cc
          kubernetes/pods/bound_pod_reader.cc kubernetes/pods/daemon_pod_watches.cc
          kubernetes/pods/on_demand_pods.cc kubernetes/pods/pod_filter.cc
          kubernetes/pods/pod_source.h
  PUBLIC rollcall::collector rollcall::kube_client)

rollcall_library(polling_feed
  SOURCES polling/poller.cc polling/polling_feed.cc
  PUBLIC rollcall::collector
  PRIVATE spdlog::spdlog)

rollcall_library(file_feed
  SOURCES files/directory.cc files/file_feed.cc files/player.cc files/recording.cc
  PUBLIC rollcall::collector
  PRIVATE spdlog::spdlog)

rollcall_library(run_collector
  SOURCES run.cc
  PUBLIC rollcall::file_feed rollcall::kube_feed
  PRIVATE rollcall::http_server rollcall::polling_feed)
