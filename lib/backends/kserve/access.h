#pragma once

#include <string>

#include <nnpipe/backend.h>

namespace nnpipe::kserve {

/* How the client proves who it is, and whom it trusts. */
class Access
{
public:
    /* Takes all the options, and refuses those that it does not know. */
    explicit Access(const NnpipeOpenParams &params);

    /* Each of these may be empty. */
    const std::string &token() const { return token_; }
    const std::string &credentials() const { return credentials_; }
    const std::string &caFile() const { return caFile_; }

    /* Tokens expire. The old one stays if the file is unusable, as while it is being rewritten. */
    void renewToken();

    /* A server's words, made short and printable, and without any secret that it has echoed. */
    std::string quote(std::string text) const;

private:
    std::string tokenFile_;
    std::string token_;
    std::string credentials_;
    std::string caFile_;
};

} // namespace nnpipe::kserve
