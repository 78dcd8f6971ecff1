#pragma once

#include "k8s_auth/kube/client.h"
#include "k8s_auth/settings/setting.h"

// The settings of every login that takes an identity token.
namespace k8s_auth::identity {

// Headings in --help.
inline constexpr std::string_view kForSources =
    "Where the identity token comes from (--identity-from)";

inline constexpr Setting kFrom{
    .flag = "identity-from",
    .variables = {"ARGOCD_K8S_AUTH_IDENTITY_FROM"},
    .help = "where to get the token that proves the caller's identity, such as github or file:PATH",
    .remedy = "name a source of identity tokens, such as github or file:PATH",
    .per_cluster = true};
inline constexpr Setting kAudience{
    .flag = "identity-audience",
    .variables = {"ARGOCD_K8S_AUTH_IDENTITY_AUDIENCE"},
    .help = "the audience to ask the source for, in place of the login's usual one",
    .group = kForSources,
    .per_cluster = true};
inline constexpr Setting kHomeKubeconfig{
    .flag = "identity-kubeconfig",
    .variables = {"ARGOCD_K8S_AUTH_IDENTITY_KUBECONFIG"},
    .help = "service-account: the kubeconfig of the cluster that has the account",
    .group = kForSources,
    .kind = Kind::kPath};
inline constexpr Setting kHomeContext{.flag = "identity-context",
                                      .variables = {"ARGOCD_K8S_AUTH_IDENTITY_CONTEXT"},
                                      .help = "service-account: the context of that cluster",
                                      .group = kForSources,
                                      .kind = Kind::kText};

inline constexpr Setting kGitHubUrl{.variables = {"ACTIONS_ID_TOKEN_REQUEST_URL"},
                                    .help = "where a GitHub job gets its token",
                                    .kind = Kind::kUrl,
                                    .check = check_https_url,
                                    .remedy = "give the GitHub job the permission id-token: write"};
inline constexpr Setting kGitHubToken{.variables = {"ACTIONS_ID_TOKEN_REQUEST_TOKEN"},
                                      .help = "the GitHub job's credential for that",
                                      .kind = Kind::kSecret,
                                      .remedy = kGitHubUrl.remedy};

inline constexpr Setting kServiceConnection{
    .flag = "azure-pipelines-service-connection-id",
    .help = "the service connection of an Azure Pipelines job",
    .group = kForSources,
    .remedy = "the AzureCLI@2 task supplies it as AZURESUBSCRIPTION_SERVICE_CONNECTION_ID"};
inline constexpr Setting kTaskConnection{.variables = {"AZURESUBSCRIPTION_SERVICE_CONNECTION_ID"},
                                         .help = "the service connection, if that flag is unset"};
inline constexpr Setting kPipelinesUrl{.variables = {"SYSTEM_OIDCREQUESTURI"},
                                       .help = "where an Azure Pipelines job gets its token",
                                       .kind = Kind::kUrl,
                                       .check = check_https_url,
                                       .remedy = "Azure Pipelines sets it in every job"};
inline constexpr Setting kPipelinesToken{
    .variables = {"SYSTEM_ACCESSTOKEN"},
    .help = "the Azure Pipelines job's credential for that",
    .kind = Kind::kSecret,
    .remedy = "add SYSTEM_ACCESSTOKEN: $(System.AccessToken) to the step's env"};

inline constexpr std::array kSettings{&kFrom,         &kAudience,          &kHomeKubeconfig,
                                      &kHomeContext,  &kServiceAccountDir, &kGitHubUrl,
                                      &kGitHubToken,  &kServiceConnection, &kTaskConnection,
                                      &kPipelinesUrl, &kPipelinesToken};

}  // namespace k8s_auth::identity
