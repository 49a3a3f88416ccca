#pragma once

#include "app/config/app_config.h"

namespace nnpipe::app {

/* One machine's part in running a config. */
struct Shard {
    static constexpr int kMost = 4096;

    int index = 0;
    int count = 1;

    /* From I/N. I counts from 0, and may be a name that ends in -I, as a StatefulSet's pods have.
     */
    static std::optional<Shard> parse(const std::string &text);

    /*
     * It depends only on the input's name and the count. With one shard more, the only inputs that
     * move are those that the new one takes.
     */
    bool owns(const InputConfig &input) const;
};

/* The flows of the shard's inputs, and the entries that they use. The config has no errors. */
AppConfig shareOf(const AppConfig &config, const Shard &shard);

} // namespace nnpipe::app
