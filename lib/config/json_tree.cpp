#include "config/json_tree.h"

#include <algorithm>
#include <vector>

#include <nlohmann/json.hpp>

#include "config/yaml_text.h"

namespace nnpipe {

namespace {

/* A method that returns false stops the parser. */
class TreeBuilder final : public nlohmann::json::json_sax_t
{
public:
    YAML::Node root() const { return open_.front()[0]; }

    bool null() override { return add(YAML::Node(YAML::NodeType::Null)); }
    bool boolean(bool value) override { return add(YAML::Node(value)); }
    bool number_integer(int64_t value) override { return add(YAML::Node(std::to_string(value))); }
    bool number_unsigned(uint64_t value) override { return add(YAML::Node(std::to_string(value))); }
    bool number_float(double, const std::string &text) override
    {
        /* The parser has put in the locale's decimal point. */
        std::string number = text;
        std::ranges::replace(number, ',', '.');
        return add(YAML::Node(number));
    }
    bool string(std::string &text) override { return add(YAML::Node(text)); }
    bool binary(binary_t &) override { return false; }
    bool start_object(size_t) override { return begin(YAML::NodeType::Map); }
    bool end_object() override { return end(); }
    bool start_array(size_t) override { return begin(YAML::NodeType::Sequence); }
    bool end_array() override { return end(); }
    bool key(std::string &text) override
    {
        key_ = text;
        return true;
    }
    bool parse_error(size_t, const std::string &, const nlohmann::json::exception &) override
    {
        return false;
    }

private:
    bool add(const YAML::Node &node)
    {
        if (open_.back().IsMap())
            open_.back().force_insert(key_, node);
        else
            open_.back().push_back(node);
        return open_.size() <= kDeepestNesting && ++values_ <= kMostValues;
    }

    bool begin(YAML::NodeType::value type)
    {
        const YAML::Node node(type);
        const bool fits = add(node);
        open_.push_back(node);
        return fits;
    }

    bool end()
    {
        open_.pop_back();
        return true;
    }

    /* The unfinished arrays and objects, outermost first, below a list that holds the root. */
    std::vector<YAML::Node> open_ = {YAML::Node(YAML::NodeType::Sequence)};
    std::string key_;
    size_t values_ = 0;
};

} // namespace

std::optional<YAML::Node> parseJsonTree(const std::string &text)
{
    TreeBuilder builder;
    if (text.size() > kMostText || !nlohmann::json::sax_parse(text, &builder))
        return std::nullopt;
    return builder.root();
}

} // namespace nnpipe
