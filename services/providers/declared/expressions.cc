#include "services/providers/declared/expressions.h"

#include <optional>

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>
#include <absl/synchronization/mutex.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/providers/declared/worker_process.h"

extern "C" {
#include <jq.h>
}

namespace rollcall::declared {
namespace {

// The builtins that reach outside the input. Each is redefined to call a function that does not
// exist. jq drops a definition that is not used, so only an expression that uses one fails to
// compile.
constexpr const char* kForbidden[] = {
    "env",   "input",      "inputs",          "input_filename", "input_line_number",
    "debug", "debug(f)",   "stderr",          "modulemeta",     "get_search_list",
    "halt",  "halt_error", "halt_error(f)",   "get_jq_origin",  "get_prog_origin",
    "now",   "localtime",  "strflocaltime(f)"};
constexpr absl::string_view kForbiddenMark = "rollcall_forbids_";

using State = std::unique_ptr<jq_state, void (*)(jq_state*)>;

// Frees `value`.
std::string TakeText(jv value) {
  if (jv_get_kind(value) != JV_KIND_STRING) value = jv_dump_string(value, 0);
  std::string text(jv_string_value(value), jv_string_length_bytes(jv_copy(value)));
  jv_free(value);
  return text;
}

Value TakeValue(jv value) {
  const jv_kind kind = jv_get_kind(value);
  Value::Type type = Value::kOther;
  if (kind == JV_KIND_NULL) type = Value::kNull;
  if (kind == JV_KIND_TRUE || kind == JV_KIND_FALSE) type = Value::kBoolean;
  if (kind == JV_KIND_NUMBER) type = Value::kNumber;
  if (kind == JV_KIND_STRING) type = Value::kString;
  return {type, TakeText(value)};
}

// Compiling takes tens of milliseconds, so one program has all the expressions. Its input is
// [index of the expression, input, object]. A module can be imported only at the start of a
// program, where no expression is.
std::string ProgramText(absl::Span<const Expression> expressions) {
  std::string text;
  for (const absl::string_view name : kForbidden)
    absl::StrAppend(&text, "def ", name, ": ", kForbiddenMark, absl::StripSuffix(name, "(f)"),
                    "; ");
  // jq takes an error without a message for no output, which could hide a blocker.
  text +=
      "def rollcall_error(m): error(m); def error(m): rollcall_error(m // \"null\"); def error: "
      "error(.); ";
  text += "null as $ENV | .[2] as $object | ";
  for (size_t i = 0; i < expressions.size(); ++i) {
    absl::StrAppend(&text, i == 0 ? "if" : "elif", " .[0] == ", i, " then .[1] | (\n",
                    expressions[i].text, "\n) ");
  }
  return text + "else empty end";
}

absl::StatusOr<State> CompileProgram(const std::string& program) {
  State state(jq_init(), [](jq_state* jq) { jq_teardown(&jq); });
  std::string error;
  jq_set_error_cb(
      state.get(),
      [](void* first, jv message) {
        std::string text = TakeText(message);
        if (auto& kept = *static_cast<std::string*>(first); kept.empty()) kept = std::move(text);
      },
      &error);
  const bool compiled = jq_compile(state.get(), program.c_str()) != 0;
  jq_set_error_cb(state.get(), nullptr, nullptr);
  if (compiled) return state;

  absl::string_view cause = absl::StripPrefix(error, "jq: error: ");
  cause = cause.substr(0, std::min(cause.find(" (Unix shell"), cause.find(" at <top-level>")));
  if (!absl::ConsumePrefix(&cause, kForbiddenMark)) return InvalidArgument(cause);
  return InvalidArgument(cause.substr(0, cause.find('/')),
                         " is not allowed: an expression can read only its object");
}

// A reply is one line of JSON: a list of outputs, or an error's message.
std::string ErrorReply(absl::string_view message) {
  return TakeText(
      jv_dump_string(jv_string_sized(message.data(), static_cast<int>(message.size())), 0));
}

// Frees `input`.
std::string RunProgram(jq_state* jq, jv input) {
  jq_start(jq, input, 0);
  jv outputs = jv_array();
  jv output = jq_next(jq);
  for (size_t count = 1; jv_is_valid(output) != 0; output = jq_next(jq), ++count) {
    outputs = jv_array_append(outputs, output);
    if (count <= Expressions::kMaxOutputs) continue;
    jv_free(outputs);
    return ErrorReply(absl::StrCat("it has over ", Expressions::kMaxOutputs, " outputs"));
  }
  if (jv_invalid_has_msg(jv_copy(output)) != 0) {
    jv_free(outputs);
    return ErrorReply(TakeText(jv_invalid_get_msg(output)));
  }
  jv_free(output);
  return TakeText(outputs);
}

// Runs in the worker. It replies once for the compilation. Then each request is [indices of
// expressions, input, object], and gets a reply for each index.
void Serve(const std::string& program, WorkerProcess& parent) {
  const absl::StatusOr<State> state = CompileProgram(program);
  parent.Send(state.ok() ? "[]" : ErrorReply(state.status().message()));
  if (!state.ok()) return;
  for (auto line = parent.Receive(); line.ok(); line = parent.Receive()) {
    const jv request = jv_parse(line->c_str());
    if (jv_is_valid(request) == 0) return;
    const jv indices = jv_array_get(jv_copy(request), 0);
    for (int i = 0; i < jv_array_length(jv_copy(indices)); ++i) {
      parent.Send(RunProgram(state->get(),
                             jv_array_set(jv_copy(request), 0, jv_array_get(jv_copy(indices), i))));
    }
    jv_free(indices);
    jv_free(request);
  }
}

// INVALID_ARGUMENT for jq's own error. After any other, the worker is of no more use.
absl::StatusOr<std::vector<Value>> ReceiveOutputs(WorkerProcess& worker) {
  ASSIGN_OR_RETURN(const std::string line, worker.Receive());
  const jv reply = jv_parse(line.c_str());
  if (jv_is_valid(reply) == 0) return InvalidArgument(TakeText(jv_invalid_get_msg(reply)));
  if (jv_get_kind(reply) != JV_KIND_ARRAY) return InvalidArgument(TakeText(reply));
  std::vector<Value> outputs(jv_array_length(jv_copy(reply)));
  for (int i = 0; Value & output : outputs) output = TakeValue(jv_array_get(jv_copy(reply), i++));
  jv_free(reply);
  return outputs;
}

absl::StatusOr<std::unique_ptr<WorkerProcess>> StartWorker(
    absl::Span<const Expression> expressions) {
  const std::string program = ProgramText(expressions);
  ASSIGN_OR_RETURN(
      std::unique_ptr<WorkerProcess> worker,
      WorkerProcess::Start([&program](WorkerProcess& parent) { Serve(program, parent); }));
  RETURN_IF_ERROR(ReceiveOutputs(*worker).status());
  return worker;
}

}  // namespace

struct Expressions::Program {
  absl::Mutex mutex;
  std::unique_ptr<WorkerProcess> worker ABSL_GUARDED_BY(mutex);  // Null until it is needed.
};

Expressions::Expressions(std::vector<Expression> all)
    : all_(std::move(all)), program_(std::make_unique<Program>()) {}

Expressions::~Expressions() = default;

bool Expressions::Has(absl::string_view key) const {
  return absl::c_any_of(all_, [key](const Expression& each) { return each.key == key; });
}

absl::Status Expressions::Check() const {
  if (all_.empty()) return absl::OkStatus();
  const absl::Status together = StartWorker(all_).status();
  for (const Expression& each : all_) {
    absl::Status status = together.ok() ? together : StartWorker({&each, 1}).status();
    if (absl::StrContains(each.text, "$ENV"))
      status = InvalidArgument("$ENV is not allowed: an expression can read only its object");
    RETURN_IF_ERROR(Annotate(absl::StrCat(each.line, ": ", each.key), status));
  }
  return Annotate(absl::StrCat(all_[0].line), together);
}

std::vector<Expressions::Result> Expressions::Run(bool (*select)(const std::string&),
                                                  const std::string& input,
                                                  const std::string& object) const {
  std::vector<Result> results;
  std::vector<size_t> indices;
  for (size_t i = 0; i < all_.size(); ++i) {
    if (select(all_[i].key)) indices.push_back(i);
  }
  if (indices.empty()) return results;

  absl::MutexLock lock(&program_->mutex);
  std::unique_ptr<WorkerProcess>& worker = program_->worker;
  if (worker == nullptr || worker->HasEnded()) {
    absl::StatusOr<std::unique_ptr<WorkerProcess>> started = StartWorker(all_);
    if (!started.ok()) return {{&all_[indices[0]], started.status()}};
    worker = *std::move(started);
  }
  worker->Send(absl::StrCat("[[", absl::StrJoin(indices, ","), "],", input, ",", object, "]"));
  for (const size_t index : indices) {
    results.push_back({&all_[index], ReceiveOutputs(*worker)});
    if (!absl::IsAborted(results.back().outputs.status())) continue;
    worker.reset();
    break;
  }
  return results;
}

}  // namespace rollcall::declared
