#pragma once

#include <cstdint>

#include <absl/container/inlined_vector.h>

#include "services/fleet/records.h"

namespace rollcall {

// The hash of one lookup in a source, such as "the Machines owned by this uid". Keys both index the
// objects and identify what must be re-evaluated when a lookup's result changes. The hash has 64
// bits and a per-process seed, so collisions are unlikely and cannot be crafted.
using Key = uint64_t;

namespace keys {

Key Uid(absl::string_view uid);
Key OwnedBy(Kind kind, absl::string_view owner_uid);
// Only machines are indexed by this key. An empty name selects machines without an owner.
Key OwnerNamed(Kind kind, absl::string_view owner_name);
Key OfKind(Kind kind);
// An empty `ns` matches any namespace.
Key Named(Kind kind, absl::string_view ns, absl::string_view name);
Key InCluster(Kind kind, absl::string_view ns, absl::string_view cluster);
Key BySecondaryKey(Kind kind, absl::string_view secondary_key);
// Only machines are indexed by this key.
Key Annotated(Kind kind, absl::string_view key, absl::string_view value);
// The one label that machines are indexed by, since each costs memory for every machine.
inline constexpr absl::string_view kIndexedLabel = "cluster.x-k8s.io/deployment-name";
Key Labelled(Kind kind, absl::string_view ns, absl::string_view value);
// The PoolState of the pool with this uid.
Key PoolState(absl::string_view uid);
// A source's coverage and freshness.
Key Freshness();
// The links between cloud clusters and the sources of their Nodes.
Key Links();

// Restricts `key` to one source. An unqualified key applies to every source.
Key InSource(absl::string_view source, Key key);

// The keys under which `record` is indexed, except Uid().
using List = absl::InlinedVector<Key, 10>;
List Of(const v1::Record& record);

}  // namespace keys
}  // namespace rollcall
