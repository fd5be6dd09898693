#include "services/fleet/index.h"

#include <absl/algorithm/container.h>

namespace rollcall {

void Index::Add(Key key, Object* object) {
  if (const auto several = several_.find(key); several != several_.end())
    return several->second.push_back(object);
  const auto [single, is_first] = single_.try_emplace(key, object);
  if (is_first) return;
  several_[key] = {single->second, object};
  single_.erase(single);
}

void Index::Remove(Key key, Object* object) {
  if (single_.erase(key) > 0) return;
  std::vector<Object*>& objects = several_.at(key);
  *absl::c_find(objects, object) = objects.back();
  objects.pop_back();
  if (objects.empty()) several_.erase(key);
}

absl::Span<Object* const> Index::Lookup(Key key) const {
  if (const auto single = single_.find(key); single != single_.end()) return {&single->second, 1};
  const auto several = several_.find(key);
  if (several == several_.end()) return {};
  return several->second;
}

}  // namespace rollcall
