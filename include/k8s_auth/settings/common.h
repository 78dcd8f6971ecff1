#pragma once

#include "k8s_auth/settings/setting.h"

// The settings that every login has.
namespace k8s_auth {

// Headings in --help.
inline constexpr std::string_view kForInputs = "Settings from a file";
inline constexpr std::string_view kForCache = "The cache";
inline constexpr std::string_view kForNetwork = "The network";
inline constexpr std::string_view kForOutput = "Output for scripts";
inline constexpr std::string_view kForErrors = "Logs and errors";

inline constexpr Setting kClusterSecret{
    .flag = "cluster-secret",
    .variables = {"ARGOCD_K8S_AUTH_CLUSTER_SECRET"},
    .help = "log in as Argo CD would with this cluster Secret (- is stdin)",
    .kind = Kind::kPaths,
    .operator_only = true};
inline constexpr Setting kCluster{.flag = "cluster",
                                  .variables = {"ARGOCD_K8S_AUTH_CLUSTER"},
                                  .help = "which of several clusters: its name or its server",
                                  .group = kForInputs,
                                  .kind = Kind::kText,
                                  .operator_only = true};
inline constexpr Setting kKubeconfig{.flag = "kubeconfig",
                                     .variables = {"ARGOCD_K8S_AUTH_KUBECONFIG"},
                                     .help = "the kubeconfig to use (- is stdin)",
                                     .group = kForInputs,
                                     .kind = Kind::kPath,
                                     .operator_only = true};
inline constexpr Setting kContext{
    .flag = "context",
    .variables = {"ARGOCD_K8S_AUTH_CONTEXT"},
    .help = "the context to use, from --kubeconfig, KUBECONFIG or ~/.kube/config",
    .kind = Kind::kText,
    .operator_only = true};
inline constexpr Setting kEnvFile{
    .flag = "env-file",
    .variables = {"ARGOCD_K8S_AUTH_ENV_FILE"},
    .help = "read variables from this file; may be repeated, and the last file wins",
    .group = kForInputs,
    .kind = Kind::kPaths};
inline constexpr Setting kTimeout{.flag = "timeout",
                                  .variables = {"ARGOCD_K8S_AUTH_TIMEOUT"},
                                  .help = "one deadline for the whole login",
                                  .group = kForNetwork,
                                  .kind = Kind::kDuration,
                                  .fallback = "20s",
                                  .check = check_positive_duration};
inline constexpr Setting kMinValidity{.flag = "min-validity",
                                      .variables = {"ARGOCD_K8S_AUTH_MIN_VALIDITY"},
                                      .help = "never return a token that expires sooner than this",
                                      .group = kForCache,
                                      .kind = Kind::kDuration};
inline constexpr Setting kNoCache{.flag = "no-cache",
                                  .variables = {"ARGOCD_K8S_AUTH_NO_CACHE"},
                                  .help = "neither read nor write the cache",
                                  .group = kForCache,
                                  .kind = Kind::kSwitch};
inline constexpr Setting kCacheDir{.flag = "cache-dir",
                                   .variables = {"ARGOCD_K8S_AUTH_CACHE_DIR"},
                                   .help = "where to keep the cache's folder",
                                   .group = kForCache,
                                   .kind = Kind::kPath,
                                   .flag_alias = "token-cache-dir",
                                   .operator_only = true};
inline constexpr Setting kCacheMaxAge{
    .flag = "cache-max-age",
    .variables = {"ARGOCD_K8S_AUTH_CACHE_MAX_AGE"},
    .help = "renew a cached token after this long (by default 30s or 10m, depending on the login)",
    .group = kForCache,
    .kind = Kind::kDuration};
inline constexpr Setting kCaFile{.flag = "ca-file",
                                 .variables = {"ARGOCD_K8S_AUTH_CA_FILE"},
                                 .help = "extra trust roots, as PEM",
                                 .group = kForNetwork,
                                 .kind = Kind::kPath};
inline constexpr Setting kCertFile{.variables = {"SSL_CERT_FILE"},
                                   .help = "trust roots in place of the system's bundle",
                                   .kind = Kind::kPath};
inline constexpr Setting kCertDirs{.variables = {"SSL_CERT_DIR"},
                                   .help = "folders of trust roots in place of the system's",
                                   .kind = Kind::kPath};
inline constexpr Setting kHttpsProxy{.variables = {"HTTPS_PROXY", "https_proxy"},
                                     .help = "the proxy for https requests",
                                     .kind = Kind::kUrl,
                                     .empty_is_unset = true};
inline constexpr Setting kHttpProxy{.variables = {"HTTP_PROXY", "http_proxy"},
                                    .help = "the proxy for http requests",
                                    .kind = Kind::kUrl,
                                    .empty_is_unset = true};
inline constexpr Setting kNoProxy{.variables = {"NO_PROXY", "no_proxy"},
                                  .help = "hosts, domains and networks to reach directly",
                                  .kind = Kind::kText,
                                  .empty_is_unset = true};

inline constexpr Setting kVerbose{
    .flag = "verbose",
    .variables = {"ARGOCD_K8S_AUTH_VERBOSE", "ARGOCD_K8S_AUTH_V"},
    .help = "log each step on stderr; kubelogin's -v LEVEL is accepted too",
    .kind = Kind::kLevel,
    .letter = 'v',
    .flag_alias = "v",
    .operator_only = true};
inline constexpr Setting kLogFormat{.flag = "log-format",
                                    .variables = {"ARGOCD_K8S_AUTH_LOG_FORMAT"},
                                    .help = "the format of messages on stderr",
                                    .group = kForErrors,
                                    .fallback = "text",
                                    .choices = "text|json",
                                    .operator_only = true};
inline constexpr Setting kExitCodes{
    .flag = "exit-codes",
    .variables = {"ARGOCD_K8S_AUTH_EXIT_CODES"},
    .help = "`stock` reports the exit codes 21 to 31 as 20, like Argo CD's own plugin",
    .group = kForErrors,
    .fallback = "detailed",
    .choices = "detailed|stock",
    .operator_only = true};
inline constexpr Setting kErrorsToClient{
    .flag = "errors-to-client",
    .variables = {"ARGOCD_K8S_AUTH_ERRORS_TO_CLIENT"},
    .help = "show why a login failed in Argo CD's or another client's own error",
    .group = kForErrors,
    .kind = Kind::kSwitch,
    .operator_only = true};

inline constexpr Setting kOutput{.flag = "output",
                                 .variables = {"ARGOCD_K8S_AUTH_OUTPUT"},
                                 .help = "what to print",
                                 .fallback = "exec-credential",
                                 .choices = "exec-credential|token|json|env|powershell|terraform",
                                 .letter = 'o',
                                 .operator_only = true};
inline constexpr Setting kOutputFile{.flag = "output-file",
                                     .variables = {"ARGOCD_K8S_AUTH_OUTPUT_FILE"},
                                     .help = "write to this file and not to stdout",
                                     .group = kForOutput,
                                     .kind = Kind::kPath,
                                     .operator_only = true};
inline constexpr Setting kDryRun{.flag = "dry-run",
                                 .help = "show what would change in the file, and write nothing",
                                 .group = kForOutput,
                                 .kind = Kind::kSwitch,
                                 .operator_only = true};
inline constexpr Setting kEnvName{.flag = "env-name",
                                  .variables = {"ARGOCD_K8S_AUTH_ENV_NAME"},
                                  .help = "the variable that --output env or powershell sets",
                                  .group = kForOutput,
                                  .fallback = "KUBE_TOKEN",
                                  .check = check_variable_name,
                                  .operator_only = true};
inline constexpr Setting kMask{
    .flag = "mask",
    .variables = {"ARGOCD_K8S_AUTH_MASK"},
    .help = "have GitHub Actions or Azure Pipelines mask the token in its log",
    .group = kForOutput,
    .kind = Kind::kSwitch,
    .operator_only = true};

// What decides a login.
inline constexpr std::array kLoginSettings{
    &kClusterSecret, &kCluster,    &kKubeconfig, &kContext,     &kEnvFile, &kTimeout,
    &kMinValidity,   &kNoCache,    &kCacheDir,   &kCacheMaxAge, &kCaFile,  &kCertFile,
    &kCertDirs,      &kHttpsProxy, &kHttpProxy,  &kNoProxy};

// What becomes of its token.
inline constexpr std::array kOutputSettings{&kOutput, &kOutputFile, &kDryRun, &kEnvName, &kMask};

// What every command takes.
inline constexpr std::array kReportSettings{&kVerbose, &kLogFormat, &kExitCodes, &kErrorsToClient};

}  // namespace k8s_auth
