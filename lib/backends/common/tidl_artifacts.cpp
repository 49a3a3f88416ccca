#include "backends/common/tidl_artifacts.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <vector>

#include "backends/common/adapter.h"

namespace nnpipe::backend {

namespace {

namespace fs = std::filesystem;

constexpr const char *kNetwork = "_tidl_net.bin";
constexpr const char *kDescriptor = "_tidl_io_1.bin";
constexpr const char *kNodeList = "allowedNode.txt";
constexpr const char *kMetadata = "onnxrtMetaData.txt";

constexpr const char *kCopyAgain = "Copy the whole bundle again, or compile the model again.";
constexpr const char *kCompileAgain =
    "Compile the model again into an empty folder, with the TIDL tools of the board's SDK.";

/* Marks files that hold several subgraphs. They have another layout, and other sizes. */
constexpr uint32_t kMergedMarker = 0xFF00FF00;

/* Neither table is complete. */
constexpr std::array<std::pair<uint32_t, const char *>, 4> kStamps = {{
    {0x20211201, "SDK 8.2"},
    {0x20240401, "SDK 9.2 or 10.0"},
    {0x20250429, "SDK 11.0"},
    {0x20260423, "SDK 11.2"},
}};
constexpr std::array<uintmax_t, 4> kDescriptorSizes = {37256, 37272, 378392, 380952};

[[noreturn]] void refuse(const fs::path &file, const std::string &fault, const char *remedy)
{
    throw Failure(NNPIPE_ERROR_DELEGATE,
                  "the TIDL artifact " + file.string() + " " + fault + ". " + remedy);
}

void warn(const NnpipeOpenParams &params, const std::string &text)
{
    if (params.warn)
        params.warn(params.host, text.c_str());
}

std::string hex(uint32_t word)
{
    std::array<char, 11> text = {};
    std::snprintf(text.data(), text.size(), "0x%08X", word);
    return text.data();
}

/* -1 unless the whole text is a number from 0. */
int32_t parseCount(const std::string &text)
{
    int32_t count = -1;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    return error == std::errc() && end == text.data() + text.size() ? std::max(count, -1) : -1;
}

fs::path findFolder(const NnpipeOpenParams &params)
{
    std::error_code ignored;
    if (const char *named = findOption(params, "artifacts_folder")) {
        if (fs::is_directory(named, ignored))
            return fs::absolute(named);
        throw Failure(NNPIPE_ERROR_DELEGATE,
                      "the option artifacts_folder is '" + std::string(named) +
                          "', which is not a folder. Set it to the folder that TI's compiler "
                          "wrote for this model.");
    }
    const fs::path home = fs::absolute(params.model_path).lexically_normal().parent_path();
    const std::array places = {home / "artifacts", home.parent_path() / "artifacts"};
    for (const fs::path &place : places) {
        if (fs::is_directory(place, ignored))
            return place;
    }
    throw Failure(NNPIPE_ERROR_DELEGATE,
                  "TIDL needs the model's compiled artifacts, and there is no folder " +
                      places[0].string() + " or " + places[1].string() +
                      ". Compile the model with edgeai-tidl-tools, and set the option "
                      "artifacts_folder to the result.");
}

std::ifstream openArtifact(const fs::path &file)
{
    std::error_code ignored;
    if (!fs::is_regular_file(file, ignored))
        refuse(file, "is missing", kCopyAgain);
    if (fs::file_size(file, ignored) == 0)
        refuse(file, "is empty", kCopyAgain);
    std::ifstream stream(file, std::ios::binary);
    if (!stream)
        refuse(file, "cannot be read", "Check its permissions.");
    return stream;
}

/* The first word of a binary artifact, which has at least three. */
uint32_t readFirstWord(const fs::path &file)
{
    std::array<char, 12> start = {};
    if (!openArtifact(file).read(start.data(), start.size()))
        refuse(file, "is cut short, within its header", kCopyAgain);
    if (std::string_view(start.data(), start.size()) == "version http")
        refuse(file, "is a Git LFS pointer", "Run git lfs pull, or download the bundle itself.");
    uint32_t word = 0;
    for (size_t i = 0; i < sizeof(word); i++)
        word |= uint32_t{static_cast<uint8_t>(start[i])} << (8 * i);
    return word;
}

/* The file has the number of subgraphs, then each one's node count and node indices. */
void readNodeList(const NnpipeOpenParams &params, TidlArtifacts &artifacts)
{
    const fs::path file = fs::path(artifacts.folder) / kNodeList;
    std::ifstream stream = openArtifact(file);
    std::vector<int32_t> numbers;
    for (std::string word; stream >> word;) {
        numbers.push_back(parseCount(word));
        if (numbers.back() < 0)
            refuse(file,
                   "has something other than a number as entry " + std::to_string(numbers.size()),
                   kCopyAgain);
    }
    if (numbers.empty())
        refuse(file, "is empty", kCopyAgain);

    size_t next = 1;
    int32_t groups = 0;
    for (; groups < numbers[0] && next < numbers.size(); groups++)
        next += static_cast<size_t>(numbers[next]) + 1;
    if (groups == numbers[0] && next == numbers.size()) {
        artifacts.subgraphs = groups;
        artifacts.offloadedNodes = static_cast<int32_t>(numbers.size()) - 1 - groups;
    } else if (numbers[0] > 0) {
        refuse(file, "does not have as many nodes as its counts say", kCopyAgain);
    } else {
        warn(params, file.string() + " has an unknown layout, so it is not checked.");
    }
    if (artifacts.offloadedNodes == 0)
        refuse(file, "lists no nodes, so the whole model would run on the CPU",
               "Read in the compiler's log why it took none, or set delegate to none.");
}

/* Gives the subgraphs' names, with which their files' names start. */
std::set<std::string> readMetadata(TidlArtifacts &artifacts)
{
    const fs::path file = fs::path(artifacts.folder) / kMetadata;
    if (std::error_code ignored; !fs::exists(file, ignored))
        refuse(file, "is missing, as in bundles for TensorFlow Lite or from before SDK 8.2",
               kCompileAgain);
    std::ifstream stream = openArtifact(file);
    std::map<std::string, std::string> fields;
    for (std::string line; std::getline(stream, line);) {
        /* TI's library would keep the carriage return in a file's name. */
        if (line.ends_with('\r'))
            refuse(file, "has Windows line ends", "Copy it again without converting them.");
        if (const size_t equals = line.find('='); equals != std::string::npos)
            fields[line.substr(0, equals)] = line.substr(equals + 1);
    }

    artifacts.nodes = parseCount(fields["numGraphNodes"]);
    if (artifacts.nodes <= 0)
        refuse(file, "has no node count in numGraphNodes", kCompileAgain);
    if (artifacts.nodes < artifacts.offloadedNodes)
        refuse(file,
               "has numGraphNodes=" + std::to_string(artifacts.nodes) + ", but " + kNodeList +
                   " lists " + std::to_string(artifacts.offloadedNodes) + " nodes",
               kCompileAgain);

    std::set<std::string> names;
    for (int32_t i = 0; i < std::max(artifacts.subgraphs, 1); i++) {
        const std::string key = std::to_string(i) + ":subGraphName";
        if (fields[key].empty())
            refuse(file, "has no name in " + key, kCompileAgain);
        names.insert(fields[key]);
    }
    return names;
}

/* The subgraphs' names, from whichever of their two files is there. */
std::set<std::string> listSubgraphs(const TidlArtifacts &artifacts)
{
    std::set<std::string> names;
    std::error_code ignored;
    for (const fs::directory_entry &entry : fs::directory_iterator(artifacts.folder, ignored)) {
        const std::string file = entry.path().filename().string();
        for (const std::string_view ending : {kNetwork, kDescriptor}) {
            if (file == ending)
                refuse(entry.path(), "has an empty subgraph name", kCompileAgain);
            /* Archives made on macOS have a hidden companion for each file. */
            if (file.ends_with(ending) && !file.starts_with("._"))
                names.insert(file.substr(0, file.size() - ending.size()));
        }
    }
    const size_t needed = static_cast<size_t>(std::max(artifacts.subgraphs, 1));
    if (names.size() < needed)
        refuse(fs::path(artifacts.folder) / (std::string("*") + kNetwork),
               "is missing: there are " + std::to_string(names.size()) + ", and " + kNodeList +
                   " needs " + std::to_string(needed),
               kCopyAgain);
    return names;
}

void checkSubgraphs(const NnpipeOpenParams &params, const std::set<std::string> &names,
                    TidlArtifacts &artifacts)
{
    const fs::path folder = artifacts.folder;
    const std::string &first = *names.begin();
    const uint32_t stamp = readFirstWord(folder / (first + kNetwork));
    uintmax_t size = 0;
    for (const std::string &name : names) {
        const fs::path network = folder / (name + kNetwork);
        if (const uint32_t own = readFirstWord(network); own != stamp)
            refuse(network,
                   "has the version stamp " + hex(own) + ", but " + first + kNetwork + " has " +
                       hex(stamp),
                   kCompileAgain);

        const fs::path descriptor = folder / (name + kDescriptor);
        readFirstWord(descriptor);
        const uintmax_t own = fs::file_size(descriptor);
        if (size != 0 && own != size)
            refuse(descriptor,
                   "has " + std::to_string(own) + " bytes, but " + first + kDescriptor + " has " +
                       std::to_string(size),
                   kCompileAgain);
        size = own;
    }

    if (stamp == kMergedMarker) {
        artifacts.version = "merged subgraphs";
        return;
    }
    const auto *known = std::find_if(kStamps.begin(), kStamps.end(),
                                     [&](const auto &entry) { return entry.first == stamp; });
    const bool knownSize = std::count(kDescriptorSizes.begin(), kDescriptorSizes.end(), size) > 0;
    artifacts.stamp = stamp;
    artifacts.version = "version stamp " + hex(stamp) + " (" +
                        (known != kStamps.end() ? known->second : "unknown") +
                        "), I/O descriptors of " + std::to_string(size) + " bytes" +
                        (knownSize ? "" : " (unknown)");
    if (known == kStamps.end() || !knownSize)
        warn(params, "the TIDL artifacts in " + artifacts.folder + " have " + artifacts.version +
                         ". They work only if they were compiled for this board's SoC and SDK.");
}

} // namespace

std::string TidlArtifacts::remedy() const
{
    return "The artifacts in " + folder + " have " + version +
           ". If they are for another model, SoC or SDK, compile the model again with the TIDL "
           "tools of the board's SDK.";
}

TidlArtifacts checkTidlArtifacts(const NnpipeOpenParams &params, TidlRuntime runtime)
{
    TidlArtifacts artifacts;
    artifacts.folder = findFolder(params).string();
    std::error_code error;
    if (fs::is_empty(artifacts.folder, error))
        refuse(fs::path(artifacts.folder) / kNodeList, "is missing: the folder is empty",
               "The compiler leaves it so when TIDL does not start, so read its log and compile "
               "the model again.");

    readNodeList(params, artifacts);
    checkSubgraphs(
        params, runtime == TidlRuntime::Onnx ? readMetadata(artifacts) : listSubgraphs(artifacts),
        artifacts);
    return artifacts;
}

} // namespace nnpipe::backend
