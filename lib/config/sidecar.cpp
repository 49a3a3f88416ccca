#include "config/sidecar.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "config/description_file.h"
#include "config/keys.h"
#include "core/user_code.h"

namespace nnpipe {

namespace {

bool looksLikePath(const std::string &text)
{
    return containsAny(text, {"/", "\\", ".so"});
}

/* Each vendor has options of its own, so they are judged by their words. */
bool namesResource(const std::string &option, const std::string &value)
{
    /* These are parts of the model. */
    if (option == "config" || option == "artifacts_folder" || option == "outputs")
        return false;
    static constexpr std::array kEndings = {
        "path",  "paths",  "file",   "files", "name", "dir",   "directory", "folder",
        "cache", "prefix", "config", "dot",   "lib",  "libs",  "library",   "plugin",
        "url",   "uri",    "host",   "proxy", "key",  "token", "password",  "endpoint"};
    const std::string lower = toLower(option);
    return looksLikePath(value) || std::ranges::any_of(kEndings, [&](const char *ending) {
               return lower.ends_with(ending);
           });
}

/* Labels go into results, so a file of secrets must not pass for them. */
bool mayHoldSecrets(const Labels &labels, const Path &folder)
{
    namespace fs = std::filesystem;
    std::error_code failed;
    const Path file = fs::canonical(labels.source, failed);
    if (failed)
        return false;
    const bool outside =
        file.lexically_relative(fs::canonical(folder, failed)).string().starts_with("..");
    const bool isPrivate =
        (fs::status(file, failed).permissions() & fs::perms::others_read) == fs::perms::none;
    return (outside && isPrivate) || std::ranges::any_of(labels.names, [](const std::string &name) {
               return containsAny(name,
                                  {"password=", "password =", "token=", "secret=", "private key"});
           });
}

} // namespace

Description readSidecar(const Path &file)
{
    Description description = readDescription(file);
    const auto refuse = [&](const std::string &origin, const std::string &what) {
        throw Error(ErrorKind::Settings,
                    "{}: a file that is read only because it lies with a model cannot name {}. "
                    "Move this line to your pipeline or config or, if you trust the file, name it "
                    "as the model: model={}",
                    origin, what, file.string());
    };

    const PostprocessSettings &postprocess = description.postprocess;
    if (namesCodeFile(*postprocess.decoder))
        refuse(postprocess.decoder.origin(), "code to run");
    for (const Setting<std::string> &code : {postprocess.script, postprocess.python}) {
        if (!code->empty())
            refuse(code.origin(), "code to run");
    }
    if (!postprocess.gallery->empty())
        refuse(postprocess.gallery.origin(), "a gallery");
    for (const Key &key : allKeys()) {
        if (const Setting<std::string> value = key.show(description);
            key.userOnly && value && !value->empty())
            refuse(value.origin(), "an output or a credential");
    }
    if (description.model && isUrl(description.model->text))
        refuse(description.model.origin(), "a host");
    if (const auto &labels = description.postprocess.labels;
        *labels && mayHoldSecrets(**labels, std::filesystem::absolute(file).parent_path()))
        refuse(labels.origin(),
               "as its labels a file of credentials, or a private one in another folder");
    const InferenceSettings &inference = description.inference;
    if (looksLikePath(*inference.delegate))
        refuse(inference.delegate.origin(), "a library");
    for (const auto &[option, value] : *inference.options) {
        if (namesResource(option, value))
            refuse(inference.options.origin(),
                   fmt::format("a file, a library or a host, as '{}' does", option));
    }
    if (Setting<Rect> &area = description.preprocess.area; area)
        area.markFromSidecar();
    return description;
}

} // namespace nnpipe
