#include "storage/postgres/replica_coordinator.h"

#include <absl/algorithm/container.h>
#include <absl/time/clock.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "storage/postgres/log_writer.h"
#include "storage/sql/entries.h"
#include "storage/sql/log_reader.h"
#include "storage/sql/sql_store.h"

namespace rollcall::postgres {
namespace {

using sql::Row;

constexpr int64_t kMaxEntriesPerPoll = 50'000;
constexpr int kHeartbeatsPerLease = 10;

absl::Status ReadEntries(Connection& database, Revision after, Revision to,
                         const std::function<void(LogEntry)>& on_entry) {
  if (to <= after) return absl::OkStatus();
  return sql::ForEachEntry(database,
                           SELECT_ENTRIES "FROM log" WITH_OBJECT_AND_SOURCE
                                          "WHERE revision > ? AND revision <= ? ORDER BY revision",
                           {after, to}, on_entry);
}

absl::StatusOr<int64_t> StoredTimeOf(Connection& database, Revision revision) {
  return database.QueryInt("SELECT stored FROM log WHERE revision = ?", {revision});
}

}  // namespace

ReplicaCoordinator::ReplicaCoordinator(const std::string& url, Connection& database,
                                       absl::Duration lease_duration)
    : database_(database), id_(RandomId()), lease_duration_(lease_duration), listener_(url, id_) {}

ReplicaCoordinator::~ReplicaCoordinator() {
  database_.set_options({.timeout = absl::Seconds(1)});
  database_.Run("DELETE FROM replicas WHERE id = ?", {id_}).IgnoreError();
}

absl::StatusOr<Revision> ReplicaCoordinator::Load(
    const std::function<void(NamedSourceState)>& on_source,
    const std::function<void(LogEntry)>& on_entry) {
  RETURN_IF_ERROR(Heartbeat());
  ASSIGN_OR_RETURN(position_, sql::InTransaction(database_, [&]() -> absl::StatusOr<LogPosition> {
                     ASSIGN_OR_RETURN(const LogPosition end, ReadEnd());
                     ASSIGN_OR_RETURN(const Revision checkpoint,
                                      database_.QueryInt("SELECT checkpoint FROM meta"));
                     RETURN_IF_ERROR(ReadSources(-1, on_source));
                     RETURN_IF_ERROR(sql::LoadCheckpoint(database_, on_entry));
                     RETURN_IF_ERROR(ReadEntries(database_, checkpoint, end.revision, on_entry));
                     return end;
                   }));
  return position_.revision;
}

absl::Status ReplicaCoordinator::Append(absl::Time now, std::vector<LogEntry>& entries,
                                        const std::vector<NamedSourceState>& sources) {
  std::map<std::string, int64_t> versions;
  for (const NamedSourceState& source : sources) versions[source.name] = 0;
  for (const LogEntry& entry : entries) versions.try_emplace(entry.source);
  for (auto& [name, version] : versions) {
    if (!LeaseOn(name).mine) return FencedError(name);
    version = sources_[name].version;
  }
  const absl::StatusOr<AppendResult> appended =
      AppendToLog(database_, id_, versions, now, entries, sources);
  RETURN_IF_ERROR(ReleaseAllOnError(appended.status()));
  for (const std::string& name : appended->fenced) Release(sources_[name]);
  if (!appended->fenced.empty()) return FencedError(appended->fenced[0]);

  Revision revision = appended->last - std::ssize(entries);
  for (LogEntry& entry : entries) entry.revision = ++revision;
  for (const auto& [name, version] : versions) sources_[name].version = appended->commit;
  for (const NamedSourceState& source : sources)
    sources_[source.name].retired = source.state.forgotten();
  // After a reconnection, the log may differ from the one that was read.
  in_sequence_ =
      appended->commit == position_.commits + 1 && database_.sessions() == position_.session;
  if (in_sequence_)
    position_ = {appended->last, entries.empty() ? position_.stored : absl::ToUnixMillis(now),
                 appended->commit, position_.session};
  return absl::OkStatus();
}

absl::Status ReplicaCoordinator::RenameSource(const NamedSourceState& from,
                                              const NamedSourceState& to) {
  if (!LeaseOn(from.name).mine) return FencedError(from.name);
  const auto existing = sources_.find(to.name);
  const absl::StatusOr<int64_t> commit = database_.QueryInt(
      "SELECT rename_source(?, ?, ?, ?, ?, ?, ?)",
      {id_, from.name, sources_[from.name].version, sql::Blob{from.state.SerializeAsString()},
       to.name, existing == sources_.end() ? 0 : existing->second.version,
       sql::Blob{to.state.SerializeAsString()}});
  RETURN_IF_ERROR(ReleaseAllOnError(commit.status()));
  Release(sources_[from.name]);
  return *commit != 0 ? absl::OkStatus() : FencedError(from.name);
}

absl::StatusOr<Replication::Updates> ReplicaCoordinator::Poll() {
  RETURN_IF_ERROR(ReleaseAllOnError(Heartbeat()));
  // Receive messages before reading the log, so that the read includes everything that their
  // senders had committed.
  RETURN_IF_ERROR(ReleaseAllOnError(ReceiveMessages()));
  Updates updates;
  const absl::StatusOr<LogPosition> position =
      sql::InTransaction(database_, [&] { return ReadUpdates(updates); });
  RETURN_IF_ERROR(ReleaseAllOnError(position.status()));
  position_ = *position;
  failed_ = false;
  if (!updates.more) updates.messages = std::exchange(messages_, {});
  return updates;
}

absl::Status ReplicaCoordinator::Heartbeat() {
  if (absl::Now() < next_heartbeat_) return absl::OkStatus();
  std::set<std::string> live_replicas = {id_};
  RETURN_IF_ERROR(
      database_.Run(R"sql(
    WITH mine AS (INSERT INTO replicas VALUES (?1, now()) ON CONFLICT (id) DO UPDATE SET seen = now()),
         dead AS (DELETE FROM replicas WHERE id IN (
           SELECT id FROM replicas WHERE id != ?1 AND seen < now() - interval '1 hour' FOR UPDATE SKIP LOCKED)),
         lost AS (DELETE FROM letters WHERE ctid = ANY (ARRAY(
           SELECT ctid FROM letters WHERE sent < now() - interval '1 minute' FOR UPDATE SKIP LOCKED)))
    SELECT id FROM replicas WHERE seen > now() - ?2 * interval '1 millisecond'
  )sql",
                    {id_, absl::ToInt64Milliseconds(lease_duration_)},
                    [&live_replicas](const Row& row) { live_replicas.emplace(row.Bytes(0)); }));
  live_replicas_ = std::move(live_replicas);
  next_heartbeat_ = absl::Now() + lease_duration_ / kHeartbeatsPerLease;
  return absl::OkStatus();
}

