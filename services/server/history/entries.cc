// Reads log entries for ListHistory and WatchPools.

#include <absl/algorithm/container.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "services/server/history/lookup.h"

namespace rollcall {
namespace {

using Entry = v1::HistoryEntry;

// Whether the rule for `root` might read `record`. This is an overestimate, because only an
// evaluation could give the exact set.
bool MayBeEvidence(const Providers& providers, const v1::Record& root, const v1::Record& record) {
  const auto compatible = [](const std::string& a, const std::string& b) {
    return a.empty() || b.empty() || a == b;
  };
  const auto is_shared = [&providers](const v1::Record& r) {
    const std::optional<KindInfo> kind = providers.Describe(KindOf(r));
    return kind && kind->shared;
  };
  if (IsFleetCluster(record)) return false;  // The replay makes its own.
  // The machines of a declared pool can be of any kind, and in any namespace.
  if (root.declared() && record.category() == v1::Record::CATEGORY_MACHINE) return true;
  return compatible(root.cluster(), record.cluster()) &&
         compatible(root.location(), record.location()) &&
         (compatible(root.namespace_(), record.namespace_()) || root.cluster().empty()) &&
         (providers.ProviderOf(root) == providers.ProviderOf(record) || is_shared(root) ||
          is_shared(record));
}

absl::StatusOr<Store::Page> ReadEvidence(const HistoryReader& history_reader,
                                         const std::vector<KnownObject>& roots, Revision after,
                                         int limit) {
  const std::string& source = roots[0].source;
  if (absl::c_any_of(roots, [&source](const KnownObject& root) { return root.source != source; }))
    return InvalidArgument("an export covers only one source; choose it with --source");
  ASSIGN_OR_RETURN(Store::Page page, history_reader.store.ReadSource(source, after, limit));
  std::erase_if(page.entries, [&](const LogEntry& entry) {
    return entry.record != nullptr && absl::c_none_of(roots, [&](const KnownObject& root) {
             return entry.IsDelta()
                        ? MayBeEvidence(history_reader.providers, root.record, *entry.record)
                        : entry.record->uid() == root.record.uid();
           });
  });
  return page;
}

std::string Describe(const Providers& providers, const LogEntry& entry) {
  if (!entry.record->problem().empty()) return entry.record->problem();
  const Provider* provider = providers.ProviderOf(*entry.record);
  return provider != nullptr ? provider->Describe(Object(entry.record)) : "";
}

std::string Summarize(const v1::Verdict& verdict, absl::Time evaluated_at) {
  std::string summary = v1::State_Name(verdict.state());
  if (const v1::Counts& counts = verdict.counts(); counts.desired() + counts.total() > 0) {
    absl::StrAppend(&summary, ", ", counts.up_to_date_and_ready(), "/", counts.desired(),
                    " up to date and ready");
  }
  const v1::CatchUp& catch_up = verdict.last_catch_up();
  if (verdict.has_last_catch_up() &&
      catch_up.until().seconds() == absl::ToUnixSeconds(evaluated_at)) {
    absl::StrAppend(&summary, ", caught up after ", catch_up.at_least() ? "at least " : "",
                    FormatRoundedDuration(evaluated_at - FromProto(catch_up.since())));
  }
  return summary;
}

Entry ToHistoryEntry(const Providers& providers, const LogEntry& entry) {
  Entry result;
  result.set_revision(entry.revision);
  *result.mutable_time() = ToProto(entry.observed);
  if (entry.type == LogEntry::Type::kGap) {
    result.set_type(Entry::GAP);
    result.mutable_object()->set_source(entry.source);
    *result.mutable_gap_since() = ToProto(entry.gap_since);
    result.set_summary(
        absl::StrCat("not observed for ", FormatRoundedDuration(entry.observed - entry.gap_since)));
    return result;
  }
  *result.mutable_object() = RefTo(entry.source, *entry.record);
  if (entry.IsPoolEntry()) {
    const v1::Verdict& verdict = *result.mutable_verdict() = entry.pool_entry->verdict();
    result.set_type(Entry::VERDICT);
    result.set_summary(Summarize(verdict, entry.observed));
    *result.mutable_losses() = entry.pool_entry->losses();
  } else if (entry.IsDeletion()) {
    result.set_type(Entry::DELETED);
    result.set_inferred(entry.type == LogEntry::Type::kFoundMissing);
    result.set_summary(result.inferred() ? "found to be gone" : "gone");
  } else {
    result.set_type(entry.type == LogEntry::Type::kAdded ? Entry::ADDED : Entry::CHANGED);
    result.set_summary(Describe(providers, entry));
  }
  return result;
}

}  // namespace

std::string RevisionToken(const Store& store, Revision revision) {
  return EncodeToken("log", absl::StrCat(store.epoch(), "/", revision));
}

absl::StatusOr<Revision> ParseRevisionToken(const Store& store, const std::string& token) {
  if (token.empty()) return 0;
  ASSIGN_OR_RETURN(const std::string text, DecodeToken("log", token));
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, '/');
  Revision revision = 0;
  if (parts.first != store.epoch() || !absl::SimpleAtoi(parts.second, &revision) || revision < 0) {
    return absl::OutOfRangeError("the token is from another database; start again without it");
  }
  return revision;
}

