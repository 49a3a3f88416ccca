#include "eval/npy_file.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "config/yaml_file.h"
#include "model/output_steps.h"

namespace nnpipe {

namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLargestFile = size_t{1} << 30;

const std::map<std::string, DataType> &typeCodes()
{
    using enum DataType;
    static const std::map<std::string, DataType> kCodes = {
        {"f2", Float16}, {"f4", Float32}, {"f8", Float64}, {"u1", UInt8}, {"u2", UInt16},
        {"i1", Int8},    {"i2", Int16},   {"i4", Int32},   {"i8", Int64}, {"b1", Bool}};
    return kCodes;
}

[[noreturn]] void refuse(const Path &path, const std::string &cause)
{
    throw Error(ErrorKind::Settings, "{}: {}. Write one array of numbers to it with numpy.save().",
                path.string(), cause);
}

struct Header {
    TensorInfo info;
    bool bigEndian = false;
    bool columnMajor = false;
};

/* It is a Python dict, whose shape is a tuple. */
Header readHeader(const Path &path, std::string text)
{
    std::replace(text.begin(), text.end(), '(', '[');
    std::replace(text.begin(), text.end(), ')', ']');
    const YamlFile file = YamlFile::ofLiteral(text, path.string(), "NumPy header");
    Header header{{path.filename(), DataType::Unsupported}};
    for (const YamlFile::Entry &entry : file.entriesOf(file.root())) {
        const Value value = file.valueOf(entry);
        if (entry.name == "descr" && !value.text.empty() &&
            typeCodes().contains(value.text.substr(1))) {
            header.info.type = typeCodes().at(value.text.substr(1));
            header.bigEndian = value.text[0] == '>';
        }
        header.columnMajor |= entry.name == "fortran_order" && value.text == "True";
        for (const std::string &side :
             entry.name == "shape" ? value.items : std::vector<std::string>())
            header.info.shape.push_back(
                parseInteger(side, 0, static_cast<int>(kLargestFile)).value_or(-1));
    }
    if (header.info.type == DataType::Unsupported)
        refuse(path, "the array does not hold floats or usual integers");
    return header;
}

} // namespace

Tensor readNpy(const Path &path)
{
    const std::string bytes = readStart(path, "NumPy file", kLargestFile);
    /* The magic, two bytes of version, and the header's length in two bytes, or from version 2
     * four. */
    const size_t start =
        kMagic.size() + (bytes.size() > kMagic.size() && bytes[kMagic.size()] > 1 ? 6 : 4);
    if (!bytes.starts_with(kMagic) || bytes.size() < start)
        refuse(path, bytes.starts_with("PK") ? "found an .npz archive" : "this is not a .npy file");
    uint32_t length = 0;
    std::memcpy(&length, &bytes[kMagic.size() + 2], start - kMagic.size() - 2);
    if (length > bytes.size() - start)
        refuse(path, "the file is cut short");

    Header header = readHeader(path, bytes.substr(start, length));
    Shape &shape = header.info.shape;
    const double size =
        std::accumulate(shape.begin(), shape.end(), static_cast<double>(sizeOf(header.info.type)),
                        std::multiplies<>());
    if (std::count(shape.begin(), shape.end(), -1) > 0 ||
        size > static_cast<double>(bytes.size() - start - length))
        refuse(path, "the file is cut short, or over 1 GiB");

    if (header.columnMajor)
        std::reverse(shape.begin(), shape.end());
    Tensor tensor{header.info, std::make_shared<TensorMemory>(header.info.bytes())};
    uint8_t *data = tensor.memory->data();
    std::memcpy(data, bytes.data() + start + length, tensor.info.bytes());
    for (size_t at = 0, step = sizeOf(tensor.info.type);
         header.bigEndian && at < tensor.info.bytes(); at += step)
        std::reverse(data + at, data + at + step);
    if (!header.columnMajor)
        return tensor;

    std::vector<int64_t> order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    MemoryPool pool;
    return transposed(tensor, order, pool);
}

std::string encodeNpy(const Tensor &tensor)
{
    constexpr size_t kAlignment = 64;
    const auto code = std::find_if(typeCodes().begin(), typeCodes().end(), [&](const auto &entry) {
        return entry.second == tensor.info.type;
    });
    std::string sides;
    for (const int64_t side : tensor.info.shape)
        sides += fmt::format("{}, ", side);
    std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}), }}",
                                     code->first, sides);
    header.append(kAlignment - 1 - (kMagic.size() + 4 + header.size()) % kAlignment, ' ')
        .append("\n");

    std::string bytes(kMagic);
    bytes.append({1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)});
    return bytes.append(header).append(reinterpret_cast<const char *>(tensor.memory->data()),
                                       tensor.info.bytes());
}

} // namespace nnpipe
