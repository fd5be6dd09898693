#pragma once

#include <compare>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <typeindex>
#include <vector>

#include "services/fleet/access_scope.h"
#include "services/fleet/source.h"

namespace rollcall {

class Providers;

// The objects of one kind in one namespace, or in all namespaces if `ns` is empty.
struct Scope {
  std::string group;
  std::string kind;
  std::string ns;
  std::string cluster;  // If set, a confirmation round need read only this cloud cluster.
  std::string subset;   // For a kind that is read on demand, which of its objects to read.

  // If set, a round need read only the object of this name.
  std::string name;
  // If set, a round need read only the objects that have this value for keys::kIndexedLabel, or
  // lack that label.
  std::string label_value;

  friend auto operator<=>(const Scope&, const Scope&) = default;
};

// Everything that one evaluation read.
struct ReadSet {
  std::vector<Key> keys;   // A change to any of these invalidates the evaluation.
  std::set<Scope> scopes;  // These must be fresh. A confirmation round lists them again.
  std::set<const Object*> unreadable;
  std::set<Scope> lost_optional;  // See View::IsReadable.

  // See View::Demand. A confirmation round reads these too, but the rule checks their freshness.
  std::set<Scope> on_demand;
  std::set<Scope> unrequested;  // Those of them that the collector has not been asked for.
  bool awaits_demand = false;   // One of them has not been read yet.

  // The pools that a cluster's rule asked View::Includes() about, each with the answer.
  std::vector<std::pair<const Object*, bool>> pools;
  // See View::NarrowConfirmation. Each is a part of one of `scopes`, for the verdict on one object.
  std::vector<std::pair<const v1::Record*, Scope>> narrowed;
};

// A rule's only access to the objects of a source. The view records every lookup, so rules need not
// declare their dependencies, and each kind that a rule uses is checked for freshness. Lists are
// sorted by namespace and name.
class View {
 public:
  using Objects = std::vector<const Object*>;

  // The parts of the caller's request that a rule may use.
  struct Caller {
    // Whether the request includes this pool, given its role.
    std::function<bool(const v1::Record& pool, absl::string_view role)> includes;
    // The requested version, for pools that do not specify their own.
    std::string version;
    // Objects in namespaces outside this scope are hidden. Null allows everything.
    const AccessScope* access = nullptr;
    // Set for a preflight check, to the version that the rollout would move to. It may be empty.
    std::optional<std::string> preflight;
  };

  View(const Source& source, absl::Time now, Caller caller);
  View(const Source& source, absl::Time now) : View(source, now, Caller()) {}

  absl::Time now() const { return now_; }

  // Records a read of an object that was not found through this view.
  const Object& Use(const Object& object);

  const Object* Find(Kind kind, absl::string_view ns, absl::string_view name);
  const Object* FindByUid(Kind kind, absl::string_view ns, absl::string_view uid);
  // For cluster-scoped kinds.
  const Object* FindBySecondaryKey(Kind kind, absl::string_view secondary_key);
  Objects AllBySecondaryKey(Kind kind, absl::string_view ns, absl::string_view secondary_key);
  Objects OwnedBy(Kind kind, const Object& owner);
  // Machines whose owner has this name, whether or not the owner exists. An empty name selects
  // machines without an owner.
  Objects WithOwnerNamed(Kind kind, absl::string_view ns, absl::string_view name);
  Objects InCluster(Kind kind, absl::string_view ns, absl::string_view cluster);
  // Only for machines.
  Objects WithAnnotation(Kind kind, absl::string_view ns, absl::string_view key,
                         absl::string_view value);
  // Only for machines, by the value of keys::kIndexedLabel.
  Objects WithIndexedLabel(Kind kind, absl::string_view ns, absl::string_view value);
  Objects All(Kind kind, absl::string_view ns);
  // The objects for which `keep` returns true. A malformed object affects the verdict only if it is
  // selected.
  Objects Where(Kind kind, absl::string_view ns, const std::function<bool(const Object&)>& keep);

  // Declares that the rule for `subject` reads nothing else of this kind and namespace, so that a
  // verdict on it alone can be confirmed without listing the rest.
  void NarrowConfirmation(const Object& subject, Scope scope) {
    reads_.narrowed.emplace_back(&subject.record(), std::move(scope));
  }

  // Returns `build(view)`, which is cached until the source changes, for work that every pool would
  // otherwise repeat. The result may point to Objects, but not into their records. The verdict
  // depends on every object of each kind that `build` has read, other than by peeking.
  template <typename Result>
  std::shared_ptr<const Result> Cached(Result (*build)(View&)) {
    return std::static_pointer_cast<const Result>(Cached(typeid(Result), [build](View& view) {
      return std::make_shared<const Result>(build(view));
    }));
  }

