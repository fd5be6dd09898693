#include "services/fleet/source.h"

#include <algorithm>
#include <optional>

#include <absl/algorithm/container.h>
#include <absl/hash/hash.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "services/common/selector.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/fleet/fleet.h"

namespace rollcall {
namespace {

constexpr size_t kMaxRecentlyDeleted = 256;

Freshness FreshnessOfScope(const v1::ScopeCoverage& scope, absl::Time last_heard, absl::Time now) {
  Freshness freshness{.problem = scope.problem(), .as_of = last_heard};
  switch (scope.status()) {
    case v1::ScopeCoverage::WATCHING:
      freshness.as_of -= FromProto(scope.age());
      freshness.status =
          now - freshness.as_of > kStaleAfter ? Freshness::kStale : Freshness::kCurrent;
      break;
    case v1::ScopeCoverage::NOT_INSTALLED:
      freshness.status = Freshness::kNotInstalled;
      break;
    case v1::ScopeCoverage::FORBIDDEN:
      freshness.status = Freshness::kForbidden;
      break;
    case v1::ScopeCoverage::UNSUPPORTED:
      freshness.status = Freshness::kUnsupported;
      break;
    case v1::ScopeCoverage::FAILING:
      freshness.status = Freshness::kUnreachable;
      break;
    default:
      freshness.status = Freshness::kListing;
  }
  return freshness;
}

}  // namespace

bool Overlaps(const v1::Scope& scope, Kind kind, absl::string_view ns) {
  return Kind{scope.group(), scope.kind()} == kind &&
         (ns.empty() || scope.namespace_().empty() || scope.namespace_() == ns);
}

bool IsInLocations(const v1::Scope& scope, const std::string& location) {
  return scope.locations().empty() || absl::c_linear_search(scope.locations(), location);
}

bool IsUnread(const v1::Unread& unread, const v1::Record& record) {
  if (unread.cluster() != record.cluster()) return false;
  if (unread.pool().empty()) return true;
  return IsPool(record)
             ? record.category() == v1::Record::CATEGORY_POOL && unread.pool() == record.name()
             : unread.pool() == record.owner().name();
}

bool IsSourceNameCharacter(char c) {
  return absl::ascii_isalnum(c) || absl::StrContains("._-:@/", c);
}

absl::Status CheckSourceName(absl::string_view name) {
  if (!name.empty() && name.size() <= kMaxSourceNameLength &&
      absl::c_all_of(name, IsSourceNameCharacter)) {
    return absl::OkStatus();
  }
  return InvalidArgument("'", Excerpt(name, 80),
                         "' is not a valid source name; use up to 253 letters, digits and ._-:@/");
}

absl::Status CheckSourceLabels(const google::protobuf::Map<std::string, std::string>& labels) {
  // Each of the source's clusters has a copy.
  constexpr size_t kMaxLabels = 32;
  if (labels.size() > kMaxLabels)
    return InvalidArgument("a source can have at most ", kMaxLabels, " labels; remove some");
  for (const auto& [key, value] : labels) {
    if (Selector::IsValidLabel(key, value)) continue;
    return InvalidArgument("'", Excerpt(absl::StrCat(key, "=", value), 80),
                           "' is not a valid label; use letters, digits and ._-/, and a value of "
                           "up to 63 characters, like wave=canary");
  }
  return absl::OkStatus();
}

std::vector<std::string> SplitSourcePatterns(const std::string& patterns) {
  std::vector<std::string> parts(1);
  bool in_brackets = false;
  for (const char c : patterns) {
    if (c == '[' || c == ']') in_brackets = c == '[';
    if (c == ',' && !in_brackets) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  // A stray comma must not select every source.
  std::erase(parts, "");
  return parts.empty() ? std::vector{patterns} : parts;
}

bool MatchesSource(const std::string& patterns, const std::string& name) {
  if (!absl::StrContains(patterns, ',')) return MatchesGlob(patterns, name);
  return absl::c_any_of(SplitSourcePatterns(patterns),
                        [&name](const std::string& glob) { return MatchesGlob(glob, name); });
}

const std::string* Source::FindLabel(absl::string_view key) const {
  const auto found = state_.labels().find(std::string(key));
  return found == state_.labels().end() ? nullptr : &found->second;
}

bool IsListing(const v1::Coverage& coverage) {
  return !coverage.discovered() ||
         absl::c_any_of(coverage.scopes(), [](const v1::ScopeCoverage& entry) {
           return entry.status() == v1::ScopeCoverage::LISTING;
         });
}

Freshness Source::FreshnessOf(Kind kind, absl::string_view ns, absl::Time now) const {
  const v1::Coverage& coverage = state_.coverage();
  if (IsSilent(now)) return {Freshness::kSilent, "", LastHeard()};
  if (!coverage.discovered()) {
    return {coverage.problem().empty() ? Freshness::kListing : Freshness::kUnreachable,
            coverage.problem(), LastHeard()};
  }
  std::optional<Freshness> worst;
  for (const v1::ScopeCoverage& entry : coverage.scopes()) {
    if (!Overlaps(entry.scope(), kind, ns)) continue;
    Freshness freshness = FreshnessOfScope(entry, LastHeard(), now);
    if (!worst || freshness.status > worst->status) worst = std::move(freshness);
  }
  return worst.value_or(
      Freshness{IsComplete() ? Freshness::kNotWatched : Freshness::kNotInFile, "", LastHeard()});
}

std::optional<Freshness> Source::FreshnessOfSubset(Kind kind, absl::string_view ns,
                                                   absl::string_view subset, absl::Time now) const {
  const auto& entries = state_.coverage().on_demand();
  if (IsSilent(now) || entries.empty()) return FreshnessOf(kind, ns, now);
  for (const v1::ScopeCoverage& entry : entries) {
    if (Overlaps(entry.scope(), kind, ns) && entry.scope().subset() == subset)
      return FreshnessOfScope(entry, LastHeard(), now);
  }
  return std::nullopt;
}

bool Source::HasLost(Kind kind, absl::string_view ns, absl::Time now) const {
  return absl::c_any_of(state_.listed(), [&](const v1::Scope& scope) {
    return Overlaps(scope, kind, ns) &&
           FreshnessOf(kind, scope.namespace_().empty() ? ns : scope.namespace_(), now).status ==
               Freshness::kForbidden;
  });
}

bool Source::WatchesLocation(Kind kind, absl::string_view ns, const std::string& location) const {
  bool has_entry = false;
  for (const v1::ScopeCoverage& entry : state_.coverage().scopes()) {
    if (!Overlaps(entry.scope(), kind, ns)) continue;
    if (IsInLocations(entry.scope(), location)) return true;
    has_entry = true;
  }
  return !has_entry;
}

absl::Time Source::AsOf() const {
  absl::Time oldest = LastHeard();
  for (const v1::ScopeCoverage& entry : state_.coverage().scopes()) {
    oldest = std::min(oldest, FreshnessOfScope(entry, LastHeard(), LastHeard()).as_of);
  }
  return oldest;
}

size_t Source::FreshnessHash(absl::Time now) const {
  const v1::Coverage& coverage = state_.coverage();
  size_t hash = absl::HashOf(IsSilent(now), state_.gaps(), IsComplete(), coverage.discovered(),
                             coverage.problem(), state_.listed_size(), state_.refusal(),
                             fleet_.store_problem(), state_.in_gap());
  for (const std::string& location : coverage.missing_locations())
    hash = absl::HashOf(hash, location);
  for (const v1::ScopeCoverage& entry : coverage.scopes()) {
    const Freshness freshness = FreshnessOfScope(entry, LastHeard(), now);
    hash =
        absl::HashOf(hash, entry.scope().kind(), entry.scope().namespace_(),
                     entry.scope().locations_size(), freshness.status,
                     freshness.status == Freshness::kCurrent ? std::string() : freshness.problem);
    for (const v1::Unread& unread : entry.scope().unread())
      hash = absl::HashOf(hash, unread.cluster(), unread.pool(), unread.problem());
  }
  for (const v1::ScopeCoverage& entry : coverage.on_demand()) {
    hash = absl::HashOf(hash, entry.scope().namespace_(), entry.scope().subset(),
                        FreshnessOfScope(entry, LastHeard(), now).status);
  }
  return hash;
}

Object* Source::FindByUid(absl::string_view uid) const {
  const auto found = objects_.find(keys::Uid(uid));
  return found == objects_.end() ? nullptr : found->second.object.get();
}

keys::List Source::Put(std::shared_ptr<const v1::Record> record) {
  cached_results_.clear();
  keys::List after = keys::Of(*record);
  const size_t keys_hash = absl::HashOf(after, record->category());
  Entry& entry = objects_[keys::Uid(record->uid())];
  if (std::exchange(entry.keys_hash, keys_hash) == keys_hash && entry.object != nullptr) {
    entry.object->Update(std::move(record));
  } else if (UpdateCounts(*record, +1); entry.object == nullptr) {
    // Pools are never compressed: lists and filters read every pool, and would parse it again.
    KindDictionary* dictionary = nullptr;
    if (!HasStoredVerdict(*record))
      dictionary =
          &dictionaries_.try_emplace(keys::OfKind(KindOf(*record)), KindDictionary{&cache_})
               .first->second;
    entry.object = std::make_unique<Object>(std::move(record), dictionary);
    Reindex(*entry.object, {}, after);
  } else {
    UpdateCounts(entry.object->record(), -1);
    const keys::List before = keys::Of(entry.object->record());
    entry.object->Update(std::move(record));
    Reindex(*entry.object, before, after);
    after.insert(after.end(), before.begin(), before.end());
  }
  after.push_back(entry.object->uid_key());
  return after;
}

keys::List Source::Remove(const std::shared_ptr<const v1::Record>& record) {
  cached_results_.clear();
  keys::List before;
  if (Object* object = FindByUid(record->uid())) {
    UpdateCounts(object->record(), -1);
    before = keys::Of(object->record());
    Reindex(*object, before, {});
    before.push_back(object->uid_key());
    objects_.erase(before.back());
  }
  const bool is_machine = record->category() == v1::Record::CATEGORY_MACHINE ||
                          record->category() == v1::Record::CATEGORY_NODE;
  auto& deleted = is_machine ? recently_deleted_machines_ : recently_deleted_pools_;
  deleted.push_back(record);
  if (deleted.size() > kMaxRecentlyDeleted) deleted.pop_front();
  return before;
}

void Source::Reindex(Object& object, const keys::List& before, const keys::List& after) {
  for (const Key key : before) {
    if (!absl::c_linear_search(after, key)) index_.Remove(key, &object);
  }
  for (const Key key : after) {
    if (!absl::c_linear_search(before, key)) index_.Add(key, &object);
  }
}

void Source::UpdateCounts(const v1::Record& record, int change) {
  if (IsPool(record)) pool_count_ += change;
  if (record.category() == v1::Record::CATEGORY_MACHINE) machine_count_ += change;
  if (record.category() == v1::Record::CATEGORY_NODE) node_count_ += change;
}

}  // namespace rollcall
