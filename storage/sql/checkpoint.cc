#include "storage/sql/checkpoint.h"

#include "services/common/status_macros.h"

namespace rollcall::sql {

absl::StatusOr<Revision> Checkpoint(Connection& database) {
  ASSIGN_OR_RETURN(const Revision from, database.Number("SELECT checkpoint FROM meta"));
  ASSIGN_OR_RETURN(const Revision to, database.Number("SELECT revision FROM log_end"));
  if (to <= from) return from;
  // Types 1 to 4 are records, of which 3 and 4 are deletions; 5 is a verdict and 6 a memory.
  RETURN_IF_ERROR(database.Run(R"sql(
    INSERT INTO heads (object, record, deleted)
      SELECT object, max(revision), max(revision * 2 + CASE WHEN type >= 3 THEN 1 ELSE 0 END) % 2
      FROM log WHERE revision > ? AND revision <= ? AND type <= 4 GROUP BY object
      ON CONFLICT (object) DO UPDATE SET record = excluded.record, deleted = excluded.deleted
  )sql",
                               {from, to}));
  RETURN_IF_ERROR(database.Run(R"sql(
    UPDATE heads SET verdict = coalesce(latest.verdict, heads.verdict), judgement = latest.judgement
      FROM (SELECT object, max(revision) AS judgement, max(CASE WHEN type = 5 THEN revision END) AS verdict
            FROM log WHERE revision > ? AND revision <= ? AND type IN (5, 6) GROUP BY object) AS latest
      WHERE heads.object = latest.object
  )sql",
                               {from, to}));
  RETURN_IF_ERROR(database.Run("UPDATE meta SET checkpoint = ?", {to}));
  return to;
}

}  // namespace rollcall::sql
