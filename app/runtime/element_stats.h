#pragma once

#include "app/status/status.h"
#include "gst/common/handles.h"

namespace nnpipe::app {

/* An element's `stats` at one moment. A field that it lacks reads as zero. */
class ElementStats
{
public:
    explicit ElementStats(GstElement *element);

    double number(const char *name) const;
    uint64_t count(const char *name) const { return static_cast<uint64_t>(number(name)); }
    bool flag(const char *name) const;
    std::string text(const char *name) const;

    /* Of an nninfer. */
    ModelStatus modelStatus(const std::string &model) const;
    /* Adds what an nnpostproc says of its results files and its brokers. */
    void addDestinationsTo(InferenceTotals &totals) const;

private:
    StructurePtr fields_;
};

} // namespace nnpipe::app
