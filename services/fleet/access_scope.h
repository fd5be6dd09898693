#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "rollcall/v1/record.pb.h"

namespace rollcall {

// What a reader may see. To it, the rest does not exist. The default is everything.
class AccessScope {
 public:
  // Each scope is SOURCE_GLOB or SOURCE_GLOB/NAMESPACE_GLOB, divided at its last slash.
  static absl::StatusOr<AccessScope> Parse(const std::vector<std::string>& scopes);

  // Some part of it.
  bool AllowsSource(const std::string& source) const;
  // An empty namespace stands for what is in none, which needs a scope of the whole source.
  bool Allows(const std::string& source, const std::string& ns) const;
  bool Allows(const std::string& source, const v1::Record& record) const {
    return Allows(source, record.namespace_());
  }
  bool AllowsAllOf(const std::string& source) const { return Allows(source, ""); }

  bool AllowsEverything() const;

  // PERMISSION_DENIED if a request names a source or namespace that no scope allows. That depends
  // on the scopes alone, so it tells nothing of what exists. Either may be empty, and `source` a
  // glob.
  absl::Status Check(const std::string& source, const std::string& ns) const;

  // Equal for equal scopes.
  const std::string& text() const { return text_; }

 private:
  struct Scope {
    std::string source;
    std::string ns;
  };

  std::vector<Scope> scopes_ = {{"*", "*"}};
  std::string text_ = "*";
};

}  // namespace rollcall
