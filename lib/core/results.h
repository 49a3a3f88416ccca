#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/events.h"
#include "core/input_mapping.h"
#include "core/skeleton.h"
#include "core/tensor.h"

namespace nnpipe {

struct CodeFile;
struct DetectorCoverage;
struct Predictions;
struct Labels;

/* Which class a result is, and which model said so. */
struct Category {
    std::string model;
    int classId = 0;
    /* Empty where the class has no name. */
    std::string label;
};

struct Keypoint {
    Point position;
    float score = 0;
};

/* A class id for each cell of a grid that lies over the frame. */
struct ClassMap {
    Size size;
    std::vector<uint16_t> ids;
    /* Where the whole grid lies. With a letterbox it is larger than the frame. */
    Box extent;
    /* The part of the frame for which the grid holds. */
    Box seen;
    /* The id that is not drawn. It may be one that no cell has. */
    int background = 0;
    std::string model;
};

using Polygon = std::vector<Point>;

/* A value that a script has attached. */
struct Attribute {
    std::string name;
    /* The text itself, or the JSON of any other value. */
    std::string value;
    bool isText = true;

    bool operator==(const Attribute &) const = default;
};

using Attributes = std::vector<Attribute>;

/* What a script has done to a detection. */
enum class Edit { None, Changed, Added };

/* In the unit in which the user has measured the ground. */
struct GroundPosition {
    Point position;
    /* Per second. Unset until the object has been tracked for long enough. */
    std::optional<float> speed;
};

struct Detection {
    Category category;
    float score = 0;
    Box box;
    std::vector<Keypoint> keypoints;
    /* Null if the keypoints are not linked. */
    std::shared_ptr<const Skeleton> skeleton;
    /* The four corners of an oriented box, in order around it. Otherwise empty. */
    Polygon corners;
    /* An instance's mask, whose cells are its class or the background, and that mask's outlines. */
    std::shared_ptr<const ClassMap> mask;
    std::vector<Polygon> polygons;

    /* Where the model saw it, if that was in an earlier frame and `box` is where it is expected. */
    std::optional<Box> observedBox;
    /* 0 unless it is on a confirmed track. */
    uint64_t trackId = 0;
    /* Where its centre has been, oldest first. */
    Polygon trail;
    /* Tells it from the stream's other detections, and is the same along a track. */
    uint64_t objectId = 0;
    /* What later models found in it, in the frame's pixels. Null if none has run on it. */
    std::shared_ptr<const Predictions> children;
    /* The id of the application's region that it was made from, or 0. */
    int regionId = 0;
    Attributes attributes;
    Edit edit = Edit::None;
    std::optional<GroundPosition> ground;

    void move(const Transform &transform);
    /* `frame` is the size of the frame that it lies in before. */
    void turn(const Orientation &orientation, Size frame);
};

/* Each model stage's track ids start at a multiple of this, so that no two in a stream are the
 * same. */
constexpr uint64_t kTrackIdsPerStage = 1'000'000'000;

/* An object id for a detection that the model stage at `stage` found in `parent`. */
uint64_t deriveObjectId(unsigned stage, uint64_t parent, uint64_t number);

/* What stands for the model in results that an application or another element gave. */
constexpr const char *kApplicationModel = "application";

/* An object id for one of those. With a track id of 0, it is new on every call. */
uint64_t externalObjectId(uint64_t trackId);

struct Classification {
    Category category;
    float score = 0;
};

struct Segment {
    Category category;
    /* Of the picture, without padding. */
    float share = 0;
    bool background = false;
};

/* A model's own value for each cell of a grid that lies over the frame, as ClassMap's does. */
struct DepthMap {
    std::string model;
    Size size;
    std::vector<float> values;
    Box extent;
    Box seen;
    /* Of the picture, without padding. */
    float least = 0;
    float most = 0;
    float mean = 0;
};

/* An output that is passed on as it is. */
struct RawOutput {
    std::string model;
    Tensor tensor;
    /* Where the model's whole input lies, and the part of that which is no padding. */
    Box extent;
    Box seen;
};

struct Embedding {
    std::string model;
    /* Of length 1. */
    std::vector<float> values;
    /* For a region's: it is the same on each frame that reuses the vector. Otherwise it is 0. */
    uint64_t serial = 0;
    /* The stream time of its crop, and the share of that which no other object covered. */
    std::chrono::nanoseconds time = {};
    float visibility = 1;
};

/* What a model has read. It is not a label, since there is no end to the texts that may come. */
struct Text {
    std::string model;
    std::string text;
    float score = 0;
    /* As an embedding's. */
    uint64_t serial = 0;
    /* Whether the readings along its track have chosen it already. */
    bool voted = false;
};

/* What models found in a frame or a region, best first. A list is absent if no such model ran. */
struct Predictions {
    std::optional<std::vector<Detection>> detections;
    /* Those beyond `max-detections`. They are tracked and counted, but not reported or drawn. */
    std::vector<Detection> overLimit;
    std::optional<std::vector<Classification>> classifications;
    std::optional<std::vector<Segment>> segments;
    std::vector<std::shared_ptr<const ClassMap>> classMaps;
    std::vector<std::shared_ptr<const DepthMap>> depthMaps;
    std::vector<Embedding> embeddings;
    std::vector<RawOutput> tensors;
    /* For the application alone. They are not published. */
    std::vector<RawOutput> keptTensors;
    /* Those that `classes` or the threshold leave out. Only `blur` and the counter use them. */
    std::vector<Detection> excluded;
    /* How much older than the present frame the oldest of them is. */
    std::chrono::nanoseconds age = {};
    std::optional<std::vector<Text>> texts;

