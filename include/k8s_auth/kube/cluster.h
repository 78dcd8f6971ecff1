#pragma once

#include <optional>
#include <string>
#include <vector>

#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/diag/secret.h"
#include "k8s_auth/settings/settings.h"
#include "k8s_auth/util/time.h"

namespace k8s_auth {

inline constexpr std::string_view kExecApiV1 = "client.authentication.k8s.io/v1";
inline constexpr std::string_view kExecApiV1Beta1 = "client.authentication.k8s.io/v1beta1";

inline constexpr std::string_view kProgramName = "argocd-k8s-auth";
inline constexpr std::string_view kKubectlPluginName = "kubectl-k8s_auth";  // `kubectl k8s-auth`

inline bool is_our_name(std::string_view program) {
  return program == kProgramName || program == kKubectlPluginName;
}

// The plugin that a client would run. `awsAuthConfig` appears as the stanza that Argo CD makes of
// it. `arguments` and `environment` may hold secrets.
struct ExecStanza {
  std::string command;
  std::string api_version;
  std::vector<std::string> arguments;
  std::vector<Assignment> environment;
  bool may_prompt = false;  // never under Argo CD
  bool provides_cluster_info = false;
  std::string cluster_details;  // JSON: what it is then told beyond `Cluster`'s own fields
};

// Whom a kubeconfig's user acts as, once it has logged in.
struct ActingAs {
  std::string user;
  std::string uid;
  std::vector<std::string> groups;
  std::vector<Assignment> extra;  // a name may repeat

  [[nodiscard]] bool empty() const {
    return user.empty() && uid.empty() && groups.empty() && extra.empty();
  }
};

// An earlier form of a cluster Secret that the hub still holds.
struct SecretCopy {
  std::string place;  // "the annotation …", "the Secret …"
  Secret manifest;    // JSON
  bool is_saved_for_rollback = false;
};

// One cluster and the way into it, from a cluster Secret or a kubeconfig's context.
struct Cluster {
  std::string name;
  std::string secret_name;  // `metadata.name`, when it came from a Secret
  std::string place;        // "Secret aks-prod (clusters.yaml:12)", "context dev (config)"
  std::string server;
  std::string server_name;
  std::string proxy_url;
  std::string ca_pem;
  std::optional<TimePoint> ca_expiry;  // of the CA that lasts longest, once doctor has read them
  bool insecure = false;

  std::optional<ExecStanza> exec;
  Secret bearer_token;
  std::string username;
  Secret password;
  std::string client_certificate_pem;
  Secret client_key_pem;
  ActingAs acting_as;

  std::string context_namespace;

  // Only a kubeconfig names files. They are not opened here.
  std::string ca_file;
  std::string token_file;
  std::string client_certificate_file;
  std::string client_key_file;

  std::vector<std::string> namespaces;  // empty: Argo CD manages the whole cluster
  bool cluster_resources = false;

  // Of a Secret.
  std::string secret_namespace;
  std::string project;        // empty when every project may use the cluster
  std::string input;          // the file that doctor found it in
  bool has_own_name = false;  // if not, `name` is the Secret's, which Argo CD does not go by
  bool is_template = false;   // a controller makes it, and fills in its {{ }} values

  std::optional<std::vector<Assignment>> labels;  // nothing when the input does not show them all
  std::vector<Assignment> own_annotations;        // those that are meant for this program
  std::vector<SecretCopy> copies;
  std::vector<Assignment> unused_credentials;  // fields of `config`, with their secret values

  // Why the input does not show the login, as when it is encrypted.
  std::optional<Diagnostic> out_of_sight;

  // What the client would reject (faults) or ignore (warnings). A login tolerates both, unless the
  // entry is `unreadable`.
  std::vector<Diagnostic> diagnostics;
  bool unreadable = false;
  std::vector<std::string> lost_fields;  // a kubeconfig has them, but not in base64

  // client-go then runs no plugin.
  [[nodiscard]] bool has_static_credential() const {
    return !bearer_token.empty() || !token_file.empty() || !username.empty() ||
           !client_certificate_pem.empty() || !client_certificate_file.empty();
  }

  // Argo CD then uses the pod's own service account, and runs no plugin.
  [[nodiscard]] bool is_in_cluster() const { return server == "https://kubernetes.default.svc"; }
};

}  // namespace k8s_auth
