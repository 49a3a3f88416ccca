#include "graph/graph.h"

#include <glib.h>
#include <protozero/exception.hpp>

#include "base/handle.h"
#include "graph/readers.h"

namespace nnpipe {

std::map<std::string, size_t> Graph::countOperators() const
{
    std::map<std::string, size_t> counts;
    for (const GraphNode &node : nodes)
        counts[node.type]++;
    return counts;
}

std::optional<Graph> readGraph(const Path &file)
{
    /* Mapping leaves the weights unread. */
    const Handle<GMappedFile, g_mapped_file_unref> mapped(
        isFile(file) ? g_mapped_file_new(file.c_str(), FALSE, nullptr) : nullptr);
    if (!mapped || g_mapped_file_get_length(mapped.get()) < 8)
        return std::nullopt;
    const std::string_view bytes(g_mapped_file_get_contents(mapped.get()),
                                 g_mapped_file_get_length(mapped.get()));

    if (bytes.substr(4).starts_with("TFL3")) {
        std::optional<Graph> read = graph::readTflite(bytes);
        if (read)
            read->attachments = graph::readAppendedZip(file);
        return read;
    }

    /* Field 1 comes first in both: a number in ONNX, and a node in TensorFlow. */
    try {
        return bytes[0] == '\x08'   ? graph::readOnnx(bytes)
               : bytes[0] == '\x0a' ? graph::readTensorFlow(bytes)
                                    : std::nullopt;
    } catch (const protozero::exception &) {
        return std::nullopt;
    }
}

} // namespace nnpipe
