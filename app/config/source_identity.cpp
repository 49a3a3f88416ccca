#include "app/config/source_identity.h"

#include <algorithm>
#include <array>

#include <glib.h>

#include "app/config/paths.h"
#include "base/handle.h"
#include "base/text.h"
#include "base/url.h"

namespace nnpipe::app {

/* No name is looked up, since a site must start while its name server is down. */
std::string identityOfSource(const std::string &source)
{
    if (!isUrl(source))
        return fileKeyOf(source);
    std::string url = splitUrl(source).url;
    const Handle<GUri, g_uri_unref> uri(
        g_uri_parse(url.c_str(), G_URI_FLAGS_SCHEME_NORMALIZE, nullptr));
    if (!uri || !g_uri_get_host(uri.get()))
        return url;
    constexpr int kRtspPort = 554;
    const std::string host = toLower(g_uri_get_host(uri.get()));
    const int port = g_uri_get_port(uri.get());
    const char *query = g_uri_get_query(uri.get());
    const std::string_view path = g_uri_get_path(uri.get());
    return fmt::format("{}:{}{}?{}", host == "localhost" || host == "::1" ? "127.0.0.1" : host,
                       port < 0 ? kRtspPort : port, path.substr(0, path.find_last_not_of('/') + 1),
                       query ? query : "");
}

bool showSameCamera(const InputConfig &one, const InputConfig &other)
{
    const auto identitiesOf = [](const InputConfig &input) {
        return std::array{identityOfSource(*input.source),
                          identityOfSource(input.mainStream.valueOr(*input.source))};
    };
    const std::array own = identitiesOf(one);
    return std::ranges::find_first_of(own, identitiesOf(other)) != own.end();
}

} // namespace nnpipe::app