absl::StatusOr<v1::ListHistoryResponse> ListHistory(const HistoryReader& history_reader,
                                                    const v1::ListHistoryRequest& request,
                                                    const AccessScope& access) {
  const Store& store = history_reader.store;
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const Revision after, ParseRevisionToken(store, request.page_token()));
  ASSIGN_OR_RETURN(const std::vector<KnownObject> roots,
                   FindRoots(history_reader, request.target(), access));
  const absl::Time since = request.has_since() ? FromProto(request.since()) : absl::InfinitePast();
  if (request.with_evidence() && request.has_since())
    return InvalidArgument(
        "with_evidence cannot be combined with since, because earlier entries are needed to "
        "rebuild the state at that time");
  ASSIGN_OR_RETURN(const Store::Page page, request.with_evidence()
                                               ? ReadEvidence(history_reader, roots, after, size)
                                               : store.ReadHistory(roots, after, since, size));

  v1::ListHistoryResponse response;
  for (const LogEntry& entry : page.entries) {
    if (entry.record != nullptr && !access.Allows(entry.source, *entry.record)) continue;
    Entry& added = *response.add_entries() = ToHistoryEntry(history_reader.providers, entry);
    if (request.with_evidence() && entry.IsDelta())
      added.set_record(entry.record->SerializeAsString());
  }
  if (page.pruned_to > 0) *response.mutable_complete_since() = ToProto(page.pruned_until);
  response.set_resume_token(RevisionToken(store, page.read_to));
  if (page.more) response.set_next_page_token(response.resume_token());
  return response;
}

absl::StatusOr<v1::WatchPoolsResponse> ReadPoolChanges(const Store& store, const PoolFilter& filter,
                                                       Revision& cursor) {
  ASSIGN_OR_RETURN(const Store::Page page, store.ReadVerdicts(cursor, 200));
  if (page.read_to < cursor) {
    return absl::OutOfRangeError("the token is ahead of the database; start again without it");
  }
  if (cursor < page.pruned_to)
    return absl::OutOfRangeError(
        "the history after the token has been pruned; start again without it");
  v1::WatchPoolsResponse response;
  cursor = page.read_to;
  for (const LogEntry& entry : page.entries) {
    if (!entry.IsPoolEntry() && !IsPool(*entry.record)) continue;
    const v1::Verdict* verdict = entry.IsPoolEntry() ? &entry.pool_entry->verdict() : nullptr;
    if (!filter.Matches(entry.source, *entry.record, verdict)) continue;
    if (verdict == nullptr) {
      *response.add_deleted() = RefTo(entry.source, *entry.record);
    } else if (response.deleted().empty()) {
      *response.add_pools() = *verdict;
    } else {
      cursor = entry.revision - 1;  // Deletions apply last, so this belongs in the next message.
      break;
    }
  }
  response.set_resume_token(RevisionToken(store, cursor));
  return response;
}

}  // namespace rollcall
