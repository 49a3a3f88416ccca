#include "runtime/model_format.h"

#include <algorithm>
#include <array>

#include <glib.h>

#include "base/error.h"
#include "base/text.h"
#include "base/url.h"

namespace nnpipe {

namespace {

struct Format {
    const char *phrase;
    /* Best first. Empty for what is not a model that we read. */
    std::string_view backends;
    const char *remedy = "";
};

constexpr const char *kNameAModel = "Name an .onnx or .tflite file, another model file, or a .yaml "
                                    "description.";
constexpr const char *kExport = "Export the model to ONNX or TensorFlow Lite.";

constexpr Format kCaffe = {"a Caffe model", "opencv"};
constexpr Format kDarknet = {"a Darknet model", "opencv"};
constexpr Format kFrozenGraph = {"a frozen TensorFlow graph", "openvino opencv"};
constexpr Format kTvm = {"part of a TVM bundle", "dlr"};
constexpr Format kNbg = {"a VeriSilicon graph", "nbg"};

struct Signature {
    size_t offset;
    std::string_view magic;
    Format format;
};

/* What people pass by mistake is listed too, so that the error can say what it found. */
constexpr std::array<Signature, 13> kSignatures = {{
    {4, "TFL3", {"a TensorFlow Lite model", "tflite litert openvino armnn"}},
    {4, "ORTM", {"an ONNX Runtime model", "onnxruntime"}},
    {0, "VPMN", kNbg},
    {0, "\177ELF", kTvm},
    {0, "\xb7\x9c\x04\x05\x4f\x8d\xe5\xf7", kTvm},
    {4, "ftyp", {"an MP4 video", "", kNameAModel}},
    {0, "\xff\xd8\xff", {"a JPEG picture", "", kNameAModel}},
    {0, "\x89PNG", {"a PNG picture", "", kNameAModel}},
    {0, "\x89HDF", {"an HDF5 file, such as Keras weights", "", kExport}},
    {0, "PK\x03\x04", {"a zip archive, such as a PyTorch checkpoint", "", kExport}},
    {0, "\x1f\x8b", {"a gzip archive", "", "Unpack it first."}},
    {0, "version https://git-lfs", {"a Git LFS pointer", "", "Run 'git lfs pull' to get it."}},
    {0,
     "<",
     {"XML or HTML", "",
      "Name an .onnx or .tflite file; if a download saved a web page, try it again."}},
}};

/* Formats that have no signature. */
constexpr std::array<std::pair<std::string_view, Format>, 7> kExtensions = {{
    {".caffemodel", kCaffe},
    {".prototxt", kCaffe},
    {".weights", kDarknet},
    {".cfg", kDarknet},
    {".pbtxt", {"the text of a TensorFlow graph", "opencv"}},
    {".params", kTvm},
    {".nb", kNbg},
}};

bool isIr(std::string_view start)
{
    const size_t first = start.find_first_not_of("\xef\xbb\xbf \t\r\n");
    const size_t net = start.find("<net");
    return net != std::string_view::npos && start[first] == '<' &&
           start.substr(net + 4).find_first_of(" \t\r\n>") == 0;
}

Format formatOf(const Path &file)
{
    if (isUrl(file.native()))
        return {"a model on an inference server", "kserve"};
    const std::string start = readStart(file, "model file", 1024);
    if (isIr(start))
        return {"an OpenVINO IR", "openvino"};
    const std::string extension = toLower(file.extension().string());
    if (extension == ".bin" && isFile(Path(file).replace_extension(".xml")))
        return {"the weights of an OpenVINO IR", "", "Name the .xml file beside it."};
    if (extension == ".json" && containsAny(start, {"\"nodes\"", "\"arg_nodes\""}))
        return kTvm;
    if (file.filename() == "saved_model.pb")
        return {"a TensorFlow SavedModel", "", kExport};

    for (const Signature &signature : kSignatures) {
        if (start.size() > signature.offset &&
            std::string_view(start).substr(signature.offset).starts_with(signature.magic))
            return signature.format;
    }
    for (const auto &[known, format] : kExtensions) {
        if (extension == known)
            return format;
    }
    if (std::ranges::all_of(start, [](char c) { return g_ascii_isprint(c) || g_ascii_isspace(c); }))
        return {"plain text", "", kNameAModel};

    /* Protocol buffers start with field 1: ONNX's version, or TensorFlow's first node. */
    if (start[0] == '\x08')
        return {"an ONNX model", "onnxruntime openvino opencv"};
    if (start[0] == '\x0a')
        return kFrozenGraph;
    return {"data of an unknown format", "", kNameAModel};
}

} // namespace

std::vector<std::string> ownBackends()
{
    return {"onnxruntime", "tflite", "litert", "openvino", "opencv",
            "armnn",       "dlr",    "nbg",    "kserve"};
}

bool isOwnBackend(const std::string &name)
{
    return std::ranges::count(ownBackends(), name) > 0;
}

std::vector<std::string> backendsFor(const Path &file, const Setting<std::string> &requested)
{
    const Format format = formatOf(file);
    if (requested && !isOwnBackend(*requested) && !isUrl(file.native()))
        return {*requested};

    std::vector<std::string> backends = words(format.backends);
    if (backends.empty())
        throw Error(ErrorKind::Model,
                    "{}: found {}, but wanted a model, such as ONNX or TensorFlow Lite. {}",
                    file.string(), format.phrase, format.remedy);
    if (!requested)
        return backends;
    if (std::ranges::count(backends, *requested) == 0)
        throw Error(ErrorKind::Settings,
                    "{}: {} is {}, which '{}' does not read. Set backend to {} or auto.",
                    requested.origin(), file.string(), format.phrase, *requested, join(backends));
    return {*requested};
}

std::vector<std::string> backendsWith(const std::string &delegate,
                                      std::vector<std::string> backends)
{
    /* Names that the first choice for a format does not have. */
    static constexpr std::array<std::pair<const char *, const char *>, 4> kOwners = {{
        {"litert", "gpu npu"},
        {"openvino", "gpu npu auto hetero multi"},
        {"opencv", "opencl opencl-fp16 cuda-fp16 vulkan timvx myriad"},
        {"armnn", "cpuref cpuacc gpuacc"},
    }};
    const std::string name = toLower(delegate.substr(0, delegate.find_first_of(".:,")));
    std::vector<std::string> owners;
    for (const auto &[backend, names] : kOwners) {
        if (std::ranges::count(backends, backend) > 0 && std::ranges::count(words(names), name) > 0)
            owners.emplace_back(backend);
    }
    return owners.empty() ? std::move(backends) : std::move(owners);
}

std::string describeFormat(const Path &file)
{
    const Format format = formatOf(file);
    return format.backends.empty() ? "a backend's own format" : format.phrase;
}

const Accelerator *acceleratorFor(const std::set<std::string> &operators)
{
    static constexpr std::array<Accelerator, 4> kAccelerators = {{
        {"a Coral Edge TPU", "edgetpu", "libedgetpu.so.1", "edgetpu-custom-op"},
        {"an Arm Ethos-U", "ethosu", "libethosu_delegate.so", "ethos-u"},
        {"an NXP Neutron NPU", "neutron", "libneutron_delegate.so", "NeutronGraph"},
        {"a VeriSilicon NPU", "vx", "libvx_delegate.so", "vsi-npu"},
    }};
    for (const Accelerator &accelerator : kAccelerators) {
        if (operators.contains(accelerator.operation))
            return &accelerator;
    }
    return nullptr;
}

std::vector<Path> companionsOf(const Path &file)
{
    std::vector<Path> companions;
    for (const char *extension :
         {".bin", ".caffemodel", ".cfg", ".pbtxt", ".prototxt", ".weights"}) {
        Path beside = Path(file).replace_extension(extension);
        if (isFile(beside) && beside != file)
            companions.push_back(std::move(beside));
    }
    return companions;
}

} // namespace nnpipe
