#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace rollcall::declared {

struct Expression {
  std::string key;  // In the definition, such as "size".
  std::string text;
  int line = 0;
};

// One output of an expression.
struct Value {
  enum Type { kNull, kBoolean, kNumber, kString, kOther };
  Type type = kNull;
  std::string text;  // A string's contents, or else JSON.
};

// The jq expressions for one kind. They cannot read the environment, files, modules or a clock,
// and run in a process of their own. Thread-safe.
class Expressions {
 public:
  static constexpr size_t kMaxOutputs = 100;

  explicit Expressions(std::vector<Expression> all);
  ~Expressions();

  const std::vector<Expression>& all() const { return all_; }
  bool Has(absl::string_view key) const;

  // Fails if one does not compile. An error begins with a line.
  absl::Status Check() const;

  struct Result {
    const Expression* expression;
    absl::StatusOr<std::vector<Value>> outputs;
  };
  // Runs each expression whose key `select` accepts, up to the first that exceeds a limit of
  // WorkerProcess. `input` and `object` are one line of JSON each, and become `.` and `$object`.
  std::vector<Result> Run(bool (*select)(const std::string& key), const std::string& input,
                          const std::string& object) const;

 private:
  struct Program;

  std::vector<Expression> all_;
  std::unique_ptr<Program> program_;
};

}  // namespace rollcall::declared
