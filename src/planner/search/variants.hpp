#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "planner/search/levers.hpp"
#include "planner/search/resolve.hpp"

namespace tokwatt::planner {

/// One value of each lever that decides whether a server starts.
struct Variant {
  std::optional<std::string> engine;
  std::optional<std::string> weights;
  std::optional<std::string> kv;
  std::optional<int> mtp;
  const catalog::Model* model = nullptr;  ///< in those weights
  bool lower_precision = false;

  [[nodiscard]] Question applied_to(Question flags) const;
};

/// What the levers stand for on each kind of GPU. It owns the models that its variants point to.
class Variants {
 public:
  /// Throws InputError for levers that contradict the request.
  Variants(const Inputs& inputs, const Levers& levers);

  const std::vector<Variant>& for_gpu(const catalog::Gpu& gpu);
  /// Nothing stands for the rating.
  [[nodiscard]] std::vector<std::optional<double>> limits_for(const catalog::Gpu& gpu) const;
  [[nodiscard]] bool tries(const std::string& serving) const;

 private:
  using Choices = std::vector<std::optional<std::string>>;

  [[nodiscard]] Choices choices(Lever lever, const std::optional<std::string>& own, Choices any) const;
  const catalog::Model& model_for(const std::optional<std::string>& weights);

  const Inputs* inputs_;
  const Levers* levers_;
  std::map<std::optional<std::string>, catalog::Model> models_;
  std::map<std::string, std::vector<Variant>> by_gpu_;
};

}  // namespace tokwatt::planner
