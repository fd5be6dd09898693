#include "services/fleet/view.h"

#include <algorithm>

#include "services/fleet/fleet.h"

namespace rollcall {
namespace {

bool IsUnreadable(const v1::Record& record) {
  return !record.problem().empty() || record.format() > kRecordFormat;
}

}  // namespace

View::Objects SortedByName(View::Objects objects) {
  std::sort(objects.begin(), objects.end(), [](const Object* a, const Object* b) {
    const v1::Record& first = a->record();
    const v1::Record& second = b->record();
    if (first.namespace_() != second.namespace_()) return first.namespace_() < second.namespace_();
    const int order = first.name().compare(second.name());
    return order != 0 ? order < 0 : first.uid() < second.uid();
  });
  return objects;
}

View::View(const Source& source, absl::Time now, Caller caller)
    : source_(source), now_(now), caller_(std::move(caller)) {
  reads_.keys.push_back(keys::InSource(source_.name(), keys::Freshness()));
}

// Cluster-scoped objects are never hidden, because rules need a machine's Node for every caller.
bool View::IsHidden(const Object& object) const {
  return caller_.access != nullptr && !object->namespace_().empty() &&
         !caller_.access->Allows(source_.name(), object.record());
}

void View::RecordRead(Kind kind, absl::string_view ns, Key key) {
  reads_.keys.push_back(keys::InSource(source_.name(), key));
  // Most lookups repeat a scope, so search before allocating strings.
  const bool recorded =
      std::any_of(reads_.scopes.begin(), reads_.scopes.end(), [&](const Scope& s) {
        return Kind{s.group, s.kind} == kind && s.ns == ns;
      });
  if (!recorded)
    reads_.scopes.insert({std::string(kind.group), std::string(kind.name), std::string(ns)});
}

View::Objects View::Lookup(Kind kind, absl::string_view ns, Key key) {
  RecordRead(kind, ns, key);
  Objects objects;
  for (const Object* object : source_.Lookup(key)) {
    if (!ns.empty() && !(*object)->namespace_().empty() && (*object)->namespace_() != ns) continue;
    if (IsHidden(*object)) continue;
    objects.push_back(object);
    if (IsUnreadable(object->record())) reads_.unreadable.insert(object);
  }
  return SortedByName(std::move(objects));
}

const Object& View::Use(const Object& object) {
  RecordRead(KindOf(object.record()), object->namespace_(), object.uid_key());
  if (IsUnreadable(object.record())) reads_.unreadable.insert(&object);
  return object;
}

const Object* View::Find(Kind kind, absl::string_view ns, absl::string_view name) {
  const Objects found = Lookup(kind, ns, keys::Named(kind, ns, name));
  return found.empty() ? nullptr : found.front();
}

const Object* View::FindByUid(Kind kind, absl::string_view ns, absl::string_view uid) {
  RecordRead(kind, ns, keys::Uid(uid));
  const Object* object = source_.FindByUid(uid);
  return object != nullptr && KindOf(object->record()) == kind && !IsHidden(*object) ? &Use(*object)
                                                                                     : nullptr;
}

const Object* View::FindBySecondaryKey(Kind kind, absl::string_view secondary_key) {
  const Objects found = Lookup(kind, "", keys::BySecondaryKey(kind, secondary_key));
  return found.empty() ? nullptr : found.front();
}

View::Objects View::AllBySecondaryKey(Kind kind, absl::string_view ns,
                                      absl::string_view secondary_key) {
  return Lookup(kind, ns, keys::BySecondaryKey(kind, secondary_key));
}

// An object whose owner cannot be read may belong to any owner in its cluster.
void View::NoteUnknownOwners(Kind kind, absl::string_view ns, absl::string_view cluster) {
  const Key key = keys::OwnedBy(kind, kUnknownOwner);
  reads_.keys.push_back(keys::InSource(source_.name(), key));
  for (const Object* object : source_.Lookup(key)) {
    const v1::Record& record = object->record();
    if (record.namespace_() == ns && !IsHidden(*object) &&
        (cluster.empty() || record.cluster().empty() || record.cluster() == cluster))
      reads_.unreadable.insert(object);
  }
}

View::Objects View::OwnedBy(Kind kind, const Object& owner) {
  NoteUnknownOwners(kind, owner->namespace_(), owner->cluster());
  return Lookup(kind, owner->namespace_(), keys::OwnedBy(kind, owner->uid()));
}

View::Objects View::WithOwnerNamed(Kind kind, absl::string_view ns, absl::string_view name) {
  if (!name.empty()) NoteUnknownOwners(kind, ns, "");
  return Lookup(kind, ns, keys::OwnerNamed(kind, name));
}

View::Objects View::InCluster(Kind kind, absl::string_view ns, absl::string_view cluster) {
  return Lookup(kind, ns, keys::InCluster(kind, ns, cluster));
}

View::Objects View::WithAnnotation(Kind kind, absl::string_view ns, absl::string_view key,
                                   absl::string_view value) {
  return Lookup(kind, ns, keys::Annotated(kind, key, value));
}

View::Objects View::WithIndexedLabel(Kind kind, absl::string_view ns, absl::string_view value) {
  return Lookup(kind, ns, keys::Labelled(kind, ns, value));
}

View::Objects View::All(Kind kind, absl::string_view ns) {
  return Lookup(kind, ns, keys::OfKind(kind));
}

View::Objects View::Where(Kind kind, absl::string_view ns,
                          const std::function<bool(const Object&)>& keep) {
  RecordRead(kind, ns, keys::OfKind(kind));
  Objects objects;
  for (const Object* object : source_.Lookup(keys::OfKind(kind))) {
    if ((!ns.empty() && (*object)->namespace_() != ns) || IsHidden(*object) || !keep(*object))
      continue;
    objects.push_back(object);
    if (IsUnreadable(object->record())) reads_.unreadable.insert(object);
  }
  return SortedByName(std::move(objects));
}

std::shared_ptr<const void> View::Cached(
    std::type_index type, const std::function<std::shared_ptr<const void>(View&)>& build) {
  struct Entry {
    std::shared_ptr<const void> result;
    ReadSet reads;
  };
  // A caller who sees only part of the source cannot share a result.
  const bool is_shared = caller_.access == nullptr || caller_.access->AllowsAllOf(source_.name());
  std::shared_ptr<const void> unshared;
  std::shared_ptr<const void>& slot = is_shared ? source_.cached_results()[type] : unshared;
  if (slot == nullptr) {
    View view(source_, now_, {.access = caller_.access});
    std::shared_ptr<const void> result = build(view);
    view.reads_.keys = {};
    slot = std::make_shared<const Entry>(Entry{std::move(result), std::move(view.reads_)});
  }
  const Entry& entry = *static_cast<const Entry*>(slot.get());
  for (const Scope& scope : entry.reads.scopes)
    reads_.keys.push_back(keys::InSource(source_.name(), keys::OfKind({scope.group, scope.kind})));
  reads_.scopes.insert(entry.reads.scopes.begin(), entry.reads.scopes.end());
  reads_.unreadable.insert(entry.reads.unreadable.begin(), entry.reads.unreadable.end());
  reads_.lost_optional.insert(entry.reads.lost_optional.begin(), entry.reads.lost_optional.end());
  return entry.result;
}

const Object* View::Peek(Kind kind, absl::string_view ns, absl::string_view name) {
  const Objects found = PeekAt(keys::Named(kind, ns, name));
  return found.empty() ? nullptr : found.front();
}

View::Objects View::PeekAt(Key key) {
  reads_.keys.push_back(keys::InSource(source_.name(), key));
  const auto found = source_.Lookup(key);
  Objects objects(found.begin(), found.end());
  std::erase_if(objects, [this](const Object* object) { return IsHidden(*object); });
  return SortedByName(std::move(objects));
}

const Object* View::PeekAtAny(Key key, const std::function<bool(const Object&)>& matches) {
  reads_.keys.push_back(keys::InSource(source_.name(), key));
  for (const Object* object : source_.Lookup(key)) {
    if (!IsHidden(*object) && matches(*object)) return object;
  }
  return nullptr;
}

size_t View::CountAll(Kind kind) {
  reads_.keys.push_back(keys::InSource(source_.name(), keys::OfKind(kind)));
  return source_.Lookup(keys::OfKind(kind)).size();
}

const PoolState& View::PoolStateOf(const Object& pool) {
  reads_.keys.push_back(keys::InSource(source_.name(), keys::PoolState(pool->uid())));
  return pool.pool_entry() ? pool.pool_entry()->memory() : PoolState::default_instance();
}

Freshness View::Demand(Kind kind, absl::string_view ns, absl::string_view subset) {
  const std::optional<Freshness> freshness = source_.FreshnessOfSubset(kind, ns, subset, now_);
  if (source_.state().coverage().on_demand().empty()) return freshness.value_or(Freshness());
  const Scope scope{.group = std::string(kind.group),
                    .kind = std::string(kind.name),
                    .ns = std::string(ns),
                    .subset = std::string(subset)};
  reads_.on_demand.insert(scope);
  if (!freshness) reads_.unrequested.insert(scope);
  Freshness result = freshness.value_or(Freshness{.status = Freshness::kListing});
  // The empty subset is read without being asked for, and only explains a verdict.
  reads_.awaits_demand |= result.status == Freshness::kListing && !subset.empty();
  return result;
}

bool View::MayShowWorkloads(const View& cluster, const v1::Record& subject) const {
  if (caller_.access != nullptr) return caller_.access->AllowsAllOf(cluster.source_name());
  // A stored verdict is shown to everyone who may read its subject.
  return !source_.fleet().links().policy().needs_permission ||
         (&cluster == this && subject.namespace_().empty());
}

View::NodeSource View::NodeSourceOf(const Object& object) {
  reads_.keys.push_back(keys::Links());
  const Links& links = source_.fleet().links();
  const Link* link = links.Find(CloudCluster::Of(source_.name(), object.record()));
  if (link == nullptr) return {};
  NodeSource result{.name = link->nodes_source,
                    .required = link->status == Link::kManual || links.policy().direct.has_value(),
                    .contradicted = link->status == Link::kContradicted,
                    .restricted = links.policy().needs_permission};
  reads_.keys.push_back(keys::InSource(result.name, keys::Freshness()));
  const Source* other = source_.fleet().FindSource(result.name);
  if (other == nullptr || result.contradicted) return result;
  result.view = &ViewOf(*other);
  return result;
}

View& View::ViewOf(const Source& other) {
  if (&other == &source_) return *this;
  const auto known =
      std::ranges::find_if(linked_, [&other](const View& view) { return &view.source_ == &other; });
  if (known != linked_.end()) return *known;
  View& added = linked_.emplace_back(other, now_, Caller{.preflight = caller_.preflight});
  added.providers_ = providers_;
  return added;
}

bool View::Includes(const Object& pool, absl::string_view role) {
  return reads_.pools
      .emplace_back(&pool, !caller_.includes || caller_.includes(pool.record(), role))
      .second;
}

bool View::IsLinkTarget() const {
  return std::ranges::any_of(source_.fleet().links().policy().manual,
                             [this](const auto& link) { return link.second == source_.name(); });
}

bool View::IsAvailable(Kind kind, absl::string_view ns) {
  switch (source_.FreshnessOf(kind, ns, now_).status) {
    case Freshness::kNotInstalled:
      RecordRead(kind, ns, keys::OfKind(kind));  // So that its absence is confirmed.
      return false;
    case Freshness::kNotInFile:
    case Freshness::kNotWatched:
      return false;
    case Freshness::kForbidden:
      return source_.HasLost(kind, ns, now_);
    default:
      return true;
  }
}

bool View::IsReadable(Kind kind, absl::string_view ns) {
  if (source_.HasLost(kind, ns, now_))
    reads_.lost_optional.insert({std::string(kind.group), std::string(kind.name), std::string(ns)});
  switch (source_.FreshnessOf(kind, ns, now_).status) {
    case Freshness::kNotInstalled:
    case Freshness::kNotInFile:
    case Freshness::kNotWatched:
    case Freshness::kForbidden:
      return false;
    default:
      return true;
  }
}

bool View::IsOmitted(Kind kind) const {
  return source_.FreshnessOf(kind, "", now_).status == Freshness::kNotInFile;
}

bool View::IsComplete(Kind kind) const { return source_.IsComplete() && IsCollected(kind, ""); }

bool View::IsCollected(Kind kind, absl::string_view ns) const {
  const Freshness::Status status = source_.FreshnessOf(kind, ns, now_).status;
  return status != Freshness::kNotInFile && status != Freshness::kNotWatched;
}

bool View::WatchesAllNamespaces(Kind kind) const {
  const auto& scopes = source_.state().coverage().scopes();
  return std::none_of(scopes.begin(), scopes.end(), [kind](const v1::ScopeCoverage& entry) {
    const v1::Scope& scope = entry.scope();
    return Kind{scope.group(), scope.kind()} == kind && !scope.namespace_().empty();
  });
}

}  // namespace rollcall
