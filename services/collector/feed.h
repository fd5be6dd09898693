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

// Takes what a feed sees. A scope without a kind stands for the whole source. Any thread may call.
class Observer {
 public:
  virtual ~Observer() = default;

  // `records` are all that `scope` holds. `gap_since` is the start of a time in which changes to
  // it were not seen one by one.
  virtual void Replace(const v1::Scope& scope, RecordList records, absl::Time now,
                       std::optional<absl::Time> gap_since) = 0;
  virtual void Put(const v1::Scope& scope, v1::Record record, absl::Time now) = 0;
  virtual void Remove(const v1::Scope& scope, const std::string& uid, absl::Time now) = 0;
  virtual void CoverageChanged() = 0;
};

// A way of watching a source.
class Feed {
 public:
  virtual ~Feed() = default;

  // Text that tells this source from any other; empty if there is no way to tell.
  virtual absl::StatusOr<std::string> Identify() = 0;

  // `observer` must outlive the feed.
  virtual void Start(Observer& observer) = 0;
  // Makes Identify() and Confirm() return soon.
  virtual void Stop() = 0;

  // Vouches only for what the observer has already been given. Any thread may call.
  virtual v1::Coverage Coverage() const = 0;

  // Returns once the observer has been given all that happened in `scopes` before the call.
  virtual absl::Status Confirm(std::vector<v1::Scope> scopes) = 0;
};

}  // namespace rollcall
