#include "providers/argocd/password.h"

#include <fmt/core.h>

#include "k8s_auth/data/json.h"
#include "k8s_auth/providers/common/home_cluster.h"
#include "k8s_auth/providers/common/reply.h"
#include "k8s_auth/util/text.h"
#include "providers/argocd/settings.h"

namespace k8s_auth::argocd {
namespace {

constexpr Service kKubernetesApi{.name = "the cluster"};

Diagnostic missing_secret(const SecretKey& secret) {
  return {.code = Exit::kCredentialFile,
          .message = fmt::format("the Secret {} does not exist", secret.text()),
          .setting = std::string{kPasswordSecret.flag},
          .help = secret.is_initial()
                      ? "Argo CD writes it when its server first starts, unless a password was "
                        "preset; wait for the server, or, if the Secret was deleted, name one "
                        "that holds the current password"
                      : "check the namespace, the name and the kubeconfig's context"};
}

Secret password_in(const Json& data, const SecretKey& secret) {
  if (!data.contains(secret.key)) {
    std::vector<std::string> keys;
    for (const auto& entry : data.items()) {
      keys.push_back(entry.key());
    }
    fail({.code = Exit::kCredentialFile,
          .message = fmt::format("the Secret {} has no key \"{}\"", secret.text(), secret.key),
          .reply = keys.empty() ? "" : "its keys are " + join(keys, ", "),
          .help = "name the password's key with --password-key"});
  }
  const auto decoded = from_base64(text_at(data, secret.key));
  if (!decoded) {
    fail_nonsense(kKubernetesApi, "holds a value that is not base64");
  }
  if (trim(*decoded).empty()) {
    fail({.code = Exit::kCredentialFile,
          .message = fmt::format("the password in the Secret {} is blank", secret.text()),
          .help = fmt::format("put the account's password under the key \"{}\"", secret.key)});
  }
  return Secret{*decoded};
}

}  // namespace

std::optional<Password> locate_password(SettingsReader& settings) {
  const Value reference = settings.get(kPasswordSecret);
  const Value file = settings.get(kPasswordFile);
  if (reference && file) {
    settings.reject(kPasswordFile, file,
                    {.code = Exit::kInvalid,
                     .message = "--password-file and --password-from-secret are both given",
                     .help = "keep one of them"});
  }
  if (reference) {
    const auto parts = split(reference.text, '/');
    const SecretKey secret{.name_space = std::string{parts.front()},
                           .name = std::string{parts.back()},
                           .key = settings.get(kPasswordKey).text};
    return Password{.place = "the Secret " + secret.text(), .secret = secret};
  }
  if (file) {
    return Password{
        .value =
            settings.read_password(kPasswordFile, file, "the password file").value_or(Secret{}),
        .place = "the file " + file.text};
  }
  if (const Value variable = settings.get(kPassword); !trim(variable.text).empty()) {
    return Password{.value = Secret{variable.text}, .place = variable.source};
  }
  return std::nullopt;
}

Diagnostic missing_password(const Settings& settings) {
  if (const Value variable = settings.peek(kPassword); !variable.origin.empty()) {
    return {.code = Exit::kMissing,
            .message = "the password is blank",
            .setting = std::string{kPassword.name()},
            .origin = variable.origin,
            .help =
                "a value from Terraform's state or an unset pipeline secret can turn blank; "
                "--password-from-secret reads it at the moment of use"};
  }
  return {.code = Exit::kMissing,
          .message = "no password is given",
          .help =
              "pass --password-from-secret NAMESPACE/NAME or --password-file FILE, or set "
              "ARGOCD_AUTH_PASSWORD"};
}

Secret fetch_password(const SecretKey& secret, const KubeClient& cluster, const Io& io) {
  const Response response = io.send(cluster.request(
      "GET", fmt::format("/api/v1/namespaces/{}/secrets/{}", secret.name_space, secret.name)));
  if (const auto fault = cluster_failure(
          response, "read the Secret " + secret.text(),
          fmt::format("`get` on `secrets` in the namespace {}", secret.name_space))) {
    fail(response.status == 404 ? missing_secret(secret) : *fault);
  }
  const Json reply = json_reply(kKubernetesApi, response);
  if (text_at(reply, "kind") != "Secret") {
    fail_nonsense(kKubernetesApi, "is not a Secret");
  }
  return password_in(member(reply, "data"), secret);
}

void explain_wrong_password(const Password& password, std::string_view username,
                            Diagnostic& refusal) {
  refusal.message =
      fmt::format("Argo CD refused the password of {} from {}", username, password.place);
  if (password.secret && password.secret->is_initial()) {
    if (username == "admin") {
      refusal.message =
          fmt::format("the password in {} is stale: Argo CD refused it", password.place);
    }
    refusal.help =
        "that Secret holds only the first password of admin, and does not follow a change; name "
        "a Secret or a file that holds the current one";
  }
  if (password.secret && trim(password.value.reveal()) != password.value.reveal()) {
    refusal.notes.emplace_back("the password starts or ends with a space or a line break");
  }
}

}  // namespace k8s_auth::argocd
