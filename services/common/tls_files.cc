#include "services/common/tls_files.h"

#include <memory>

#include <absl/cleanup/cleanup.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "services/common/files.h"
#include "services/common/status_macros.h"

namespace rollcall {
namespace {

absl::StatusOr<std::string> Read(const std::string& path) {
  if (path.empty()) return "";
  absl::StatusOr<std::string> text = ReadTextFile(path);
  RETURN_IF_ERROR(Annotate("cannot read " + path, text.status()));
  return text;
}

template <typename Value>
std::unique_ptr<Value, void (*)(Value*)> Parse(const std::string& pem,
                                               Value* (*read)(BIO*, Value**, pem_password_cb*,
                                                              void*),
                                               void (*free)(Value*)) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const auto no_password = [](char*, int, int, void*) { return -1; };
  return {read(input.get(), nullptr, no_password, nullptr), free};
}

}  // namespace

absl::StatusOr<TlsMaterial> LoadTls(const TlsFiles& files) {
  if (files.certificate.empty() != files.key.empty())
    return InvalidArgument("--tls-cert and --tls-key must be given together");
  TlsMaterial material;
  ASSIGN_OR_RETURN(material.certificate, Read(files.certificate));
  ASSIGN_OR_RETURN(material.key, Read(files.key));
  ASSIGN_OR_RETURN(material.ca, Read(files.ca));

  const absl::Cleanup clear = [] { ERR_clear_error(); };
  if (!files.ca.empty() && Parse(material.ca, PEM_read_bio_X509, X509_free) == nullptr)
    return InvalidArgument(files.ca, " contains no certificate in PEM format");
  if (files.certificate.empty()) return material;
  const auto certificate = Parse(material.certificate, PEM_read_bio_X509, X509_free);
  const auto key = Parse(material.key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (certificate == nullptr)
    return InvalidArgument(files.certificate, " contains no certificate in PEM format");
  if (key == nullptr)
    return InvalidArgument(files.key, " contains no unencrypted private key in PEM format");
  if (X509_check_private_key(certificate.get(), key.get()) != 1)
    return InvalidArgument(files.key, " is not the key of ", files.certificate);
  return material;
}

}  // namespace rollcall
