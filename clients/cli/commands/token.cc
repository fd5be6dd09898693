#include <absl/strings/str_join.h>
#include <unistd.h>

#include "clients/cli/commands/commands.h"
#include "clients/cli/flags/data_flags.h"
#include "clients/cli/flags/groups.h"
#include "clients/cli/output/console.h"
#include "clients/cli/output/table.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/server/auth/tokens.h"
#include "storage/database.h"

namespace rollcall::cli {
namespace {

struct TokenCreateOptions {
  std::string database;
  std::string name;
  std::string role;
  std::vector<std::string> scopes;
  std::string certificate_name;
  std::string expires;
};

struct TokenListOptions {
  std::string database;
  OutputFlags output;
};

struct TokenRevokeOptions {
  std::string database;
  std::string name;
};

std::string RoleOf(const Grant& grant) { return std::string(NameOf(grant.role)); }
std::string ExpiresAt(const Grant& grant) {
  return grant.expires == absl::InfiniteFuture() ? "" : FormatUtc(grant.expires);
}
std::string RevokedAt(const Grant& grant) { return grant.revoked ? FormatUtc(*grant.revoked) : ""; }

void AppendJson(std::string* out, const Grant& grant) {
  const auto quote = [](std::string* list, const std::string& scope) { *list += JsonQuote(scope); };
  absl::StrAppend(
      out, R"({"name":)", JsonQuote(grant.name), R"(,"role":)", JsonQuote(RoleOf(grant)),
      R"(,"scopes":[)", absl::StrJoin(grant.scopes, ",", quote), R"(],"certificate":)",
      JsonQuote(CertificateOf(grant)), R"(,"created":)", JsonQuote(FormatUtc(grant.created)),
      R"(,"revoked":)", grant.revoked ? JsonQuote(RevokedAt(grant)) : "null", R"(,"expires":)",
      ExpiresAt(grant).empty() ? "null" : JsonQuote(ExpiresAt(grant)), "}");
}

absl::StatusOr<absl::Time> ParseExpiry(const std::string& text, absl::Time now) {
  if (text.empty()) return absl::InfiniteFuture();
  const absl::StatusOr<absl::Duration> lifetime = ParseDuration(text);
  const absl::Time time = lifetime.ok() ? now + *lifetime : ParseTimeOrAge(text, now).value_or(now);
  if (time > now) return time;
  return InvalidArgument("--expires takes a duration such as 90d, or a future date, not '", text,
                         "'");
}

absl::StatusOr<int> RunTokenCreate(const TokenCreateOptions& options) {
  const std::optional<Grant::Role> role = RoleNamed(options.role);
  if (!role)
    return InvalidArgument("--role takes reader, collector or admin, not '", options.role, "'");
  ASSIGN_OR_RETURN(const absl::Time expires, ParseExpiry(options.expires, RealClock().Now()));
  ASSIGN_OR_RETURN(const std::string token, NewToken());
  const bool by_token = options.certificate_name.empty();
  const Grant grant{.name = options.name,
                    .credential = by_token ? CredentialOfToken(token)
                                           : CredentialOfCertificate(options.certificate_name),
                    .role = *role,
                    .scopes = options.scopes,
                    .created = RealClock().Now(),
                    .expires = expires};
  RETURN_IF_ERROR(CheckGrant(grant));
  const bool is_new =
      !IsPostgresUrl(options.database) && access(options.database.c_str(), F_OK) != 0;
  ASSIGN_OR_RETURN(const std::unique_ptr<GrantStore> grants,
                   AsInputError(OpenGrants(options.database, /*create=*/true)));
  if (is_new)
    PrintNotice(options.database +
                " is a new database; the token is valid only for a service that uses it");
  const absl::Status status = grants->Add(grant);
  if (absl::IsAlreadyExists(status))
    return InvalidArgument(status.message(), "; revoke it first, or choose another name");
  RETURN_IF_ERROR(status);
  if (by_token) Print(token + "\n");
  PrintNotice(by_token ? "this is the only time that the token is shown"
                       : "the certificate is accepted only if the service runs with --client-ca");
  return 0;
}

absl::StatusOr<int> RunTokenList(const TokenListOptions& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<GrantStore> store,
                   AsInputError(OpenGrants(options.database, /*create=*/false)));
  ASSIGN_OR_RETURN(const std::vector<Grant> grants, store->List());
  if (options.output.json()) {
    Print(absl::StrCat(R"({"tokens":[)", absl::StrJoin(grants, ",", AppendJson), "]}\n"));
    return 0;
  }
  Table table({"NAME", "ROLE", "SCOPES", "CERTIFICATE", "CREATED", "EXPIRES", "REVOKED"});
  for (const Grant& grant : grants) {
    table.Add({Printable(grant.name), RoleOf(grant), Printable(absl::StrJoin(grant.scopes, ",")),
               Printable(CertificateOf(grant)), FormatUtc(grant.created), ExpiresAt(grant),
               RevokedAt(grant)});
  }
  if (grants.empty()) {
    PrintNotice(
        "there are no tokens, so the service requires none; 'rollcall token create' makes one");
  } else {
    Print(table.Render());
  }
  return 0;
}

absl::StatusOr<int> RunTokenRevoke(const TokenRevokeOptions& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<GrantStore> grants,
                   AsInputError(OpenGrants(options.database, /*create=*/false)));
  const absl::Status status = grants->Revoke(options.name, RealClock().Now());
  if (absl::IsNotFound(status))
    return InvalidArgument(status.message(), "; 'rollcall token list' shows them");
  RETURN_IF_ERROR(status);
  Print(Printable(options.name) + " is revoked\n");
  return 0;
}

}  // namespace

void AddTokenCommand(Command& program) {
  Command& token = program.subcommands.emplace_back(
      Command{"token", "Create, list and revoke access to a service"});
  {
    const auto [command, options] = AddCommand(
        token, "create", RunTokenCreate, "Print a new token, or authorize a client certificate",
        "  rollcall token create eu --db rollcall.db --role collector --source prod-eu\n"
        "  rollcall token create ci --db rollcall.db --role reader --scope 'prod-*/shop'");
    AddDatabase(command, options.database);
    Section section(command);
    section.Operand("NAME", &options.name, "A name for the token").required = true;
    section.Add("--role", &options.role, "ROLE", "reader, collector or admin").required = true;
    section
        .Add("--scope,--source", &options.scopes, "SCOPE",
             "A reader's SOURCE_GLOB[/NAMESPACE_GLOB], or a collector's source")
        .splits_at_commas = true;
    section.Add("--expires", &options.expires, "DURATION",
                "Refuse the token after this long, or from this date");
    section.Add("--certificate", &options.certificate_name, "NAME",
                "Authorize client certificates with this name, instead of a token");
  }
  {
    const auto [command, options] = AddCommand(token, "list", RunTokenList, "List who has access",
                                               "  rollcall token list --db rollcall.db");
    AddDatabase(command, options.database);
    options.output.AddTo(command);
  }
  {
    const auto [command, options] =
        AddCommand(token, "revoke", RunTokenRevoke, "Revoke a token, and end its open calls",
                   "  rollcall token revoke ci --db rollcall.db");
    AddDatabase(command, options.database);
    Section(command).Operand("NAME", &options.name, "The token's name").required = true;
  }
}

}  // namespace rollcall::cli
