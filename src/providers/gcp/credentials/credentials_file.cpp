#include "providers/gcp/credentials/credentials_file.h"

#include <array>

#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/util/text.h"
#include "providers/gcp/settings.h"

namespace k8s_auth::gcp {
namespace {

struct CredentialType {
  std::string_view name;
  Login (*read)(const CredentialFields&);
};

constexpr auto kCredentialTypes = std::to_array<CredentialType>({
    {"service_account", service_account},
    {"authorized_user", authorized_user},
    {"external_account", external_account},
    {"external_account_authorized_user", external_account_authorized_user},
    {"impersonated_service_account", impersonated_service_account},
    {"gdch_service_account", service_account},  // as Argo CD's plugin takes it
});

void reject_type(const CredentialFields& fields, std::string_view name) {
  if (name.empty() && fields.has("type")) {
    return;  // it is not a string, which has been noted
  }
  if (fields.has("web") || fields.has("installed")) {
    fields.reject("type", "is missing: the file describes an OAuth client, and holds no credential",
                  "use a service account key or a federation configuration, or run `gcloud auth "
                  "application-default login --client-id-file` with this file");
    return;
  }
  std::vector<std::string> names;
  names.reserve(kCredentialTypes.size());
  for (const CredentialType& type : kCredentialTypes) {
    names.emplace_back(type.name);
  }
  fields.reject("type", name.empty() ? "is missing or empty" : "is unknown",
                "the types are " + join(names, ", "));
}

// The usual ways to end up with a file that is not a JSON object.
std::string_view advise_on_content(std::string_view text) {
  text = trim(text);
  if (text.starts_with("-----BEGIN") || text.starts_with("0\x82")) {
    return "it holds a bare PEM or P12 key: create the key in JSON form";
  }
  if (const auto decoded = from_base64(text); decoded && trim(*decoded).starts_with('{')) {
    return "it holds base64, as Terraform's `private_key` does: decode it once more";
  }
  if (text.starts_with('"') || text.starts_with('\'')) {
    return "its content is wrapped in quotes: store the JSON itself";
  }
  return "use the file as Google wrote it: JSON has no comments, code fences or trailing commas, "
         "and the line breaks in `private_key` must stay \\n";
}

Json parse_credentials(const std::string& text, const Value& file) {
  const std::string what = "the credentials file " + file.text;
  try {
    Json document = parse_json(text, what, Exit::kCredentialFile);
    if (!document.is_object()) {
      fail({.code = Exit::kCredentialFile, .message = what + " is not a JSON object"});
    }
    return document;
  } catch (Error& error) {
    if (error.code() == Exit::kCredentialFile) {
      error.first().help = advise_on_content(text);
    }
    throw;
  }
}

}  // namespace

Login read_credential(const CredentialFields& fields) {
  const std::string name = fields.text("type");
  for (const CredentialType& type : kCredentialTypes) {
    if (type.name == name) {
      return type.read(fields);
    }
  }
  reject_type(fields, name);
  return {};
}

Caller parse_credentials_file(const std::string& bytes, const Value& file, SettingsReader& settings,
                              TimePoint now) {
  Json document;
  try {
    document = parse_credentials(bytes, file);
  } catch (Error& error) {
    settings.reject(kCredentialsFile, file, error.first());
    return {};
  }
  const CredentialFields fields{document, file, settings, now};
  Caller caller{read_credential(fields)};
  Source& source = caller.login.source;
  source.facts.insert(source.facts.begin(), {"credentials file", file.text});
  source.key.push_back(sha256(bytes));
  if (std::string universe = fields.remark("universe_domain"); !universe.empty()) {
    caller.universe = std::move(universe);
  }
  return caller;
}

}  // namespace k8s_auth::gcp
