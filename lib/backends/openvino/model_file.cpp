#include "backends/openvino/model_file.h"

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include <protozero/pbf_reader.hpp>

#include "backends/common/frozen_graph.h"

namespace nnpipe::backend::openvino {

namespace {

namespace fs = std::filesystem;

class TemporaryFolder
{
public:
    TemporaryFolder()
    {
        std::string name = fs::temp_directory_path() / "nnpipe-XXXXXX";
        if (!mkdtemp(name.data()))
            throw Failure(NNPIPE_ERROR_MODEL, "cannot make the folder " + name + ": " +
                                                  std::strerror(errno) +
                                                  ". Set TMPDIR to one that can be written.");
        path_ = name;
    }
    TemporaryFolder(const TemporaryFolder &) = delete;
    TemporaryFolder &operator=(const TemporaryFolder &) = delete;
    ~TemporaryFolder()
    {
        std::error_code ignored;
        fs::remove_all(path_, ignored);
    }

    const fs::path &path() const { return path_; }

private:
    fs::path path_;
};

Owned<ov_model> read(const ov_core *core, const fs::path &path, const std::string &format,
                     const char *weights = nullptr)
{
    ov_model *model = nullptr;
    check(api().core_read_model(core, path.c_str(), weights, &model),
          ("cannot load this as " + format).c_str(),
          "If a file is truncated or damaged, copy it again; otherwise use another backend.");
    return {model, api().model_free};
}

/* OpenVINO picks these formats' readers by the extension, and the C API takes them only as files.
 */
Owned<ov_model> readCopy(const ov_core *core, std::string_view bytes, const char *name,
                         const std::string &format)
{
    const TemporaryFolder folder;
    const fs::path copy = folder.path() / name;
    if (!(std::ofstream(copy, std::ios::binary) << bytes << std::flush))
        throw Failure(NNPIPE_ERROR_MODEL, "cannot write " + copy.string() +
                                              ". Set TMPDIR to a folder with room for the model.");
    return read(core, copy, format);
}

int32_t countText(std::string_view text, std::string_view part)
{
    int32_t count = 0;
    for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
        count++;
    return count;
}

ModelFile readIr(const ov_core *core, const fs::path &path, std::string_view xml)
{
    const fs::path weights = fs::path(path).replace_extension(".bin");
    const int32_t constants = countText(xml, "type=\"Const\"");
    const bool found = weights != path && fs::is_regular_file(weights);
    if (constants > 0 && !found)
        throw Failure(NNPIPE_ERROR_MODEL,
                      "the weights of this OpenVINO IR belong in " + weights.string() +
                          ", which is missing. Put the .bin beside the .xml, with the same stem.");
    return {read(core, path, "an IR with the weights in " + weights.filename().string(),
                 found ? weights.c_str() : nullptr),
            false,
            countText(xml, "<layer ") - constants - countText(xml, "type=\"Parameter\"") -
                countText(xml, "type=\"Result\"")};
}

ModelFile readFrozen(const ov_core *core, const fs::path &path, std::string_view bytes,
                     const std::vector<std::string> &outputs)
{
    const char *format = "a frozen TensorFlow graph";
    const FrozenGraph graph(bytes);
    const auto nodes = static_cast<int32_t>(graph.countOperators());
    if (outputs.empty()) {
        return {path.extension() == ".pb" ? read(core, path, format)
                                          : readCopy(core, bytes, "model.pb", format),
                true, nodes};
    }
    const std::string cut = graph.cutAt(outputs);
    return {readCopy(core, cut, "model.pb", format), true,
            static_cast<int32_t>(FrozenGraph(cut).countOperators() - outputs.size())};
}

/* A broken file is refused here, or OpenVINO would try its other readers on it, which print. */
ModelFile readOnnx(const ov_core *core, const fs::path &path, std::string_view bytes)
{
    constexpr uint32_t kModelGraph = 7;
    constexpr uint32_t kGraphNodes = 1;
    constexpr auto kMessage = protozero::pbf_wire_type::length_delimited;
    int32_t nodes = 0;
    try {
        protozero::pbf_reader model(bytes.data(), bytes.size());
        while (model.next(kModelGraph, kMessage)) {
            for (auto graph = model.get_message(); graph.next(kGraphNodes, kMessage); graph.skip())
                nodes++;
        }
    } catch (const protozero::exception &) {
        nodes = 0;
    }
    if (nodes == 0)
        throw Failure(NNPIPE_ERROR_MODEL, "the file is not a whole ONNX model. If it is truncated "
                                          "or damaged, copy it again.");
    return {read(core, path, "an ONNX model"), false, nodes};
}

/* The operators are field 3 of the first subgraph, and those are field 2 of the model. */
int32_t countTfliteNodes(std::string_view bytes)
{
    bool whole = true;
    const auto number = [&](auto value, size_t at) {
        whole = whole && at < bytes.size() && sizeof(value) <= bytes.size() - at;
        if (whole)
            std::memcpy(&value, &bytes[at], sizeof(value));
        return value;
    };
    const auto follow = [&](size_t at) { return at + number(uint32_t{}, at); };
    const auto field = [&](size_t table, size_t index) {
        const size_t slots = table - number(int32_t{}, table);
        const size_t slot = 4 + 2 * index;
        const size_t offset = number(uint16_t{}, slots + slot);
        whole = whole && slot < number(uint16_t{}, slots) && offset != 0;
        return follow(table + offset);
    };
    const int32_t count = number(int32_t{}, field(follow(field(follow(0), 2) + 4), 3));
    return whole ? count : -1;
}

} // namespace

ModelFile readModel(const ov_core *core, const std::string &path,
                    const std::vector<std::string> &outputs)
{
    const std::string bytes = readWholeFile(path);
    const bool tflite = bytes.size() > 8 && bytes.compare(4, 4, "TFL3") == 0;
    const size_t text = bytes.find_first_not_of("\xef\xbb\xbf \t\r\n");
    const bool ir = !tflite && text != std::string::npos && bytes[text] == '<' &&
                    (bytes.compare(text, 5, "<?xml") == 0 || bytes.compare(text, 4, "<net") == 0);
    /* Protocol buffers have no magic number, but writers start with field 1. */
    const bool onnx = bytes.starts_with('\x08') || path.ends_with(".onnx");
    if (!tflite && !ir && !onnx && (bytes.starts_with('\n') || path.ends_with(".pb")))
        return readFrozen(core, path, bytes, outputs);

    if (!tflite && !ir && !onnx)
        throw Failure(NNPIPE_ERROR_MODEL,
                      "OpenVINO reads an IR's .xml, ONNX, TensorFlow Lite and frozen TensorFlow "
                      "graphs, and this is none of them. Name such a file, or another backend.");
    if (!outputs.empty())
        throw Failure(NNPIPE_ERROR_OPTIONS, "the openvino backend can choose the outputs only of a "
                                            "frozen TensorFlow graph. Remove 'outputs'.");
    if (ir)
        return readIr(core, path, bytes);
    if (tflite) {
        const char *format = "a TensorFlow Lite model";
        return {path.ends_with(".tflite") ? read(core, path, format)
                                          : readCopy(core, bytes, "model.tflite", format),
                false, countTfliteNodes(bytes)};
    }
    return readOnnx(core, path, bytes);
}

} // namespace nnpipe::backend::openvino
