// Pruning walks the log in steps, from its oldest entry to the retention horizon. An entry past the
// horizon is retained (listed in the table `survivors`) until an entry that supersedes it passes
// the horizon too.

#include "storage/sql/pruning.h"

#include <set>

#include <absl/strings/str_join.h>
#include <absl/strings/substitute.h>

#include "services/common/status_macros.h"
#include "storage/sql/checkpoint.h"
#include "storage/sql/dictionary_expiry.h"
#include "storage/sql/entry_types.h"

// The values of survivors.sort, which say why an entry past the horizon is retained. They are on
// disk.
#define RETAINED_DELETION "0"  // Only until the end of its pruning step.
#define RETAINED_RECORD "1"
#define RETAINED_VERDICT "2"
#define RETAINED_POOL_STATE "3"
#define RETAINED_MACHINE_LIST "6"
#define RETAINED_ROLLOUT "7"
#define RETAINED_ROLLOUT_ENDED "8"
// clang-format off
#define RETAINED_AS                                                  \
  "CASE WHEN " IS_DELETION " THEN " RETAINED_DELETION                \
  " WHEN " IS_DELTA " THEN " RETAINED_RECORD                         \
  " WHEN type = " TYPE_VERDICT " THEN " RETAINED_VERDICT             \
  " WHEN type = " TYPE_POOL_STATE " THEN " RETAINED_POOL_STATE       \
  " WHEN type = " TYPE_MACHINE_LIST " THEN " RETAINED_MACHINE_LIST   \
  " WHEN type = " TYPE_ROLLOUT " THEN " RETAINED_ROLLOUT             \
  " WHEN type = " TYPE_ROLLOUT_ENDED " THEN " RETAINED_ROLLOUT_ENDED " END"
// clang-format on
#define IN_STEP " log.revision > ?1 AND log.revision <= ?2 "

