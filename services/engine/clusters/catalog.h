#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "services/engine/clusters/members.h"
#include "services/engine/clusters/workload_sources.h"
#include "services/engine/replication/source_leases.h"

namespace rollcall {

// Keeps one FleetCluster record in the log for each cluster, however many sources show it. The
// record is in the source of its first member, and is written by the replica that holds that
// source's lease. Being stored, it has a verdict and a history like any pool.
class ClusterCatalog {
 public:
  ClusterCatalog(const Fleet& fleet, const Providers& providers, const SourceLeases& leases)
      : fleet_(fleet),
        providers_(providers),
        leases_(leases),
        workload_sources_(fleet, providers) {}

  // Must be called for each entry, right after it is applied to the fleet.
  void Apply(const LogEntry& entry);
  // Must be called after each change of a source's state.
  void NoteState(const std::string& source);
  // Must be called after the fleet's links have changed.
  void NoteLinks();
  // Makes the next Update() check every cluster of the source.
  void InvalidateSource(const std::string& source);

  // Returns the additions, changes and deletions that bring the records up to date. If they cannot
  // be stored, invalidate their sources.
  std::vector<LogEntry> Update(absl::Time now);

 private:
  // A managed cluster, or with an empty uid the source itself.
  struct Member {
    std::string source;
    std::string uid;

    friend auto operator<=>(const Member&, const Member&) = default;
  };

  const Object* ObjectOf(const Member& member) const;
  const Object* StoredRecordOf(const Member& member) const;
  bool MayJoin(const std::string& source, const std::string& other) const;
  std::vector<Member> NeighboursOfSource(const Source& source) const;
  std::vector<Member> NeighboursOfObject(const Member& member, const Object& cluster) const;
  // Every member of the same cluster, in the order of the record. Empty if there is no cluster.
  std::vector<Member> MembersWith(const Member& member) const;
  v1::Record NewRecord(const std::vector<Member>& members) const;
  // Replaces the record that `member` has, if any, with `wanted`.
  void Reconcile(const Member& member, std::optional<v1::Record> wanted, absl::Time now,
                 std::vector<LogEntry>& entries) const;

  const Fleet& fleet_;
  const Providers& providers_;
  const SourceLeases& leases_;
  WorkloadSources workload_sources_;

  std::set<Member> dirty_;
  // A hash of what each source's state contributes to the records of its clusters.
  std::map<std::string, size_t> state_hashes_;
  std::set<std::pair<Member, Member>> links_;  // Each in both directions.
  // The sources that have each cloud cluster, by its uid.
  std::map<std::string, std::set<std::string>> cloud_sources_;
  // For a cluster with several members, what they were at the last update.
  std::map<Member, std::vector<Member>> last_members_;
};

}  // namespace rollcall
