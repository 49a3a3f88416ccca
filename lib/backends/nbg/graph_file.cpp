/*
 * Format 1 follows VeriSilicon's public parser, which knows it up to 1.20; files up to 1.32 have
 * the same layout. Format 2 is not published, and is read as the driver 6.4.6:1214689 writes it.
 * Numbers are little-endian 32-bit words.
 */

#include "backends/nbg/graph_file.h"

#include <array>
#include <bit>
#include <cmath>
#include <fstream>

#include "backends/common/adapter.h"

namespace nnpipe::backend::vx {

namespace {

constexpr uint32_t kMagic = 0x4e4d5056; // VPMN
constexpr uint64_t kWord = 4;
constexpr uint64_t kNameBytes = 64;
constexpr uint64_t kMostPorts = 1024;

/* By the file's number. Characters, bfloat16 and wide unsigned types have no counterpart. */
constexpr std::array kTypes = {
    NNPIPE_TYPE_FLOAT32, NNPIPE_TYPE_FLOAT16,     NNPIPE_TYPE_UINT8,       NNPIPE_TYPE_INT8,
    NNPIPE_TYPE_UINT16,  NNPIPE_TYPE_INT16,       NNPIPE_TYPE_UNSUPPORTED, NNPIPE_TYPE_UNSUPPORTED,
    NNPIPE_TYPE_INT32,   NNPIPE_TYPE_UNSUPPORTED, NNPIPE_TYPE_INT64,       NNPIPE_TYPE_UNSUPPORTED,
    NNPIPE_TYPE_FLOAT64,
};

[[noreturn]] void damaged(const std::string &reason)
{
    throw Failure(NNPIPE_ERROR_MODEL,
                  "the compiled graph is truncated or damaged: " + reason + ". Copy it again.");
}

struct Table {
    uint64_t offset = 0;
    uint64_t bytes = 0;
};

class Reader
{
public:
    explicit Reader(const char *path) : file_(path, std::ios::binary | std::ios::ate)
    {
        if (!file_)
            throw Failure(NNPIPE_ERROR_MODEL, "the file cannot be read. Check its permissions.");
        size_ = static_cast<uint64_t>(file_.tellg());
    }

    uint64_t size() const { return size_; }

    Table within(Table table) const
    {
        if (table.bytes > 0 && table.offset + table.bytes > size_)
            damaged("it has " + std::to_string(size_) + " bytes, and its header calls for " +
                    std::to_string(table.offset + table.bytes));
        return table;
    }

    uint32_t word(uint64_t offset)
    {
        static_assert(std::endian::native == std::endian::little);
        uint32_t value = 0;
        copy(offset, &value, sizeof(value));
        return value;
    }

    std::string name(uint64_t offset)
    {
        char text[kNameBytes + 1] = {};
        copy(offset, text, kNameBytes);
        return text;
    }

private:
    void copy(uint64_t offset, void *destination, uint64_t bytes)
    {
        within({offset, bytes});
        file_.seekg(static_cast<std::streamoff>(offset));
        if (!file_.read(static_cast<char *>(destination), static_cast<std::streamsize>(bytes)))
            damaged("it cannot be read");
    }

    std::ifstream file_;
    uint64_t size_ = 0;
};

/*
 * A port is: rank, sizes, element type, kind of object, kind of quantisation, fraction bits, scale,
 * zero point, name.
 */
struct PortLayout {
    uint64_t sizes;
    /* Otherwise the fraction bits are the first byte of the scale. */
    bool ownFractionBits;
    bool named;

