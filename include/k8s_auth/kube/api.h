#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/data/json.h"
#include "k8s_auth/http/route.h"
#include "k8s_auth/kube/client.h"

namespace k8s_auth {

// The cluster answered, but not with success: 30 for a 401, 31 for a 403 and 28 for any other.
// The fault's `reply` holds the cluster's own message.
class ApiError : public Error {
 public:
  ApiError(const Response& response, std::string_view asked);

  [[nodiscard]] bool is_forbidden() const { return status_ == 403; }
  [[nodiscard]] bool is_not_found() const { return status_ == 404; }
  // The object exists already, or has changed since it was read.
  [[nodiscard]] bool is_conflict() const { return status_ == 409; }
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

// The JSON object of a successful reply, or else an `ApiError`. `asked` continues "when asked …".
Json api_reply(const Response& response, std::string_view asked);

// Reads and writes one cluster's API, on one thread. A path starts with a slash, and its parts are
// encoded already. Whatever does not return a `Response` throws an `ApiError` for a refusal.
class KubeApi {
 public:
  using Send = std::function<Response(Request)>;
  // Sees each page. The first one comes again if the server makes the listing start over.
  using TakePage = std::function<void(Json& page, bool is_first)>;

  KubeApi(KubeClient client, Send send) : client_(std::move(client)), send_(std::move(send)) {}

  // With connections of its own. Each request gets `deadline` anew.
  KubeApi(KubeClient client, const Route& route, const Deadline& deadline);

  [[nodiscard]] const KubeClient& client() const { return client_; }

  // The reply, whatever its status and its format.
  [[nodiscard]] Response read(std::string_view path) const;

  [[nodiscard]] Json get(std::string_view path) const;
  [[nodiscard]] std::optional<Json> find(std::string_view path) const;  // nothing for a 404

  // The items lack `apiVersion` and `kind`. `query` is for selectors.
  [[nodiscard]] std::vector<Json> list(std::string_view collection, const Fields& query = {}) const;
  void list_pages(std::string_view collection, const Fields& query, std::string_view asked,
                  const TakePage& take) const;

  // These return the object as stored. `update` and `remove` take the object as it was read, and
  // end in a conflict if it has changed since. `remove` returns false if it was gone already.
  Json create(std::string_view collection, const Json& object);
  Json update(std::string_view path, const Json& object);
  bool remove(std::string_view path, const Json& object);

  // Posts something that the cluster answers and does not store, so that it may be sent again.
  [[nodiscard]] Response ask(std::string_view path, const Json& question) const;

  // As in ("authentication.k8s.io/v1", "TokenReview", spec). `review` returns the `status`.
  [[nodiscard]] Response ask_review(std::string_view group_version, std::string_view kind,
                                    Json spec) const;
  [[nodiscard]] Json review(std::string_view group_version, std::string_view kind, Json spec) const;

  // A SelfSubjectReview, which is beta in Kubernetes 1.27. An older server answers with a 404.
  [[nodiscard]] Response ask_who_we_are() const;

 private:
  [[nodiscard]] Response write(std::string method, std::string_view path, const Json& body) const;

  KubeClient client_;
  Send send_;
};

}  // namespace k8s_auth
