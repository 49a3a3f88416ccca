/* PaddleOCR's three kinds of model, which are fed as RapidOCR feeds them. */

#include <fmt/core.h>

#include "base/text.h"
#include "config/importers/importers.h"
#include "config/labels/alphabet.h"

namespace nnpipe {

namespace {

enum class PaddleModel { Other, TextDetector, Direction, Reader };

PaddleModel kindOfPaddleModel(const Graph &graph, const ModelHints &hints)
{
    if (!containsAny(graph.producer + graph.name, {"paddle"}) || graph.inputs.size() != 1 ||
        graph.outputs.size() != 1 || hints.input != "x" || graph.inputs[0].shape.size() != 4)
        return PaddleModel::Other;
    const Shape &input = graph.inputs[0].shape;
    const Shape &output = graph.outputs[0].shape;
    if (output.size() == 4 && hints.endsInSigmoid && hints.usesAny({"convtranspose"}))
        return PaddleModel::TextDetector;
    const bool takesLine = input[3] < 0 || input[3] >= 3 * input[2];
    if (!takesLine || !hints.usesAny({"softmax"}))
        return PaddleModel::Other;
    if (output.size() == 3)
        return PaddleModel::Reader;
    return output.size() == 2 && output[1] == 2 ? PaddleModel::Direction : PaddleModel::Other;
}

} // namespace

void importPaddleOcr(const Path &file, const Graph &graph, Embedded &embedded)
{
    const PaddleModel kind = kindOfPaddleModel(graph, embedded.hints);
    if (kind == PaddleModel::Other)
        return;
    const std::string origin = fmt::format("{}: PaddleOCR's graph", file.string());
    const auto set = [&](const char *key, const std::string &text) {
        embedded.set(key, text, origin);
    };
    const auto setSize = [&](int64_t width, int64_t height) {
        const Shape &input = graph.inputs[0].shape;
        set("size", fmt::format("{}x{}", input[3] > 0 ? input[3] : width,
                                input[2] > 0 ? input[2] : height));
    };
    set("color", "bgr");
    set("normalize", "signed");

    if (kind == PaddleModel::TextDetector) {
        set("decoder", "db");
        setSize(736, 736);
        set("min-side", "736");
        set("long-side", "2000");
        embedded.setLabels({{"text"}, origin}, origin);
        return;
    }
    set("resize", "line");
    /* The padding is 0 once it is normalised. */
    set("pad-color", "127.5,127.5,127.5");
    if (kind == PaddleModel::Direction) {
        set("decoder", "classification");
        set("top-k", "1");
        setSize(192, 48);
        embedded.setLabels({{"0", "180"}, origin}, origin);
        return;
    }
    set("decoder", "ctc");
    set("background", "first");
    setSize(320, 48);
    if (graph.inputs[0].shape[3] < 0)
        set("widen", "true");
    if (const auto characters = graph.metadata.find("character");
        characters != graph.metadata.end()) {
        const std::string source = originInMetadata(file, characters->first);
        embedded.setLabels({charactersInLines(characters->second), source}, source);
    }
}

} // namespace nnpipe
