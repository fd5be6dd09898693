#include "storage/sql/dictionary_expiry.h"

#include <vector>

#include "services/common/status_macros.h"
#include "storage/sql/dictionary.h"
#include "storage/sql/entries.h"

#define USES_CURRENT_DICTIONARY                                                                \
  " revision > ?1 AND revision <= ?2 AND packed > 0 AND (SELECT 1" RETIRED_DICTIONARY_OF_ENTRY \
  ") IS NULL"

namespace rollcall::sql {
namespace {

struct Retired {
  int64_t is_pool = 0;
  int64_t owner = 0;
  Revision last_revision = 0;
};

absl::Status RecompressEntries(Connection& database, const Retired& retired) {
  std::string dictionary;
  RETURN_IF_ERROR(database.Run(
      "SELECT dictionary FROM retired_dictionaries WHERE is_pool = ? AND owner = ? AND "
      "last_revision = ?",
      {retired.is_pool, retired.owner, retired.last_revision},
      [&](const Row& row) { dictionary = Dictionary::Deserialize(row.Bytes(0)).value_or(""); }));
  const Lz4Compressor compressor;
  std::vector<std::pair<Revision, std::string>> bodies;
  RETURN_IF_ERROR(database.Run(
      retired.is_pool != 0
          ? "SELECT log.revision, packed, body FROM survivors CROSS JOIN log ON log.revision = "
            "survivors.revision WHERE survivors.object = ?1 AND log.revision <= ?2 AND packed > 0 "
            "AND NOT " IS_DELTA
          : "SELECT log.revision, packed, body FROM filings CROSS JOIN survivors ON "
            "survivors.object = filings.object CROSS JOIN log ON log.revision = survivors.revision "
            "WHERE filings.folder = ?1 AND log.folder = ?1 AND log.revision <= ?2 AND packed > 0 "
            "AND " IS_DELTA,
      {retired.owner, retired.last_revision}, [&](const Row& row) {
        const auto length = static_cast<size_t>(row.Int(1));
        // An entry that is damaged stays so, and must not stop pruning.
        if (length > dictionary.size()) return;
        if (const auto text =
                Decompress(row.Bytes(2), absl::string_view(dictionary).substr(0, length)))
          bodies.emplace_back(row.Int(0), compressor.Compress(*text));
      }));
  for (const auto& [revision, body] : bodies) {
    RETURN_IF_ERROR(database.Run("UPDATE log SET packed = 0, body = ? WHERE revision = ?",
                                 {Blob{body}, revision}));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RetireDictionaries(Connection& database, Revision from, Revision to) {
  ASSIGN_OR_RETURN(const Revision end, database.QueryInt("SELECT max(revision) FROM log"));
  std::vector<Retired> due;
  RETURN_IF_ERROR(database.Run("SELECT DISTINCT 0, folder FROM log WHERE " IS_DELTA
                               " AND" USES_CURRENT_DICTIONARY
                               " UNION SELECT DISTINCT 1, object FROM log WHERE NOT " IS_DELTA
                               " AND" USES_CURRENT_DICTIONARY,
                               {from, to}, [&due](const Row& row) {
                                 due.push_back({row.Int(0), row.Int(1)});
                               }));
  for (const auto& [is_pool, owner, unused] : due) {
    RETURN_IF_ERROR(database.Run(
        is_pool != 0
            ? "INSERT INTO retired_dictionaries SELECT 1, object, ?2, lexicon FROM lexicons "
              "WHERE object = ?1"
            : "INSERT INTO retired_dictionaries SELECT 0, id, ?2, lexicon FROM folders "
              "WHERE id = ?1 AND lexicon IS NOT NULL",
        {owner, end}));
    RETURN_IF_ERROR(database.Run(is_pool != 0 ? "DELETE FROM lexicons WHERE object = ?"
                                              : "UPDATE folders SET lexicon = NULL WHERE id = ?",
                                 {owner}));
  }
  return absl::OkStatus();
}

absl::Status DeleteRetiredDictionaries(Connection& database, Revision pruned) {
  // Many can fall due together, and the rest wait for the next step.
  std::vector<Retired> due;
  RETURN_IF_ERROR(database.Run(
      "SELECT is_pool, owner, last_revision FROM retired_dictionaries WHERE last_revision <= ? "
      "ORDER BY last_revision LIMIT 100",
      {pruned}, [&due](const Row& row) {
        due.push_back({row.Int(0), row.Int(1), row.Int(2)});
      }));
  for (const Retired& retired : due) {
    RETURN_IF_ERROR(RecompressEntries(database, retired));
    RETURN_IF_ERROR(database.Run(
        "DELETE FROM retired_dictionaries WHERE is_pool = ? AND owner = ? AND last_revision = ?",
        {retired.is_pool, retired.owner, retired.last_revision}));
  }
  return absl::OkStatus();
}

}  // namespace rollcall::sql