namespace rollcall::sql {
namespace {

// Finished rollouts per pool. Without a limit, the database would grow forever.
constexpr int64_t kMaxRetainedRollouts = 20;

// The revisions (from, to] that one call to Prune() handles.
struct Step {
  Revision from = 0;
  Revision to = 0;
  int64_t entries = 0;
  int64_t until = 0;  // When the newest of them was stored, in Unix milliseconds.
};

absl::StatusOr<Step> NextStep(Connection& database, int64_t horizon_ms, int64_t limit) {
  // A wrong clock may have dated an entry far after the newest one. It must not block pruning.
  ASSIGN_OR_RETURN(const int64_t newest,
                   database.QueryInt("SELECT stored FROM log ORDER BY revision DESC LIMIT 1"));
  const int64_t max_plausible = newest + absl::ToInt64Milliseconds(absl::Hours(24));
  Step step;
  ASSIGN_OR_RETURN(step.from, database.QueryInt("SELECT pruned FROM meta"));
  bool reached_horizon = false;
  RETURN_IF_ERROR(
      database.Run("SELECT revision, stored FROM log WHERE revision > ? ORDER BY revision LIMIT ?",
                   {step.from, limit}, [&](const Row& row) {
                     const int64_t stored = row.Int(1);
                     reached_horizon |= stored >= horizon_ms && stored <= max_plausible;
                     if (reached_horizon) return;
                     if (stored < horizon_ms) step.until = std::max(step.until, stored);
                     step.to = row.Int(0);
                     ++step.entries;
                   }));
  return step;
}

// Marks the step's entries as retained, and then deletes its gaps and every retained entry that it
// supersedes. A deletion supersedes itself and all earlier entries of its object. A machine list
// supersedes earlier ones only if it is complete.
absl::Status Compact(Connection& database, const Step& step) {
  RETURN_IF_ERROR(
      database.Run("INSERT INTO survivors (object, sort, revision) SELECT object, " RETAINED_AS
                   ", revision FROM log WHERE" IN_STEP "AND NOT " IS_GAP,
                   {step.from, step.to}));
  std::vector<int64_t> objects;
  // clang-format off
  constexpr const char* kDeleteSuperseded =
      "DELETE FROM log WHERE revision IN ("
      "  SELECT old.revision"
      "  FROM (SELECT object, " RETAINED_AS " AS sort, max(revision) AS revision FROM log"
      "        WHERE" IN_STEP "AND NOT " IS_GAP
      "          AND (type != " TYPE_MACHINE_LIST " OR number = 1) GROUP BY 1, 2) AS fresh"
      "  CROSS JOIN survivors AS old ON old.object = fresh.object AND old.revision <= fresh.revision"
      "  WHERE fresh.sort = " RETAINED_DELETION
      "     OR (old.sort = fresh.sort AND old.sort != " RETAINED_ROLLOUT_ENDED
      "         AND old.revision < fresh.revision)"
      "     OR (old.sort = " RETAINED_POOL_STATE " AND fresh.sort = " RETAINED_VERDICT ")"
      "     OR (old.sort = " RETAINED_ROLLOUT " AND fresh.sort = " RETAINED_ROLLOUT_ENDED ")"
      "     OR (old.sort = " RETAINED_ROLLOUT_ENDED " AND fresh.sort = old.sort"
      "         AND ?3 <= (SELECT count(*) FROM survivors AS later WHERE later.object = old.object"
      "                    AND later.sort = old.sort AND later.revision > old.revision))"
      "  UNION ALL SELECT revision FROM log WHERE" IN_STEP "AND " IS_GAP ") RETURNING object";
  // clang-format on
  RETURN_IF_ERROR(database.Run(kDeleteSuperseded, {step.from, step.to, kMaxRetainedRollouts},
                               [&objects](const Row& row) { objects.push_back(row.Int(0)); }));
  if (objects.empty()) return absl::OkStatus();
  return database.RunScript(
      absl::StrCat("DELETE FROM survivors WHERE object IN (",
                   absl::StrJoin(std::set(objects.begin(), objects.end()), ","),
                   ") AND NOT EXISTS (SELECT 1 FROM log WHERE log.revision = survivors.revision)"));
}

// Returns a script that removes the objects deleted in this step from the other tables, along with
// owner groups that become empty. An object whose uid has reappeared since is kept.
absl::StatusOr<std::string> DeleteObjectsSql(Connection& database, const Step& step,
                                             Revision checkpoint) {
  std::set<int64_t> objects;
  std::set<int64_t> owner_groups;
  RETURN_IF_ERROR(database.Run(
      "SELECT heads.object, filings.folder FROM log CROSS JOIN heads ON heads.object = log.object "
      "AND heads.record = log.revision"
      " CROSS JOIN filings ON filings.object = heads.object WHERE" IN_STEP "AND " IS_DELETION,
      {step.from, step.to}, [&](const Row& row) {
        objects.insert(row.Int(0));
        owner_groups.insert(row.Int(1));
      }));
  if (objects.empty()) return "";
  return absl::Substitute(R"sql(
    DELETE FROM heads WHERE object IN ($0)
      AND object NOT IN (SELECT object FROM log WHERE revision > $2 AND object IS NOT NULL);
    DELETE FROM filings WHERE object IN ($0) AND NOT EXISTS (SELECT 1 FROM heads WHERE object = filings.object);
    DELETE FROM lexicons WHERE object IN ($0) AND NOT EXISTS (SELECT 1 FROM heads WHERE object = lexicons.object);
    DELETE FROM objects WHERE id IN ($0) AND NOT EXISTS (SELECT 1 FROM heads WHERE object = objects.id);
    DELETE FROM folders WHERE id IN ($1) AND key != '' AND NOT EXISTS (SELECT 1 FROM filings WHERE folder = folders.id);
  )sql",
                          absl::StrJoin(objects, ","), absl::StrJoin(owner_groups, ","),
                          checkpoint);
}

}  // namespace

absl::StatusOr<bool> Prune(Connection& database, absl::Time horizon, int limit) {
  const int64_t horizon_ms = absl::ToUnixMillis(horizon);
  int waits = 0;
  RETURN_IF_ERROR(database.Run(
      "DELETE FROM waits WHERE id IN (SELECT id FROM waits WHERE ended < ? LIMIT ?) RETURNING id",
      {horizon_ms, int64_t{limit}}, [&waits](const Row& /*row*/) { ++waits; }));
  ASSIGN_OR_RETURN(const Step step, NextStep(database, horizon_ms, limit));
  RETURN_IF_ERROR(DeleteRetiredDictionaries(database, step.from));
  if (step.entries == 0) return waits == limit;

  ASSIGN_OR_RETURN(const Revision checkpoint, Checkpoint(database));
  ASSIGN_OR_RETURN(const std::string delete_objects, DeleteObjectsSql(database, step, checkpoint));
  RETURN_IF_ERROR(RetireDictionaries(database, step.from, step.to));
  RETURN_IF_ERROR(Compact(database, step));
  RETURN_IF_ERROR(
      database.Run("UPDATE meta SET pruned = ?1, pruned_until = CASE WHEN pruned_until > ?2 THEN "
                   "pruned_until ELSE ?2 END",
                   {step.to, step.until}));
  if (!delete_objects.empty()) RETURN_IF_ERROR(database.RunBeforeCommit(delete_objects));
  return step.entries == limit || waits == limit;
}

}  // namespace rollcall::sql
