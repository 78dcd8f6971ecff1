#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "k8s_auth/settings/setting.h"

namespace k8s_auth::aws {

// arn:PARTITION:iam::ACCOUNT:role/PATH/NAME
struct RoleArn {
  std::string partition;
  std::string account;
  std::string name;  // without the path
};

std::optional<RoleArn> parse_role_arn(std::string_view text);

// Whether IAM could have issued it. Its path may hold any sign, so it can look like a placeholder.
bool is_possible_role_arn(std::string_view text);

// Headings in --help.
inline constexpr std::string_view kForRoles = "Assuming a role (--role-arn)";
inline constexpr std::string_view kForRareCases = "Special cases";

std::string_view check_role_arn(std::string_view value);
std::string_view check_session_name(std::string_view value);
std::string_view check_region(std::string_view value);
std::string_view check_true_or_false(std::string_view value);
std::string_view check_ip_version(std::string_view value);
std::string_view check_absolute_path(std::string_view value);

inline constexpr Setting kClusterName{
    .flag = "cluster-name",
    .help = "the cluster's name in EKS",
    .remedy = "pass --cluster-name, or set awsAuthConfig.clusterName in the cluster Secret"};
inline constexpr Setting kClusterId{
    .flag = "cluster-id",
    .help = "the cluster's id, which a cluster on Outposts uses in place of its name",
    .group = kForRareCases};
inline constexpr Setting kRoleArn{.flag = "role-arn",
                                  .help = "a role to assume with the credentials that are found",
                                  .check = check_role_arn};
inline constexpr Setting kExternalId{.flag = "external-id",
                                     .variables = {"ARGOCD_K8S_AUTH_EXTERNAL_ID"},
                                     .help = "the external id that --role-arn demands",
                                     .group = kForRoles,
                                     .kind = Kind::kSecret};
inline constexpr Setting kSessionName{.flag = "session-name",
                                      .variables = {"ARGOCD_K8S_AUTH_SESSION_NAME"},
                                      .help = "the session name for --role-arn",
                                      .group = kForRoles,
                                      .check = check_session_name};
inline constexpr Setting kProfile{
    .flag = "profile",
    .variables = {"AWS_PROFILE", "AWS_DEFAULT_PROFILE"},
    .help = "a profile's name; as a flag, it also overrides AWS_ACCESS_KEY_ID and IRSA",
    .empty_is_unset = true};
inline constexpr Setting kCredentialOrder{
    .flag = "credential-order",
    .variables = {"ARGOCD_K8S_AUTH_CREDENTIAL_ORDER"},
    .help = "which tool to follow when several sources of credentials are set",
    .group = kForRareCases,
    .fallback = "argocd",
    .choices = "argocd|go-sdk|aws-cli"};
inline constexpr Setting kRegion{
    .flag = "region",
    .variables = {"AWS_REGION", "AWS_DEFAULT_REGION"},
    .help = "the region in which to call STS; without one, the global endpoint is used",
    .check = check_region,
    .empty_is_unset = true};

inline constexpr Setting kAccessKeyId{.variables = {"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"},
                                      .help = "an access key's id",
                                      .empty_is_unset = true};
inline constexpr Setting kSecretAccessKey{.variables = {"AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"},
                                          .help = "the access key's secret",
                                          .kind = Kind::kSecret,
                                          .empty_is_unset = true};
inline constexpr Setting kSessionToken{.variables = {"AWS_SESSION_TOKEN"},
                                       .help = "the session token of a temporary access key",
                                       .kind = Kind::kSecret};

inline constexpr Setting kWebIdentityTokenFile{.variables = {"AWS_WEB_IDENTITY_TOKEN_FILE"},
                                               .help = "an OIDC token to exchange (IRSA)",
                                               .kind = Kind::kPath};
inline constexpr Setting kWebIdentityRole{
    .variables = {"AWS_ROLE_ARN"},
    .help = "the role to exchange that token for",
    .check = check_role_arn,
    .remedy = "annotate the service account with eks.amazonaws.com/role-arn and restart the pod"};
inline constexpr Setting kWebIdentitySession{.variables = {"AWS_ROLE_SESSION_NAME"},
                                             .help = "the session name for AWS_ROLE_ARN",
                                             .check = check_session_name};

inline constexpr Setting kConfigFile{
    .variables = {"AWS_CONFIG_FILE"}, .help = "in place of ~/.aws/config", .kind = Kind::kPath};
inline constexpr Setting kCredentialsFile{.variables = {"AWS_SHARED_CREDENTIALS_FILE"},
                                          .help = "in place of ~/.aws/credentials",
                                          .kind = Kind::kPath};
inline constexpr Setting kLoginFolder{.variables = {"AWS_LOGIN_CACHE_DIRECTORY"},
                                      .help = "in place of ~/.aws/login/cache",
                                      .kind = Kind::kPath};

inline constexpr Setting kLoadConfig{.variables = {"AWS_SDK_LOAD_CONFIG"},
                                     .help = "true: Argo CD up to 3.3 reads the config file too"};

inline constexpr Setting kContainerPath{.variables = {"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"},
                                        .help = "the path of an ECS task's credentials",
                                        .check = check_absolute_path};
inline constexpr Setting kContainerUrl{.variables = {"AWS_CONTAINER_CREDENTIALS_FULL_URI"},
                                       .help = "the URL of a container's credentials",
                                       .kind = Kind::kUrl,
                                       .check = check_http_url};
inline constexpr Setting kContainerTokenFile{
    .variables = {"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"},
    .help = "the token for that URL (EKS Pod Identity)",
    .kind = Kind::kPath};
inline constexpr Setting kContainerToken{.variables = {"AWS_CONTAINER_AUTHORIZATION_TOKEN"},
                                         .help = "that token itself; the file wins",
                                         .kind = Kind::kSecret};

inline constexpr Setting kMetadataDisabled{.variables = {"AWS_EC2_METADATA_DISABLED"},
                                           .help = "true: never ask the instance metadata service"};
inline constexpr Setting kMetadataV1Disabled{.variables = {"AWS_EC2_METADATA_V1_DISABLED"},
                                             .help = "true: never fall back to IMDSv1"};
inline constexpr Setting kMetadataEndpoint{.variables = {"AWS_EC2_METADATA_SERVICE_ENDPOINT"},
                                           .help = "the instance metadata service's URL",
                                           .kind = Kind::kUrl,
                                           .check = check_http_url};
inline constexpr Setting kMetadataIpVersion{.variables = {"AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"},
                                            .help = "IPv4 or IPv6: which default address it has",
                                            .check = check_ip_version};

inline constexpr Setting kUseFips{.variables = {"AWS_USE_FIPS_ENDPOINT"},
                                  .help = "true: use FIPS endpoints",
                                  .check = check_true_or_false};
inline constexpr Setting kUseDualStack{.variables = {"AWS_USE_DUALSTACK_ENDPOINT"},
                                       .help = "true: use endpoints that have IPv6 addresses",
                                       .check = check_true_or_false};
inline constexpr Setting kStsEndpoint{.variables = {"AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"},
                                      .help = "where to call STS; it never enters the token",
                                      .kind = Kind::kUrl,
                                      .check = check_https_url,
                                      .empty_is_unset = true};
inline constexpr Setting kSsoEndpoint{.variables = {"AWS_ENDPOINT_URL_SSO", "AWS_ENDPOINT_URL"},
                                      .help = "where to call the SSO portal",
                                      .kind = Kind::kUrl,
                                      .check = check_https_url,
                                      .empty_is_unset = true};
inline constexpr Setting kSsoOidcEndpoint{
    .variables = {"AWS_ENDPOINT_URL_SSO_OIDC", "AWS_ENDPOINT_URL"},
    .help = "where to refresh an SSO sign-in",
    .kind = Kind::kUrl,
    .check = check_https_url,
    .empty_is_unset = true};
inline constexpr Setting kSignInEndpoint{
    .variables = {"AWS_ENDPOINT_URL_SIGNIN", "AWS_ENDPOINT_URL"},
    .help = "where to refresh the sign-in of `aws login`",
    .kind = Kind::kUrl,
    .check = check_https_url,
    .empty_is_unset = true};
inline constexpr Setting kIgnoreEndpoints{.variables = {"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"},
                                          .help = "true: ignore every endpoint override"};
inline constexpr Setting kCaBundle{.variables = {"AWS_CA_BUNDLE"},
                                   .help = "trust roots for STS and SSO, in place of the system's",
                                   .kind = Kind::kPath};
inline constexpr Setting kMaxAttempts{.variables = {"AWS_MAX_ATTEMPTS"},
                                      .help = "the most tries of STS and SSO in an outage"};
inline constexpr Setting kStsScope{.variables = {"AWS_STS_REGIONAL_ENDPOINTS"},
                                   .help = "regional: never fall back to the global STS endpoint"};

inline constexpr std::array kSettings{&kClusterName,
                                      &kClusterId,
                                      &kRoleArn,
                                      &kExternalId,
                                      &kSessionName,
                                      &kProfile,
                                      &kCredentialOrder,
                                      &kRegion,
                                      &kAccessKeyId,
                                      &kSecretAccessKey,
                                      &kSessionToken,
                                      &kWebIdentityTokenFile,
                                      &kWebIdentityRole,
                                      &kWebIdentitySession,
                                      &kConfigFile,
                                      &kCredentialsFile,
                                      &kLoginFolder,
                                      &kLoadConfig,
                                      &kContainerPath,
                                      &kContainerUrl,
                                      &kContainerTokenFile,
                                      &kContainerToken,
                                      &kMetadataDisabled,
                                      &kMetadataV1Disabled,
                                      &kMetadataEndpoint,
                                      &kMetadataIpVersion,
                                      &kUseFips,
                                      &kUseDualStack,
                                      &kStsEndpoint,
                                      &kSsoEndpoint,
                                      &kSsoOidcEndpoint,
                                      &kSignInEndpoint,
                                      &kIgnoreEndpoints,
                                      &kCaBundle,
                                      &kMaxAttempts,
                                      &kStsScope};

}  // namespace k8s_auth::aws
