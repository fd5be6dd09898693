#include "services/fleet/keys.h"

#include <absl/hash/hash.h>

namespace rollcall::keys {
namespace {

enum class Question {
  kUid,
  kOwnedBy,
  kOwnerNamed,
  kOfKind,
  kNamed,
  kInCluster,
  kAliased,
  kMemory,
  kSight
};

// Each record is the answer to several questions about its kind, which is hashed once for all.
class About {
 public:
  explicit About(Kind kind) : kind_(absl::HashOf(kind.group, kind.name)) {}

  template <typename... Texts>
  Key Ask(Question question, const Texts&... texts) const {
    return absl::HashOf(kind_, question, absl::string_view(texts)...);
  }

 private:
  size_t kind_;
};

}  // namespace

Key Uid(absl::string_view uid) { return absl::HashOf(Question::kUid, uid); }
Key OwnedBy(Kind kind, absl::string_view owner_uid) {
  return About(kind).Ask(Question::kOwnedBy, owner_uid);
}
Key OwnerNamed(Kind kind, absl::string_view owner_name) {
  return About(kind).Ask(Question::kOwnerNamed, owner_name);
}
Key OfKind(Kind kind) { return About(kind).Ask(Question::kOfKind); }
Key Named(Kind kind, absl::string_view ns, absl::string_view name) {
  return About(kind).Ask(Question::kNamed, ns, name);
}
Key InCluster(Kind kind, absl::string_view ns, absl::string_view cluster) {
  return About(kind).Ask(Question::kInCluster, ns, cluster);
}
Key Aliased(Kind kind, absl::string_view alias) {
  return About(kind).Ask(Question::kAliased, alias);
}
Key Memory(absl::string_view uid) { return absl::HashOf(Question::kMemory, uid); }
Key Sight() { return absl::HashOf(Question::kSight); }

Key Within(absl::string_view source, Key key) { return absl::HashOf(source, key); }

List Of(const v1::Record& record) {
  const About kind(KindOf(record));
  const std::string& ns = record.namespace_();
  List list = {kind.Ask(Question::kOfKind), kind.Ask(Question::kNamed, "", record.name())};
  if (!ns.empty()) list.push_back(kind.Ask(Question::kNamed, ns, record.name()));
  if (record.has_owner()) list.push_back(kind.Ask(Question::kOwnedBy, record.owner().uid()));
  if (record.category() == v1::Record::CATEGORY_MACHINE)
    list.push_back(kind.Ask(Question::kOwnerNamed, record.owner().name()));
  if (!record.cluster().empty())
    list.push_back(kind.Ask(Question::kInCluster, ns, record.cluster()));
  if (!record.alias().empty()) list.push_back(kind.Ask(Question::kAliased, record.alias()));
  return list;
}

}  // namespace rollcall::keys
