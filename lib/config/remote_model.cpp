#include "config/remote_model.h"

#include <algorithm>

#include <glib.h>

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"

namespace nnpipe {

namespace {

/* Empty unless the URL's path ends in /v2/models/NAME, and perhaps /versions/V. */
std::string modelNameIn(const std::string &url)
{
    const std::string scheme = schemeOf(url);
    std::vector<std::string> pieces = split(pathOfUrl(url).value_or(""), '/');
    /* Nothing before the first slash, "v2", "models" and the name. */
    constexpr size_t kFewest = 4;
    if (pieces.size() >= kFewest + 2 && pieces.end()[-2] == "versions")
        pieces.resize(pieces.size() - 2);
    const bool sound = pieces.size() >= kFewest && (scheme == "http" || scheme == "https") &&
                       pieces.end()[-3] == "v2" && pieces.end()[-2] == "models";
    return sound ? pieces.back() : "";
}

} // namespace

ModelSource remoteModel(const std::string &url, const std::string &origin)
{
    std::string address = withoutSecrets(url);
    const bool plain = std::ranges::all_of(
        address, [](char c) { return g_ascii_isgraph(c) && c != '?' && c != '#'; });
    /* Servers' guides show the URL with these endings. */
    for (const std::string_view ending : {"/", "/infer"}) {
        if (address.ends_with(ending) && !address.ends_with("/v2/models/infer"))
            address.resize(address.size() - ending.size());
    }
    const std::string name = plain ? modelNameIn(address) : "";
    if (name.empty())
        throw Error(ErrorKind::Settings,
                    "{}: found {}, but wanted a model on an inference server, as in "
                    "http://HOST:PORT/v2/models/NAME, with https or /versions/V if need be. To use "
                    "a model file, download it first.",
                    origin, withoutSecrets(url));
    return {.name = name, .file = address, .credentials = credentialsOf(url)};
}

} // namespace nnpipe
