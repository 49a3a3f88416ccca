#include <random>

#include "graph/graph.h"
#include "support/scratch.h"

namespace nnpipe::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

/* A protocol buffer's field of bytes, of which there are fewer than 128. */
std::string field(int number, const std::string &bytes)
{
    return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

std::string field(int number, int value)
{
    return {static_cast<char>(number << 3), static_cast<char>(value)};
}

std::string frozenGraph()
{
    const std::string shape = field(7, field(2, field(1, 1)) + field(2, field(1, 8)));
    const std::string strides = field(1, field(3, std::string{1, 2}));
    return field(1, field(1, "x") + field(2, "Placeholder") +
                        field(5, field(1, "shape") + field(2, shape))) +
           field(1, field(1, "y") + field(2, "MaxPool") + field(3, "x:0") +
                        field(5, field(1, "strides") + field(2, strides)));
}

TEST(Graph, AFrozenOnesOutputsAreWhatNothingUses)
{
    const Scratch scratch;
    const Graph graph = readGraph(scratch.write("net.pb", frozenGraph())).value_or(Graph());
    ASSERT_EQ(graph.nodes.size(), 2);
    EXPECT_EQ(graph.inputs.at(0).describe(), "'x' float32 1x8");
    ASSERT_EQ(graph.outputs.size(), 1);
    EXPECT_EQ(graph.outputs[0].name, "y");
    EXPECT_THAT(graph.nodes[1].attributes, ElementsAre(Pair("strides", "[1, 2]")));
}

TEST(Graph, ATruncatedOneIsNone)
{
    const Scratch scratch;
    const std::string whole = frozenGraph();
    EXPECT_FALSE(readGraph(scratch.write("net.pb", whole.substr(0, whole.size() - 1))));
}

TEST(Graph, RandomBytesAreReadWithinTheirBounds)
{
    const Scratch scratch;
    std::mt19937 random(1);
    for (int round = 0; round < 2000; round++) {
        /* Small aligned numbers pass for offsets, and so lead deep into the reader. */
        std::string bytes(8 + random() % 120, '\0');
        for (size_t i = 0; i < bytes.size(); i += 2 + 2 * (random() % 2))
            bytes[i] = static_cast<char>(random() % 12 * 4);
        bytes.replace(4, 4, "TFL3");
        const std::optional<Graph> graph = readGraph(scratch.write("net.tflite", bytes));
        ASSERT_TRUE(!graph || (!graph->inputs.empty() && !graph->outputs.empty()));
    }
}

} // namespace
} // namespace nnpipe::test
