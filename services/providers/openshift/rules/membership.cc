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

const Object* Membership::PoolOf(const Object& node) const {
  if (LabelOf(node.record(), "kubernetes.io/os") == "windows") return nullptr;
  const Object* master = nullptr;
  const Object* worker = nullptr;
  View::Objects custom;
  for (const auto& [pool, selector] : pools_) {
    if (!LabelsMatch(node.record(), selector)) continue;
    if ((*pool)->name() == "master") {
      master = pool;
    } else if ((*pool)->name() == "worker") {
      worker = pool;
    } else {
      custom.push_back(pool);
    }
  }
  if (custom.size() > 1) return nullptr;
  if (master != nullptr) return master;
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
