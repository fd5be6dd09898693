#pragma once

#include <memory>
#include <string>
#include <thread>

#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>

#include "services/engine/service.h"
#include "services/server/notify/route_sender.h"

namespace rollcall {

// Runs each route of a routes file on a thread of its own, so that a dead receiver delays no other,
// and reads the file again when it changes.
class Notifier {
 public:
  struct Options {
    std::string routes_file;
    std::string external_url;
    std::string holder;  // Identifies this replica.
  };

  // `routes` are the file's present contents. `service` must outlive the notifier.
  Notifier(Service& service, std::unique_ptr<RouteStore> store, Options options,
           const std::vector<Route>& routes);
  ~Notifier();

  // Any thread may call it.
  NotifierStatistics statistics() const;

 private:
  class RouteThread;

  void WatchFile();
  void Apply(const std::vector<Route>& routes);

  const Options options_;
  const EventSources sources_;
  const std::unique_ptr<RouteStore> store_;
  mutable absl::Mutex mutex_;
  NotifierStatistics statistics_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::unique_ptr<RouteThread>> threads_;  // By the route's name.
  absl::Notification stopping_;
  std::thread watcher_;
};

}  // namespace rollcall
