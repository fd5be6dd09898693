#include "storage/postgres/membership.h"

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

absl::StatusOr<int64_t> WhenStored(Connection& database, Revision revision) {
  return database.Number("SELECT stored FROM log WHERE revision = ?", {revision});
}

}  // namespace

Membership::Membership(const std::string& url, Connection& database, absl::Duration lease)
    : database_(database), id_(RandomId()), lease_(lease), listener_(url, id_) {}

Membership::~Membership() {
  database_.set_options({.timeout = absl::Seconds(1)});
  database_.Run("DELETE FROM replicas WHERE id = ?", {id_}).IgnoreError();
}

absl::StatusOr<Revision> Membership::Load(const std::function<void(NamedSourceState)>& on_source,
                                          const std::function<void(LogEntry)>& on_entry) {
  RETURN_IF_ERROR(Heartbeat());
  ASSIGN_OR_RETURN(place_, sql::InTransaction(database_, [&]() -> absl::StatusOr<Place> {
                     ASSIGN_OR_RETURN(const Place end, ReadEnd());
                     ASSIGN_OR_RETURN(const Revision checkpoint,
                                      database_.Number("SELECT checkpoint FROM meta"));
                     RETURN_IF_ERROR(ReadSources(-1, on_source));
                     RETURN_IF_ERROR(sql::LoadCheckpoint(database_, on_entry));
                     RETURN_IF_ERROR(ReadEntries(database_, checkpoint, end.revision, on_entry));
                     return end;
                   }));
  return place_.revision;
}

absl::Status Membership::Append(absl::Time now, std::vector<LogEntry>& entries,
                                const std::vector<NamedSourceState>& sources) {
  std::map<std::string, int64_t> versions;
  for (const NamedSourceState& source : sources) versions[source.name] = 0;
  for (const LogEntry& entry : entries) versions.try_emplace(entry.source);
  for (auto& [name, version] : versions) {
    if (!LeaseOn(name).mine) return FencedError(name);
    version = sources_[name].version;
  }
  const absl::StatusOr<Appended> appended =
      AppendToLog(database_, id_, versions, now, entries, sources);
  RETURN_IF_ERROR(ReleaseAllOnError(appended.status()));
  for (const std::string& name : appended->fenced) Release(sources_[name]);
  if (!appended->fenced.empty()) return FencedError(appended->fenced[0]);

  Revision revision = appended->last - std::ssize(entries);
  for (LogEntry& entry : entries) entry.revision = ++revision;
  for (const auto& [name, version] : versions) sources_[name].version = appended->commit;
  for (const NamedSourceState& source : sources)
    sources_[source.name].retired = source.state.forgotten();
  // Over a new connection, the log may not be the one that was read.
  in_sequence_ = appended->commit == place_.commits + 1 && database_.sessions() == place_.session;
  if (in_sequence_)
    place_ = {appended->last, entries.empty() ? place_.stored : absl::ToUnixMillis(now),
              appended->commit, place_.session};
  return absl::OkStatus();
}

absl::StatusOr<Replication::Updates> Membership::Poll() {
  RETURN_IF_ERROR(ReleaseAllOnError(Heartbeat()));
  // Before the log is read, so that all that their senders had stored by then is in it.
  RETURN_IF_ERROR(ReleaseAllOnError(ReceiveMessages()));
  Updates updates;
  const absl::StatusOr<Place> place =
      sql::InTransaction(database_, [&] { return ReadUpdates(updates); });
  RETURN_IF_ERROR(ReleaseAllOnError(place.status()));
  place_ = *place;
  failed_ = false;
  if (!updates.more) updates.messages = std::exchange(messages_, {});
  return updates;
}

absl::Status Membership::Heartbeat() {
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
                    {id_, absl::ToInt64Milliseconds(lease_)},
                    [&live_replicas](const Row& row) { live_replicas.emplace(row.Bytes(0)); }));
  live_replicas_ = std::move(live_replicas);
  next_heartbeat_ = absl::Now() + lease_ / kHeartbeatsPerLease;
  return absl::OkStatus();
}

absl::Status Membership::ReceiveMessages() {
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

absl::StatusOr<Membership::Place> Membership::ReadEnd() {
  Place end{.session = database_.sessions()};
  RETURN_IF_ERROR(
      database_.Run("SELECT revision, (SELECT stored FROM log WHERE revision = log_end.revision), "
                    "commits FROM log_end",
                    {}, [&end](const Row& row) {
                      end = {row.Int(0), row.Int(1), row.Int(2), end.session};
                    }));
  return end;
}

// A restore, or a failover to a standby that was behind, takes back commits that have been read.
absl::Status Membership::CheckSameLog() {
  ASSIGN_OR_RETURN(const Revision pruned, database_.Number("SELECT pruned FROM meta"));
  if (pruned > place_.revision)
    return absl::DataLossError("the log has been pruned past what this replica has read");
  if (database_.sessions() == place_.session) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Place end, ReadEnd());
  ASSIGN_OR_RETURN(const int64_t stored, WhenStored(database_, place_.revision));
  // Heartbeats and claims leave nothing in the log.
  absl::flat_hash_map<std::string, int64_t> versions;
  RETURN_IF_ERROR(
      database_.Run("SELECT name, version FROM sources", {},
                    [&versions](const Row& row) { versions[row.Bytes(0)] = row.Int(1); }));
  const bool has_every_version = absl::c_all_of(sources_, [&versions](const auto& known) {
    return versions[known.first] >= known.second.version;
  });
  if (has_every_version && end.revision >= place_.revision && end.commits >= place_.commits &&
      (stored == place_.stored || pruned == place_.revision))
    return absl::OkStatus();
  return absl::DataLossError("the database has lost commits that this replica has read");
}

