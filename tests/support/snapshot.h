#pragma once

#include <list>
#include <string>

#include <absl/time/time.h>
#include <nlohmann/json.hpp>

namespace rollcall::testing {

using nlohmann::json;

// The time at which tests evaluate. Objects are created a day earlier.
inline constexpr const char* kNow = "2026-03-01T12:00:00Z";
inline constexpr int kADay = 24 * 60;
absl::Time Now();
std::string MinutesAgo(int minutes);

// Adds a condition to a status, or replaces the one of its type.
void PutCondition(json& status, const json& condition);

// A set of Kubernetes objects for a test to modify. Look one up by NAME or KIND/NAME.
class Snapshot {
 public:
  explicit Snapshot(std::string ns = "") : ns_(std::move(ns)) {}

  json& operator[](const std::string& name);
  void Remove(const std::string& name);
  void RemoveKind(const std::string& kind);
  std::list<json>& all() { return objects_; }
  const std::list<json>& all() const { return objects_; }
  const std::string& ns() const { return ns_; }
  // As `kubectl get -o json` prints them.
  std::string AsList() const;

  // `fields` is JSON text, merged into the object.
  json& AddObject(const std::string& api_version, const std::string& kind, const std::string& name,
                  const std::string& fields = "{}", const std::string& ns = "");
  json& AddReadyNode(const std::string& name, const json& labels,
                     const std::string& kubelet = "v1.32.1");
  void Patch(const std::string& name, const std::string& fields);
  void SetCondition(const std::string& name, const std::string& type, const std::string& status,
                    const std::string& reason = "", const std::string& message = "",
                    int minutes_ago = 2);
  void BeginDeletion(const std::string& name, int minutes_ago = 1);
  // A reference to the object, for `ownerReferences`.
  json ReferenceTo(const std::string& name, bool controller = true);

 protected:
  std::string ns_;
  std::list<json> objects_;
};

}  // namespace rollcall::testing
