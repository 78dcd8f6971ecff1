#include "k8s_auth/providers/gcp/provider.h"

#include "k8s_auth/os/files.h"
#include "providers/gcp/credentials/credentials_file.h"
#include "providers/gcp/services.h"
#include "providers/gcp/settings.h"

namespace k8s_auth::gcp {
namespace {

// One cluster's choice must beat the pod's, whichever way round they are.
bool wants_federation_from_flags(SettingsReader& settings) {
  const Value provider = settings.peek(kPoolProvider);
  if (!provider) {
    return static_cast<bool>(settings.peek_flag(kFederatedTokenFile));
  }
  if (!settings.peek(kCredentialsFile)) {
    return true;
  }
  const std::size_t provider_rank = rank_of(settings, kPoolProvider);
  const std::size_t file_rank = rank_of(settings, kCredentialsFile);
  if (provider_rank == file_rank && provider.is_flag()) {
    settings.reject(
        kPoolProvider, provider,
        {.code = Exit::kInvalid,
         .message = "--workload-identity-provider and --credentials-file each name a credential",
         .help = "pass only one of them"});
  }
  return provider_rank <= file_rank;
}

// As above, the stronger layer wins. Within one, a variable that other programs read too gives way.
bool wants_gcloud(SettingsReader& settings) {
  if (!settings.peek(kGcloud) || !settings.is_on(kGcloud)) {
    for (const Setting* detail : {&kGcloudAccount, &kGcloudProject}) {
      if (const Value value = settings.peek_flag(*detail)) {
        settings.reject(*detail, value,
                        {.code = Exit::kInvalid,
                         .message = value.source + " needs --gcloud",
                         .help = "add --gcloud to log in as gcloud's account"});
      }
    }
    return false;
  }
  const std::size_t rank = rank_of(settings, kGcloud);
  for (const Setting* rival : kRivalsOfGcloud) {
    const Value value = settings.peek(*rival);
    if (value && rank_of(settings, *rival) < rank) {
      return false;
    }
    if (value && value.is_flag() && rank_of(settings, *rival) == rank) {
      settings.reject(*rival, value,
                      {.code = Exit::kInvalid,
                       .message = "--gcloud and " + value.source + " each name a credential",
                       .help = "pass only one of them"});
    }
  }
  return true;
}

Caller named_credentials(SettingsReader& settings, TimePoint now) {
  const Value path = require_path(settings, kCredentialsFile);
  const auto bytes =
      path ? settings.read_file(kCredentialsFile, path, "the credentials file") : std::nullopt;
  if (bytes) {
    return parse_credentials_file(*bytes, path, settings, now);
  }
  Diagnostic* fault = settings.fault_of(kCredentialsFile);
  if (fault != nullptr && fault->code == Exit::kCredentialFile &&
      settings.files().lacks(path.text)) {
    fault->help =
        "check the path; under Argo CD, mount the file in both argocd-server and the application "
        "controller";
  }
  return {};
}

// One that cannot be opened is passed over, as in Go. Passing over one that is too large would
// select another identity.
std::optional<std::string> read_gcloud_file(const std::string& path, const FileAccess& files) {
  if (files.lacks(path)) {
    return std::nullopt;
  }
  try {
    return files.read_file(path, {"gcloud's credentials file"});
  } catch (const Error& error) {
    if (error.code() != Exit::kCredentialFile) {
      throw;
    }
    return std::nullopt;
  }
}

// Application Default Credentials, in Google's order.
Caller default_credentials(SettingsReader& settings, TimePoint now, const GoogleSigns& signs) {
  const Value named = settings.peek(kCredentialsFile);
  if (named) {
    return named_credentials(settings, now);
  }
  std::vector<std::string> looked_for{
      named.origin.empty() ? "GOOGLE_APPLICATION_CREDENTIALS is not set"
                           : "the credentials file's path is empty in " + named.origin};
  const Value path{.text = in_folder(gcloud_home(settings.home(), settings.variables()),
                                     "application_default_credentials.json"),
                   .origin = "default"};
  if (const auto bytes = read_gcloud_file(path.text, settings.files())) {
    Caller caller = parse_credentials_file(*bytes, path, settings, now);
    caller.login.keeper = {.place = path.text,
                           .login_command = "gcloud auth application-default login",
                           .logout_command = "gcloud auth application-default revoke"};
    return caller;
  }
  looked_for.push_back(path.text +
                       (settings.files().has(path.text) ? " cannot be read" : " does not exist"));
  return {metadata_login(settings, std::move(looked_for), signs)};
}

Caller federated_from_flags(SettingsReader& settings, TimePoint now) {
  Exchanger exchanger = pool_from_flags(settings);
  const Value path = require_path(settings, kFederatedTokenFile);
  Source source = source_of(read_identity_token(settings, kFederatedTokenFile, path), now);
  return {federate({.source = std::move(source)}, std::move(exchanger))};
}

Exchanger gke_exchanger(SettingsReader& settings, const Io& /*io*/) {
  Exchanger exchanger = pool_from_flags(settings);
  if (auto hop = read_impersonation(settings, Caller{}.universe, "the pool's identity")) {
    exchanger.hops.push_back(*std::move(hop));
  }
  return exchanger;
}

Value credential_from_flag(const Settings& settings) {
  for (const Setting* setting : {&kCredentialsFile, &kFederatedTokenFile}) {
    if (Value path = settings.peek_flag(*setting)) {
      return path;
    }
  }
  return is_switched_on(settings, kGcloud) ? settings.peek_flag(kGcloud) : Value{};
}

Login resolve_gke(SettingsReader& settings, const Io& io) {
  return wants_gcloud(settings) ? gcloud_login(settings, io)
                                : resolve_login(settings, io.now(), shows_signs_of_google);
}

// The DNS endpoint, and the Connect gateway with any region before it.
constexpr auto kGkeDomains =
    std::to_array<std::string_view>({".gke.goog", "connectgateway.googleapis.com"});

bool is_token_service(std::string_view host) {
  return host == "oauth2.googleapis.com" || host == "sts.googleapis.com" ||
         host == "iamcredentials.googleapis.com" || host == "accounts.google.com";
}

constexpr std::string_view kExamples =
    "argocd-k8s-auth gcp\n"
    "argocd-k8s-auth gcp --gcloud\n"
    "argocd-k8s-auth gcp --credentials-file key.json --output token\n"
    "argocd-k8s-auth gcp --impersonate-service-account argocd@prod.iam.gserviceaccount.com\n"
    "argocd-k8s-auth gcp --workload-identity-provider PROVIDER --identity-from github\n"
    "argocd-k8s-auth gcp --federated-token-file /var/run/secrets/gcp/token \\\n"
    "  --workload-identity-provider "
    "projects/123/locations/global/workloadIdentityPools/argocd/providers/hub\n";

}  // namespace

Login resolve_login(SettingsReader& settings, TimePoint now, const GoogleSigns& signs) {
  auto [login, universe] = wants_federation_from_flags(settings)
                               ? federated_from_flags(settings, now)
                               : default_credentials(settings, now, signs);
  if (auto hop = read_impersonation(settings, universe, login.identity().text())) {
    login.hops.push_back(*std::move(hop));
  }
  return login;
}

const Provider& provider() {
  static const Provider gcp{.command = "gcp",
                            .cloud = "gcp",
                            .summary = "Print a token for a GKE cluster",
                            .examples = kExamples,
                            .settings = kSettings,
                            .errors = known_errors(),
                            .rules = rules(),
                            .server_domains = kGkeDomains,
                            .is_token_service = is_token_service,
                            .variable_prefixes = {"GOOGLE_"},
                            .resolve = resolve_gke,
                            .exchanger = gke_exchanger,
                            .other_credential = credential_from_flag,
                            .stanzas = stanza_rules()};
  return gcp;
}

}  // namespace k8s_auth::gcp
