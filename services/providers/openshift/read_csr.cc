// Reads the CertificateSigningRequests of kubelets.

#include <memory>

#include <absl/strings/escaping.h>
#include <absl/strings/strip.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include "services/common/text.h"
#include "services/providers/openshift/read.h"

namespace rollcall::openshift {
namespace {

constexpr absl::string_view kClientSigner = "kubernetes.io/kube-apiserver-client-kubelet";
constexpr absl::string_view kServingSigner = "kubernetes.io/kubelet-serving";

// Returns the common name of a base64-encoded PEM PKCS#10 request, or "" if it does not parse.
std::string CommonName(const std::string& encoded) {
  std::string pem;
  if (!absl::Base64Unescape(encoded, &pem)) return "";
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const auto no_password = [](char*, int, int, void*) { return -1; };
  const std::unique_ptr<X509_REQ, decltype(&X509_REQ_free)> request(
      PEM_read_bio_X509_REQ(input.get(), nullptr, no_password, nullptr), X509_REQ_free);
  ERR_clear_error();  // A leftover error would affect this thread's next TLS call.
  char name[300] = "";
  if (request != nullptr) {
    X509_NAME_get_text_by_NID(X509_REQ_get_subject_name(request.get()), NID_commonName, name,
                              sizeof name);
  }
  return Excerpt(name);
}

}  // namespace

bool IsKubeletCsr(const Json& object) {
  const std::string signer = object["spec"]["signerName"].String();
  return signer == kClientSigner || signer == kServingSigner;
}

// All new machines request their first certificate under the same user name, so the Node name has
// to come from the request's subject.
void ReadCsr(const Json& object, v1::Record& record) {
  const Json spec = object["spec"];
  for (const std::string& subject :
       {CommonName(spec["request"].String()), spec["username"].String()}) {
    absl::string_view node = subject;
    if (record.alias().empty() && absl::ConsumePrefix(&node, "system:node:"))
      record.set_alias(HostName(node));
  }
  Csr csr;
  csr.set_serving(spec["signerName"].String() == kServingSigner);
  csr.set_pending(true);
  for (const Json& condition : object["status"]["conditions"].Items()) {
    const std::string type = condition["type"].String();
    if (type == "Approved") csr.set_approved(true);
    if (type == "Approved" || type == "Denied" || type == "Failed") csr.set_pending(false);
  }
  record.set_payload(csr.SerializeAsString());
}

}  // namespace rollcall::openshift
