#pragma once

#include <array>
#include <string>
#include <string_view>

#include "k8s_auth/settings/reader.h"

namespace k8s_auth::gcp {

// Headings in --help.
inline constexpr std::string_view kForFederation = "Workload identity federation";
inline constexpr std::string_view kForEndpoints = "Other addresses for Google's services";
inline constexpr std::string_view kForGcloud = "gcloud's account (--gcloud)";

std::string_view check_pool_provider(std::string_view value);
std::string_view check_account_chain(std::string_view value);
std::string_view check_metadata_host(std::string_view value);

inline constexpr Setting kCredentialsFile{
    .flag = "credentials-file",
    .variables = {"GOOGLE_APPLICATION_CREDENTIALS"},
    .help = "a service account key, a federation configuration or a user's credentials",
    .kind = Kind::kPath};

// Not gcloud's or Terraform's variable: Argo CD's plugin ignores those, so a pod that happens to
// have one would change its identity.
inline constexpr Setting kImpersonate{
    .flag = "impersonate-service-account",
    .variables = {"ARGOCD_K8S_AUTH_IMPERSONATE_SERVICE_ACCOUNT"},
    .help = "the service account to act as; for a chain, list the accounts in order, with commas",
    .check = check_account_chain};
inline constexpr Setting kPoolProvider{
    .flag = "workload-identity-provider",
    .variables = {"ARGOCD_K8S_AUTH_WORKLOAD_IDENTITY_PROVIDER"},
    .help = "the workload identity pool provider to log in through; no credentials file is needed",
    .group = kForFederation,
    .check = check_pool_provider,
    .remedy = "`gcloud iam workload-identity-pools providers describe` prints it as `name`"};
inline constexpr Setting kFederatedTokenFile{
    .flag = "federated-token-file",
    .variables = {"ARGOCD_K8S_AUTH_FEDERATED_TOKEN_FILE"},
    .help = "the OIDC token to present to the pool provider",
    .group = kForFederation,
    .kind = Kind::kPath,
    .remedy = "project a service account token into the pod, with the provider as its audience"};
inline constexpr Setting kStsEndpoint{
    .flag = "sts-endpoint",
    .variables = {"ARGOCD_K8S_AUTH_GCP_STS_ENDPOINT"},
    .help = "the address of Google's Security Token Service, unless a credentials file gives one",
    .group = kForEndpoints,
    .kind = Kind::kUrl,
    .fallback = "https://sts.googleapis.com",
    .check = check_https_url};
inline constexpr Setting kIamEndpoint{
    .flag = "iam-credentials-endpoint",
    .variables = {"ARGOCD_K8S_AUTH_GCP_IAM_CREDENTIALS_ENDPOINT"},
    .help = "the API that --impersonate-service-account calls, if not Google's public one",
    .group = kForEndpoints,
    .kind = Kind::kUrl,
    .check = check_https_url};
inline constexpr Setting kMetadataHost{
    .variables = {"GCE_METADATA_HOST"},
    .help = "the metadata server as host[:port]; setting it skips detection",
    .kind = Kind::kUrl,
    .check = check_metadata_host};
inline constexpr Setting kAllowExecutables{
    .variables = {"GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES"},
    .help = "1 lets a credentials file run the program that it names",
    .kind = Kind::kText};

inline constexpr Setting kGcloud{.flag = "gcloud",
                                 .variables = {"ARGOCD_K8S_AUTH_GCLOUD"},
                                 .help = "log in as the account that gcloud is signed in to",
                                 .kind = Kind::kSwitch};
inline constexpr Setting kGcloudAccount{
    .flag = "gcloud-account",
    .variables = {"ARGOCD_K8S_AUTH_GCLOUD_ACCOUNT"},
    .help = "with --gcloud: one of gcloud's accounts, in place of the active one",
    .group = kForGcloud};
inline constexpr Setting kGcloudProject{.flag = "gcloud-project",
                                        .variables = {"ARGOCD_K8S_AUTH_GCLOUD_PROJECT"},
                                        .help = "with --gcloud: the project to pass to gcloud",
                                        .group = kForGcloud};

// gcloud's own variables that choose an identity.
inline constexpr Setting kSdkFolder{
    .variables = {"CLOUDSDK_CONFIG"},
    .help = "with --gcloud: gcloud's folder, if not ~/.config/gcloud",
    .kind = Kind::kText};
inline constexpr Setting kSdkConfiguration{.variables = {"CLOUDSDK_ACTIVE_CONFIG_NAME"},
                                           .help = "with --gcloud: the configuration to use",
                                           .kind = Kind::kText};
inline constexpr Setting kSdkAccount{.variables = {"CLOUDSDK_CORE_ACCOUNT"},
                                     .help = "with --gcloud: the active account"};
inline constexpr Setting kSdkImpersonate{.variables = {"CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT"},
                                         .help = "with --gcloud: the service account to act as"};
inline constexpr Setting kSdkToken{.variables = {"CLOUDSDK_AUTH_ACCESS_TOKEN"},
                                   .help = "with --gcloud: a token to print without running gcloud",
                                   .kind = Kind::kSecret};
inline constexpr Setting kSdkTokenFile{
    .variables = {"CLOUDSDK_AUTH_ACCESS_TOKEN_FILE"},
    .help = "with --gcloud: a token's file, in place of an account",
    .kind = Kind::kPath};
inline constexpr Setting kSdkCredentialsFile{
    .variables = {"CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE"},
    .help = "with --gcloud: a credentials file, in place of an account",
    .kind = Kind::kPath};

inline constexpr Setting kAwsRegion{.variables = {"AWS_REGION"},
                                    .help = "the region, for a credentials file's AWS source"};
inline constexpr Setting kAwsDefaultRegion{.variables = {"AWS_DEFAULT_REGION"},
                                           .help = "the region, when AWS_REGION is empty"};
inline constexpr Setting kAwsKeyId{.variables = {"AWS_ACCESS_KEY_ID"},
                                   .help = "the access key, for a credentials file's AWS source"};
inline constexpr Setting kAwsSecretKey{
    .variables = {"AWS_SECRET_ACCESS_KEY"}, .help = "that key's secret", .kind = Kind::kSecret};
inline constexpr Setting kAwsSessionToken{
    .variables = {"AWS_SESSION_TOKEN"}, .help = "that key's session token", .kind = Kind::kSecret};

inline constexpr std::array kSettings{
    &kCredentialsFile, &kImpersonate,      &kPoolProvider,      &kFederatedTokenFile,
    &kStsEndpoint,     &kIamEndpoint,      &kMetadataHost,      &kAllowExecutables,
    &kAwsRegion,       &kAwsDefaultRegion, &kAwsKeyId,          &kAwsSecretKey,
    &kAwsSessionToken, &kGcloud,           &kGcloudAccount,     &kGcloudProject,
    &kSdkFolder,       &kSdkConfiguration, &kSdkAccount,        &kSdkImpersonate,
    &kSdkToken,        &kSdkTokenFile,     &kSdkCredentialsFile};

// Each of these, like --gcloud, says where the credential comes from.
inline constexpr std::array kRivalsOfGcloud{&kCredentialsFile, &kPoolProvider,
                                            &kFederatedTokenFile};

// A pool provider's name, in any of its spellings, as the token service wants it.
std::string audience_of(std::string_view pool_provider);

// The first layer that assigns `setting`, counted from the strongest; past the last when none does.
std::size_t rank_of(const Settings& settings, const Setting& setting);

// What `text` is, when it is a credential or its file. Empty for what could be a path or an id.
std::string_view kind_of_content(std::string_view text);

// A path that the login needs. Where a credential was pasted in its place, that is noted (22),
// the setting is never shown, and the value is empty.
Value require_path(SettingsReader& settings, const Setting& setting);

}  // namespace k8s_auth::gcp
