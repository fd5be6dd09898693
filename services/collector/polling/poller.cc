#include "services/collector/polling/poller.h"

#include <absl/algorithm/container.h>
#include <spdlog/spdlog.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall {
namespace {

v1::Scope ScopeIn(const std::string& partition, Kind kind, const std::set<std::string>& locations,
                  const std::vector<v1::Unread>& unread) {
  v1::Scope scope = NewScope(std::string(kind.group), std::string(kind.name), partition);
  scope.mutable_locations()->Add(locations.begin(), locations.end());
  scope.mutable_unread()->Add(unread.begin(), unread.end());
  return scope;
}

// Coverage is sent with every heartbeat, so an outage must not make it large.
void ShortenProblems(std::vector<v1::Unread>& unread) {
  constexpr size_t kMaxWholeProblems = 20;
  for (size_t i = kMaxWholeProblems; i < unread.size(); ++i)
    unread[i].set_problem(Excerpt(unread[i].problem(), 60));
}

}  // namespace

Poller::Poller(std::unique_ptr<CloudApi> api, const Clock& clock)
    : api_(std::move(api)), partitions_(api_->Partitions()), clock_(clock) {
  absl::MutexLock lock(&listings_mutex_);
  for (const std::string& partition : partitions_) {
    for (std::vector<Kind>& kinds : api_->KindGroups())
      listings_[partition].push_back(
          {.kinds = std::move(kinds), .locations = api_->Locations(partition)});
  }
  PublishCoverage();
}

absl::Status Poller::Poll(const std::vector<v1::Scope>& scopes, Observer& observer) {
  absl::Status status;
  for (const std::string& partition : partitions_) {
    std::set<std::string> clusters;
    for (const v1::Scope& scope : scopes) {
      if (scope.namespace_().empty() || scope.namespace_() == partition)
        clusters.insert(scope.cluster());
    }
    if (scopes.empty() || clusters.contains("")) {
      status.Update(PollPartition(partition, observer));
    } else if (!clusters.empty()) {
      status.Update(PollClusters(partition, clusters, observer));
    }
  }
  return status;
}

absl::Status Poller::PollPartition(const std::string& partition, Observer& observer) {
  absl::MutexLock poll_lock(&partition_poll_mutex_);
  {
    absl::MutexLock lock(&listings_mutex_);
    for (Listing& listing : listings_.at(partition)) listing.confirmed_clusters.clear();
  }
  const absl::Duration started_at = clock_.Elapsed();
  std::vector<absl::StatusOr<CloudReply>> replies = api_->Poll(partition);
  if (cancelled_) return absl::CancelledError("the feed was stopped");

  absl::MutexLock lock(&listings_mutex_);
  absl::Status status;
  std::vector<Listing>& listings = listings_.at(partition);
  for (size_t i = 0; i < listings.size(); ++i)
    status.Update(Deliver(partition, std::move(replies.at(i)), started_at, listings[i], observer));
  PublishCoverage();
  observer.CoverageChanged();
  return status;
}

absl::Status Poller::PollClusters(const std::string& partition,
                                  const std::set<std::string>& clusters, Observer& observer) {
  absl::MutexLock poll_lock(&cluster_poll_mutex_);
  bool is_listed = false;
  {
    absl::MutexLock lock(&listings_mutex_);
    is_listed = listings_.at(partition)[0].status == v1::ScopeCoverage::WATCHING;
  }
  std::optional<CloudReply> reply =
      is_listed ? api_->PollClusters(partition, clusters) : std::nullopt;
  if (!reply) return PollPartition(partition, observer);
  if (cancelled_) return absl::CancelledError("the feed was stopped");

  absl::MutexLock lock(&listings_mutex_);
  Listing& listing = listings_.at(partition)[0];
  Merge(
      *std::move(reply), [&](const std::string& name) { return clusters.contains(name); }, listing);
  listing.confirmed_clusters.insert(clusters.begin(), clusters.end());
  Send(partition, listing, std::nullopt, observer);
  PublishCoverage();
  observer.CoverageChanged();
  return absl::OkStatus();
}

