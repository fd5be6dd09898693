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

Key Ask(Question question, Kind kind, absl::string_view first = "", absl::string_view second = "") {
  return absl::HashOf(question, kind.group, kind.name, first, second);
}

}  // namespace

Key Uid(absl::string_view uid) { return Ask(Question::kUid, {}, uid); }
Key OwnedBy(Kind kind, absl::string_view owner_uid) {
  return Ask(Question::kOwnedBy, kind, owner_uid);
}
Key OwnerNamed(Kind kind, absl::string_view owner_name) {
  return Ask(Question::kOwnerNamed, kind, owner_name);
}
Key OfKind(Kind kind) { return Ask(Question::kOfKind, kind); }
Key Named(Kind kind, absl::string_view ns, absl::string_view name) {
  return Ask(Question::kNamed, kind, ns, name);
}
Key InCluster(Kind kind, absl::string_view ns, absl::string_view cluster) {
  return Ask(Question::kInCluster, kind, ns, cluster);
}
Key Aliased(Kind kind, absl::string_view alias) { return Ask(Question::kAliased, kind, alias); }
Key Memory(absl::string_view uid) { return Ask(Question::kMemory, {}, uid); }
Key Sight() { return Ask(Question::kSight, {}); }

Key Within(absl::string_view source, Key key) { return absl::HashOf(source, key); }

List Of(const v1::Record& record) {
  const Kind kind = KindOf(record);
  const std::string& ns = record.namespace_();
  List list = {OfKind(kind), Named(kind, "", record.name())};
  if (!ns.empty()) list.push_back(Named(kind, ns, record.name()));
  if (record.has_owner()) list.push_back(OwnedBy(kind, record.owner().uid()));
  if (record.category() == v1::Record::CATEGORY_MACHINE)
    list.push_back(OwnerNamed(kind, record.owner().name()));
  if (!record.cluster().empty()) list.push_back(InCluster(kind, ns, record.cluster()));
  if (!record.alias().empty()) list.push_back(Aliased(kind, record.alias()));
  return list;
}

}  // namespace rollcall::keys
