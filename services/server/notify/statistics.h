#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace rollcall {

// What this replica has done for one route since it started.
struct RouteStatistics {
  bool is_sender = false;  // It holds the route's lease.
  int64_t pending = 0;     // Notifications in the queue, if it is the sender.
  int64_t delivered = 0;   // Notifications.
  int64_t dropped = 0;     // Notifications that the receiver kept refusing.
  int64_t failures = 0;    // Requests.
};

struct NotifierStatistics {
  bool file_is_valid = true;
  std::map<std::string, RouteStatistics> routes;
};

}  // namespace rollcall