absl::Status ReplicaCoordinator::ReceiveMessages() {
  return database_.Run(
      "DELETE FROM letters WHERE recipient = ? RETURNING sender, source, is_answer, body", {id_},
      [this](const Row& row) {
        PeerMessage message{std::string(row.Bytes(0)), std::string(row.Bytes(1)), row.Int(2) != 0};
        const std::string body(row.Bytes(3));
        if (message.is_answer ? message.answer.ParseFromString(body)
                              : message.request.ParseFromString(body))
          messages_.push_back(std::move(message));
      });
}

absl::StatusOr<ReplicaCoordinator::LogPosition> ReplicaCoordinator::ReadEnd() {
  LogPosition end{.session = database_.sessions()};
  RETURN_IF_ERROR(
      database_.Run("SELECT revision, (SELECT stored FROM log WHERE revision = log_end.revision), "
                    "commits FROM log_end",
                    {}, [&end](const Row& row) {
                      end = {row.Int(0), row.Int(1), row.Int(2), end.session};
                    }));
  return end;
}

// Detects the loss of commits that this replica has read, as after a restore or a failover to a
// standby that was behind.
absl::Status ReplicaCoordinator::CheckSameLog() {
  ASSIGN_OR_RETURN(const Revision pruned, database_.QueryInt("SELECT pruned FROM meta"));
  if (pruned > position_.revision)
    return absl::DataLossError("the log has been pruned past what this replica has read");
  if (database_.sessions() == position_.session) return absl::OkStatus();
  ASSIGN_OR_RETURN(const LogPosition end, ReadEnd());
  ASSIGN_OR_RETURN(const int64_t stored, StoredTimeOf(database_, position_.revision));
  // Collector heartbeats and lease changes add no log entry, so compare the sources' versions too.
  absl::flat_hash_map<std::string, int64_t> versions;
  RETURN_IF_ERROR(
      database_.Run("SELECT name, version FROM sources", {},
                    [&versions](const Row& row) { versions[row.Bytes(0)] = row.Int(1); }));
  const bool has_every_version = absl::c_all_of(sources_, [&versions](const auto& tracked) {
    return versions[tracked.first] >= tracked.second.version;
  });
  if (has_every_version && end.revision >= position_.revision && end.commits >= position_.commits &&
      (stored == position_.stored || pruned == position_.revision))
    return absl::OkStatus();
  return absl::DataLossError("the database has lost commits that this replica has read");
}

