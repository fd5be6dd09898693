#include "services/providers/common/node_groups.h"

#include "services/fleet/fleet.h"

namespace rollcall::nodes {

std::optional<v1::Record> AssignGroup(v1::Record& record, const std::vector<std::string>& labels) {
  if (KindOf(record) != kNode || (record.has_owner() && record.owner().uid() != kUnknownOwner))
    return std::nullopt;
  absl::string_view name;
  for (const std::string& label : labels) {
    if (name.empty()) name = LabelOf(record, label);
  }
  if (name.empty()) return std::nullopt;

  v1::Record group;
  group.set_group(std::string(kNodeGroup.group));
  group.set_kind(std::string(kNodeGroup.name));
  group.set_name(std::string(name));
  group.set_uid(ShortName(group));
  group.set_category(v1::Record::CATEGORY_POOL);
  group.set_reader_version(kNodeGroupReaderVersion);
  v1::Record::Owner& owner = *record.mutable_owner();
  owner.set_group(group.group());
  owner.set_kind(group.kind());
  owner.set_name(group.name());
  owner.set_uid(group.uid());
  return group;
}

bool IsListedAsCloudPool(const Source& source, const v1::Record& group,
                         const std::function<bool(const Source&, const Object&)>& is_listed) {
  if (KindOf(group) != kNodeGroup) return false;
  const Links::PoolRef* ref = source.fleet().links().FindPool(source.name(), group.name());
  const Source* cloud = ref != nullptr ? source.fleet().FindSource(ref->source) : nullptr;
  const Object* pool = cloud != nullptr ? cloud->FindByUid(ref->uid) : nullptr;
  // A pool that has counted no Node only shares the group's name.
  return pool != nullptr && pool->pool_entry() != nullptr &&
         pool->pool_entry()->verdict().counts().total() > 0 && is_listed(*cloud, *pool);
}

}  // namespace rollcall::nodes
