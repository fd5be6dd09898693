#include "services/fleet/index.h"

#include <absl/algorithm/container.h>

namespace rollcall {

namespace {

constexpr size_t kMaxLinearSearch = 2048;

}  // namespace

void Index::Add(Key key, Object* object) {
  if (const auto multiple = multiple_.find(key); multiple != multiple_.end()) {
    if (const auto positions = positions_.find(key); positions != positions_.end())
      positions->second[object] = multiple->second.size();
    // Most lists keep their size for good, so doubling would waste a quarter of their memory.
    std::vector<Object*>& objects = multiple->second;
    if (objects.size() == objects.capacity()) objects.reserve(objects.size() * 5 / 4 + 2);
    return objects.push_back(object);
  }
  const auto [single, is_first] = single_.try_emplace(key, object);
  if (is_first) return;
  multiple_[key] = {single->second, object};
  single_.erase(single);
}

void Index::Remove(Key key, Object* object) {
  if (single_.erase(key) > 0) return;
  std::vector<Object*>& objects = multiple_.at(key);
  if (objects.size() <= kMaxLinearSearch) {
    positions_.erase(key);
    *absl::c_find(objects, object) = objects.back();
  } else {
    auto& positions = positions_[key];
    for (size_t i = positions.size(); i < objects.size(); ++i) positions[objects[i]] = i;
    const size_t position = positions.at(object);
    objects[position] = objects.back();
    positions[objects.back()] = position;
    positions.erase(object);
  }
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
