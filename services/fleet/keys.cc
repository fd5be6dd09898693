#include "services/fleet/keys.h"

#include <absl/algorithm/container.h>
#include <absl/hash/hash.h>

namespace rollcall::keys {
namespace {

enum class KeyType {
  kUid,
  kOwnedBy,
  kOwnerNamed,
  kOfKind,
  kNamed,
  kInCluster,
  kBySecondaryKey,
  kAnnotated,
  kLabelled,
  kPoolState,
  kFreshness,
  kLinks
};

// Hashes a kind once, for reuse in all of a record's keys.
class KindHasher {
 public:
  explicit KindHasher(Kind kind) : kind_(absl::HashOf(kind.group, kind.name)) {}

  template <typename... Texts>
  Key Hash(KeyType type, const Texts&... texts) const {
    return absl::HashOf(kind_, type, absl::string_view(texts)...);
  }

 private:
  size_t kind_;
};

}  // namespace

Key Uid(absl::string_view uid) { return absl::HashOf(KeyType::kUid, uid); }
Key OwnedBy(Kind kind, absl::string_view owner_uid) {
  return KindHasher(kind).Hash(KeyType::kOwnedBy, owner_uid);
}
Key OwnerNamed(Kind kind, absl::string_view owner_name) {
  return KindHasher(kind).Hash(KeyType::kOwnerNamed, owner_name);
}
Key OfKind(Kind kind) { return KindHasher(kind).Hash(KeyType::kOfKind); }
Key Named(Kind kind, absl::string_view ns, absl::string_view name) {
  return KindHasher(kind).Hash(KeyType::kNamed, ns, name);
}
Key InCluster(Kind kind, absl::string_view ns, absl::string_view cluster) {
  return KindHasher(kind).Hash(KeyType::kInCluster, ns, cluster);
}
Key BySecondaryKey(Kind kind, absl::string_view secondary_key) {
  return KindHasher(kind).Hash(KeyType::kBySecondaryKey, secondary_key);
}
Key Annotated(Kind kind, absl::string_view key, absl::string_view value) {
  return KindHasher(kind).Hash(KeyType::kAnnotated, key, value);
}
Key Labelled(Kind kind, absl::string_view ns, absl::string_view value) {
  return KindHasher(kind).Hash(KeyType::kLabelled, ns, value);
}

Key PoolState(absl::string_view uid) { return absl::HashOf(KeyType::kPoolState, uid); }
Key Freshness() { return absl::HashOf(KeyType::kFreshness); }
Key Links() { return absl::HashOf(KeyType::kLinks); }

Key InSource(absl::string_view source, Key key) { return absl::HashOf(source, key); }

List Of(const v1::Record& record) {
  const KindHasher kind(KindOf(record));
  const std::string& ns = record.namespace_();
  List list = {kind.Hash(KeyType::kOfKind), kind.Hash(KeyType::kNamed, "", record.name())};
  if (!ns.empty()) list.push_back(kind.Hash(KeyType::kNamed, ns, record.name()));
  if (record.has_owner()) list.push_back(kind.Hash(KeyType::kOwnedBy, record.owner().uid()));
  if (record.category() == v1::Record::CATEGORY_MACHINE) {
    list.push_back(kind.Hash(KeyType::kOwnerNamed, record.owner().name()));
    if (const std::string* value = FindLabel(record, kIndexedLabel))
      list.push_back(kind.Hash(KeyType::kLabelled, ns, *value));
    for (const v1::Record::Pair& pair : record.annotations()) {
      const Key key = kind.Hash(KeyType::kAnnotated, pair.key(), pair.value());
      if (!absl::c_linear_search(list, key)) list.push_back(key);
    }
  }
  if (!record.cluster().empty())
    list.push_back(kind.Hash(KeyType::kInCluster, ns, record.cluster()));
  if (!record.alias().empty()) list.push_back(kind.Hash(KeyType::kBySecondaryKey, record.alias()));
  return list;
}

}  // namespace rollcall::keys
