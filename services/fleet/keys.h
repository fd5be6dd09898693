#pragma once

#include <cstdint>

#include <absl/container/inlined_vector.h>

#include "services/fleet/records.h"

namespace rollcall {

// Stands for one question that can be put to a source, such as "what does this uid own?". The same
// keys index the objects and say who must judge again when an answer changes. They are 64-bit
// hashes, seeded anew in each process, so a collision is neither likely nor arrangeable.
using Key = uint64_t;

namespace keys {

Key Uid(absl::string_view uid);
Key OwnedBy(Kind kind, absl::string_view owner_uid);
// For machines alone. An empty name means those without an owner.
Key OwnerNamed(Kind kind, absl::string_view owner_name);
Key OfKind(Kind kind);
// An empty namespace means any.
Key Named(Kind kind, absl::string_view ns, absl::string_view name);
Key InCluster(Kind kind, absl::string_view ns, absl::string_view cluster);
Key BySecondaryKey(Kind kind, absl::string_view secondary_key);
// The pool's memory.
Key PoolState(absl::string_view uid);
// What the source can see, and how fresh that is.
Key Freshness();

// A key is about any source unless narrowed to one.
Key InSource(absl::string_view source, Key key);

// The questions whose answers include `record`, apart from Uid().
using List = absl::InlinedVector<Key, 8>;
List Of(const v1::Record& record);

}  // namespace keys
}  // namespace rollcall
