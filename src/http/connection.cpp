#include "http/connection.h"

#include <fmt/core.h>
#include <openssl/ssl.h>

#include <array>
#include <mutex>
#include <system_error>

#include "k8s_auth/crypto/openssl.h"
#include "k8s_auth/os/network.h"
#include "k8s_auth/os/resources.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

// An option that did not take effect could leave a connection unverified.
template <typename Option>
void set_option(CURL* handle, CURLoption option, Option value) {
  const CURLcode code = curl_easy_setopt(handle, option, value);
  if (code == CURLE_OUT_OF_MEMORY) {
    throw std::bad_alloc{};
  }
  if (code != CURLE_OK) {
    fail({.message = fmt::format("libcurl refused option {}: {}", static_cast<int>(option),
                                 curl_easy_strerror(code))});
  }
}

void set_pem(CURL* handle, CURLoption option, std::string pem) {
  curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
  set_option(handle, option, &blob);
}

long transfer_number(CURL* handle, CURLINFO what) {
  long number = 0;
  curl_easy_getinfo(handle, what, &number);
  return number;
}

using CurlList = Owned<curl_slist, curl_slist_free_all>;

void append_to(CurlList& list, const std::string& line) {
  list.reset(curl_slist_append(list.release(), line.c_str()));
  if (!list) {
    throw std::bad_alloc{};
  }
}

CurlList header_list(const Fields& headers) {
  CurlList list;
  append_to(list, "Expect:");
  for (const auto& [name, value] : headers) {
    if (name.empty() || !is_made_of(name, "!#$%&'*+-.^_`|~") ||
        value.find_first_of(std::string_view{"\r\n\0", 3}) != std::string::npos) {
      fail({.code = Exit::kInvalid,
            .message = is_made_of(name, "-_")
                           ? fmt::format("the value for the {} header holds a line break", name)
                           : "a header's name is not valid",
            .help = "remove it from the setting or the file that supplies it"});
    }
    append_to(list, value.empty() ? name + ";" : fmt::format("{}: {}", name, value));
  }
  return list;
}

struct Receiver {
  Response response;
  std::size_t limit = 0;
  std::size_t header_bytes = 0;
  bool past_limit = false;
};

bool receive_body(std::string_view bytes, Receiver& self) {
  self.past_limit = self.response.body.size() + bytes.size() > self.limit;
  if (!self.past_limit) {
    self.response.body.append(bytes);
  }
  return !self.past_limit;
}

bool receive_header(std::string_view line, Receiver& self) {
  self.header_bytes += line.size();
  self.past_limit = self.header_bytes > kSizeLimit;
  if (line.starts_with("HTTP/")) {
    self.response.headers.clear();  // those were a proxy's, or an interim reply's
  } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
    self.response.headers.emplace_back(to_lower(line.substr(0, colon)),
                                       trim(line.substr(colon + 1)));
  }
  return !self.past_limit;
}

// Nothing may unwind through libcurl, which reports this as a write error.
template <auto Receive>
std::size_t guarded(char* bytes, std::size_t /*one*/, std::size_t count, void* receiver) {
  try {
    return Receive({bytes, count}, *static_cast<Receiver*>(receiver)) ? count : 0;
  } catch (const std::bad_alloc&) {
    return 0;
  }
}

CURLcode install_trust(CURL* /*handle*/, void* context, void* trust) {
  return static_cast<Trust*>(trust)->install(static_cast<SSL_CTX*>(context)) ? CURLE_OK
                                                                             : CURLE_SSL_CIPHER;
}

