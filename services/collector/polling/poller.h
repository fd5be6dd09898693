#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "services/collector/feed.h"
#include "services/providers/common/cloud.h"

namespace rollcall {

// Turns the replies of one CloudApi into observations and coverage. Objects missing from a poll
// because of an error or an unreachable location are kept and become stale. They never count as
// deleted. Thread-safe.
class Poller {
 public:
  Poller(std::unique_ptr<CloudApi> api, const Clock& clock);

  // Polls the partitions that `scopes` include, or all if it is empty, and passes the result to
  // `observer`.
  absl::Status Poll(const std::vector<v1::Scope>& scopes, Observer& observer);
  // Does not block on a poll in progress.
  v1::Coverage Coverage() const;
  absl::StatusOr<std::string> Identify() { return api_->Identify(); }
  void Cancel();

 private:
  // The last known state of one kind group in one partition.
  struct Listing {
    std::vector<Kind> kinds;
    std::set<std::string> locations;  // Empty means all.
    std::vector<v1::Record> records;
    std::set<std::string> missing_locations;
    v1::ScopeCoverage::Status status = v1::ScopeCoverage::LISTING;
    std::string problem;
    absl::Duration polled_at;  // When the last successful poll began, by Clock::Elapsed().
  };
  struct PublishedScope {
    v1::ScopeCoverage coverage;
    absl::Duration polled_at;
  };

  absl::Status PollPartition(const std::string& partition, Observer& observer)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(poll_mutex_);
  absl::Status Deliver(const std::string& partition, absl::StatusOr<CloudReply> reply,
                       absl::Duration started_at, Listing& listing, Observer& observer) const;
  static void KeepUnreachable(const Listing& listing, std::vector<v1::Record>& records);
  void PublishCoverage() ABSL_EXCLUSIVE_LOCKS_REQUIRED(poll_mutex_);

  const std::unique_ptr<CloudApi> api_;
  const std::vector<std::string> partitions_;
  const Clock& clock_;
  std::atomic<bool> cancelled_ = false;

  absl::Mutex poll_mutex_;
  // By partition, in the order of CloudApi::KindGroups().
  std::map<std::string, std::vector<Listing>> listings_ ABSL_GUARDED_BY(poll_mutex_);

  mutable absl::Mutex coverage_mutex_;
  // By partition and kind.
  std::map<std::pair<std::string, std::string>, PublishedScope> scopes_
      ABSL_GUARDED_BY(coverage_mutex_);
  std::set<std::string> missing_locations_ ABSL_GUARDED_BY(coverage_mutex_);
};

}  // namespace rollcall
