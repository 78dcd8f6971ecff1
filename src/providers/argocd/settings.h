#pragma once

#include <array>

#include "k8s_auth/identity/settings.h"
#include "k8s_auth/kube/client.h"
#include "k8s_auth/settings/setting.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::argocd {

// Headings in --help.
inline constexpr std::string_view kForRoute = "Reaching the server";
inline constexpr std::string_view kForPasswords = "A local account";
inline constexpr std::string_view kForDex = "Argo CD's Dex";

inline std::string_view check_secret_reference(std::string_view value) {
  const auto parts = split(value, '/');
  const bool fits = parts.size() == 2 && check_object_name(parts[0]).empty() &&
                    check_object_name(parts[1]).empty();
  return fits ? "" : "must be NAMESPACE/NAME, such as argocd/argocd-initial-admin-secret";
}

inline std::string_view check_username(std::string_view value) {
  constexpr std::size_t kLongest = 32;
  return value.size() <= kLongest ? "" : "must be a local account's name, of at most 32 bytes";
}

inline constexpr Setting kServer{
    .flag = "server",
    .variables = {"ARGOCD_SERVER"},
    .help = "Argo CD's address: HOST[:PORT], or a URL with any root path",
    .kind = Kind::kUrl,
    .remedy = "where Argo CD has no address of its own, pass --port-forward-namespace"};
inline constexpr Setting kRootPath{.flag = "grpc-web-root-path",
                                   .help = "the path under which Argo CD is served",
                                   .group = kForRoute};
inline constexpr Setting kInsecure{.flag = "insecure",
                                   .variables = {"ARGOCD_INSECURE"},
                                   .help = "do not verify Argo CD's certificate",
                                   .group = kForRoute,
                                   .kind = Kind::kSwitch};
inline constexpr Setting kPlaintext{.flag = "plaintext",
                                    .help = "Argo CD serves plain HTTP",
                                    .group = kForRoute,
                                    .kind = Kind::kSwitch};
inline constexpr Setting kProxyNamespace{
    .flag = "port-forward-namespace",
    .help = "reach Argo CD in this namespace through the Kubernetes API's service proxy",
    .group = kForRoute,
    .check = check_object_name};
inline constexpr Setting kService{
    .flag = "server-name",
    .variables = {"ARGOCD_SERVER_NAME"},
    .help = "the Service that --port-forward-namespace reaches, or else its pods' name label",
    .group = kForRoute,
    .fallback = "argocd-server",
    .check = check_object_name};

inline constexpr Setting kUsername{.flag = "username",
                                   .variables = {"ARGOCD_AUTH_USERNAME"},
                                   .help = "the local account to log in as",
                                   .group = kForPasswords,
                                   .fallback = "admin",
                                   .check = check_username};
inline constexpr Setting kPassword{.variables = {"ARGOCD_AUTH_PASSWORD"},
                                   .help = "the password, unless a flag says where to read it",
                                   .kind = Kind::kSecret,
                                   .goes_to = &kServer};
inline constexpr Setting kPasswordFile{.flag = "password-file",
                                       .help = "read the password from this file",
                                       .group = kForPasswords,
                                       .kind = Kind::kPath};
inline constexpr Setting kPasswordSecret{
    .flag = "password-from-secret",
    .help = "read the password from the Kubernetes Secret NAMESPACE/NAME",
    .group = kForPasswords,
    .check = check_secret_reference};
inline constexpr Setting kPasswordKey{.flag = "password-key",
                                      .help = "the password's key in that Secret",
                                      .group = kForPasswords,
                                      .fallback = "password"};
inline constexpr Setting kAuthToken{.variables = {"ARGOCD_AUTH_TOKEN"},
                                    .help = "a token to check and print when there is no password",
                                    .kind = Kind::kSecret,
                                    .goes_to = &kServer};

// Flags alone: a job's variables of these names are for its logins to clusters.
inline constexpr Setting kIdentityFrom{
    .flag = identity::kFrom.flag,
    .help = "log in through Argo CD's Dex with this source's token, such as github or env:NAME"};
inline constexpr Setting kIdentityAudience{
    .flag = identity::kAudience.flag,
    .help = "the audience to ask that source for, if not argo-cd"};
inline constexpr Setting kDexConnector{
    .flag = "dex-connector",
    .help = "the id of the Dex connector that trusts that token; github-actions for github",
    .group = kForDex,
    .remedy = "it is the connector's `id` in `dex.config` of argocd-cm"};

// The argocd CLI's other flags may hold a credential, so the whole variable is a secret.
inline constexpr Setting kCliOptions{
    .variables = {"ARGOCD_OPTS"},
    .help = "the argocd CLI's flags, of which those that say how to reach the server apply",
    .kind = Kind::kSecret};
inline constexpr Setting kCliContext{
    .variables = {"ARGOCD_CONTEXT"},
    .help = "without a server, use this context of the argocd CLI's configuration",
    .kind = Kind::kText};
inline constexpr Setting kCliConfigFile{.variables = {"ARGOCD_CONFIG_PATH"},
                                        .help = "the argocd CLI's configuration file",
                                        .kind = Kind::kPath};
inline constexpr Setting kCliConfigFolder{.variables = {"ARGOCD_CONFIG_DIR"},
                                          .help = "the folder that holds that file as `config`",
                                          .kind = Kind::kPath};

inline constexpr std::array kSettings{
    &kServer,      &kRootPath,   &kInsecure,      &kPlaintext,        &kProxyNamespace,
    &kService,     &kUsername,   &kPassword,      &kPasswordFile,     &kPasswordSecret,
    &kPasswordKey, &kAuthToken,  &kIdentityFrom,  &kIdentityAudience, &kDexConnector,
    &kCliOptions,  &kCliContext, &kCliConfigFile, &kCliConfigFolder,  &kServiceAccountDir};

}  // namespace k8s_auth::argocd
