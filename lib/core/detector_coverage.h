#pragma once

#include <optional>

#include "core/class_filter.h"
#include "core/results.h"

/* What each detector has examined of a frame, and all that it found there. `blur` acts on this. */
namespace nnpipe {

struct ConfiguredModel;

/* The settings of nnpreproc that say what a model is meant to examine. */
struct SearchScope {
    /* In the frame's pixels. */
    std::optional<Box> area;
    /* Also set for an `area` that does not narrow a `blur`. */
    std::optional<DrawnArea> drawnArea;
    std::optional<ClassFilter> regions;
    float regionMargin = 0;
    bool regionSquare = false;
};

/* The classes that a detector can give. */
struct DetectorClasses {
    /* By class id. A class with no name has an empty string. */
    std::vector<std::string> names;
    /* Whether there are no ids beyond those. Some heads do not show how many they have. */
    bool complete = false;
    /* The id that is never a detection, if any. */
    std::optional<int> background;
    /* The user has set it, for a kind of head that has no background of its own. */
    bool backgroundMayBeObject = false;
    /* The ids that the labels leave out, or call no object, as with "background". */
    std::vector<int> placeholders;
};

/* One inference, on a frame or on a region of it. Neither `classes` nor any limit applies. */
struct InferenceRecord {
    struct Object {
        int classId = 0;
        std::string label;
        Box box;
        uint64_t objectId = 0;
        /* Its score is below the threshold. */
        bool weak = false;
    };

    /* Stands for the frame that the model saw. */
    std::shared_ptr<const void> frameToken;
    /* The parts of that frame which were in the model's input. */
    std::vector<Box> seen;
    std::vector<Object> objects;
};

/* How far one detector has examined one frame. */
struct DetectorCoverage {
    /* A part that it should have examined: the frame, its `area`, or the region of an earlier
     * detection. */
    struct Target {
        Box box;
        /* The latest, which may be of an earlier frame. Null if there is none. */
        std::shared_ptr<const InferenceRecord> record;
        /* For a region: its detection. */
        Box parentBox;
        uint64_t objectId = 0;
        bool weak = false;
    };

    Size frame;
    std::shared_ptr<const SearchScope> scope;
    /* As they are stated. Null if there are none. */
    std::shared_ptr<const Labels> labels;
    /* Null until the detector has given a result. */
    std::shared_ptr<const DetectorClasses> classes;
    std::vector<Target> targets;
    /* Set if the model was given this frame. */
    std::shared_ptr<const void> frameToken;
    /* Whether later frames may carry the results of this one. */
    bool carries = false;
    /* For running the detector on a gallery's pictures. */
    std::weak_ptr<const ConfiguredModel> detector;
};

} // namespace nnpipe
