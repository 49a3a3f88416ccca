#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace nnpipe::backend {

/* The names in a list with commas or spaces. Null gives none. */
std::vector<std::string> splitNames(const char *list);

std::string readWholeFile(const std::string &path);

/* A TensorFlow GraphDef, for what the runtimes that import one will not tell or do. */
class FrozenGraph
{
public:
    struct Node {
        std::string type;
        /* As written: "name", "name:1" for a second output, or "^name" for order alone. */
        std::vector<std::string> inputs;
        std::string dataFormat;
        /* A constant's packed elements. */
        std::string_view content;
    };

    /* The bytes must outlive it. It throws a Failure if they are not a graph. */
    explicit FrozenGraph(std::string_view bytes);

    /* The node that makes a tensor, or null. */
    const Node *find(std::string_view tensor) const;
    size_t countOperators() const;

    /* The graph with only what these tensors need. Each ends in a node called outputName(i). */
    std::string cutAt(const std::vector<std::string> &tensors) const;
    static std::string outputName(size_t index);

private:
    struct Field {
        uint32_t number;
        std::string_view bytes;
        /* Null for a field that is not a node. */
        const Node *node;
    };

    const Node *addNode(std::string_view bytes);

    std::map<std::string, Node, std::less<>> nodes_;
    std::vector<Field> fields_;
};

} // namespace nnpipe::backend
