#include "graph/tflite_operators.h"

#include <array>

#include <flatbuffers/flexbuffers.h>

#include "graph/readers.h"

namespace nnpipe::graph {

namespace {

/* By code. Later ones are StableHLO's, and are shown as numbers. */
constexpr const char *kOperators =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE "
    "EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D "
    "LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 "
    "RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS "
    "SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER "
    "BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE "
    "UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT "
    "LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG "
    "PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE "
    "EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD "
    "REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV "
    "REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU "
    "SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE "
    "RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE "
    "NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM "
    "BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D "
    "IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL "
    "CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS "
    "RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE "
    "RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 "
    "UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT ";

/*
 * The fields of each kind of options, in the schema's order, as NAME[:TYPE[:DEFAULT]]. The type is
 * an int32 unless it is: f float, b flag, v list, t tensor type, p padding, a activation, m mirror
 * mode. A hyphen is a field that is left out.
 */
const std::map<int, const char *> &optionFields()
{
    static const std::map<int, const char *> kFields = {
        {1, "padding:p stride_w stride_h activation:a dilation_w:i:1 dilation_h:i:1"},
        {2, "padding:p stride_w stride_h depth_multiplier activation:a dilation_w:i:1 "
            "dilation_h:i:1"},
        {5, "padding:p stride_w stride_h filter_width filter_height activation:a"},
        {6, "rank activation:a"},
        {7, "activation:a"},
        {8, "activation:a - keep_num_dims:b"},
        {9, "beta:f"},
        {10, "axis activation:a"},
        {11, "activation:a"},
        {12, "activation:a"},
        {13, "radius bias:f alpha:f beta:f"},
        {14, "activation:a cell_clip:f proj_clip:f"},
        {15, "- - align_corners:b half_pixel_centers:b"},
        {17, "new_shape:v"},
        {19, "block_size"},
        {21, "activation:a"},
        {23, "axis batch_dims"},
        {27, "keep_dims:b"},
        {28, "activation:a"},
        {29, "activation:a"},
        {30, "squeeze_dims:v"},
        {31, "time_major:b activation:a"},
        {32, "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask"},
        {35, "num_splits"},
        {37, "in_type:t out_type:t"},
        {40, "output_type:t"},
        {49, "padding:p stride_w stride_h activation:a"},
        {55, "out_type:t"},
        {57, "output_type:t"},
        {58, "min:f max:f num_bits narrow_range:b"},
        {59, "values_count axis"},
        {61, "axis"},
        {64, "num axis"},
        {71, "activation:a cell_clip:f proj_clip:f time_major:b"},
        {74, "align_corners:b half_pixel_centers:b"},
        {75, "alpha:f"},
        {77, "mode:m"},
        {79, "num_splits"},
        {87, "seq_dim batch_dim"},
        {92, "then_subgraph else_subgraph"},
        {93, "cond_subgraph body_subgraph"},
        {94, "block_size"},
        {101, "adj_x:b adj_y:b"},
        {102, "exclusive:b reverse:b"},
        {106, "padding:p stride_d stride_w stride_h activation:a dilation_d:i:1 dilation_w:i:1 "
              "dilation_h:i:1"},
        {116, "approximate:b"},
    };
    return kFields;
}

std::string pick(const char *choices, size_t index)
{
    const std::vector<std::string> names = words(choices);
    return index < names.size() ? names[index] : std::to_string(index);
}

std::string textOf(const FlatTable &options, FlatTable::FieldNumber field, char type, int absent)
{
    const auto small = options.number<uint8_t>(field);
    switch (type) {
    case 'f':
        return fmt::format("{}", options.number<float>(field));
    case 'b':
        return small ? "true" : "false";
    case 'v':
        return listOf(options.numbers<int32_t>(field));
    case 't':
        return nameOf(tfliteType(small));
    case 'p':
        return pick("SAME VALID", small);
    case 'a':
        return pick("NONE RELU RELU_N1_TO_1 RELU6 TANH SIGN_BIT", small);
    case 'm':
        return pick("REFLECT SYMMETRIC", small);
    default:
        return std::to_string(options.number<int32_t>(field, absent));
    }
}

} // namespace

DataType tfliteType(int code)
{
    using enum DataType;
    static const std::map<int, DataType> kTypes = {
        {0, Float32}, {1, Float16}, {2, Int32}, {3, UInt8},    {4, Int64},
        {6, Bool},    {7, Int16},   {9, Int8},  {10, Float64}, {16, UInt16}};
    const auto type = kTypes.find(code);
    return type == kTypes.end() ? Unsupported : type->second;
}

std::string tfliteOperatorName(int code)
{
    static const std::vector<std::string> kNames = words(kOperators);
    return code >= 0 && code < std::ssize(kNames) ? kNames[code] : fmt::format("BUILTIN_{}", code);
}

void addBuiltinOptions(int kind, const FlatTable &options, GraphNode &node)
{
    const auto fields = optionFields().find(kind);
    if (fields == optionFields().end())
        return;
    FlatTable::FieldNumber number = 0;
    for (const std::string &field : words(fields->second)) {
        std::vector<std::string> parts = split(field, ':');
        parts.resize(3);
        if (parts[0] != "-")
            node.attributes.emplace_back(
                parts[0], textOf(options, number, parts[1][0], parts[2] == "1" ? 1 : 0));
        number++;
    }
}

void addCustomOptions(std::string_view bytes, GraphNode &node)
{
    /* An accelerator's compiled graph stands here too. */
    constexpr size_t kLongest = 4096;
    if (bytes.empty())
        return;
    /* The copy is aligned. */
    const std::vector<uint8_t> copy(bytes.begin(),
                                    bytes.size() > kLongest ? bytes.begin() : bytes.end());
    if (!flexbuffers::VerifyBuffer(copy.data(), copy.size()) ||
        !flexbuffers::GetRoot(copy).IsMap()) {
        node.attributes.emplace_back("options", fmt::format("{} bytes", bytes.size()));
        return;
    }

    const flexbuffers::Map map = flexbuffers::GetRoot(copy).AsMap();
    for (size_t i = 0; i < std::min(map.size(), map.Keys().size()); i++) {
        const flexbuffers::Reference value = map.Values()[i];
        node.attributes.emplace_back(map.Keys()[i].AsKey(),
                                     value.IsBool()      ? (value.AsBool() ? "true" : "false")
                                     : value.IsNumeric() ? fmt::format("{:g}", value.AsDouble())
                                                         : "...");
    }
}

} // namespace nnpipe::graph
