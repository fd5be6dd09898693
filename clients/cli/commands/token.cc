#include <absl/strings/str_join.h>
#include <unistd.h>

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/output/console.h"
#include "clients/cli/output/table.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/server/auth/tokens.h"
#include "storage/database.h"

namespace rollcall::cli {
namespace {

std::string RoleOf(const Grant& grant) {
  return grant.role == Grant::Role::kReader ? "reader" : "collector";
}
std::string RevokedAt(const Grant& grant) { return grant.revoked ? FormatUtc(*grant.revoked) : ""; }

void AppendJson(std::string* out, const Grant& grant) {
  const auto quote = [](std::string* list, const std::string& scope) { *list += JsonQuote(scope); };
  absl::StrAppend(
      out, R"({"name":)", JsonQuote(grant.name), R"(,"role":)", JsonQuote(RoleOf(grant)),
      R"(,"scopes":[)", absl::StrJoin(grant.scopes, ",", quote), R"(],"certificate":)",
      JsonQuote(CertificateOf(grant)), R"(,"created":)", JsonQuote(FormatUtc(grant.created)),
      R"(,"revoked":)", grant.revoked ? JsonQuote(RevokedAt(grant)) : "null", "}");
}

}  // namespace

absl::StatusOr<int> RunTokenCreate(const Flags& flags) {
  if (flags.role != "reader" && flags.role != "collector")
    return InvalidArgument("--role takes reader or collector, not '", flags.role, "'");
  ASSIGN_OR_RETURN(const std::string token, NewToken());
  const bool by_token = flags.certificate_name.empty();
  const Grant grant{.name = flags.operand,
                    .credential = by_token ? CredentialOfToken(token)
                                           : CredentialOfCertificate(flags.certificate_name),
                    .role = flags.role == "reader" ? Grant::Role::kReader : Grant::Role::kCollector,
                    .scopes = flags.scopes,
                    .created = RealClock().Now()};
  RETURN_IF_ERROR(CheckGrant(grant));
  const bool is_new = !IsPostgresUrl(flags.database) && access(flags.database.c_str(), F_OK) != 0;
  ASSIGN_OR_RETURN(const std::unique_ptr<GrantStore> grants,
                   AsInputError(OpenGrants(flags.database, /*create=*/true)));
  if (is_new)
    PrintNotice(flags.database + " is a new database; the token counts only where that is served");
  const absl::Status status = grants->Add(grant);
  if (absl::IsAlreadyExists(status))
    return InvalidArgument(status.message(), "; revoke it first, or choose another");
  RETURN_IF_ERROR(status);
  if (by_token) Print(token + "\n");
  PrintNotice(by_token ? "this is the only time that the token is shown"
                       : "the certificate counts where the service has --client-ca");
  return 0;
}

absl::StatusOr<int> RunTokenList(const Flags& flags) {
  ASSIGN_OR_RETURN(const std::unique_ptr<GrantStore> store,
                   AsInputError(OpenGrants(flags.database, /*create=*/false)));
  ASSIGN_OR_RETURN(const std::vector<Grant> grants, store->List());
  if (flags.json()) {
    Print(absl::StrCat(R"({"tokens":[)", absl::StrJoin(grants, ",", AppendJson), "]}\n"));
    return 0;
  }
  Table table({"NAME", "ROLE", "SCOPES", "CERTIFICATE", "CREATED", "REVOKED"});
  for (const Grant& grant : grants) {
    table.Add({Printable(grant.name), RoleOf(grant), Printable(absl::StrJoin(grant.scopes, ",")),
               Printable(CertificateOf(grant)), FormatUtc(grant.created), RevokedAt(grant)});
  }
  if (grants.empty()) {
    PrintNotice(
        "there are no tokens, so a service asks for none; 'rollcall token create' makes one");
  } else {
    Print(table.Render());
  }
  return 0;
}

absl::StatusOr<int> RunTokenRevoke(const Flags& flags) {
  ASSIGN_OR_RETURN(const std::unique_ptr<GrantStore> grants,
                   AsInputError(OpenGrants(flags.database, /*create=*/false)));
  const absl::Status status = grants->Revoke(flags.operand, RealClock().Now());
  if (absl::IsNotFound(status))
    return InvalidArgument(status.message(), "; 'rollcall token list' shows them");
  RETURN_IF_ERROR(status);
  Print(Printable(flags.operand) + " is revoked\n");
  return 0;
}

}  // namespace rollcall::cli
