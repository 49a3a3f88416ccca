#include "backends/opencv/model_files.h"

#include <array>
#include <filesystem>
#include <fstream>
#include <vector>

#include "backends/common/adapter.h"

namespace nnpipe::backend::opencv {

namespace {

namespace fs = std::filesystem;

struct Pair {
    Format format;
    std::string_view weights;
    std::string_view config;
};

constexpr std::array<Pair, 3> kPairs = {{{Format::TensorFlow, ".pb", ".pbtxt"},
                                         {Format::Caffe, ".caffemodel", ".prototxt"},
                                         {Format::Darknet, ".weights", ".cfg"}}};

const Pair *pairOf(const fs::path &file)
{
    for (const Pair &pair : kPairs) {
        if (file.extension() == pair.weights || file.extension() == pair.config)
            return &pair;
    }
    return nullptr;
}

/* The one with the same stem, or else the only one in the folder. */
std::string partnerOf(const fs::path &file, std::string_view extension)
{
    const fs::path twin = fs::path(file).replace_extension(extension);
    if (fs::is_regular_file(twin))
        return twin;

    std::vector<fs::path> found;
    std::error_code ignored;
    for (const auto &entry : fs::directory_iterator(fs::absolute(file).parent_path(), ignored)) {
        if (entry.path().extension() == extension && entry.is_regular_file(ignored))
            found.push_back(entry.path());
    }
    if (found.size() == 1)
        return found[0];
    throw Failure(NNPIPE_ERROR_MODEL,
                  "the model needs a " + std::string(extension) + " file too, and its folder has " +
                      (found.empty() ? "none" : std::to_string(found.size())) + ". Put it at " +
                      twin.string() + ", or name it in the option 'config'.");
}

} // namespace

ModelFiles ModelFiles::find(const std::string &model, const char *other)
{
    if (other && !fs::is_regular_file(other))
        throw Failure(NNPIPE_ERROR_OPTIONS, "the option 'config' names " + std::string(other) +
                                                ", which is not a file. Correct its path.");
    const fs::path path = model;
    const Pair *pair = pairOf(path);
    if (!pair && other && path.extension() != ".onnx")
        pair = pairOf(other);

    /* Protocol buffers have no magic number, but writers start with field 1. */
    const int first = std::ifstream(model, std::ios::binary).get();
    const bool unpaired = !pair || path.extension() == ".pb";
    if (path.extension() == ".onnx" || (unpaired && first == '\x08')) {
        if (other)
            throw Failure(NNPIPE_ERROR_OPTIONS,
                          "an ONNX model has no second file. Remove 'config'.");
        return {Format::Onnx, model};
    }
    /* A lone .pbtxt with another stem is more often a label map than the graph. */
    if (unpaired && !other && (pair || first == '\n')) {
        const fs::path twin = fs::path(path).replace_extension(".pbtxt");
        return {Format::TensorFlow, model, fs::is_regular_file(twin) ? twin.string() : ""};
    }
    if (!pair)
        throw Failure(NNPIPE_ERROR_MODEL,
                      "OpenCV reads ONNX, frozen TensorFlow graphs, Caffe's .caffemodel with its "
                      ".prototxt and Darknet's .weights with its .cfg, and this is none of them. "
                      "Name such a file, or another backend.");

    const bool isConfig =
        path.extension() == pair->config || (other && fs::path(other).extension() == pair->weights);
    const std::string partner =
        other ? other : partnerOf(path, isConfig ? pair->weights : pair->config);
    return {pair->format, isConfig ? partner : model, isConfig ? model : partner};
}

} // namespace nnpipe::backend::opencv
