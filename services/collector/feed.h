#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "rollcall/v1/sync.pb.h"
#include "services/collector/record_list.h"

namespace rollcall {

inline v1::Scope NewScope(const std::string& group, const std::string& kind,
                          const std::string& ns) {
  v1::Scope scope;
  scope.set_group(group);
  scope.set_kind(kind);
  scope.set_namespace_(ns);
  return scope;
}

template <typename Kind>
v1::Scope ScopeOf(const Kind& kind) {
  return NewScope(std::string(kind.group), std::string(kind.name), "");
}

// Receives a feed's observations. A scope without a kind means the entire source. Thread-safe.
class Observer {
 public:
  virtual ~Observer() = default;

  // `records` are the complete contents of `scope`. `gap_since`, if set, is the start of a period
  // in which individual changes were not observed.
  virtual void Replace(const v1::Scope& scope, RecordList records, absl::Time now,
                       std::optional<absl::Time> gap_since) = 0;
  virtual void Put(const v1::Scope& scope, v1::Record record, absl::Time now) = 0;
  virtual void Remove(const v1::Scope& scope, const std::string& uid, absl::Time now) = 0;
  // Changes since `since` are known to have been missed.
  virtual void Gap(absl::Time since, absl::Time now) = 0;
  virtual void CoverageChanged() = 0;
};

// Watches one source: a Kubernetes API server, a cloud API or a set of files.
class Feed {
 public:
  virtual ~Feed() = default;

  // A string that uniquely identifies the source; empty if none can be determined.
  virtual absl::StatusOr<std::string> Identify() = 0;

  // `observer` must outlive the feed.
  virtual void Start(Observer& observer) = 0;
  // Makes Identify() and Confirm() return soon.
  virtual void Stop() = 0;

  // The result reflects only what the observer has already received. Thread-safe.
  virtual v1::Coverage Coverage() const = 0;

  // Blocks until the observer has received every change made in `scopes` before the call.
  virtual absl::Status Confirm(std::vector<v1::Scope> scopes) = 0;
};

}  // namespace rollcall
