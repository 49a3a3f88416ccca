#include "app/events/chat_client.h"

#include <curl/curl.h>
#include <glib.h>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/handle.h"
#include "base/text.h"

namespace nnpipe::app {

namespace {

constexpr size_t kLongestChatBody = size_t{1} << 20;

std::string chatRequestOf(const AskConfig &config, const std::string &jpeg)
{
    using Json = nlohmann::json;
    const Handle<char, g_free> encoded(
        g_base64_encode(reinterpret_cast<const guchar *>(jpeg.data()), jpeg.size()));
    Json picture = {{"type", "image_url"}};
    picture["image_url"]["url"] = std::string("data:image/jpeg;base64,") + encoded.get();
    const Json question = {{"type", "text"}, {"text", config.question}};
    const Json message = {{"role", "user"}, {"content", Json::array({picture, question})}};
    const Json request = {{"model", config.model},
                          {"messages", Json::array({message})},
                          {"max_tokens", config.maxTokens},
                          {"stream", false}};
    return request.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/* Empty if there is no text at that place. */
std::string textAt(const nlohmann::json &body, const char *place)
{
    const nlohmann::json::json_pointer pointer(place);
    return body.contains(pointer) && body[pointer].is_string() ? body[pointer].get<std::string>()
                                                               : "";
}

ChatReply chatReplyOf(long status, const std::string &text, const std::string &key)
{
    constexpr size_t kLongestReason = 200;
    const auto body = nlohmann::json::parse(text, nullptr, false);
    if (status != 200) {
        /* Some servers quote the key that they refuse. */
        const bool refused = status == 401 || status == 403;
        std::string reason = refused ? "Check key-file" : textAt(body, "/error/message");
        if (!key.empty() && reason.find(key) != std::string::npos)
            reason.clear();
        return {.error = fmt::format("the server answers with status {}{}{}", status,
                                     reason.empty() ? "" : ": ", reason.substr(0, kLongestReason)),
                .mayPass = status == 429 || status >= 500};
    }
    std::string content = textAt(body, "/choices/0/message/content");
    /* Some servers stream the answer, whatever is asked for. */
    for (const std::string &line : split(text, '\n')) {
        if (line.starts_with("data:"))
            content += textAt(nlohmann::json::parse(line.substr(5), nullptr, false),
                              "/choices/0/delta/content");
    }
    const std::string answer(trim(content));
    if (answer.empty() && textAt(body, "/choices/0/finish_reason") == "length")
        return {.error = "the model has used up its tokens before it answered. Raise max-tokens"};
    return {answer,
            answer.empty() ? "the server's answer has no text in OpenAI's chat format" : ""};
}

/* curl's own loop would look at `goesOn` only once a second. */
CURLcode performWhile(CURL *curl, const std::function<bool()> &goesOn)
{
    constexpr int kSliceMs = 50;
    const Handle<CURLM, curl_multi_cleanup> multi(curl_multi_init());
    curl_multi_add_handle(multi.get(), curl);
    int running = 1;
    while (curl_multi_perform(multi.get(), &running) == CURLM_OK && running && goesOn())
        curl_multi_poll(multi.get(), nullptr, 0, kSliceMs, nullptr);
    const CURLMsg *ended = curl_multi_info_read(multi.get(), &running);
    const CURLcode code = ended ? ended->data.result : CURLE_OPERATION_TIMEDOUT;
    curl_multi_remove_handle(multi.get(), curl);
    return code;
}

} // namespace

std::string readApiKey(const std::string &file)
{
    if (file.empty())
        return {};
    std::string key(trim(readText(file, "key file")));
    if (key.empty() || !std::ranges::all_of(key, [](char c) { return g_ascii_isgraph(c); }))
        throw Error(ErrorKind::Settings, "{}: this is no API key. Put the key alone into the file.",
                    file);
    return key;
}

ChatReply askAboutPicture(const AskConfig &config, const std::string &key, const std::string &jpeg,
                          const std::function<bool()> &goesOn)
{
    [[maybe_unused]] static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
    const Handle<curl_slist, curl_slist_free_all> headers(
        curl_slist_append(nullptr, "Content-Type: application/json"));
    curl_slist_append(headers.get(), "Expect:");
    if (!key.empty())
        curl_slist_append(headers.get(), ("Authorization: Bearer " + key).c_str());

    const std::string request = chatRequestOf(config, jpeg);
    std::string body;
    const curl_write_callback append = [](char *bytes, size_t, size_t size, void *to) noexcept {
        auto &text = *static_cast<std::string *>(to);
        return text.append(bytes, size).size() > kLongestChatBody ? 0 : size;
    };
    const Handle<CURL, curl_easy_cleanup> curl(curl_easy_init());
    curl_easy_setopt(curl.get(), CURLOPT_URL, config.url->c_str());
    curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl.get(), CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(curl.get(), CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(curl.get(), CURLOPT_POSTFIELDS, request.c_str());
    curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, append);
    curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &body);

    const CURLcode code = performWhile(curl.get(), goesOn);
    if (code == CURLE_WRITE_ERROR)
        return {.error = "the server's answer is larger than 1 MiB"};
    if (code != CURLE_OK)
        return {.error = fmt::format("there is no answer from the server ({})",
                                     curl_easy_strerror(code)),
                .mayPass = true};
    long status = 0;
    curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
    return chatReplyOf(status, body, key);
}

} // namespace nnpipe::app