void set_message(CURL* handle, const Request& request) {
  if (!request.socket_path.empty()) {
    set_option(handle, CURLOPT_UNIX_SOCKET_PATH, request.socket_path.c_str());
  }
  if (request.method != "GET") {
    set_option(handle, CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
    set_option(handle, CURLOPT_POSTFIELDS, request.body.c_str());
    set_option(handle, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  }
  // libcurl would repeat the request by itself if a connection that it had kept died.
  set_option(handle, CURLOPT_FRESH_CONNECT, request.repeatable ? 0L : 1L);
  set_option(handle, CURLOPT_USERAGENT, "argocd-k8s-auth");
  set_option(handle, CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
}

void set_limits(CURL* handle, const RetryPolicy& policy, const Deadline& attempt) {
  // Zero would mean no limit at all.
  const Milliseconds limit =
      std::clamp(attempt.remaining(), Milliseconds{1}, Milliseconds{INT_MAX});
  set_option(handle, CURLOPT_TIMEOUT_MS, static_cast<long>(limit.count()));
  set_option(handle, CURLOPT_CONNECTTIMEOUT_MS,
             static_cast<long>(std::min(limit, policy.connect_limit.value_or(limit)).count()));
  set_option(handle, CURLOPT_NOSIGNAL, 1L);
#if LIBCURL_VERSION_NUM >= 0x075700
  set_option(handle, CURLOPT_QUICK_EXIT, 1L);  // do not wait for a resolver that hangs
#endif
}

bool has_socks_refused(CURL* handle) {
  const long reason = transfer_number(handle, CURLINFO_PROXY_ERROR);
  return reason == CURLPX_NO_AUTH || reason == CURLPX_USER_REJECTED ||
         reason == CURLPX_REPLY_NOT_ALLOWED;
}

// libcurl and OpenSSL mostly report our own lack of a resource as a failure of the peer. So a
// failure that the kernel has not explained counts only if there is room for a whole transfer.
void rule_out_shortage(CURLcode code, Outcome system_call, std::string_view detail) {
  // Two for the resolver's thread to report on, and one for its work. A socket follows them.
  constexpr std::size_t kTransferDescriptors = 3;
  system_call.throw_if_shortage();
  if (system_call) {
    require_room(kTransferDescriptors, kMebibyte);
  }
  if (code == CURLE_WRITE_ERROR || contains(detail, "malloc failure")) {
    throw std::bad_alloc{};
  }
  if (contains(detail, "thread failed to start")) {
    throw std::system_error{std::make_error_code(std::errc::resource_unavailable_try_again)};
  }
}

// libcurl does not say why a name did not resolve, so the resolver is asked again. If it now has
// an address, its failure was a temporary one too.
bool has_dns_failed(CURLcode code, const Url& url, const std::string& proxy, Milliseconds limit) {
  if (code != CURLE_COULDNT_RESOLVE_HOST && code != CURLE_COULDNT_RESOLVE_PROXY) {
    return false;
  }
  const auto addresses = look_up(parse_url(proxy).value_or(url).host, limit);
  return !addresses || !addresses->empty();
}

}  // namespace

void start_network() {
  static std::once_flag started;
  std::call_once(started, [] {
    start_name_services();
    start_openssl();
    // libcurl would write the session keys to this file, and with them every credential.
    forget_variable("SSLKEYLOGFILE");
    curl_global_init(CURL_GLOBAL_DEFAULT);
  });
}

Connection::Connection(Route route, TlsOptions tls)
    : route_(std::move(route)), tls_(std::move(tls)), handle_(nullptr, curl_easy_cleanup) {
  start_network();
  handle_.reset(curl_easy_init());
  if (!handle_) {
    throw std::bad_alloc{};
  }
}

bool Connection::serves(const TlsOptions& tls) const {
  return tls.roots_pem == tls_.roots_pem && tls.server_name == tls_.server_name &&
         tls.pinned_sha1 == tls_.pinned_sha1 && tls.insecure == tls_.insecure &&
         tls.client_certificate_pem == tls_.client_certificate_pem &&
         tls.client_key_pem.reveal() == tls_.client_key_pem.reveal();
}

void Connection::set_proxy(const std::string& proxy) {
  CURL* handle = handle_.get();
  set_option(handle, CURLOPT_NOPROXY, "");  // `Route` has decided, so libcurl reads no variable
  if (proxy.empty()) {
    set_option(handle, CURLOPT_PROXY, "");
    return;
  }
  auto url = parse_url(proxy);
  if (!url || !is_one_of(url->scheme, {"http", "https", "socks5", "socks5h"})) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("the proxy {} is not a usable URL", printable_url(proxy)),
          .help = "write it as http://, https:// or socks5://HOST:PORT, with any password "
                  "percent-encoded"});
  }
  if (const std::string login = percent_decode(url->user_info); !login.empty()) {
    // Known from now on to `scrub`, in both of the forms in which a proxy may echo it.
    const Secret password{login.substr(login.find(':') + 1)};
    const Secret header{to_base64(login)};
  }
  // Go leaves names to a SOCKS proxy, and takes the scheme's own port by default.
  if (url->scheme.starts_with("socks5")) {
    url->scheme = "socks5h";
  } else {
    url->port = url->effective_port();
  }
  set_option(handle, CURLOPT_PROXY, url->text().c_str());
  if (url->scheme == "https") {
    set_option(handle, CURLOPT_PROXY_CAINFO, nullptr);
    set_option(handle, CURLOPT_PROXY_CAPATH, nullptr);
  }
}

