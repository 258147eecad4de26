#pragma once

#include <memory>
#include <string>

namespace tokwatt::watch {

/// Serves one page as /metrics, on a thread of its own, so that no client can hold up the counting.
class PageServer {
 public:
  /// `address` is HOST:PORT, or a port on 127.0.0.1; port 0 takes a free one.
  /// Throws InputError for a bad one, and RunError if it cannot listen there.
  explicit PageServer(const std::string& address);
  PageServer(const PageServer&) = delete;
  PageServer& operator=(const PageServer&) = delete;
  ~PageServer();

  void publish(std::string page);
  [[nodiscard]] std::string url() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tokwatt::watch
