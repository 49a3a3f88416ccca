#pragma once

#include <memory>

#include "core/results.h"
#include "tools/subcommands.h"
#include "tools/support/command.h"

namespace nnpipe {

/* What is known of the model that is measured. */
struct Subject {
    /* 0 if its outputs do not show it. */
    size_t classes = 0;
    /* Empty if it has none. */
    std::vector<std::string> labels;
};

/* Labelled pictures, which tally the results that they are given. */
class Dataset
{
public:
    virtual ~Dataset() = default;

    const std::vector<Path> &pictures() const { return pictures_; }

    /* Takes the results of each picture, in order. */
    virtual void add(size_t picture, const FrameResults &results) = 0;

    /* Adds the figures to the report, from 0 to 1. */
    virtual void finish(Json &report) = 0;

protected:
    void keepFirst(size_t limit)
    {
        pictures_.resize(limit > 0 ? std::min(limit, pictures_.size()) : pictures_.size());
    }
    void addPicture(Path path) { pictures_.push_back(std::move(path)); }

private:
    std::vector<Path> pictures_;
};

/* A file in COCO's format, or a folder with one. */
std::unique_ptr<Dataset> openCocoBoxes(const EvalOptions &options, Subject subject);
/* A folder of pictures for each class. */
std::unique_ptr<Dataset> openClassFolders(const EvalOptions &options, const Subject &subject);
/* A PNG of class ids for each picture. */
std::unique_ptr<Dataset> openMasks(const EvalOptions &options, const Subject &subject);

/* The pictures in a folder and those below it, apart from the one that is skipped. */
std::vector<Path> picturesUnder(const Path &folder, const Path &skipped = {});

/* A class's name as it is compared: in lower case, and without spaces, hyphens or underscores. */
std::string comparable(std::string_view name);

} // namespace nnpipe
