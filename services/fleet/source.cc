#include "services/fleet/source.h"

#include <algorithm>
#include <optional>

#include <absl/algorithm/container.h>
#include <absl/hash/hash.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall {
namespace {

constexpr size_t kMostDeparted = 256;

Sight SightOfScope(const v1::ScopeCoverage& scope, absl::Time heard, absl::Time now) {
  Sight sight{.problem = scope.problem(), .as_of = heard};
  switch (scope.status()) {
    case v1::ScopeCoverage::WATCHING:
      sight.as_of -= FromProto(scope.age());
      sight.status = now - sight.as_of > kStaleAfter ? Sight::kStale : Sight::kCurrent;
      break;
    case v1::ScopeCoverage::NOT_INSTALLED:
      sight.status = Sight::kNotInstalled;
      break;
    case v1::ScopeCoverage::FORBIDDEN:
      sight.status = Sight::kForbidden;
      break;
    case v1::ScopeCoverage::UNSUPPORTED:
      sight.status = Sight::kUnsupported;
      break;
    case v1::ScopeCoverage::FAILING:
      sight.status = Sight::kUnreachable;
      break;
    default:
      sight.status = Sight::kListing;
  }
  return sight;
}

}  // namespace

bool IsSourceNameCharacter(char c) {
  return absl::ascii_isalnum(c) || absl::StrContains("._-:@/", c);
}

absl::Status CheckSourceName(absl::string_view name) {
  if (!name.empty() && name.size() <= kLongestSourceName &&
      absl::c_all_of(name, IsSourceNameCharacter)) {
    return absl::OkStatus();
  }
  return Invalid("'", Excerpt(name, 80),
                 "' cannot name a source; use up to 253 letters, digits and ._-:@/");
}

bool IsListing(const v1::Coverage& coverage) {
  return !coverage.discovered() ||
         absl::c_any_of(coverage.scopes(), [](const v1::ScopeCoverage& entry) {
           return entry.status() == v1::ScopeCoverage::LISTING;
         });
}

Sight Source::SightOf(Kind kind, absl::string_view ns, absl::Time now) const {
  const v1::Coverage& coverage = state_.coverage();
  if (IsSilent(now)) return {Sight::kSilent, "", LastHeard()};
  if (!coverage.discovered()) {
    return {coverage.problem().empty() ? Sight::kListing : Sight::kUnreachable, coverage.problem(),
            LastHeard()};
  }
  std::optional<Sight> worst;
  for (const v1::ScopeCoverage& entry : coverage.scopes()) {
    const v1::Scope& scope = entry.scope();
    if (Kind{scope.group(), scope.kind()} != kind) continue;
    if (!ns.empty() && !scope.namespace_().empty() && scope.namespace_() != ns) continue;
    Sight sight = SightOfScope(entry, LastHeard(), now);
    if (!worst || sight.status > worst->status) worst = std::move(sight);
  }
  return worst.value_or(
      Sight{state_.recorded() ? Sight::kNotInFile : Sight::kNotWatched, "", LastHeard()});
}

absl::Time Source::AsOf() const {
  absl::Time oldest = LastHeard();
  for (const v1::ScopeCoverage& entry : state_.coverage().scopes()) {
    oldest = std::min(oldest, SightOfScope(entry, LastHeard(), LastHeard()).as_of);
  }
  return oldest;
}

size_t Source::SightFingerprint(absl::Time now) const {
  const v1::Coverage& coverage = state_.coverage();
  size_t hash = absl::HashOf(IsSilent(now), state_.gaps(), state_.recorded(), coverage.discovered(),
                             coverage.problem());
  for (const std::string& location : coverage.missing_locations())
    hash = absl::HashOf(hash, location);
  for (const v1::ScopeCoverage& entry : coverage.scopes()) {
    const Sight sight = SightOfScope(entry, LastHeard(), now);
    hash = absl::HashOf(hash, entry.scope().kind(), entry.scope().namespace_(), sight.status,
                        sight.status == Sight::kCurrent ? std::string() : sight.problem);
  }
  return hash;
}

Object* Source::FindByUid(absl::string_view uid) const {
  const auto found = objects_.find(keys::Uid(uid));
  return found == objects_.end() ? nullptr : found->second.object.get();
}

keys::List Source::Put(std::shared_ptr<const v1::Record> record) {
  keys::List after = keys::Of(*record);
  const size_t filed_as = absl::HashOf(after, record->category());
  Entry& entry = objects_[keys::Uid(record->uid())];
  if (std::exchange(entry.filed_as, filed_as) == filed_as && entry.object != nullptr) {
    entry.object->Update(std::move(record));
  } else if (Tally(*record, +1); entry.object == nullptr) {
    // Lists and filters read every pool, so to pack one would save nothing for long.
    Drawer* drawer = nullptr;
    if (!IsPool(*record))
      drawer = &drawers_.try_emplace(keys::OfKind(KindOf(*record)), Drawer{&desk_}).first->second;
    entry.object = std::make_unique<Object>(std::move(record), drawer);
    Reindex(*entry.object, {}, after);
  } else {
    Tally(entry.object->record(), -1);
    const keys::List before = keys::Of(entry.object->record());
    entry.object->Update(std::move(record));
    Reindex(*entry.object, before, after);
    after.insert(after.end(), before.begin(), before.end());
  }
  after.push_back(entry.object->uid_key());
  return after;
}

keys::List Source::Remove(const std::shared_ptr<const v1::Record>& record) {
  keys::List before;
  if (Object* object = FindByUid(record->uid())) {
    Tally(object->record(), -1);
    before = keys::Of(object->record());
    Reindex(*object, before, {});
    before.push_back(object->uid_key());
    objects_.erase(before.back());
  }
  const bool is_machine = record->category() == v1::Record::CATEGORY_MACHINE ||
                          record->category() == v1::Record::CATEGORY_NODE;
  auto& departed = is_machine ? departed_machines_ : departed_pools_;
  departed.push_back(record);
  if (departed.size() > kMostDeparted) departed.pop_front();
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

void Source::Tally(const v1::Record& record, int change) {
  if (IsPool(record)) pool_count_ += change;
  if (record.category() == v1::Record::CATEGORY_MACHINE) machine_count_ += change;
}

}  // namespace rollcall
