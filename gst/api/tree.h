#pragma once

#include <atomic>
#include <deque>

#include "core/results.h"
#include "nnpipe/nnpipe.h"

namespace nnpipe::api {
class Tree;
}

/* The C API's types. Each is a node that a Tree owns. */

struct NnpipeCategory {
    nnpipe::api::Tree *tree;
    nnpipe::Category category;
    float score;
};

struct NnpipeText {
    nnpipe::api::Tree *tree;
    nnpipe::Text text;
};

struct NnpipeArray {
    nnpipe::api::Tree *tree;
    std::string model;
    nnpipe::TensorInfo info;
    /* It shares the ownership of what it points into. */
    std::shared_ptr<const void> data;
    /* Empty if it does not lie over the frame. */
    nnpipe::Box extent;
    nnpipe::Box seen;
    int background = 0;
};

struct NnpipeResults {
    nnpipe::api::Tree *tree;
    NnpipeDetection *parent;
    /* Its list of detections is empty or absent, since those are nodes. */
    nnpipe::Predictions predictions;
    std::vector<NnpipeDetection *> detections;
    std::vector<NnpipeCategory *> classifications;
    std::vector<NnpipeCategory *> segments;
    std::vector<NnpipeArray *> masks;
    std::vector<NnpipeArray *> depthMaps;
    std::vector<NnpipeArray *> embeddings;
    std::vector<NnpipeArray *> tensors;
    std::vector<NnpipeText *> texts;
};

struct NnpipeDetection {
    nnpipe::api::Tree *tree;
    NnpipeDetection *parent;
    nnpipe::Detection detection;
    NnpipeResults *children = nullptr;
    NnpipeArray *mask = nullptr;
};

namespace nnpipe::api {

/*
 * One frame's results as nodes with stable addresses and one count of references. As in GLib,
 * running out of memory ends the process, so nothing here throws into C.
 */
class Tree
{
public:
    /* The caller gets the first reference. */
    static NnpipeResults *plant(FrameResults results) noexcept;

    void ref() noexcept { references_++; }
    void unref() noexcept;

    /* All but the predictions. */
    FrameResults &frame() { return frame_; }
    /* With the changes that have been made to the nodes. */
    FrameResults harvest() const noexcept;

    NnpipeDetection *add(NnpipeResults &to, Detection detection) noexcept;
    void add(NnpipeResults &to, Classification classification) noexcept;
    void setMask(NnpipeDetection &node, std::shared_ptr<const ClassMap> mask) noexcept;

private:
    Tree() = default;

    NnpipeResults *grow(Predictions predictions, NnpipeDetection *parent);
    NnpipeDetection *grow(Detection detection, NnpipeDetection *parent);
    NnpipeArray *arrayOf(const std::shared_ptr<const ClassMap> &map);
    NnpipeArray *arrayOf(const std::shared_ptr<const DepthMap> &map);
    NnpipeArray *arrayOf(const Embedding &embedding);
    NnpipeArray *arrayOf(const RawOutput &output);

    std::atomic<int> references_ = 1;
    FrameResults frame_;
    /* The first is the frame's. */
    std::deque<NnpipeResults> results_;
    std::deque<NnpipeDetection> detections_;
    std::deque<NnpipeCategory> categories_;
    std::deque<NnpipeText> texts_;
    std::deque<NnpipeArray> arrays_;
};

template <typename Node>
Node *ref(Node *node)
{
    g_return_val_if_fail(node, nullptr);
    node->tree->ref();
    return node;
}

template <typename Node>
void unref(Node *node)
{
    g_return_if_fail(node);
    node->tree->unref();
}

/* Sets an optional result of a C function. */
template <typename T, typename Value>
void give(T *to, Value value)
{
    if (to)
        *to = static_cast<T>(value);
}

inline void give(const Box &box, float *x1, float *y1, float *x2, float *y2)
{
    give(x1, box.x1);
    give(y1, box.y1);
    give(x2, box.x2);
    give(y2, box.y2);
}

} // namespace nnpipe::api
