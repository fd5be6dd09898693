#include "storage/postgres/log_writer.h"

#include <absl/strings/ascii.h>

#include "rollcall/v1/past.pb.h"
#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "storage/sql/rows.h"

namespace rollcall::postgres {
namespace {

using sql::Blob;
using sql::Key;
using Of = Array::Of;

// Each object's base (its first record), by source and uid. Empty for a new object.
using Bases = absl::flat_hash_map<std::pair<absl::string_view, absl::string_view>, std::string>;

absl::StatusOr<Bases> LookUpBases(Connection& database, const std::vector<LogEntry>& entries) {
  Bases bases;
  std::vector<Bases::key_type> keys;
  Array sources(Of::kText);
  Array uids(Of::kText);
  for (const LogEntry& entry : entries) {
    if (!entry.IsDelta() || !bases.try_emplace({entry.source, entry.record->uid()}).second)
      continue;
    keys.emplace_back(entry.source, entry.record->uid());
    sources.Add(entry.source);
    uids.Add(Key{entry.record->uid()});
  }
  if (keys.empty()) return bases;
  RETURN_IF_ERROR(database.Run(
      "SELECT n, (SELECT base FROM objects WHERE source = (SELECT id FROM sources WHERE name = "
      "asked.source) AND uid = asked.uid)"
      " FROM unnest(?::text[], ?::text[]) WITH ORDINALITY AS asked (source, uid, n)",
      {sources.Bytes(), uids.Bytes()},
      [&](const sql::Row& row) { bases[keys[row.Int(0) - 1]] = std::string(row.Bytes(1)); }));
  return bases;
}

// The array arguments of the SQL function append(), which is defined in migrations/. A membership
// (table `filings`) pairs an object with an owner group.
struct Commit {
  Array source_names{Of::kText}, versions{Of::kBigint}, states{Of::kBytea};
  Array object_sources{Of::kText}, uids{Of::kText}, kinds{Of::kText}, names{Of::kText},
      bases{Of::kBytea};
  Array member_sources{Of::kText}, owner_groups{Of::kText}, member_uids{Of::kText};
  Array memberships{Of::kBigint}, types{Of::kBigint}, delays{Of::kBigint}, numbers{Of::kBigint},
      bodies{Of::kBytea};

  void AddObject(const LogEntry& entry, const std::string& base) {
    object_sources.Add(entry.source);
    uids.Add(Key{entry.record->uid()});
    kinds.Add(Key{absl::AsciiStrToLower(entry.record->kind())});
    names.Add(Key{entry.record->name()});
    bases.Add(Blob{base});
  }

  void AddEntry(const LogEntry& entry, absl::Time now, const sql::EncodedEntry& content) {
    const absl::string_view uid =
        entry.record != nullptr ? entry.record->uid() : absl::string_view();
    const auto [membership, is_new] = membership_indexes_.try_emplace(
        {entry.source, uid, sql::OwnerGroupOf(entry)}, owner_groups.size() + 1);
    if (is_new) {
      member_sources.Add(entry.source);
      owner_groups.Add(Key{std::get<std::string>(membership->first)});
      member_uids.Add(entry.record != nullptr ? sql::Value(Key{uid}) : nullptr);
    }
    memberships.Add(membership->second);
    types.Add(static_cast<int64_t>(entry.type));
    delays.Add(absl::ToUnixMillis(now) - absl::ToUnixMillis(entry.observed));
    numbers.Add(content.number);
    bodies.Add(entry.record != nullptr ? sql::Value(Blob{content.body}) : nullptr);
  }

 private:
  // The 1-based array index of each membership, by source, uid and owner group.
  absl::flat_hash_map<std::tuple<absl::string_view, absl::string_view, std::string>, int64_t>
      membership_indexes_;
};

}  // namespace

absl::StatusOr<AppendResult> AppendToLog(Connection& database, const std::string& replica,
                                         const std::map<std::string, int64_t>& versions,
                                         absl::Time now, const std::vector<LogEntry>& entries,
                                         const std::vector<NamedSourceState>& sources) {
  Commit commit;
  absl::flat_hash_map<absl::string_view, const v1::SourceState*> states;
  for (const NamedSourceState& source : sources) states[source.name] = &source.state;
  for (const auto& [name, version] : versions) {
    commit.source_names.Add(name);
    commit.versions.Add(version);
    const v1::SourceState* state = states[name];
    const std::string bytes = state != nullptr ? state->SerializeAsString() : "";
    commit.states.Add(state != nullptr ? sql::Value(Blob{bytes}) : nullptr);
  }
  ASSIGN_OR_RETURN(Bases bases, LookUpBases(database, entries));
  for (const LogEntry& entry : entries) {
    std::string* base = entry.IsDelta() ? &bases.at({entry.source, entry.record->uid()}) : nullptr;
    if (base != nullptr && base->empty())
      commit.AddObject(entry, *base = entry.record->SerializeAsString());
    commit.AddEntry(entry, now,
                    sql::PrefixEncode(entry, base != nullptr ? *base : absl::string_view()));
  }

  AppendResult appended;
  RETURN_IF_ERROR(database.Run(
      "SELECT * FROM append(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {replica, absl::ToUnixMillis(now), commit.source_names.Bytes(), commit.versions.Bytes(),
       commit.states.Bytes(), commit.object_sources.Bytes(), commit.uids.Bytes(),
       commit.kinds.Bytes(), commit.names.Bytes(), commit.bases.Bytes(),
       commit.member_sources.Bytes(), commit.owner_groups.Bytes(), commit.member_uids.Bytes(),
       commit.memberships.Bytes(), commit.types.Bytes(), commit.delays.Bytes(),
       commit.numbers.Bytes(), commit.bodies.Bytes()},
      [&appended](const sql::Row& row) {
        appended.last = row.Int(0);
        appended.commit = row.Int(1);
        if (!row.IsNull(2)) appended.fenced.emplace_back(row.Bytes(2));
      }));
  return appended;
}

absl::Status AppendWaits(Connection& database, const std::vector<v1::FinishedWait>& waits) {
  Array ends(Of::kBigint);
  Array bodies(Of::kBytea);
  for (const v1::FinishedWait& wait : waits) {
    ends.Add(absl::ToUnixMillis(FromProto(wait.end_time())));
    bodies.Add(Blob{wait.SerializeAsString()});
  }
  return database.Run(
      "INSERT INTO waits (ended, body) SELECT * FROM unnest(?::bigint[], ?::bytea[])",
      {ends.Bytes(), bodies.Bytes()});
}

}  // namespace rollcall::postgres
