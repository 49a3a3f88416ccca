#include <random>

#include "decode/nms.h"
#include "decode/recognise/recognition.h"
#include "rounds.h"
#include "scene.h"

namespace nnpipe::test {
namespace {

class Borrowed : public TensorMemory
{
public:
    Borrowed(uint8_t *data, size_t size) : TensorMemory(data, size) {}
};

/* `check` says whether a frame's findings are what was put in. */
void raceDecoder(const std::string &title, const char *family, Size input, const Tensor &output,
                 const std::function<bool(const Predictions &)> &check)
{
    if (!isWanted(title))
        return;
    const size_t bytes = output.info.bytes();
    Ring ring({output.memory->data(), output.memory->data() + bytes});
    const auto decoder = createDecoder(
        {"net", "net.onnx", input, Layout::Nchw, {.decoder = {family, "the benchmark"}}}, {output});
    const auto decode = [&](size_t i) {
        Predictions predictions;
        decoder->decode({{output.info, std::make_shared<Borrowed>(ring.at(i), bytes)}},
                        {input, Rect::of(input), input, Rect::of(input)}, predictions);
        if (!check(predictions))
            throw std::runtime_error(title + ": the results are wrong");
    };
    race(title, ring.count(),
         {{"ours", decode}, {"reading", [&](size_t i) { touch(ring.at(i), bytes); }}});
}

std::vector<float> noise(size_t count, float most)
{
    std::minstd_rand random;
    std::vector<float> values(count);
    std::ranges::generate(values,
                          [&] { return std::uniform_real_distribution<float>(0, most)(random); });
    return values;
}

void raceDetectors()
{
    const auto hasAll = [](const Predictions &predictions) {
        return predictions.detections && predictions.detections->size() == 20;
    };
    const Shape shape = {1, 4 + kYoloClasses, kYoloRows};
    std::vector<float> values = noise((4 + kYoloClasses) * kYoloRows, 0.01F);
    writeYoloRows(values.data(), 20, 1);
    raceDecoder("decode 1x84x8400 float", "yolov8", {640, 640},
                Tensor::of({"out", DataType::Float32, shape}, values), hasAll);
    writeYoloRows(values.data(), 20, 640);
    raceDecoder("decode 1x84x8400 int8", "yolov8", {640, 640},
                Tensor::of({"out", DataType::Int8, shape, {1 / 255.0F, -128}}, values), hasAll);
}

void raceMasks()
{
    constexpr int kSide = 257;
    constexpr int kCells = kSide * kSide;
    constexpr int kClasses = 21;
    const auto hasAll = [](const Predictions &predictions) {
        return predictions.segments && predictions.segments->size() == 4;
    };
    for (const bool planar : {false, true}) {
        std::vector<float> values = noise(size_t{kCells} * kClasses, 4);
        for (int cell = 0; cell < kCells; cell++) {
            const auto [row, column] = std::div(cell, kSide);
            const int id =
                classAt(static_cast<float>(column) / kSide, static_cast<float>(row) / kSide);
            values[planar ? id * kCells + cell : cell * kClasses + id] = 9;
        }
        const Shape shape =
            planar ? Shape{1, kClasses, kSide, kSide} : Shape{1, kSide, kSide, kClasses};
        raceDecoder(planar ? "arg-max 21x257x257" : "arg-max 257x257x21", "segmentation",
                    {kSide, kSide}, Tensor::of({"out", DataType::Float32, shape}, values), hasAll);
    }
}

/* The worst case: one class, no limit, and so many apart that most are kept. */
void raceSuppression()
{
    const auto contender = [](size_t count) {
        const std::vector<float> numbers = noise(3 * count, 1);
        const float side = 40 * std::sqrt(static_cast<float>(count));
        std::vector<Candidate> candidates;
        for (size_t i = 0; i < count; i++) {
            const Point corner = {numbers[3 * i] * side, numbers[3 * i + 1] * side};
            candidates.push_back(
                {i, 0, numbers[3 * i + 2], {corner.x, corner.y, corner.x + 30, corner.y + 50}});
        }
        return Contender{std::to_string(count), [=](size_t) {
                             nonMaxSuppression(candidates, Suppression::PerClass, 0.45F, count);
                         }};
    };
    if (isWanted("NMS"))
        race("NMS", 5, {contender(10'000), contender(1'000)});
}

} // namespace

void raceDecoding()
{
    raceDetectors();
    raceMasks();
    raceSuppression();
}

} // namespace nnpipe::test
