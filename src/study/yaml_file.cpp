#include "study/yaml_file.hpp"

#include <yaml-cpp/yaml.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"

namespace tokwatt::study {
namespace {

// Aliases can make a small file expand without end, so these bound what it becomes.
constexpr int max_depth = 16;
constexpr std::size_t max_values = 100'000;
constexpr std::size_t max_text_bytes = 4 * mebibyte;

struct Converter {
  JsonSource& file;
  std::size_t values = 0;
  std::size_t text_bytes = 0;

  Json convert(const YAML::Node& node, const std::string& pointer, int depth) {
    file.lines.emplace(pointer, node.Mark().line + 1);
    text_bytes += pointer.size() + node.Scalar().size();
    if (depth > max_depth || ++values > max_values || text_bytes > max_text_bytes) {
      file.refuse(pointer, formatted("it holds more than {} levels, {} values or {} MiB of text.", max_depth,
                                     max_values, max_text_bytes / mebibyte));
    }
    if (node.IsScalar()) return node.Scalar();
    Json json = node.IsSequence() ? Json::array() : node.IsMap() ? Json::object() : Json();
    for (const auto& child : node) {
      if (node.IsSequence()) {
        json.push_back(convert(child, formatted("{}/{}", pointer, json.size()), depth + 1));
        continue;
      }
      const std::string key = lower_case(child.first.Scalar());
      const std::string place = formatted("{}/{}", pointer, key);
      file.lines[place] = child.first.Mark().line + 1;
      if (json.contains(key)) file.refuse(place, "it is given twice.");
      json[key] = convert(child.second, place, depth + 1);
    }
    return json;
  }
};

}  // namespace

YamlFile::YamlFile(const std::filesystem::path& path) : source_{path.string(), &json_} {
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(read_file(path, mebibyte));
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.size() != 1)
      source_.refuse("", formatted("it must hold one YAML document, not {}.", documents.size()));
    json_ = Converter{source_}.convert(documents.front(), "", 0);
  } catch (const YAML::Exception& error) {
    throw InputError(
        formatted("{}, line {}: not valid YAML: {}.", source_.name, error.mark.line + 1, printable(error.msg)));
  }
}

}  // namespace tokwatt::study
