#include "backends/kserve/access.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <span>

#include "backends/common/adapter.h"
#include "backends/kserve/messages.h"

namespace nnpipe::kserve {

namespace {

using backend::Failure;

constexpr size_t kLongestToken = 16384;

std::string variable(const char *name)
{
    const char *value = std::getenv(name);
    return value ? value : "";
}

/* A pipe would block. */
std::ifstream openFile(const std::string &path, const std::string &role)
{
    std::error_code failed;
    std::ifstream file;
    if (std::filesystem::is_regular_file(path, failed))
        file.open(path);
    if (!file.is_open())
        throw Failure(NNPIPE_ERROR_OPTIONS, "the " + role + " " + path +
                                                " cannot be read. Check the path and permissions.");
    return file;
}

/* It becomes part of a header, which a line break would end. */
std::string tokenIn(std::string text, const std::string &source)
{
    constexpr const char *kSpace = " \t\r\n";
    text.erase(text.find_last_not_of(kSpace) + 1);
    text.erase(0, text.find_first_not_of(kSpace));
    if (text.empty() || text.size() > kLongestToken ||
        !std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; }))
        throw Failure(NNPIPE_ERROR_OPTIONS,
                      source + " does not hold a token. Give it as one word, without 'Bearer'.");
    return text;
}

std::string readToken(const std::string &path)
{
    std::string text(2 * kLongestToken, '\0');
    text.resize(openFile(path, "token file").read(text.data(), std::ssize(text)).gcount());
    return tokenIn(std::move(text), path);
}

} // namespace

Access::Access(const NnpipeOpenParams &params)
    : credentials_(params.credentials ? params.credentials : ""),
      caFile_(variable("NNPIPE_KSERVE_CA_FILE"))
{
    for (const NnpipeOption &option : std::span(params.options, params.option_count)) {
        const std::string key = option.key;
        if (key == "token_file")
            tokenFile_ = option.value;
        else if (key == "ca_file")
            caFile_ = option.value;
        else
            throw Failure(NNPIPE_ERROR_OPTIONS,
                          "kserve has no option '" + key + "'. It takes token_file and ca_file.");
    }
    if (!caFile_.empty())
        openFile(caFile_, "CA file");
    if (!tokenFile_.empty() && !credentials_.empty())
        throw Failure(NNPIPE_ERROR_OPTIONS,
                      "there is both a token_file and a user in the URL. Remove one.");

    const std::string stated = variable("NNPIPE_KSERVE_TOKEN");
    if (!tokenFile_.empty())
        token_ = readToken(tokenFile_);
    else if (credentials_.empty() && !stated.empty())
        token_ = tokenIn(stated, "NNPIPE_KSERVE_TOKEN");
}

void Access::renewToken()
{
    try {
        if (!tokenFile_.empty())
            token_ = readToken(tokenFile_);
    } catch (const Failure &) {
        return;
    }
}

std::string Access::quote(std::string text) const
{
    const std::string stars = "***";
    for (const std::string &secret : {token_, credentials_.substr(credentials_.find(':') + 1)}) {
        for (size_t at = text.find(secret); !secret.empty() && at != std::string::npos;
             at = text.find(secret, at + stars.size()))
            text.replace(at, secret.size(), stars);
    }
    return printable(std::move(text));
}

} // namespace nnpipe::kserve