absl::StatusOr<Membership::Place> Membership::ReadUpdates(Updates& updates) {
  ASSIGN_OR_RETURN(Place end, ReadEnd());
  if (end.commits == place_.commits && end.session == place_.session) return place_;
  RETURN_IF_ERROR(CheckSameLog());
  updates.more = end.revision - place_.revision > kMaxEntriesPerPoll;
  if (updates.more) {
    end = {.revision = place_.revision + kMaxEntriesPerPoll,
           .commits = place_.commits,
           .session = end.session};
    ASSIGN_OR_RETURN(end.stored, WhenStored(database_, end.revision));
  }
  RETURN_IF_ERROR(ReadEntries(database_, place_.revision, end.revision, [&updates](LogEntry entry) {
    updates.entries.push_back(std::move(entry));
  }));
  if (!updates.more)
    RETURN_IF_ERROR(ReadSources(place_.commits, [&updates](NamedSourceState source) {
      updates.sources.push_back(std::move(source));
    }));
  return end;
}

absl::Status Membership::ReadSources(int64_t after,
                                     const std::function<void(NamedSourceState)>& on_source) {
  bool damaged = false;
  RETURN_IF_ERROR(database_.Run(
      "SELECT name, state, holder, version, claim, connected FROM sources WHERE version > ?",
      {after}, [&](const Row& row) {
        NamedSourceState source{.name = std::string(row.Bytes(0))};
        damaged |= !source.state.ParseFromString(std::string(row.Bytes(1)));
        Known& known = sources_[source.name];
        if (row.Bytes(2) != id_) Release(known);
        // A source that was let go stays so, though the database still has this replica's name on
        // it.
        known = {.lease = {.mine = known.lease.mine,
                           .connected = row.Int(5) != 0,
                           .holder = std::string(row.Bytes(2)),
                           .fencing_token = row.Int(4)},
                 .version = row.Int(3),
                 .retired = source.state.forgotten() || row.Bytes(1).empty()};
        // It showed life before it made its claim, which may be since the list was read.
        if (!known.lease.holder.empty() && after >= 0) live_replicas_.insert(known.lease.holder);
        if (!row.Bytes(1).empty()) on_source(std::move(source));
      }));
  return damaged ? absl::DataLossError("the state of a source is damaged") : absl::OkStatus();
}

absl::Status Membership::ReleaseAllOnError(absl::Status status) {
  if (status.ok()) return status;
  for (auto& [name, known] : sources_) Release(known);
  failed_ = true;
  messages_.clear();
  next_heartbeat_ = absl::InfinitePast();
  return status;
}

void Membership::Release(Known& known) {
  if (std::exchange(known.lease.mine, false)) ++leases_lost_;
}

Replication::Lease Membership::Complete(const Known& known) const {
  Lease lease = known.lease;
  lease.expired = !lease.mine && (lease.holder == id_ || !live_replicas_.contains(lease.holder));
  lease.connected &= !lease.expired;
  return lease;
}

Replication::Lease Membership::LeaseOn(const std::string& source) const {
  const auto known = sources_.find(source);
  return known == sources_.end() ? Lease() : Complete(known->second);
}

void Membership::ForEachLease(
    const std::function<void(const std::string&, const Lease&)>& visit) const {
  for (const auto& [name, known] : sources_) {
    if (!known.retired) visit(name, Complete(known));
  }
}

absl::StatusOr<bool> Membership::Acquire(const std::string& source, bool connected) {
  if (failed_) return false;
  const auto before = sources_.find(source);
  const absl::StatusOr<int64_t> commit = database_.Number(
      "SELECT claim(?, ?, ?, ? != 0)",
      {id_, source, before == sources_.end() ? 0 : before->second.version, int64_t{connected}});
  RETURN_IF_ERROR(ReleaseAllOnError(commit.status()));
  if (*commit == 0) {
    if (before != sources_.end()) Release(before->second);
    return false;
  }
  Known& known = sources_.try_emplace(source, Known{.retired = true}).first->second;
  known.lease = {.mine = true, .connected = connected, .holder = id_, .fencing_token = *commit};
  known.version = *commit;
  if (*commit == place_.commits + 1 && database_.sessions() == place_.session)
    place_.commits = *commit;
  return true;
}

absl::Status Membership::Send(const PeerMessage& message) {
  const std::string body =
      message.is_answer ? message.answer.SerializeAsString() : message.request.SerializeAsString();
  return ReleaseAllOnError(database_.Run(
      "WITH sent AS (INSERT INTO letters VALUES (?1, ?2, ?3, ?4 != 0, ?5)) SELECT "
      "pg_notify('rollcall', 'to ' || ?1)",
      {message.replica, id_, message.source, int64_t{message.is_answer}, sql::Blob{body}}));
}

}  // namespace rollcall::postgres
