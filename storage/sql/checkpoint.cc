#include "storage/sql/checkpoint.h"

#include "services/common/status_macros.h"
#include "storage/sql/entry_types.h"

namespace rollcall::sql {

absl::StatusOr<Revision> Checkpoint(Connection& database) {
  ASSIGN_OR_RETURN(const Revision from, database.QueryInt("SELECT checkpoint FROM meta"));
  ASSIGN_OR_RETURN(const Revision to, database.QueryInt("SELECT revision FROM log_end"));
  if (to <= from) return from;
  // The low bit of the inner max() says whether the object's latest delta is a deletion.
  RETURN_IF_ERROR(database.Run(
      "INSERT INTO heads (object, record, deleted)"
      " SELECT object, max(revision),"
      "   max(revision * 2 + CASE WHEN " IS_DELETION
      " THEN 1 ELSE 0 END) % 2"
      " FROM log WHERE revision > ? AND revision <= ? AND " IS_DELTA
      " GROUP BY object"
      " ON CONFLICT (object) DO UPDATE SET record = excluded.record, deleted = excluded.deleted",
      {from, to}));
  RETURN_IF_ERROR(
      database.Run(
          "UPDATE heads"
          " SET verdict = coalesce(latest.verdict, heads.verdict), judgement = latest.judgement"
          " FROM (SELECT object, max(revision) AS judgement,"
          "         max(CASE WHEN " IS_VERDICT " THEN revision END) AS verdict"
          "       FROM log WHERE revision > ? AND revision <= ?"
          "         AND type IN (" TYPE_VERDICT ", " TYPE_POOL_STATE ") GROUP BY object) AS latest"
          " WHERE heads.object = latest.object",
          {from, to}));
  RETURN_IF_ERROR(database.Run("UPDATE meta SET checkpoint = ?", {to}));
  return to;
}

}  // namespace rollcall::sql