void Connection::set_tls(const Deadline& deadline) {
  CURL* handle = handle_.get();
  if (!trust_) {
    trust_ = std::make_unique<Trust>(route_, tls_, deadline);
  }
  set_option(handle, CURLOPT_SSLVERSION, static_cast<long>(CURL_SSLVERSION_TLSv1_2));
  set_option(handle, CURLOPT_CAINFO, nullptr);
  set_option(handle, CURLOPT_CAPATH, nullptr);
  set_option(handle, CURLOPT_SSL_CTX_FUNCTION, install_trust);
  set_option(handle, CURLOPT_SSL_CTX_DATA, trust_.get());
  set_option(handle, CURLOPT_SSL_SESSIONID_CACHE, 0L);
  // As in Go, an HTTPS proxy gets the same trust and the same client certificate as the server.
  set_option(handle, CURLOPT_PROXY_SSL_VERIFYPEER, tls_.insecure ? 0L : 1L);
  set_option(handle, CURLOPT_PROXY_SSL_VERIFYHOST, tls_.insecure ? 0L : 2L);
  set_option(handle, CURLOPT_SSL_VERIFYPEER, tls_.insecure ? 0L : 1L);
  set_option(handle, CURLOPT_SSL_VERIFYHOST, tls_.insecure || !tls_.pinned_sha1.empty() ? 0L : 2L);
  if (!tls_.client_certificate_pem.empty()) {
    set_pem(handle, CURLOPT_SSLCERT_BLOB, tls_.client_certificate_pem);
    set_pem(handle, CURLOPT_SSLKEY_BLOB, tls_.client_key_pem.reveal());
    set_pem(handle, CURLOPT_PROXY_SSLCERT_BLOB, tls_.client_certificate_pem);
    set_pem(handle, CURLOPT_PROXY_SSLKEY_BLOB, tls_.client_key_pem.reveal());
    set_option(handle, CURLOPT_KEYPASSWD, "");  // never ask on the terminal
    set_option(handle, CURLOPT_PROXY_KEYPASSWD, "");
  }
}

Response Connection::send(const Request& request, const Url& url, const Deadline& deadline) {
  CURL* handle = handle_.get();
  curl_easy_reset(handle);
  const std::string proxy = route_.proxy_of(request);
  set_proxy(proxy);
  if (url.scheme == "https" || to_lower(proxy).starts_with("https:")) {
    set_tls(deadline);
  }

  CurlList headers = header_list(request.headers);
  CurlList detour;
  Url addressed = url;
  if (!tls_.server_name.empty() && url.scheme == "https") {
    // libcurl sends and verifies the URL's host, so the real one moves to the route and the header.
    addressed.host = tls_.server_name;
    if (!is_made_of(addressed.host, "-._")) {
      fail({.code = Exit::kInvalid, .message = "the TLS server name is not a host name"});
    }
    append_to(detour, fmt::format("::{}:{}", url.host, url.effective_port()));
    append_to(headers, "Host: " + url.host_and_port());
  }
  Receiver receiver{.response = {.url = printable_url(request.url)}, .limit = request.reply_limit};
  std::array<char, CURL_ERROR_SIZE> detail{};
  set_option(handle, CURLOPT_URL, addressed.text().c_str());
  set_option(handle, CURLOPT_CONNECT_TO, detour.get());
  set_option(handle, CURLOPT_HTTPHEADER, headers.get());
  set_option(handle, CURLOPT_WRITEFUNCTION, &guarded<receive_body>);
  set_option(handle, CURLOPT_WRITEDATA, &receiver);
  set_option(handle, CURLOPT_HEADERFUNCTION, &guarded<receive_header>);
  set_option(handle, CURLOPT_HEADERDATA, &receiver);
  Outcome opened;
  open_sockets_for(handle, opened);
  set_message(handle, request);
  const Deadline attempt =
      deadline.within(request.retry.attempt_limit.value_or(deadline.remaining()));
  set_limits(handle, request.retry, attempt);

  set_option(handle, CURLOPT_ERRORBUFFER, detail.data());
  const CURLcode code = curl_easy_perform(handle);
  set_option(handle, CURLOPT_ERRORBUFFER, nullptr);
  if (receiver.past_limit) {
    fail({.code = Exit::kProviderDown,
          .message = fmt::format("the reply from {} is larger than the limit of {}",
                                 url.host_and_port(), describe_size(request.reply_limit)),
          .help = "check that this is the right address"});
  }
  if (code != CURLE_OK) {
    if (trust_) {
      trust_->rethrow_interruption();
    }
    opened.throw_if_shortage();
    const Outcome system_call{transfer_number(handle, CURLINFO_OS_ERRNO)};
    rule_out_shortage(code, system_call, detail.data());
    fail_transfer(
        {.code = code,
         .detail = detail[0] != '\0' ? detail.data() : curl_easy_strerror(code),
         .server = request.socket_path.empty() ? url.host_and_port() : request.socket_path,
         .proxy = printable_url(proxy),
         .proxy_status = transfer_number(handle, CURLINFO_HTTP_CONNECTCODE),
         .system_call = system_call ? opened : system_call,
         .connected = transfer_number(handle, CURLINFO_REQUEST_SIZE) > 0,
         .socks_refused = has_socks_refused(handle),
         .dns_failed = has_dns_failed(code, url, proxy, attempt.remaining()),
         .trust = trust_.get()},
        deadline);
  }
  receiver.response.status = static_cast<int>(transfer_number(handle, CURLINFO_RESPONSE_CODE));
  return std::move(receiver.response);
}

}  // namespace k8s_auth
