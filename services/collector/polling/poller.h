#pragma once

#include <atomic>
#include <functional>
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

  // Polls the partitions or clusters that `scopes` include, or all if it is empty, and passes the
  // result to `observer`.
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
    std::vector<v1::Unread> unread;
    // The clusters that a round has read since the partition's last poll began.
    std::set<std::string> confirmed_clusters;
    v1::ScopeCoverage::Status status = v1::ScopeCoverage::LISTING;
    std::string problem;
    absl::Duration polled_at;  // When the last successful poll began, by Clock::Elapsed().
  };
  struct PublishedScope {
    v1::ScopeCoverage coverage;
    absl::Duration polled_at;
  };

  absl::Status PollPartition(const std::string& partition, Observer& observer);
  absl::Status PollClusters(const std::string& partition, const std::set<std::string>& clusters,
                            Observer& observer);
  absl::Status Deliver(const std::string& partition, absl::StatusOr<CloudReply> reply,
                       absl::Duration started_at, Listing& listing, Observer& observer) const;
  static void KeepUnreachable(const Listing& listing, std::vector<v1::Record>& records);
  // Replaces what `listing` has of the clusters that `is_fresh` accepts.
  static void Merge(CloudReply reply, const std::function<bool(const std::string&)>& is_fresh,
                    Listing& listing);
  void Send(const std::string& partition, const Listing& listing,
            std::optional<absl::Time> gap_since, Observer& observer) const;
  void PublishCoverage() ABSL_EXCLUSIVE_LOCKS_REQUIRED(listings_mutex_);

  const std::unique_ptr<CloudApi> api_;
  const std::vector<std::string> partitions_;
  const Clock& clock_;
  std::atomic<bool> cancelled_ = false;

  // A poll of a large partition is slow, so a round for a few clusters does not wait for it.
  absl::Mutex partition_poll_mutex_;
  absl::Mutex cluster_poll_mutex_;

  absl::Mutex listings_mutex_;
  // By partition, in the order of CloudApi::KindGroups().
  std::map<std::string, std::vector<Listing>> listings_ ABSL_GUARDED_BY(listings_mutex_);

  mutable absl::Mutex coverage_mutex_;
  // By partition and kind.
  std::map<std::pair<std::string, std::string>, PublishedScope> scopes_
      ABSL_GUARDED_BY(coverage_mutex_);
  std::set<std::string> missing_locations_ ABSL_GUARDED_BY(coverage_mutex_);
};

}  // namespace rollcall
