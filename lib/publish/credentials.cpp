#include "publish/credentials.h"

#include <algorithm>
#include <array>

#include <glib.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace nnpipe {

namespace {

constexpr std::string_view kVariablePrefix = "NNPIPE_BROKER_";

struct CredentialField {
    const char *name;
    std::string Credentials::*member;
    /* What its file is for, or null if it is no file. */
    const char *role;
};

constexpr std::array<CredentialField, 7> kCredentialFields = {
    {{"USERNAME", &Credentials::username, nullptr},
     {"PASSWORD", &Credentials::password, nullptr},
     {"TOKEN", &Credentials::token, nullptr},
     {"MECHANISM", &Credentials::mechanism, nullptr},
     {"CA", &Credentials::authority, "CA file"},
     {"CERTIFICATE", &Credentials::certificate, "client certificate"},
     {"KEY", &Credentials::key, "client key"}}};

std::string_view unquoted(std::string_view value)
{
    const bool quoted = value.size() > 1 && value.front() == value.back() &&
                        (value.front() == '"' || value.front() == '\'');
    return quoted ? value.substr(1, value.size() - 2) : value;
}

/* The file is not parsed as YAML, which would misread a password with # or *. */
void readCredentialLine(std::string_view line, const Path &file, size_t number, Credentials &found)
{
    if (line.starts_with("export "))
        line = trim(line.substr(line.find(' ')));
    const size_t mark = line.find_first_of("=:");
    std::string name = toLower(trim(line.substr(0, mark)));
    if (name.starts_with(toLower(kVariablePrefix)))
        name.erase(0, kVariablePrefix.size());
    const auto *field = std::ranges::find_if(
        kCredentialFields, [&](const CredentialField &one) { return toLower(one.name) == name; });
    if (mark == std::string_view::npos || field == kCredentialFields.end())
        throw Error(ErrorKind::Settings,
                    "{}:{}: this line is not understood. Write NAME=VALUE, where NAME is "
                    "username, password, token, mechanism, ca, certificate or key.",
                    file.string(), number);

    std::string &value = found.*field->member;
    if (!value.empty())
        throw Error(ErrorKind::Settings, "{}:{}: '{}' was already given. Keep one of the two.",
                    file.string(), number, name);
    value = unquoted(trim(line.substr(mark + 1)));
    if (field->role && !value.empty())
        value = file.parent_path() / value;
}

std::string brokerVariable(std::string_view name)
{
    const char *value = g_getenv(fmt::format("{}{}", kVariablePrefix, name).c_str());
    return value ? value : "";
}

} // namespace

Credentials readCredentials(std::string file, const BrokerAddress &address)
{
    /* A broker's password must not reach a web server. */
    const bool inherits = !address.isWebhook();
    if (file.empty() && inherits)
        file = brokerVariable("CREDENTIALS");
    Credentials found;
    const std::vector<std::string> lines =
        split(file.empty() ? "" : readText(file, "credentials file"), '\n');
    for (size_t i = 0; i < lines.size(); i++) {
        if (!lines[i].empty() && !lines[i].starts_with('#'))
            readCredentialLine(lines[i], file, i + 1, found);
    }

    for (const CredentialField &field : kCredentialFields) {
        std::string &value = found.*field.member;
        if (value.empty() && inherits)
            value = brokerVariable(field.name);
        if (!field.role || value.empty())
            continue;
        if (value.find("-----") != std::string::npos)
            throw Error(ErrorKind::Settings,
                        "The broker's {} is given as PEM text. Give a file's path.", field.role);
        readStart(value, field.role, 1);
    }

    const std::string source = file.empty() ? fmt::format("{}*", kVariablePrefix) : file;
    if (found.certificate.empty() != found.key.empty())
        throw Error(ErrorKind::Settings, "{}: a certificate and a key go together. Give both.",
                    source);
    if (found.username.empty() && !found.password.empty())
        throw Error(ErrorKind::Settings, "{}: there is a password but no username. Give both.",
                    source);
    if (!found.token.empty() && !address.isWebhook())
        throw Error(ErrorKind::Settings,
                    "{}: only a webhook takes a token. Give a username and a password.", source);
    if (address.isWebhook() && found.asksForTls() && !address.secure)
        throw Error(ErrorKind::Settings,
                    "{}: a certificate needs TLS. Start the webhook's address with https://.",
                    source);
    return found;
}

} // namespace nnpipe
