#include "k8s_auth/kube/api.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "k8s_auth/http/client.h"
#include "k8s_auth/util/limits.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

constexpr std::string_view kPageSize = "100";
constexpr int kListingAttempts = 3;
constexpr int kMostPages = 1000;  // a server may send a short page, or an empty one

constexpr std::string_view kNotKubernetesHelp =
    "check that `server` is the Kubernetes API's address, and that no proxy answers in its place";

Diagnostic describe_api_failure(const Response& response, std::string_view asked) {
  Diagnostic fault{
      .code = Exit::kProviderDown,
      .message = fmt::format("the cluster answered {} when asked {}", response.status, asked),
      .reply = text_at(parse_object_or_null(response.body), "message")};
  if (response.status == 401) {
    fault.code = Exit::kClusterUnauthorized;
    fault.message = "the cluster does not accept the credential (401)";
  } else if (response.status == 403) {
    fault.code = Exit::kClusterForbidden;
  } else if (response.status == 409) {
    fault.help = "something else has written that object meanwhile; run the command again";
  } else {
    fault.help = is_transient(response) ? "check the API server's health, and try again"
                                        : kNotKubernetesHelp;
  }
  return fault;
}

// Without it, the cluster would overwrite or delete whatever has that name by now.
std::string version_as_read(const Json& object, std::string_view path) {
  std::string version = text_at(member(object, "metadata"), "resourceVersion");
  if (version.empty()) {
    fail({.code = Exit::kProviderDown,
          .message = fmt::format("{} has no resourceVersion, so it is not safe to change", path),
          .help = std::string{kNotKubernetesHelp}});
  }
  return version;
}

}  // namespace

ApiError::ApiError(const Response& response, std::string_view asked)
    : Error(describe_api_failure(response, asked)), status_(response.status) {}

Json api_reply(const Response& response, std::string_view asked) {
  if (!response.ok()) {
    throw ApiError{response, asked};
  }
  if (!response.body.starts_with('{')) {
    fail({.code = Exit::kProviderDown,
          .message = fmt::format("the cluster sent no JSON when asked {}", asked),
          .help = std::string{kNotKubernetesHelp}});
  }
  return parse_json(response.body, "the cluster's reply", Exit::kProviderDown);
}

KubeApi::KubeApi(KubeClient client, const Route& route, const Deadline& deadline)
    : KubeApi(std::move(client),
              [transport = make_transport(route), deadline](const Request& request) {
                return transport(request, deadline.renewed());
              }) {}

Response KubeApi::read(std::string_view path) const {
  Request request = client_.request("GET", path);
  std::erase_if(request.headers, [](const auto& header) { return header.first == "Accept"; });
  request.headers.emplace_back("Accept", "application/json, */*");  // /flagz has only text
  request.reply_limit = kManifestLimit;
  return send_(std::move(request));
}

Json KubeApi::get(std::string_view path) const {
  return api_reply(read(path), fmt::format("for {}", path));
}

std::optional<Json> KubeApi::find(std::string_view path) const {
  const Response response = read(path);
  if (response.status == 404) {
    return std::nullopt;
  }
  return std::make_optional(api_reply(response, fmt::format("for {}", path)));
}

std::vector<Json> KubeApi::list(std::string_view collection, const Fields& query) const {
  std::vector<Json> items;
  list_pages(collection, query, fmt::format("to list {}", collection),
             [&](const Json& page, bool is_first) {
               if (is_first) {
                 items.clear();
               }
               std::ranges::copy(array_at(page, "items"), std::back_inserter(items));
             });
  return items;
}

void KubeApi::list_pages(std::string_view collection, const Fields& query, std::string_view asked,
                         const TakePage& take) const {
  std::string next;
  for (int attempt = 1, pages = 0; pages < kMostPages;) {
    Fields fields = query;
    fields.emplace_back("limit", kPageSize);
    fields.emplace_back("continue", next);
    const Response response = read(fmt::format("{}?{}", collection, encode_form(fields)));
    // The server has dropped the snapshot that the pages come from.
    if (response.status == 410 && attempt++ < kListingAttempts) {
      next.clear();
      pages = 0;
      continue;
    }
    Json page = api_reply(response, asked);
    const std::string last = std::exchange(next, text_at(member(page, "metadata"), "continue"));
    take(page, pages++ == 0);
    if (next.empty()) {
      return;
    }
    if (next == last) {
      fail({.code = Exit::kProviderDown, .message = "the cluster sent the same page twice"});
    }
  }
  fail({.code = Exit::kProviderDown,
        .message = fmt::format("the list passes the limit of {} pages", kMostPages)});
}

Response KubeApi::write(std::string method, std::string_view path, const Json& body) const {
  Request request = client_.request(std::move(method), path, to_json_text(body));
  request.reply_limit = kManifestLimit;
  return send_(std::move(request));
}

Json KubeApi::create(std::string_view collection, const Json& object) {
  return api_reply(
      write("POST", collection, object),
      fmt::format("to create {} in {}", text_at(member(object, "metadata"), "name"), collection));
}

Json KubeApi::update(std::string_view path, const Json& object) {
  version_as_read(object, path);
  return api_reply(write("PUT", path, object), fmt::format("to update {}", path));
}

bool KubeApi::remove(std::string_view path, const Json& object) {
  Json preconditions{{"resourceVersion", version_as_read(object, path)}};
  if (const std::string uid = text_at(member(object, "metadata"), "uid"); !uid.empty()) {
    preconditions["uid"] = uid;
  }
  const Response response =
      write("DELETE", path,
            {{"apiVersion", "v1"}, {"kind", "DeleteOptions"}, {"preconditions", preconditions}});
  if (!response.ok() && response.status != 404) {
    throw ApiError{response, fmt::format("to delete {}", path)};
  }
  return response.ok();
}

Response KubeApi::ask(std::string_view path, const Json& question) const {
  Request request = client_.request("POST", path, to_json_text(question));
  request.repeatable = true;
  return send_(std::move(request));
}

Response KubeApi::ask_review(std::string_view group_version, std::string_view kind,
                             Json spec) const {
  Json body{{"apiVersion", group_version}, {"kind", kind}};
  if (!spec.is_null()) {
    body["spec"] = std::move(spec);
  }
  return ask(fmt::format("/apis/{}/{}s", group_version, to_lower(kind)), body);
}

Response KubeApi::ask_who_we_are() const {
  const Response response = ask_review("authentication.k8s.io/v1", "SelfSubjectReview", nullptr);
  return response.status == 404
             ? ask_review("authentication.k8s.io/v1beta1", "SelfSubjectReview", nullptr)
             : response;
}

Json KubeApi::review(std::string_view group_version, std::string_view kind, Json spec) const {
  return member(
      api_reply(ask_review(group_version, kind, std::move(spec)), fmt::format("for a {}", kind)),
      "status");
}

}  // namespace k8s_auth
