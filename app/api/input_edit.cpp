#include "app/api/input_edit.h"

#include <algorithm>

#include <glib.h>

#include "app/config/secrets.h"
#include "base/text.h"
#include "config/setting_text.h"

namespace nnpipe::app {

namespace {

constexpr unsigned kBadRequest = 400;
constexpr unsigned kForbidden = 403;

/* None of these runs code, names a file to write, or sends anything to another host. */
const std::vector<std::string> kEditableKeys = {
    "source", "main-stream", "models",   "width",  "height",    "framerate", "format", "pattern",
    "index",  "loop",        "drop",     "frames", "threshold", "limits",    "ignore", "zones",
    "lines",  "ground",      "interval", "blur",   "publish",   "tags"};

bool isEditable(const std::string &key)
{
    return std::ranges::count(kEditableKeys, key) > 0;
}

Json withSecretsHidden(Json value, const std::string &key)
{
    if (value.is_structured()) {
        for (const auto &[name, inner] : value.items())
            inner = withSecretsHidden(inner, value.is_object() ? name : key);
        return value;
    }
    if (!findSecrets(key + "=x").empty())
        return "***";
    return value.is_string() ? Json(hideSecrets(value.get<std::string>())) : value;
}

/* A config need not be UTF-8 throughout. */
Json parsedValue(const std::string &json)
{
    return Json::parse(Handle<char, g_free>(g_utf8_make_valid(json.c_str(), -1)).get());
}

bool isSameJson(const Json &a, const Json &b)
{
    return nlohmann::json(a) == nlohmann::json(b);
}

void checkNewName(const std::string &name)
{
    constexpr size_t kLongestInputName = 64;
    const auto isOdd = [](char c) { return g_ascii_iscntrl(c) || c == '/'; };
    if (name.size() > kLongestInputName || name != trim(name) || name.starts_with('.') ||
        std::ranges::any_of(name, isOdd) || !g_utf8_validate(name.c_str(), -1, nullptr))
        throw Refusal(
            kBadRequest,
            fmt::format(
                "An input's name has at most {} bytes of text, and no slash. It does not begin "
                "with a dot, or begin or end with a space.",
                kLongestInputName));
}

/* For a value that differs from the present one. */
void checkNewValue(const std::string &key, const Json &value, const InputKeys &inFile)
{
    if (!isEditable(key)) {
        if (const std::optional<std::string> near = nearestSpelling(key, kEditableKeys))
            throw Refusal(kBadRequest,
                          fmt::format("Unknown key '{}'. Did you mean '{}'?", key, *near));
        throw Refusal(
            kForbidden,
            fmt::format(
                "'{}' cannot be set through the API. Set it in the config. The API takes: {}.", key,
                join(kEditableKeys)));
    }
    const std::string text = value.dump();
    if (key == "blur" && (inFile.contains(key) || containsAny(text, {"none"})))
        throw Refusal(
            kForbidden,
            "The API cannot change or undo a 'blur' of the config. Do that in the config.");
    if (containsAny(text, {"***"}))
        throw Refusal(
            kBadRequest,
            fmt::format(
                "'{}' has been changed, and has *** for its password. Give the password too.",
                key));
    if (containsAny(text, {"${"}))
        throw Refusal(
            kForbidden,
            fmt::format("'{}' names an environment variable, which only the config can do.", key));
    if (key == "source" && !value.is_string())
        throw Refusal(kBadRequest, "'source' is one camera, URL or video file.");
    if (key == "models" && (!value.is_array() || !std::ranges::all_of(value, &Json::is_string)))
        throw Refusal(kBadRequest, "'models' is a list of the names of models in the config.");
}

InputKeys wantedKeys(const WriteRequest &request, const WrittenSite::Input &input)
{
    if (!request.body.is_object())
        throw Refusal(kBadRequest,
                      "Send a JSON object, with the keys that an input has in the config.");
    InputKeys wanted = input.keys.empty() ? input.inFile : input.keys;
    const InputKeys present = wanted;
    /* A caller that knows nothing of `blur` must not turn it off. */
    if (request.kind == WriteRequest::Kind::Put)
        std::erase_if(wanted, [](const auto &one) {
            return isEditable(one.first) && one.first != "blur" && one.first != "models";
        });

    for (const auto &[name, value] : request.body.items()) {
        const std::string key = canonicalSpelling(name);
        const auto known = present.find(key);
        if (known != present.end() &&
            (isSameJson(value, withSecretsHidden(parsedValue(known->second), key)) ||
             (isEditable(key) && isSameJson(value, parsedValue(known->second))))) {
            wanted[key] = known->second;
        } else if (known != present.end() || !value.is_null()) {
            checkNewValue(key, value, input.inFile);
            wanted[key] = value.dump();
        }
    }
    std::erase_if(wanted, [](const auto &one) { return one.second == "null"; });
    return wanted;
}

} // namespace

Json readRequestBody(const std::string &text)
{
    constexpr int kDeepestBody = 16;
    const auto limitDepth = [](int depth, Json::parse_event_t, const Json &) {
        if (depth > kDeepestBody)
            throw Refusal(kBadRequest, "The body is nested too deeply.");
        return true;
    };
    Json body = Json::parse(text, limitDepth, false);
    if (body.is_discarded())
        throw Refusal(kBadRequest, "The body is not JSON. Check its quotes, commas and brackets.");
    return body;
}

Json inputAsJson(const InputKeys &keys)
{
    Json object = Json::object();
    for (const auto &[key, value] : keys)
        object[key] = withSecretsHidden(parsedValue(value), key);
    return object;
}

InputChange changeFor(const WriteRequest &request, const AppConfig &running, const Shard &shard,
                      bool isLeftOut)
{
    const WrittenSite &site = *running.written;
    const auto found = site.inputs.find(request.input);
    const WrittenSite::Input input =
        found == site.inputs.end() ? WrittenSite::Input() : found->second;
    const bool runs = std::ranges::count(running.inputs, request.input, &Named::name) > 0;
    if (!runs && input.keys.contains("models"))
        throw Refusal(409, fmt::format("The input '{}' belongs to another shard. Call that one.",
                                       request.input));
    if (!runs && request.kind != WriteRequest::Kind::Put &&
        !(isLeftOut && request.kind == WriteRequest::Kind::Delete))
        throw Refusal(404, fmt::format("There is no input '{}'.", request.input));
    if (request.kind == WriteRequest::Kind::Delete)
        return site.changeTo(request.input, {});

    if (input.inFile.empty())
        checkNewName(request.input);
    InputKeys wanted = wantedKeys(request, input);
    if (!wanted.contains("models") && site.models.size() != 1)
        throw Refusal(kBadRequest,
                      fmt::format("Give 'models', a list of names from: {}.", join(site.models)));
    wanted.try_emplace("models", inQuotes(site.models));
    if (!runs && shard.count > 1)
        wanted["shard"] = std::to_string(shard.index);
    return site.changeTo(request.input, wanted);
}

} // namespace nnpipe::app
