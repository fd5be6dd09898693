#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "rollcall/v1/record.pb.h"

namespace rollcall {

// The sources and namespaces that a caller may read. Objects outside them are treated as if they
// did not exist. The default allows everything.
class AccessScope {
 public:
  // Each scope is SOURCE_GLOB or SOURCE_GLOB/NAMESPACE_GLOB, split at its last slash.
  static absl::StatusOr<AccessScope> Parse(const std::vector<std::string>& scopes);

  // Whether at least part of the source is allowed.
  bool AllowsSource(const std::string& source) const;
  // An empty `ns` means cluster-scoped objects, which require access to the whole source.
  bool Allows(const std::string& source, const std::string& ns) const;
  bool Allows(const std::string& source, const v1::Record& record) const {
    return Allows(source, record.namespace_());
  }
  bool AllowsAllOf(const std::string& source) const { return Allows(source, ""); }

  bool AllowsEverything() const;

  // Returns PERMISSION_DENIED if a request names a source or namespace that no scope allows. The
  // result depends only on the scopes, so it does not reveal what exists. Either argument may be
  // empty, and `source` may have globs and commas.
  absl::Status Check(const std::string& source, const std::string& ns) const;

  // The scopes as a comma-separated list. Equal scopes give equal text.
  const std::string& text() const { return text_; }

 private:
  struct Pattern {
    std::string source;
    std::string ns;
  };

  std::vector<Pattern> patterns_ = {{"*", "*"}};
  std::string text_ = "*";
};

}  // namespace rollcall