absl::Status Poller::Deliver(const std::string& partition, absl::StatusOr<CloudReply> reply,
                             absl::Duration started_at, Listing& listing,
                             Observer& observer) const {
  const std::string problem(reply.status().message());
  const bool last_poll_failed =
      !listing.problem.empty() && listing.status == v1::ScopeCoverage::WATCHING;
  if (std::exchange(listing.problem, problem) != problem && !reply.ok())
    spdlog::warn("cannot poll {}: {}", partition, Printable(problem));
  if (absl::IsPermissionDenied(reply.status())) {
    // This does not fail the round: each rule decides whether it can do without these kinds.
    listing.status = v1::ScopeCoverage::FORBIDDEN;
    return absl::OkStatus();
  }
  if (!reply.ok() && listing.status == v1::ScopeCoverage::LISTING)
    listing.status = v1::ScopeCoverage::FAILING;
  RETURN_IF_ERROR(reply.status());

  listing.missing_locations = {reply->missing_locations.begin(), reply->missing_locations.end()};
  KeepUnreachable(listing, reply->records);
  std::optional<absl::Time> gap_since;
  // A process that was suspended has missed polls without any failing.
  const absl::Duration since_last_poll = clock_.Elapsed() - listing.polled_at;
  if (last_poll_failed ||
      (listing.status == v1::ScopeCoverage::WATCHING && since_last_poll > kStaleAfter))
    gap_since = clock_.Now() - since_last_poll;
  // A round may have read a cluster later than this poll did.
  const auto is_fresh = [&listing](const std::string& name) {
    return !listing.confirmed_clusters.contains(name);
  };
  Merge(*std::move(reply), is_fresh, listing);
  // The list of a region may include its zones.
  for (const v1::Record& record : listing.records) {
    if (!listing.locations.empty()) listing.locations.insert(record.location());
  }
  listing.status = v1::ScopeCoverage::WATCHING;
  listing.polled_at = started_at;
  Send(partition, listing, gap_since, observer);
  return absl::OkStatus();
}

void Poller::Merge(CloudReply reply, const std::function<bool(const std::string&)>& is_fresh,
                   Listing& listing) {
  std::erase_if(reply.records, [&](const v1::Record& r) { return !is_fresh(r.cluster()); });
  std::erase_if(reply.unread, [&](const v1::Unread& u) { return !is_fresh(u.cluster()); });
  std::set<std::string> listed;
  for (const v1::Record& record : reply.records) listed.insert(record.uid());
  for (v1::Record& record : listing.records) {
    const auto has_record = [&record](const v1::Unread& u) { return IsUnread(u, record); };
    if (!is_fresh(record.cluster()) ||
        (!listed.contains(record.uid()) && absl::c_any_of(reply.unread, has_record)))
      reply.records.push_back(std::move(record));
  }
  listing.records = std::move(reply.records);

  std::erase_if(listing.unread, [&](const v1::Unread& u) { return is_fresh(u.cluster()); });
  listing.unread.insert(listing.unread.begin(), reply.unread.begin(), reply.unread.end());
  ShortenProblems(listing.unread);
}

void Poller::Send(const std::string& partition, const Listing& listing,
                  std::optional<absl::Time> gap_since, Observer& observer) const {
  for (const Kind kind : listing.kinds) {
    RecordList records;
    for (const v1::Record& record : listing.records) {
      if (KindOf(record) == kind) records.emplace_back(record);
    }
    v1::Scope scope = ScopeIn(partition, kind, listing.locations, listing.unread);
    for (v1::Unread& unread : *scope.mutable_unread()) unread.clear_problem();
    observer.Replace(scope, std::move(records), clock_.Now(),
                     std::exchange(gap_since, std::nullopt));
  }
}

// Adds to `records` the previous poll's objects in the locations that did not answer this one.
void Poller::KeepUnreachable(const Listing& listing, std::vector<v1::Record>& records) {
  if (listing.missing_locations.empty()) return;
  std::set<std::string> listed;
  for (const v1::Record& record : records) listed.insert(record.uid());
  for (const v1::Record& record : listing.records) {
    const bool unreachable = absl::c_any_of(
        listing.missing_locations,
        [&record](const std::string& zone) { return IsZoneOf(zone, record.location()); });
    // If its owner, such as a cluster, is in the reply, then so is everything that the owner has.
    if (unreachable && !listed.contains(record.uid()) && !listed.contains(record.owner().uid()))
      records.push_back(record);
  }
}

void Poller::PublishCoverage() {
  absl::MutexLock lock(&coverage_mutex_);
  missing_locations_.clear();
  for (const auto& [partition, listings] : listings_) {
    for (const Listing& listing : listings) {
      missing_locations_.insert(listing.missing_locations.begin(), listing.missing_locations.end());
      for (const Kind kind : listing.kinds) {
        PublishedScope& scope = scopes_[{partition, std::string(kind.name)}];
        *scope.coverage.mutable_scope() =
            ScopeIn(partition, kind, listing.locations, listing.unread);
        scope.coverage.set_status(listing.status);
        scope.coverage.set_problem(listing.problem);
        scope.polled_at = listing.polled_at;
      }
    }
  }
}

v1::Coverage Poller::Coverage() const {
  absl::MutexLock lock(&coverage_mutex_);
  v1::Coverage coverage;
  for (const auto& [key, scope] : scopes_) {
    v1::ScopeCoverage& entry = *coverage.add_scopes() = scope.coverage;
    if (entry.status() == v1::ScopeCoverage::WATCHING)
      *entry.mutable_age() = ToProto(clock_.Elapsed() - scope.polled_at);
  }
  coverage.mutable_missing_locations()->Add(missing_locations_.begin(), missing_locations_.end());
  return coverage;
}

void Poller::Cancel() {
  cancelled_ = true;
  api_->Cancel();
}

}  // namespace rollcall
