#pragma once

#include <compare>
#include <functional>
#include <list>
#include <set>
#include <string>
#include <vector>

#include "services/fleet/access_scope.h"
#include "services/fleet/source.h"

namespace rollcall {

// The objects of one kind, in one namespace or (if it is empty) in all.
struct Scope {
  std::string group;
  std::string kind;
  std::string ns;

  friend auto operator<=>(const Scope&, const Scope&) = default;
};

// What a judgement looked at.
struct ReadSet {
  std::vector<Key> keys;   // It must be made again when one of these changes.
  std::set<Scope> scopes;  // These must be fresh, and are what a confirmation round reads.
  std::set<const Object*> unreadable;
};

// A rule's only way to the objects of a source. It notes every question asked, so no rule has to
// declare what it depends on, and none can use a kind without that kind being checked for
// freshness. Lists come sorted by namespace and name.
class View {
 public:
  using Objects = std::vector<const Object*>;

  // The little that a rule may know of its caller.
  struct Caller {
    // Whether a pool of this role is of interest.
    std::function<bool(const v1::Record& pool, absl::string_view role)> includes;
    // For a pool that asks for no version of its own.
    std::string version;
    // Namespaces outside it hold nothing. Null means everything.
    const AccessScope* access = nullptr;
  };

  View(const Source& source, absl::Time now, Caller caller);
  View(const Source& source, absl::Time now) : View(source, now, Caller()) {}

  const Source& source() const { return source_; }
  absl::Time now() const { return now_; }
  const ReadSet& reads() const { return reads_; }

  // Notes the use of an object that was found without this view.
  const Object& Use(const Object& object);

  const Object* Find(Kind kind, absl::string_view ns, absl::string_view name);
  const Object* FindByUid(Kind kind, absl::string_view ns, absl::string_view uid);
  // For kinds without namespaces.
  const Object* FindBySecondaryKey(Kind kind, absl::string_view secondary_key);
  Objects AllBySecondaryKey(Kind kind, absl::string_view ns, absl::string_view secondary_key);
  Objects OwnedBy(Kind kind, const Object& owner);
  // Machines by their owner's name, whether or not it exists; with an empty name, those with none.
  Objects WithOwnerNamed(Kind kind, absl::string_view ns, absl::string_view name);
  Objects InCluster(Kind kind, absl::string_view ns, absl::string_view cluster);
  Objects All(Kind kind, absl::string_view ns);
  // Those that `keep` takes. One that is malformed matters only if it is among them.
  Objects Where(Kind kind, absl::string_view ns, const std::function<bool(const Object&)>& keep);

  // For what is only shown to people: the kind need not be fresh, and is not confirmed.
  const Object* Peek(Kind kind, absl::string_view ns, absl::string_view name);
  Objects PeekAt(Key key);
  // With those that the caller may not see.
  size_t CountAll(Kind kind);

  const PoolState& PoolStateOf(const Object& pool);

  // The source that the service has been told watches this cluster's Nodes. What is read through
  // its view is checked and confirmed like the rest.
  struct Link {
    std::string source;    // Empty if there is none.
    View* view = nullptr;  // Null until that source has connected.
  };
  Link LinkOf(const Object& cluster);
  const std::list<View>& linked() const { return linked_; }

  // For evidence that a rule can do without. False if the kind is forbidden, not installed, not
  // watched or not in the file; a kind that is merely late is on offer, and is waited for.
  bool IsAvailable(Kind kind, absl::string_view ns) const;
  bool MissingFromFile(Kind kind) const;
  // See Source::IsComplete.
  bool IsComplete() const { return source_.IsComplete(); }
  // False if the collector has been told to watch some namespaces only.
  bool WatchesAllNamespaces(Kind kind) const;

  // Whether some provider counts this Node in one of its pools. The providers answer, through the
  // function that the evaluator sets.
  using OwnsNode = std::function<bool(View& view, const Object& node)>;
  void set_owns_node(OwnsNode owns_node) { owns_node_ = std::move(owns_node); }
  bool IsOwnedByAnotherProvider(const Object& node) {
    return owns_node_ && owns_node_(*this, node);
  }

  // Whether a cluster's verdict should take in this pool.
  bool Includes(const Object& pool, absl::string_view role) const {
    return !caller_.includes || caller_.includes(pool.record(), role);
  }
  // Whether an explanation may name objects that are in no namespace.
  bool MayExplainCluster() const {
    return caller_.access == nullptr || caller_.access->AllowsAllOf(source_.name());
  }
  const std::string& version_asked_for() const { return caller_.version; }

 private:
  bool IsHidden(const Object& object) const;
  void RecordRead(Kind kind, absl::string_view ns, Key key);
  Objects Lookup(Kind kind, absl::string_view ns, Key key);

  const Source& source_;
  absl::Time now_;
  Caller caller_;
  OwnsNode owns_node_;
  ReadSet reads_;
  std::list<View> linked_;
};

}  // namespace rollcall