    uint64_t bytes() const
    {
        return (sizes + (ownFractionBits ? 7 : 6)) * kWord + (named ? kNameBytes : 0);
    }
};

Port readPort(Reader &reader, uint64_t offset, const PortLayout &layout, const std::string &what)
{
    Port port;
    port.shape.rank = reader.word(offset);
    if (port.shape.rank < 1 || port.shape.rank > layout.sizes)
        damaged(what + " has " + std::to_string(port.shape.rank) + " dimensions");
    double elements = 1;
    for (uint32_t i = 0; i < port.shape.rank; i++) {
        const uint32_t size = reader.word(offset + (port.shape.rank - i) * kWord);
        port.shape.dims[i] = size;
        elements *= size;
    }
    if (elements < 1 || elements > INT32_MAX)
        damaged(what + " has an impossible size");

    offset += (1 + layout.sizes) * kWord;
    const uint32_t type = reader.word(offset);
    const bool isTensor = reader.word(offset + kWord) == 0;
    const uint32_t quantization = reader.word(offset + 2 * kWord);
    port.type = type < kTypes.size() ? kTypes[type] : NNPIPE_TYPE_UNSUPPORTED;
    if (!isTensor || port.type == NNPIPE_TYPE_UNSUPPORTED || quantization > kAffine)
        throw Failure(NNPIPE_ERROR_MODEL,
                      what + " is not a tensor of a supported type with at most one scale. Convert "
                             "the model again without a preprocessing node, and with uint8, int8, "
                             "int16, float16 or float32 inputs and outputs.");

    port.quantization = static_cast<Quantization>(quantization);
    const uint64_t affine = offset + (layout.ownFractionBits ? 4 : 3) * kWord;
    if (port.quantization == kFixedPoint)
        port.scale = std::ldexp(1.0F, -static_cast<int8_t>(reader.word(offset + 3 * kWord)));
    if (port.quantization == kAffine) {
        port.scale = std::bit_cast<float>(reader.word(affine));
        port.zeroPoint = static_cast<int32_t>(reader.word(affine + kWord));
    }
    if (!std::isnormal(port.scale) || port.scale < 0)
        damaged(what + " has an impossible scale");
    if (layout.named)
        port.name = reader.name(affine + 2 * kWord);
    return port;
}

std::vector<Port> readPorts(Reader &reader, Table table, const PortLayout &layout,
                            const std::string &side)
{
    const uint64_t count = table.bytes / layout.bytes();
    if (count < 1 || count > kMostPorts)
        damaged("it has " + std::to_string(count) + " " + side + "s");
    std::vector<Port> ports;
    for (uint64_t i = 0; i < count; i++) {
        ports.push_back(readPort(reader, table.offset + i * layout.bytes(), layout,
                                 side + " " + std::to_string(i)));
        if (ports.back().name.empty())
            ports.back().name = side + std::to_string(i);
    }
    return ports;
}

/* A fixed header, and then an offset and a size for each table, inputs and outputs first. */
void readFormat1(Reader &reader, uint32_t minor, GraphFile &file)
{
    constexpr uint64_t kCounts = 3 * kWord + kNameBytes;
    constexpr uint64_t kSoftwareTable = 11;
    const uint64_t featureBytes = minor >= 3 ? 256 : 0;
    const uint64_t memoryBytes = (minor >= 8 ? 7 : 5) * kWord;
    const uint64_t directory = kCounts + 4 * kWord + featureBytes + memoryBytes;
    const auto table = [&](uint64_t index) {
        const uint64_t entry = directory + index * 2 * kWord;
        return Table{reader.word(entry), reader.word(entry + kWord)};
    };

    const PortLayout layout = {minor >= 11 ? 6U : 4U, true, minor >= 4};
    const Table inputs = table(0);
    const Table outputs = table(1);
    const bool known = minor <= 32;
    if (inputs.bytes != reader.word(kCounts + 2 * kWord) * layout.bytes() ||
        outputs.bytes != reader.word(kCounts + 3 * kWord) * layout.bytes()) {
        if (known)
            damaged("its tables of inputs and outputs have the wrong size");
        return;
    }
    /* The directory grows with the format, and ends where the first table starts. */
    for (uint64_t i = 0; i <= kSoftwareTable || (known && directory + i * 8 < inputs.offset); i++)
        reader.within(table(i));

    file.inputs = readPorts(reader, inputs, layout, "input");
    file.outputs = readPorts(reader, outputs, layout, "output");
    file.layers = static_cast<int32_t>(reader.word(kCounts) & INT32_MAX);
    file.hasSoftwareLayers = table(kSoftwareTable).bytes > 0;
}

/* The header points to a list of sections, each with its kind, place and size of item. */
void readFormat2(Reader &reader, GraphFile &file)
{
    enum Kind { kInputs = 1, kOutputs = 2, kLayers = 3 };
    constexpr uint64_t kSectionBytes = 11 * kWord;
    constexpr PortLayout kLayout = {6, false, true};

    const uint64_t list = reader.word(6 * kWord);
    if (list + 3 * kWord > reader.size() || reader.word(list + kWord) != kSectionBytes)
        return;
    const Table sections =
        reader.within({reader.word(list), reader.word(list + 2 * kWord) * kSectionBytes});

    std::array<Table, kLayers + 1> tables;
    std::array<uint64_t, kLayers + 1> itemBytes = {};
    for (uint64_t done = 0; done < sections.bytes; done += kSectionBytes) {
        const uint64_t section = sections.offset + done;
        const uint32_t kind = reader.word(section);
        const Table table =
            reader.within({reader.word(section + kWord), reader.word(section + 3 * kWord)});
        if (kind < tables.size()) {
            tables[kind] = table;
            itemBytes[kind] = reader.word(section + 8 * kWord);
        }
    }
    if (itemBytes[kInputs] != kLayout.bytes() || itemBytes[kOutputs] != kLayout.bytes())
        return;
    file.inputs = readPorts(reader, tables[kInputs], kLayout, "input");
    file.outputs = readPorts(reader, tables[kOutputs], kLayout, "output");
    if (itemBytes[kLayers] > 0)
        file.layers = static_cast<int32_t>(tables[kLayers].bytes / itemBytes[kLayers] & INT32_MAX);
}

} // namespace

GraphFile GraphFile::read(const char *path)
{
    Reader reader(path);
    if (reader.size() < kWord || reader.word(0) != kMagic)
        throw Failure(NNPIPE_ERROR_MODEL,
                      "this is not a VeriSilicon compiled graph, which starts with VPMN. Give the "
                      ".nb file that the converter wrote.");
    const uint32_t major = reader.word(kWord) >> 16;
    const uint32_t minor = reader.word(kWord) & 0xffff;
    GraphFile file = {std::to_string(major) + "." + std::to_string(minor), reader.word(2 * kWord)};
    if (major == 1)
        readFormat1(reader, minor, file);
    if (major == 2)
        readFormat2(reader, file);
    return file;
}

} // namespace nnpipe::backend::vx
