#include <fmt/format.h>
#include <httplib.h>

#include <charconv>
#include <csignal>
#include <iostream>
#include <mutex>
#include <perdure/input_error.hpp>

#include "cli/ui/commands.hpp"
#include "cli/ui/page_curves.hpp"
#include "cli/ui/page_data.hpp"
#include "cli/ui/page_html.hpp"
#include "cli/views/text.hpp"
#include "messages/json.hpp"

namespace perdure {
namespace {

constexpr const char* loopback = "127.0.0.1";
constexpr int usual_port = 7373;
constexpr std::size_t log_bytes_on_page = std::size_t{256} << 10U;
constexpr std::chrono::milliseconds stays_fresh{500};

enum HttpStatus : std::uint16_t { forbidden = 403, not_found = 404, not_allowed = 405, unavailable = 503 };

/// A page of another site can point a name of its own at loopback, but cannot hide that name. Any port will
/// do, as a tunnel's may differ from ours.
bool names_this_machine(std::string host) {
  std::ranges::transform(host, host.begin(),
                         [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
  if (const auto colon = host.find_last_not_of("0123456789");
      colon != std::string::npos && host[colon] == ':')
    host.erase(colon);
  return host == "localhost" || host == loopback || host == "[::1]";
}

std::optional<std::uint64_t> whole_number_in(const std::string& text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// Through a provider, or the library would spend seconds on compressing what only crosses loopback.
void send(httplib::Response& response, std::string body, const char* type) {
  const auto text = std::make_shared<const std::string>(std::move(body));
  response.set_content_provider(
      text->size(), type, [text](std::size_t offset, std::size_t length, httplib::DataSink& sink) {
        return offset < text->size() &&
               sink.write(text->data() + offset, std::min(length, text->size() - offset));
      });
}

void refuse_request(httplib::Response& response, HttpStatus status, std::string_view reason) {
  response.status = status;
  response.set_content(printable(reason) + "\n", "text/plain; charset=utf-8");
}

httplib::Server::HandlerResponse screen_request(const httplib::Request& request,
                                                httplib::Response& response) {
  if (request.get_header_value_count("Host") != 1 || !names_this_machine(request.get_header_value("Host"))) {
    refuse_request(response, forbidden, "Ask for this page as localhost or 127.0.0.1.");
  } else if ((request.method != "GET" && request.method != "HEAD") || request.has_header("Range")) {
    refuse_request(response, not_allowed, "This page can only be read, and only whole.");
  } else {
    return httplib::Server::HandlerResponse::Unhandled;
  }
  return httplib::Server::HandlerResponse::Handled;
}

class PageServer {
 public:
  explicit PageServer(const std::filesystem::path& directory)
      : run_(directory, ReportHistory::Keep::reports) {
    // The library's own choice, SO_REUSEPORT, would let two servers share a port and each get some requests.
    http_.set_socket_options([](int socket) {
      const int yes = 1;
      ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    http_.set_keep_alive_max_count(1);
    http_.set_keep_alive_timeout(1);
    http_.set_default_headers({{"Cache-Control", "no-store"},
                               {"Content-Security-Policy", "frame-ancestors 'none'"},
                               {"Cross-Origin-Resource-Policy", "same-origin"},
                               {"X-Content-Type-Options", "nosniff"}});
    http_.set_pre_routing_handler(screen_request);
    http_.Get("/", [](const auto&, auto& response) { send(response, page_html(std::nullopt), "text/html"); });
    route(R"(/run\.json)", [this](const auto& request) { return run_json(run_, known_revision(request)); });
    route(R"(/curves\.json)", [this](const auto& request) {
      return curves_json(run_, request.get_param_value("metric"), known_revision(request));
    });
    route(R"(/trials/(\d{1,18})\.json)",
          [this](const auto& request) { return trial_page(std::stoull(request.matches[1])); });
  }

  /// Returns the port.
  int bind(std::optional<std::uint16_t> wanted) {
    const int first_choice = wanted.value_or(usual_port);
    if (first_choice != 0 && http_.bind_to_port(loopback, first_choice)) return first_choice;
    const int any = wanted.value_or(0) == 0 ? http_.bind_to_any_port(loopback) : -1;
    if (any > 0) return any;
    throw InputError(fmt::format("cannot listen on {}:{}: {}. Choose another port, or any with --port 0.",
                                 loopback, first_choice, std::generic_category().message(errno)));
  }

  void serve_until(const sigset_t& signals) {
    std::atomic<bool> is_over = false;
    std::thread listener([&] {
      http_.listen_after_bind();
      is_over = true;
      ::kill(::getpid(), SIGTERM);
    });
    int number = 0;
    ::sigwait(&signals, &number);
    // Stopping a server that has yet to start does nothing.
    while (!http_.is_running() && !is_over) std::this_thread::yield();
    http_.stop();
    listener.join();
  }

 private:
  void route(const char* pattern, std::function<Json(const httplib::Request&)> answer) {
    http_.Get(pattern, [this, answer = std::move(answer)](const auto& request, auto& response) {
      const std::scoped_lock lock(mutex_);
      try {
        refresh_if_stale();
        const auto json = answer(request);
        if (json.is_null()) return refuse_request(response, not_found, "The run has no such trial.");
        send(response, dump(json), "application/json");
      } catch (const std::exception& error) {
        refuse_request(response, unavailable, error.what());
      }
    });
  }

  void refresh_if_stale() {
    if (std::chrono::steady_clock::now() - refreshed_at_ < stays_fresh) return;
    run_.refresh();
    refreshed_at_ = std::chrono::steady_clock::now();
  }

  [[nodiscard]] std::uint64_t known_revision(const httplib::Request& request) const {
    if (whole_number_in(request.get_param_value("epoch")) != run_.epoch()) return 0;
    return whole_number_in(request.get_param_value("since")).value_or(0);
  }

  [[nodiscard]] Json trial_page(TrialId id) const {
    if (id >= run_.state().trials.size()) return {};
    const Backdrop backdrop(run_.state(), run_.stored().live(), run_.directory_as_typed());
    return trial_page_json(run_, backdrop, id, log_bytes_on_page);
  }

  std::mutex mutex_;
  FollowedRun run_;
  std::chrono::steady_clock::time_point refreshed_at_ = std::chrono::steady_clock::now();
  httplib::Server http_;
};

}  // namespace

int serve_ui(const UiOptions& options) {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM}) ::sigaddset(&signals, number);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  PageServer server(options.directory);
  const int port = server.bind(options.port);
  std::cout << fmt::format("Serving {} at http://{}:{}/ until Ctrl-C.\n",
                           shell_quote(options.directory.native()), loopback, port);
  if (std::getenv("SSH_CONNECTION") != nullptr)
    std::cout << fmt::format("To reach it from your own machine, log in with: ssh -L {0}:{1}:{0} HOST\n",
                             port, loopback);
  std::cout.flush();
  server.serve_until(signals);
  return EXIT_SUCCESS;
}

}  // namespace perdure
