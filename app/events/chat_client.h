#pragma once

#include <functional>

#include "app/config/app_config.h"

namespace nnpipe::app {

/* Empty if `file` is. Errors quote nothing that the file holds. */
std::string readApiKey(const std::string &file);

struct ChatReply {
    std::string text;
    /* Empty if there is a text. */
    std::string error;
    /* Whether the server was away or busy, so that another try may work. */
    bool mayPass = false;
};

/* One request of OpenAI's chat protocol. It ends early once `goesOn` returns false. */
ChatReply askAboutPicture(const AskConfig &config, const std::string &key, const std::string &jpeg,
                          const std::function<bool()> &goesOn);

} // namespace nnpipe::app
