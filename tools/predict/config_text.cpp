#include "tools/predict/config_text.h"

#include <algorithm>
#include <cstring>
#include <set>

#include <glib.h>

#include "base/text.h"
#include "tools/support/command.h"

namespace nnpipe::predict {

namespace {

/* The app's keys that are no properties of the elements. */
constexpr std::array kInputKeys = {"drop",   "format", "framerate", "frames",
                                   "height", "loop",   "save",      "width"};
constexpr std::array kOutputKeys = {"bitrate", "encoder", "gop-size", "match-input"};

/* One that is in quotes keeps every byte, also the no-break spaces that a config's reader replaces.
 */
std::string scalarOf(const std::string &text)
{
    const auto isPlain = [](char c) { return g_ascii_isalnum(c) || std::strchr("_./-", c); };
    if (!text.empty() && std::ranges::all_of(text, isPlain) && text[0] != '-' &&
        toLower(text) != "null")
        return text;
    std::string quoted = "\"";
    for (size_t at = 0; at < text.size(); at++) {
        const gunichar letter = g_utf8_get_char_validated(&text[at], std::ssize(text) - at);
        if (letter != ' ' && g_unichar_validate(letter) && !g_unichar_isgraph(letter)) {
            quoted += fmt::format("\\U{:08x}", letter);
            at += g_unichar_to_utf8(letter, nullptr) - 1;
        } else {
            quoted += text[at] == '"' || text[at] == '\\' ? std::string{'\\', text[at]}
                                                          : std::string(1, text[at]);
        }
    }
    return quoted + '"';
}

/* The keys of one entry, with their values as YAML. A later value replaces an earlier one. */
class Mapping
{
public:
    void set(const std::string &key, const std::string &yaml)
    {
        std::erase_if(lines_, [&](const auto &line) { return line.first == key; });
        lines_.emplace_back(key, yaml);
    }

    template <typename Keys>
    void takeFrom(const std::vector<std::string> &settings, const Keys &keys)
    {
        for (const std::string &setting : settings) {
            const std::string key = setting.substr(0, setting.find('='));
            if (std::ranges::count(keys, key) == 0)
                continue;
            const std::string value = setting.substr(key.size() + 1);
            const bool isMapping =
                key == "save" && value.starts_with('{') && value.find('\n') == std::string::npos;
            set(key, isMapping ? value : scalarOf(value));
        }
    }

    std::string under(const std::string &name) const
    {
        std::string text = fmt::format("  {}:\n", scalarOf(name));
        for (const auto &[key, yaml] : lines_)
            text += fmt::format("    {}:{}{}\n", key, yaml.starts_with('\n') ? "" : " ", yaml);
        return text;
    }

private:
    std::vector<std::pair<std::string, std::string>> lines_;
};

/* The error for a name from Ultralytics' command gives ours. */
std::string propertyOf(const std::string &setting)
{
    const std::string name = setting.substr(0, setting.find('='));
    for (const auto &[theirs, ours] : {std::pair("conf", "threshold"),
                                       {"imgsz", "size"},
                                       {"max-det", "max-detections"},
                                       {"device", "delegate"}}) {
        if (canonicalSpelling(name) == theirs && !findKey(name))
            throw Error(ErrorKind::Settings, "--set {}: there is no such key. Did you mean '{}'?",
                        name, ours);
    }
    return splitSetting(setting).first;
}

Mapping inputOf(const Job &job, const PredictOptions &options)
{
    Mapping input;
    std::string list;
    for (const std::string &source : job.sources)
        list += "\n      - " + scalarOf(source);
    input.set("source", job.kind == Job::Kind::Pictures ? list : scalarOf(job.sources[0]));
    if (job.kind == Job::Kind::PictureUrl)
        input.set("frames", "1");
    /* In a window, a file plays in real time, and the model would otherwise skip frames. */
    if (job.kind == Job::Kind::PictureUrl ||
        (job.output == "window" && job.kind != Job::Kind::Live &&
         (job.kind == Job::Kind::Pictures || !options.results.empty())))
        input.set("drop", "false");
    /* A lone picture stays until the window is closed. */
    if (job.output == "window" && job.kind == Job::Kind::Pictures && job.files.size() == 1 &&
        options.results.empty())
        input.set("loop", "true");
    input.takeFrom(options.settings, kInputKeys);
    return input;
}

Mapping modelOf(const PredictOptions &options)
{
    Mapping model;
    model.set("model_path", scalarOf(options.model));
    for (const std::string &setting : options.settings) {
        const Key *key = findKey(setting.substr(0, setting.find('=')));
        if (!key)
            continue;
        const Value value = valueOf(*key, splitSetting(setting).second);
        std::string entries;
        for (const auto &[name, text] : value.entries)
            entries += fmt::format("\n      {}: {}", scalarOf(name), scalarOf(text));
        model.set(key->name, entries.empty() ? scalarOf(value.text) : entries);
    }
    return model;
}

Mapping outputOf(const Job &job, const PredictOptions &options, size_t jobs)
{
    Mapping output;
    output.set("sink", scalarOf(job.output));
    if (job.output == "window" && jobs > 1)
        output.set("layout", "grid");
    else if (job.output != "window" && !job.output.ends_with('/'))
        output.set("match-input", "true");
    output.takeFrom(options.settings, kOutputKeys);
    return output;
}

} // namespace

PredictOptions withUsualSettings(PredictOptions options)
{
    std::set<std::string> given = {"model"};
    if (!options.results.empty())
        given.insert("results");
    for (std::string &setting : std::exchange(options.settings, {})) {
        const size_t equals = setting.find('=');
        std::string key = canonicalSpelling(setting.substr(0, equals));
        if (equals == std::string::npos ||
            std::ranges::count(kInputKeys, key) + std::ranges::count(kOutputKeys, key) == 0)
            key = propertyOf(setting);
        if (!given.insert(key).second)
            throw Error(ErrorKind::Settings,
                        "--set {}: this is given already. Keep one of the two, or put a list into "
                        "one.",
                        key);
        if (key == "results")
            options.results = setting.substr(equals + 1);
        else
            options.settings.push_back(key + setting.substr(equals));
    }
    return options;
}

std::string configTextOf(const PredictOptions &options, std::span<const Job> jobs)
{
    std::string inputs;
    std::string outputs;
    std::string flows;
    for (const Job &job : jobs) {
        inputs += inputOf(job, options).under(job.name);
        if (!job.output.empty() && (job.output != "window" || outputs.empty()))
            outputs += outputOf(job, options, jobs.size()).under(job.output);
        flows += fmt::format("  {0}: [{0}, model{1}]\n", scalarOf(job.name),
                             job.output.empty() ? "" : ", " + scalarOf(job.output));
    }
    return "inputs:\n" + inputs + "models:\n" + modelOf(options).under("model") +
           (outputs.empty() ? "" : "outputs:\n" + outputs) + "flows:\n" + flows +
           (options.results.empty() ? "" : "results: " + scalarOf(options.results) + "\n");
}

} // namespace nnpipe::predict