absl::StatusOr<ReplicaCoordinator::LogPosition> ReplicaCoordinator::ReadUpdates(Updates& updates) {
  ASSIGN_OR_RETURN(LogPosition end, ReadEnd());
  if (end.commits == position_.commits && end.session == position_.session) return position_;
  RETURN_IF_ERROR(CheckSameLog());
  updates.more = end.revision - position_.revision > kMaxEntriesPerPoll;
  if (updates.more) {
    end = {.revision = position_.revision + kMaxEntriesPerPoll,
           .commits = position_.commits,
           .session = end.session};
    ASSIGN_OR_RETURN(end.stored, StoredTimeOf(database_, end.revision));
  }
  RETURN_IF_ERROR(
      ReadEntries(database_, position_.revision, end.revision,
                  [&updates](LogEntry entry) { updates.entries.push_back(std::move(entry)); }));
  if (!updates.more)
    RETURN_IF_ERROR(ReadSources(position_.commits, [&updates](NamedSourceState source) {
      updates.sources.push_back(std::move(source));
    }));
  return end;
}

absl::Status ReplicaCoordinator::ReadSources(
    int64_t after, const std::function<void(NamedSourceState)>& on_source) {
  bool damaged = false;
  RETURN_IF_ERROR(database_.Run(
      "SELECT name, state, holder, version, claim, connected FROM sources WHERE version > ?",
      {after}, [&](const Row& row) {
        NamedSourceState source{.name = std::string(row.Bytes(0))};
        damaged |= !source.state.ParseFromString(std::string(row.Bytes(1)));
        TrackedSource& tracked = sources_[source.name];
        if (row.Bytes(2) != id_) Release(tracked);
        // A lease that was released stays released, even if the database still names this replica
        // as its holder.
        tracked = {.lease = {.mine = tracked.lease.mine,
                             .connected = row.Int(5) != 0,
                             .holder = std::string(row.Bytes(2)),
                             .fencing_token = row.Int(4)},
                   .version = row.Int(3),
                   .retired = source.state.forgotten() || row.Bytes(1).empty()};
        // The holder sent a heartbeat before it acquired the lease, perhaps after `live_replicas_`
        // was read.
        if (!tracked.lease.holder.empty() && after >= 0)
          live_replicas_.insert(tracked.lease.holder);
        if (!row.Bytes(1).empty()) on_source(std::move(source));
      }));
  return damaged ? absl::DataLossError("the state of a source is damaged") : absl::OkStatus();
}

absl::Status ReplicaCoordinator::ReleaseAllOnError(absl::Status status) {
  if (status.ok()) return status;
  for (auto& [name, tracked] : sources_) Release(tracked);
  failed_ = true;
  messages_.clear();
  next_heartbeat_ = absl::InfinitePast();
  return status;
}

void ReplicaCoordinator::Release(TrackedSource& tracked) {
  if (std::exchange(tracked.lease.mine, false)) ++leases_lost_;
}

Replication::Lease ReplicaCoordinator::WithExpiry(const TrackedSource& tracked) const {
  Lease lease = tracked.lease;
  lease.expired = !lease.mine && (lease.holder == id_ || !live_replicas_.contains(lease.holder));
  lease.connected &= !lease.expired;
  return lease;
}

Replication::Lease ReplicaCoordinator::LeaseOn(const std::string& source) const {
  const auto tracked = sources_.find(source);
  return tracked == sources_.end() ? Lease() : WithExpiry(tracked->second);
}

void ReplicaCoordinator::ForEachLease(
    const std::function<void(const std::string&, const Lease&)>& visit) const {
  for (const auto& [name, tracked] : sources_) {
    if (!tracked.retired) visit(name, WithExpiry(tracked));
  }
}

absl::StatusOr<bool> ReplicaCoordinator::Acquire(const std::string& source, bool connected) {
  if (failed_) return false;
  const auto previous = sources_.find(source);
  const absl::StatusOr<int64_t> commit = database_.QueryInt(
      "SELECT claim(?, ?, ?, ? != 0)",
      {id_, source, previous == sources_.end() ? 0 : previous->second.version, int64_t{connected}});
  RETURN_IF_ERROR(ReleaseAllOnError(commit.status()));
  if (*commit == 0) {
    if (previous != sources_.end()) Release(previous->second);
    return false;
  }
  TrackedSource& tracked =
      sources_.try_emplace(source, TrackedSource{.retired = true}).first->second;
  tracked.lease = {.mine = true, .connected = connected, .holder = id_, .fencing_token = *commit};
  tracked.version = *commit;
  if (*commit == position_.commits + 1 && database_.sessions() == position_.session)
    position_.commits = *commit;
  return true;
}

absl::Status ReplicaCoordinator::Send(const PeerMessage& message) {
  const std::string body =
      message.is_answer ? message.answer.SerializeAsString() : message.request.SerializeAsString();
  return ReleaseAllOnError(database_.Run(
      "WITH sent AS (INSERT INTO letters VALUES (?1, ?2, ?3, ?4 != 0, ?5)) SELECT "
      "pg_notify('rollcall', 'to ' || ?1)",
      {message.replica, id_, message.source, int64_t{message.is_answer}, sql::Blob{body}}));
}

}  // namespace rollcall::postgres
