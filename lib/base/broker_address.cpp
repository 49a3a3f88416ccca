#include "base/broker_address.h"

#include <algorithm>

#include <glib.h>

#include "base/error.h"
#include "base/handle.h"
#include "base/text.h"
#include "base/url.h"

namespace nnpipe {

namespace {

constexpr std::string_view kStreamMark = "{stream}";
/* Kafka's limit. */
constexpr size_t kLongestTopic = 249;

bool isNameLetter(char c)
{
    return g_ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
}

bool suitsMqttTopic(char c)
{
    return c != '+' && c != '#' && !g_ascii_iscntrl(c);
}

std::optional<BrokerAddress::Server> readServer(std::string_view text, int usualPort)
{
    const std::optional<HostAndPort> server = readHostAndPort(text);
    const auto suits = [](char c) { return isNameLetter(c) || c == ':'; };
    if (!server || server->port == 0 || !std::ranges::all_of(server->host, suits))
        return std::nullopt;
    return BrokerAddress::Server{server->host, server->port.value_or(usualPort)};
}

/* Null if there is none. */
const char *faultOfTopic(const BrokerAddress &address)
{
    const std::string topic = address.topicFor("s");
    const auto suitsUrl = [](char c) {
        return g_ascii_isgraph(c) && c != '#' && c != '{' && c != '}';
    };
    if (address.isWebhook())
        return std::ranges::all_of(topic, suitsUrl)
                   ? nullptr
                   : "has a character that a URL cannot hold. Write it as %XX";
    if (topic.empty())
        return "has no topic. Add one after a slash";
    if (containsAny(topic, {"?"}))
        return "has a query. Remove it: TLS and passwords are set with 'credentials'";
    if (containsAny(topic, {"{", "}"}))
        return "has braces in its topic. Only {stream} may stand there";
    if (topic.size() > kLongestTopic)
        return "has a topic of more than 249 bytes. Shorten it";
    if (address.protocol == "kafka" && !std::ranges::all_of(topic, isNameLetter))
        return "has a topic that Kafka refuses. Use letters, digits, '.', '_' and '-'";
    if (!std::ranges::all_of(topic, suitsMqttTopic) || !g_utf8_validate(topic.c_str(), -1, nullptr))
        return "has a topic that cannot be published to. Use UTF-8, without + and #";
    return nullptr;
}

} // namespace

BrokerAddress BrokerAddress::parse(std::string_view text, const std::string &origin)
{
    const std::string scheme = schemeOf(text);
    const bool webhook = scheme == "http" || scheme == "https";
    const auto refuse = [&](std::string_view fault) {
        throw Error(ErrorKind::Settings, "{}: the {}'s address {}.", origin,
                    webhook ? "webhook" : "broker", fault);
    };
    const std::string_view rest = text.substr(text.find("://") + 3);
    if (webhook && findUserInfo(rest).text)
        refuse("has a user or password, which process lists and logs would show. Put them in the "
               "file that 'credentials' names");
    if (!webhook && rest.find('@') != std::string_view::npos)
        refuse("has a user or password, which process lists and logs would show. Put them in the "
               "file that 'credentials' names, or in NNPIPE_BROKER_USERNAME and "
               "NNPIPE_BROKER_PASSWORD");

    BrokerAddress address;
    address.secure = scheme.ends_with('s');
    address.protocol =
        webhook ? "webhook" : scheme.substr(0, scheme.size() - (address.secure ? 1 : 0));
    const bool kafka = address.protocol == "kafka";
    if (!kafka && !webhook && address.protocol != "mqtt")
        refuse("is of an unknown kind. Start it with mqtt://, mqtts://, kafka://, kafkas://, "
               "http:// or https://, or name a file, or - for standard output");

    /* A list of servers is not a URI, so each one is parsed alone. The topic is taken as typed. */
    const size_t slash = std::min(rest.find_first_of(webhook ? "/?" : "/"), rest.size());
    const int usualPort = kafka            ? 9092
                          : webhook        ? (address.secure ? 443 : 80)
                          : address.secure ? 8883
                                           : 1883;
    for (const std::string &item : split(rest.substr(0, slash), ',')) {
        const std::optional<Server> server = readServer(item, usualPort);
        if (server && (kafka || address.servers.empty()))
            address.servers.push_back(*server);
        else
            refuse(fmt::format("is not understood. Write {}://HOST:PORT/TOPIC, with a port from 1 "
                               "to 65535",
                               scheme));
    }
    address.topic = rest.substr(slash + (rest.substr(slash).starts_with('/') ? 1 : 0));
    if (const char *fault = faultOfTopic(address))
        refuse(fault);
    return address;
}

std::string BrokerAddress::serverList() const
{
    std::vector<std::string> items;
    for (const auto &[host, port] : servers)
        items.push_back(
            fmt::format("{}:{}", containsAny(host, {":"}) ? "[" + host + "]" : host, port));
    return join(items, ",");
}

std::string BrokerAddress::uri() const
{
    return fmt::format("{}{}://{}/{}", isWebhook() ? "http" : protocol, secure ? "s" : "",
                       serverList(), topic);
}

std::string BrokerAddress::name() const
{
    constexpr size_t kLongestShown = 12;
    BrokerAddress shown = *this;
    if (const size_t end = std::min(topic.find_first_of("/?"), topic.size());
        isWebhook() && (end < topic.size() || end > kLongestShown))
        shown.topic = (end > kLongestShown ? "" : topic.substr(0, end + 1)) + "...";
    return shown.uri();
}

std::string BrokerAddress::statusTopicFor(const std::string &stream) const
{
    BrokerAddress own = *this;
    if (topic.find(kStreamMark) == std::string::npos)
        (own.topic += '/') += kStreamMark;
    /* Those who take all below the results' topic expect only results there. */
    return "nnpipe-status/" + own.topicFor(stream);
}

std::string BrokerAddress::topicFor(std::string stream) const
{
    const bool plain = protocol == "kafka" || !g_utf8_validate(stream.c_str(), -1, nullptr);
    if (isWebhook())
        stream = Handle<char, g_free>(g_uri_escape_string(stream.c_str(), nullptr, FALSE)).get();
    else
        std::ranges::replace_if(
            stream, [&](char c) { return plain ? !isNameLetter(c) : !suitsMqttTopic(c); }, '_');
    std::string filled = topic;
    for (size_t at = 0; (at = filled.find(kStreamMark, at)) != std::string::npos;
         at += stream.size())
        filled.replace(at, kStreamMark.size(), stream);
    return filled;
}

} // namespace nnpipe
