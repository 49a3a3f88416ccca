#pragma once

#include "app/config/key_reader.h"

namespace nnpipe::app {

/* An entry's name where a flow uses it. */
using Reference = Named;

/* A flow as it is written, in either syntax. */
struct WrittenFlow : Named {
    Reference input;
    std::vector<Reference> models;
    std::optional<Reference> output;
    std::optional<Rect> tile;
    std::optional<DebugConfig> debug;
};

/* A list gives one flow, and a mapping one for each of its models. */
std::vector<WrittenFlow> readFlows(Document document, const YamlFile::Entry &entry);

/* Checks that the flows' tiles suit their outputs, and places those that a grid leaves open. */
void layOut(AppConfig &config, Diagnostics &diagnostics);

} // namespace nnpipe::app