  // For objects that are only used in explanations. The kind is not checked for freshness, and is
  // not confirmed.
  const Object* Peek(Kind kind, absl::string_view ns, absl::string_view name);
  Objects PeekAt(Key key);
  // Any one of them that `matches`, or null.
  const Object* PeekAtAny(Key key, const std::function<bool(const Object&)>& matches);
  // The count includes objects that are hidden from the caller.
  size_t CountAll(Kind kind);

  const PoolState& PoolStateOf(const Object& pool);

  // Asks the collector for one subset of a kind that it reads on demand, and returns how far that
  // has got. The objects are then found with PeekAt().
  Freshness Demand(Kind kind, absl::string_view ns, absl::string_view subset);
  // Does not make the verdict depend on the kind.
  Freshness PeekFreshness(Kind kind, absl::string_view ns) const {
    return source_.FreshnessOf(kind, ns, now_);
  }

  // The source that has a cloud cluster's Nodes. Reads through its view are checked for freshness
  // and confirmed like any others.
  struct NodeSource {
    std::string name;           // Empty if there is none.
    View* view = nullptr;       // Null until that source has connected.
    bool required = false;      // The user named it, so a verdict cannot do without it.
    bool contradicted = false;  // The user named it, but it is evidently another cluster.
    bool restricted = false;    // A reader of the cluster may be shown only its Nodes.
  };
  // `object` is the cluster or one of its pools.
  NodeSource NodeSourceOf(const Object& object);
  // Whether `serve --link` names this source for the Nodes of some cluster.
  bool IsLinkTarget() const;

  // For evidence that a verdict can do without if it never had it. False if the kind is not
  // installed, not watched, not in the file, or has always been forbidden. A kind that is only
  // delayed, or whose permission was lost, counts as available, so the verdict waits for it.
  bool IsAvailable(Kind kind, absl::string_view ns);
  // For evidence that only explains a verdict. False for a forbidden kind, with a warning if its
  // permission was lost.
  bool IsReadable(Kind kind, absl::string_view ns);
  // The source says nothing about this kind, although the cluster may have it.
  bool IsOmitted(Kind kind) const;
  // False if the collector does not watch the kind, or the file does not have it.
  bool IsCollected(Kind kind, absl::string_view ns) const;
  // Whether an object of this kind that the source lacks is known not to exist.
  bool IsComplete(Kind kind) const;
  // False if the collector is configured to watch only some namespaces.
  bool WatchesAllNamespaces(Kind kind) const;

  // For a rule that includes other providers' pools. Evaluate() sets it.
  const Providers& providers() const { return *providers_; }
  void set_providers(const Providers& providers) { providers_ = &providers; }

  // Whether a cluster's verdict should include this pool.
  bool Includes(const Object& pool, absl::string_view role);
  // False if the objects in this namespace are hidden from the caller.
  bool MayShowNamespace(const std::string& ns) const {
    return caller_.access == nullptr || caller_.access->Allows(source_.name(), ns);
  }
  // Whether a reason may name cluster-scoped objects.
  bool MayShowClusterScoped() const { return MayShowNamespace(""); }
  // Whether the reasons about `subject` may name the pods and workloads of `cluster`, which is this
  // view or a linked one. They are in namespaces of their own, which its readers may not see.
  bool MayShowWorkloads(const View& cluster, const v1::Record& subject) const;

  const std::string& source_name() const { return source_.name(); }
  bool is_from_file() const { return !source_.IsComplete(); }
  const std::string& requested_version() const { return caller_.version; }
  const std::optional<std::string>& preflight() const { return caller_.preflight; }

 private:
  // Only the engine may reach the source and the read set.
  friend struct ViewAccess;

  // The view through which this evaluation reads `other`.
  View& ViewOf(const Source& other);
  std::shared_ptr<const void> Cached(
      std::type_index type, const std::function<std::shared_ptr<const void>(View&)>& build);
  bool IsHidden(const Object& object) const;
  void RecordRead(Kind kind, absl::string_view ns, Key key);
  Objects Lookup(Kind kind, absl::string_view ns, Key key);
  void NoteUnknownOwners(Kind kind, absl::string_view ns, absl::string_view cluster);

  const Source& source_;
  absl::Time now_;
  Caller caller_;
  const Providers* providers_ = nullptr;
  ReadSet reads_;
  std::list<View> linked_;
};

// By namespace, name and uid, as every list of a View is.
View::Objects SortedByName(View::Objects objects);

}  // namespace rollcall
