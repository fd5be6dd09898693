#include "services/fleet/index.h"

#include <absl/algorithm/container.h>

namespace rollcall {

void Index::Add(Key key, Object* object) {
  if (const auto multiple = multiple_.find(key); multiple != multiple_.end())
    return multiple->second.push_back(object);
  const auto [single, is_first] = single_.try_emplace(key, object);
  if (is_first) return;
  multiple_[key] = {single->second, object};
  single_.erase(single);
}

void Index::Remove(Key key, Object* object) {
  if (single_.erase(key) > 0) return;
  std::vector<Object*>& objects = multiple_.at(key);
  *absl::c_find(objects, object) = objects.back();
  objects.pop_back();
  if (objects.empty()) multiple_.erase(key);
}

absl::Span<Object* const> Index::Lookup(Key key) const {
  if (const auto single = single_.find(key); single != single_.end()) return {&single->second, 1};
  const auto multiple = multiple_.find(key);
  if (multiple == multiple_.end()) return {};
  return multiple->second;
}

}  // namespace rollcall
