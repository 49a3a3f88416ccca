#include "backends/onnxruntime/provider.h"

#include <algorithm>
#include <charconv>

#include "backends/onnxruntime/log.h"

namespace nnpipe::backend::ort {

const std::string *Options::find(std::string_view key) const
{
    for (const auto &pair : pairs_) {
        if (pair.first == key)
            return &pair.second;
    }
    return nullptr;
}

std::string Options::get(std::string_view key, const std::string &otherwise) const
{
    const std::string *value = find(key);
    return value ? *value : otherwise;
}

void Options::setDefault(const std::string &key, const std::string &value)
{
    if (!find(key))
        pairs_.emplace_back(key, value);
}

std::optional<std::string> Options::take(std::string_view key)
{
    std::optional<std::string> value;
    if (const std::string *found = find(key))
        value = *found;
    std::erase_if(pairs_, [&](const auto &pair) { return pair.first == key; });
    return value;
}

int Options::takeInteger(const char *key, int otherwise, int least, int most)
{
    const std::string text = take(key).value_or(std::to_string(otherwise));
    int number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size() || number < least || number > most)
        throw Failure(NNPIPE_ERROR_OPTIONS, "the option " + std::string(key) + " is '" + text +
                                                "'. Give a whole number from " +
                                                std::to_string(least) + " to " +
                                                std::to_string(most) + ".");
    return number;
}

void Options::refuseRest(const std::string &owner, const std::string &known) const
{
    if (!pairs_.empty())
        throw Failure(NNPIPE_ERROR_OPTIONS,
                      owner + " has no option '" + pairs_[0].first + "'. Use " + known +
                          (known.empty() ? "" : ", ") +
                          "graph_optimization_level or the runtime's session configuration keys, "
                          "such as session.set_denormal_as_zero.");
}

std::vector<const char *> Options::keys() const
{
    std::vector<const char *> keys(pairs_.size());
    std::ranges::transform(pairs_, keys.begin(),
                           [](const auto &pair) { return pair.first.c_str(); });
    return keys;
}

std::vector<const char *> Options::values() const
{
    std::vector<const char *> values(pairs_.size());
    std::ranges::transform(pairs_, values.begin(),
                           [](const auto &pair) { return pair.second.c_str(); });
    return values;
}

std::string lowerCase(std::string_view text)
{
    std::string lower(text);
    for (char &letter : lower)
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    return lower;
}

std::string shortName(std::string_view name)
{
    constexpr std::string_view kSuffix = "executionprovider";
    std::string lower = lowerCase(name);
    if (lower.ends_with(kSuffix))
        lower.resize(lower.size() - kSuffix.size());
    return lower;
}

void checkAdded(OrtStatus *status, const Provider &provider, const Options &options)
{
    if (!status)
        return;
    std::string reason = reasonOf(status);
    /* The status says this whatever went wrong in the provider's library, and the log says what. */
    if (const std::string logged = LogCapture::currentComplaints();
        reason.ends_with("Failed to load shared library") && !logged.empty())
        reason = logged;
    /* The error code is the same for both. An absent device is a refusal, so that fallback works.
     */
    for (const auto &[key, value] : options.pairs()) {
        const bool named = reason.find('"' + key + '"') != std::string::npos ||
                           reason.find("key: " + key) != std::string::npos;
        if (named && key != "device_id" && key != "device_type")
            fail(NNPIPE_ERROR_OPTIONS, "refuses an option for " + provider.type, reason,
                 "Correct 'options': the provider's documentation lists them.");
    }
    fail(NNPIPE_ERROR_DELEGATE, "cannot start " + provider.type, reason, provider.remedy);
}

void warn(const NnpipeOpenParams &params, const std::string &text)
{
    if (params.warn)
        params.warn(params.host, text.c_str());
}

} // namespace nnpipe::backend::ort