    /* After some detections have been taken out, reports up to `count` again. */
    void refill(size_t count);
    /* Adds another model's, apart from their age. */
    void add(Predictions more);
    void move(const Transform &transform);
    /* The same as a detection's. The cells of maps are turned too, but not those of raw outputs. */
    void turn(const Orientation &orientation, Size frame);
};

enum class Status {
    Inferred,
    /* Some results are carried from an earlier frame. */
    Predicted,
    /* No model has a result for the frame. */
    Skipped,
    /* A model's worker was lost. Other models' results still count. */
    Failed,
};

inline constexpr std::array<const char *, 4> kStatusNames = {"inferred", "predicted", "skipped",
                                                             "failed"};

/* What has happened at a zone or a line, or what a script has reported. */
struct Event {
    std::string id;
    EventType type = EventType::Enter;
    /* The name of the zone or line, or the script's name for the event. */
    std::string place;
    Category category;
    uint64_t trackId = 0;
    /* Where it was last seen. It is empty if the event is about no object. */
    Box box;
    /* For a crossing. */
    std::string direction;
    /* For a dwell or a leave: the time in the zone. For an occupancy: the time past its limit. */
    std::chrono::nanoseconds duration = {};
    /* For a leave: its track ended inside. */
    bool lost = false;
    /* What has been read on the object. */
    std::vector<Text> texts;
    Attributes attributes;
    std::optional<GroundPosition> ground;
    OccupancyChange occupancy;
    /* For an interval: its counts, and the zone or line that they are of. */
    IntervalCounts interval;
    std::shared_ptr<const ZoneSpec> spec;
    /* The files that the app saves for it, or empty. */
    std::string snapshot;
    std::string clip;

    bool hasObject() const { return type < EventType::Custom || !box.empty(); }
};

/* What a vision-language model has said of an event's snapshot. */
struct EventAnswer {
    std::string eventId;
    std::string model;
    std::string question;
    std::string text;
    /* Why there is no text. Empty if there is one. */
    std::string error;
};

/* Which frame a set of results is for. */
struct FrameIdentity {
    std::string stream;
    uint64_t number = 0;
    std::optional<std::chrono::nanoseconds> timestamp;
    std::chrono::system_clock::time_point wallClock;
    std::map<std::string, std::string> tags;
    /* The file, if the frame is one of a folder or list of pictures. */
    std::string picture;
};

/* One detector's record for `blur`, and where the frame that it describes lies in the results'. */
struct PlacedCoverage {
    std::shared_ptr<const DetectorCoverage> coverage;
    Box place;
};

/* What the model stages so far found in one frame, in that frame's pixels. */
struct FrameResults : Predictions {
    explicit FrameResults(Size size = {}, Predictions found = {})
        : Predictions(std::move(found)), frame(size)
    {
    }

    Size frame;
    /* What would make the frame upright. Labels are drawn to be read after that. */
    Orientation orientation;
    FrameIdentity identity;
    Status status = Status::Inferred;
    /* Whether an application is to give the detections, and has given none for this frame. */
    bool partial = false;
    /* The longest that a detector keeps a hidden object's id. Unset if none gives ids. */
    std::optional<std::chrono::milliseconds> trackMemory;
    std::vector<ZoneCounts> zoneCounts;
    std::vector<Event> events;
    /* The labels of each model stage so far, or null where it has none. */
    std::vector<std::shared_ptr<const Labels>> labelSets;
    std::vector<PlacedCoverage> coverages;
    /* Whether object ids last from frame to frame. */
    bool tracked = false;
    /* Whether detections may come from the application, with labels that no set has. */
    bool external = false;

    Attributes attributes;
    std::vector<EventAnswer> answers;
    /* The files of the scripts and of the user's decoders so far. */
    std::vector<std::shared_ptr<const CodeFile>> code;
    /* Detections as they were before a script or a rule dropped or changed them. `blur` still hides
     * them. */
    std::vector<Detection> withdrawn;
    /* Nothing is known of what the script would have had blurred. */
    bool scriptFailed = false;

    /* Whether detections may have labels that no set has. */
    bool hasOwnLabels() const { return external || !code.empty(); }

    /* The same results in a frame of another size, in which the old frame lies at `place`. */
    FrameResults movedTo(Size newFrame, const Box &place) const;
};

} // namespace nnpipe
