/* The YOLOs that leave suppression to us, as one decoded table or raw for each stride. */

#include "decode/form.h"

namespace nnpipe {

namespace {

constexpr Feeding kMegvii = {kBytePixels, ColorOrder::Bgr, Resize::Letterbox, Align::TopLeft, 114};
constexpr Feeding kDarknet = {kUnitPixels};

int judgeWithObjectness(const Evidence &evidence)
{
    return evidence.objectnessSign() * kLikely + when(!evidence.channelsFirst(), kHabit) +
           when(evidence.hasGridRows(1), kLikely);
}

/* A trained head that decodes its own boxes has rows for each cell, and puts the boxes there. */
bool isUndecoded(const Evidence &evidence)
{
    const bool strays = evidence.isDense() && !evidence.head().units && !evidence.hasGridRows(3) &&
                        !evidence.boxesFollowGrid();
    return evidence.hasEmptyBoxes() || (evidence.context().hints.convolves() && strays);
}

int judgeYolov5(const Evidence &evidence)
{
    if (isUndecoded(evidence))
        return kOnlyIfNamed;
    return judgeWithObjectness(evidence) + when(evidence.hasGridRows(3), kTelling) +
           when(evidence.boxesFollowGrid(), kLikely);
}

/* Early exports give the raw heads too, after the decoded table. */
int judgeYolov5AmongRaw(const Evidence &evidence)
{
    const Tensors &outputs = evidence.outputs();
    const bool raw = outputs.size() > 1 && outputs.back().info.shape.size() == 5;
    return raw ? judgeYolov5(evidence) : kOnlyIfNamed;
}

int judgeYolov8(const Evidence &evidence)
{
    if (isUndecoded(evidence))
        return kOnlyIfNamed;
    return -evidence.objectnessSign() * kLikely + when(evidence.channelsFirst(), kHabit) +
           when(evidence.hasGridRows(1) || evidence.hasGridRows(3), kLikely) +
           when(evidence.boxesFollowGrid(), kLikely);
}

/* Keypoints or an angle can be read into any columns, so the boxes must be beyond doubt. */
bool hasPlainBoxes(const Evidence &evidence)
{
    return (evidence.head().units == BoxUnits::Pixels && !evidence.hasGridRows(3)) ||
           evidence.boxesFollowGrid();
}

/* Prototypes beside the table leave little doubt. */
template <int (*Judge)(const Evidence &)>
int judgeWithMasks(const Evidence &evidence)
{
    return Judge(evidence) + kLikely;
}

int judgeYolov8Pose(const Evidence &evidence)
{
    const size_t count = evidence.head().keypoints.count;
    const bool usual = count == 17 || (count > 1 && evidence.arrangement().rows() > 3 * count);
    const bool shown = (usual && hasPlainBoxes(evidence) && evidence.keypointsFollowBoxes()) ||
                       evidence.context().settings.keypoints;
    return judgeYolov8(evidence) +
           (shown ? kTelling + kLikely + when(count == 17, kHabit) : -kTelling - kLikely);
}

/* An angle is the one last column that is not near 0 in an empty picture. */
int judgeYolov8Oriented(const Evidence &evidence)
{
    const ValueRange angle = evidence.range(Part::Angle);
    const Block &block = evidence.arrangement().blocks[0];
    if (angle.reach() > 7 ||
        (angle.exceedsOne() &&
         holdsWholeNumbers(evidence.outputs(), block.parts[Part::Angle], block.rows)))
        return kOnlyIfNamed;
    /* Beside an objectness, the score of the only class is near 1 in every row. */
    if (evidence.classes() == 1 && angle.withinUnit() && angle.mean() > 0.9)
        return judgeYolov8(evidence) - kTelling - kHabit;
    const bool lively =
        evidence.isDense() && angle.mean() > 0.02 && evidence.range(Part::Classes).mean() < 0.01;
    const bool turned =
        evidence.findingsHaveAngles() && (evidence.hasGridRows(1) || evidence.objectnessSign() < 0);
    const bool shown = !angle.withinUnit() || (evidence.channelsFirst() && (lively || turned));
    return judgeYolov8(evidence) +
           (shown && hasPlainBoxes(evidence) ? kTelling : -kTelling - kHabit);
}

/* Offsets from the cell go beyond 0 to 1, and decoded boxes either do not or are far larger. */
int judgeYolox(const Evidence &evidence)
{
    const bool offsets = !evidence.range(Part::Box).withinUnit();
    if (evidence.isDense() &&
        (evidence.boxesFollowGrid() || (!offsets && evidence.context().hints.convolves())))
        return kOnlyIfNamed;
    return judgeWithObjectness(evidence) + when(offsets, kLikely) -
           when(evidence.context().hints.ultralytics, kHabit);
}

/* With decode_in_inference it has YOLOv5's table, and differs only in the pixels that it wants. */
int judgeDecodedYolox(const Evidence &evidence)
{
    const DecodeContext &context = evidence.context();
    const bool askable = evidence.boxesFollowGrid() && evidence.objectnessSign() > 0 &&
                         !context.hints.ultralytics && context.wantsBytePixels;
    return judgeYolov5(evidence) +
           (askable && context.wantsBytePixels() == true ? kHabit : -kHabit);
}

/* Anchors side by side show as a pattern that repeats, which no single row of columns has. */
int judgeAnchors(const Evidence &evidence)
{
    return judgeRawHead(evidence) + when(evidence.looksLikeRawHead(), kLikely) +
           when(evidence.arrangement().boxView.anchors > 1, kTelling);
}

bool usesMish(const Evidence &evidence)
{
    const auto &operators = evidence.context().hints.operators;
    return operators.contains("mish") || operators.contains("softplus");
}

/* Darknet's YOLOs have the same shapes, but no sigmoid in their graphs. */
int judgeRawYolov5(const Evidence &evidence)
{
    const ModelHints &hints = evidence.context().hints;
    const TableView &view = evidence.arrangement().boxView;
    const bool silu = hints.operators.contains("sigmoid") || hints.operators.contains("logistic");
    const bool anchorsLead = view.anchorStride > view.columns.rowStride;
    return judgeAnchors(evidence) + when(hints.ultralytics, kLikely) +
           when(evidence.head().activation == Activation::None, kLikely) +
           when(anchorsLead || (silu && !usesMish(evidence)), kHabit);
}

int judgeYolov4(const Evidence &evidence)
{
    return judgeAnchors(evidence) + when(usesMish(evidence), kHabit);
}

/* Rockchip adds the sum of the class scores, which are then through their sigmoid. */
int judgeWithScoreSum(const Evidence &evidence)
{
    return judgeRawHead(evidence) +
           (evidence.head().activation == Activation::None ? kHabit : -kHabit);
}

/* With one output for each stride, any extra columns could as well be more classes. */
int judgeMergedExtras(const Evidence &evidence)
{
    return judgeRawHead(evidence) - kTelling;
}

/* The last columns are keypoints if they are not the scores of rare events. */
int judgeMergedPose(const Evidence &evidence)
{
    const bool lively = evidence.head().activation == Activation::Sigmoid &&
                        evidence.range(Part::Keypoints).mean() > -2;
    return judgeRawHead(evidence) + (lively ? kLikely : -kTelling);
}

Head decoded(const char *columns)
{
    return {.columns = plan(columns), .tables = Tables::Joined, .keypoints = {0, 3}};
}

/* Without it, a table with keypoints is taken to have one class. */
Head withBodyJoints(Head head)
{
    head.keypoints = {17, 3};
    return head;
}

Head binned(const char *columns, Tables tables = Tables::Either)
{
    return {.columns = plan(columns),
            .tables = tables,
            .keypoints = {0, 3},
            .coding = BoxCoding::Distances,
            .keypointScale = 2};
}

Head gridded(const char *columns, Tables tables)
{
    return {.columns = plan(columns), .tables = tables, .coding = BoxCoding::Grid};
}

Head anchored(const char *columns, BoxCoding coding, std::vector<std::vector<float>> anchors,
              std::vector<float> scaleXy = {})
{
    return {.columns = plan(columns),
            .tables = Tables::PerStride,
            .layouts = {{{8, 16, 32}, {3}}, {{32}, {5}}},
            .coding = coding,
            .anchors = std::move(anchors),
            .scaleXy = std::move(scaleXy)};
}

/* What the makers' COCO models were trained with. */
const std::vector<float> kYolov3Anchors = {10, 13, 16,  30,  33, 23,  30,  61,  62,
                                           45, 59, 119, 116, 90, 156, 198, 373, 326};
const std::vector<float> kYolov4Anchors = {12, 16, 19,  36,  40,  28,  36,  75,  76,
                                           55, 72, 146, 142, 110, 192, 243, 459, 401};
const std::vector<float> kTinyAnchors = {10, 14, 23, 27, 37, 58, 81, 82, 135, 169, 344, 319};

constexpr const char *kClassic = "box, objectness, classes";

std::vector<Family> anchorFamilies()
{
    const char *masked = "box, objectness, classes, mask; prototypes";
    const char *rawWants = "an output for each stride with anchors x (5 + classes) channels";
    return {
        {"yolov5",
         Task::Detection,
         0.3F,
         "one output of rows x (5 + classes), or one for each stride with anchors x (5 + classes) "
         "channels",
         bestOf({{decoded(kClassic), kUltralytics, judgeYolov5},
                 {decoded("0 = box, objectness, classes"), kUltralytics, judgeYolov5AmongRaw},
                 {anchored(kClassic, BoxCoding::Yolov5, {kYolov3Anchors}), kUltralytics,
                  judgeRawYolov5}}),
         {"yolov6", "yolov7"}},
        {"yolov5-seg", Task::InstanceSegmentation, 0.3F,
         "yolov5's outputs with mask coefficients after the classes, and one of prototypes",
         bestOf(
             {{decoded(masked), kUltralytics, judgeWithMasks<judgeYolov5>},
              {anchored(masked, BoxCoding::Yolov5, {kYolov3Anchors}), kUltralytics, judgeRawYolov5},
              {anchored("box, objectness, classes; mask; prototypes", BoxCoding::Yolov5,
                        {kYolov3Anchors}),
               kUltralytics, judgeRawYolov5}})},
        {"yolov3",
         Task::Detection,
         0.3F,
         rawWants,
         bestOf({{anchored(kClassic, BoxCoding::Darknet, {kYolov3Anchors, kTinyAnchors}), kDarknet,
                  judgeAnchors}}),
         {"yolov2"}},
        {"yolov4", Task::Detection, 0.3F, rawWants,
         bestOf({{anchored(kClassic, BoxCoding::Darknet, {kYolov4Anchors}, {1.2F, 1.1F, 1.05F}),
                  kDarknet, judgeYolov4},
                 {anchored(kClassic, BoxCoding::Darknet, {kTinyAnchors}, {1.05F}), kDarknet,
                  judgeYolov4}})},
    };
}

std::vector<Family> anchorFreeFamilies()
{
    constexpr Tables kEach = Tables::PerStride;
    return {
        {"yolox", Task::Detection, 0.3F,
         "one output of cells x (5 + classes), with a cell for each of the strides (8, 16 and 32 "
         "unless 'strides' is set), or the same for each stride, whole or in three outputs",
         bestOf({{gridded(kClassic, Tables::Joined), kMegvii, judgeYolox},
                 {decoded(kClassic), kMegvii, judgeDecodedYolox},
                 {gridded(kClassic, kEach), kMegvii, judgeRawHead},
                 {gridded("classes; box; objectness", Tables::Either), kMegvii, judgeRawHead}})},
        {"yolov8",
         Task::Detection,
         0.3F,
         "one output of (4 + classes) x rows, or 64 channels of bins and the classes for each "
         "stride",
         bestOf({{decoded("box, classes"), kUltralytics, judgeYolov8},
                 {binned("box:64; classes"), kUltralytics, judgeRawHead},
                 {binned("box:64, classes"), kUltralytics, judgeRawHead},
                 {binned("classes, box:64"), kUltralytics, judgeRawHead},
                 {binned("box:64; classes; skip", kEach), kUltralytics, judgeWithScoreSum},
                 {binned("box; classes", kEach), kUltralytics, judgeRawHead}}),
         {"yolov9", "yolo11", "yolov11", "yolo12"}},
        {"yolov8-seg",
         Task::InstanceSegmentation,
         0.3F,
         "yolov8's outputs with mask coefficients after the classes, and one of prototypes",
         bestOf({{decoded("box, classes, mask; prototypes"), kUltralytics,
                  judgeWithMasks<judgeYolov8>},
                 {binned("box:64; classes; mask; prototypes"), kUltralytics, judgeRawHead},
                 {binned("box:64; classes; skip; mask; prototypes"), kUltralytics, judgeRawHead},
                 {binned("box:64, classes, mask; prototypes"), kUltralytics, judgeRawHead}}),
         {"yolo11-seg"}},
        {"yolov8-pose",
         Task::Pose,
         0.3F,
         "yolov8's outputs with keypoints after the classes",
         bestOf(
             {{decoded("box, classes, keypoints"), kUltralytics, judgeYolov8Pose},
              {withBodyJoints(decoded("box, classes, keypoints")), kUltralytics, judgeYolov8Pose},
              {binned("box:64; classes; keypoints"), kUltralytics, judgeRawHead},
              {binned("box:64, classes; keypoints", kEach), kUltralytics, judgeMergedExtras},
              {binned("box:64, classes, keypoints"), kUltralytics, judgeMergedPose}}),
         {"yolo11-pose"}},
        {"yolov8-obb",
         Task::OrientedDetection,
         0.3F,
         "yolov8's outputs with an angle after the classes",
         bestOf({{decoded("box, classes, angle"), kUltralytics, judgeYolov8Oriented},
                 {binned("box:64; classes; angle"), kUltralytics, judgeRawHead},
                 {binned("box:64, classes, angle"), kUltralytics, judgeMergedExtras}}),
         {"yolo11-obb"}},
    };
}

} // namespace

std::vector<Family> yoloFamilies()
{
    std::vector<Family> families = anchorFamilies();
    for (Family &family : anchorFreeFamilies())
        families.push_back(std::move(family));
    return families;
}

} // namespace nnpipe
