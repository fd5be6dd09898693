// Assigns Nodes to MachineConfigPools. Most Nodes match the worker pool's selector as well as their
// own pool's.

#include "services/providers/openshift/rules/rules.h"

namespace rollcall::openshift {

Membership::Membership(const View::Objects& pools) {
  for (const Object* pool : pools) {
    const std::string& text = pool->As<ConfigPool>().node_selector();
    absl::StatusOr<Selector> selector = Selector::Parse(text);
    if (!text.empty() && selector.ok()) pools_.emplace_back(pool, *std::move(selector));
  }
}

View::Objects Membership::CustomPoolsOf(const Object& node) const {
  View::Objects custom;
  if (LabelOf(node.record(), "kubernetes.io/os") == "windows") return custom;
  for (const auto& [pool, selector] : pools_) {
    if ((*pool)->name() != "master" && (*pool)->name() != "worker" &&
        LabelsMatch(node.record(), selector))
      custom.push_back(pool);
  }
  return custom;
}

const Object* Membership::PoolOf(const Object& node) const {
  const View::Objects custom = CustomPoolsOf(node);
  if (custom.size() > 1 || LabelOf(node.record(), "kubernetes.io/os") == "windows") return nullptr;
  const Object* worker = nullptr;
  for (const auto& [pool, selector] : pools_) {
    if ((*pool)->name() == "master" && LabelsMatch(node.record(), selector)) return pool;
    if ((*pool)->name() == "worker" && LabelsMatch(node.record(), selector)) worker = pool;
  }
  return custom.empty() ? worker : custom[0];
}

// A Node that has not started its update is also Done, with equal current and desired configs, so
// both are compared with the target.
bool IsOnTarget(const Object& node, const Object& pool) {
  const auto annotation = [&node](absl::string_view key) {
    return AnnotationOf(node.record(), key);
  };
  const std::string& target = pool.As<ConfigPool>().target();
  return annotation(kCurrentConfig) == target && annotation(kDesiredConfig) == target &&
         annotation(kConfigState) == "Done" &&
         annotation(kCurrentImage) == annotation(kDesiredImage);
}

}  // namespace rollcall::openshift
