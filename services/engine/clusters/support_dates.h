#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "rollcall/v1/clusters.pb.h"
#include "services/common/selector.h"

namespace rollcall {

// When support for each version ends: a user's own dates, and the Kubernetes project's schedule.
class SupportDates {
 public:
  // Reads the user's dates from a YAML or JSON file. An empty `path` gives none.
  static absl::StatusOr<SupportDates> Load(const std::string& path);

  // Replaces `cluster.support` if one of the user's entries matches the cluster. Otherwise keeps
  // it, or if it is unset, uses the project's schedule for the control plane's version. It stays
  // unset if no date is known.
  void Apply(v1::FleetCluster& cluster) const;

 private:
  struct Entry {
    v1::Support support;
    std::string provider;  // Empty matches any.
    Selector selector;
  };

  std::vector<Entry> entries_;
};

}  // namespace rollcall
