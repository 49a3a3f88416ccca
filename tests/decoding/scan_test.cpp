/* The vector loops of decoding, on every instruction set, against plain ones. */

#include <random>

#include <gmock/gmock.h>

#include "decode/nms.h"
#include "decode/scan.h"

namespace nnpipe::test {
namespace {

class EveryScan : public testing::TestWithParam<scan::Kernels>
{
protected:
    size_t upTo(size_t most) { return 1 + random() % most; }

    /* Few levels, so that there are ties. Floats have NaN and infinities among them. */
    Tensor randomTensor(size_t count)
    {
        constexpr std::array kTypes = {DataType::Float32, DataType::UInt8, DataType::Int8,
                                       DataType::Int32};
        const DataType type = kTypes[random() % kTypes.size()];
        const unsigned oddness = type == DataType::Float32 ? random() % 3 * random() % 120 : 0;
        std::vector<float> values(count);
        for (float &value : values) {
            value = static_cast<float>(random() % 52 * 5) - (type == DataType::UInt8 ? 0 : 128);
            if (random() % 100 < oddness)
                value = std::array{NAN, NAN, -INFINITY, INFINITY}[random() % 4];
        }
        return Tensor::of({"out", type, {static_cast<int64_t>(count)}}, values);
    }

    std::minstd_rand random;
};

INSTANTIATE_TEST_SUITE_P(Simd, EveryScan, testing::ValuesIn(scan::all()),
                         [](const auto &tested) { return std::string(tested.param.target); });

TEST_P(EveryScan, FindsTheRowsThatReachAThreshold)
{
    for (int round = 0; round < 400; round++) {
        const size_t rows = upTo(100);
        const size_t width = upTo(round % 2 ? 90 : 12);
        const Tensor tensor = randomTensor(rows * width);
        Columns columns =
            round % 3 ? Columns{0, 0, width, 1, width} : Columns{0, 0, 1, rows, width};
        columns = columns.slice(random() % std::min<size_t>(width, 5), width);
        const float least =
            std::array<float, 8>{-INFINITY, -200, 122, 122.5F, 250, 255, 300, NAN}[random() % 8];

        std::vector<size_t> expected;
        for (size_t row = 0; row < rows; row++) {
            bool reached = false;
            for (size_t column = 0; column < columns.count; column++)
                reached |= tensor.real(columns.indexOf(row, column)) >= least;
            if (reached)
                expected.push_back(row);
        }
        ASSERT_EQ(GetParam().rowsReaching(tensor, columns, rows, least), expected) << round;
    }
}

TEST_P(EveryScan, FindsTheWinnerOfEachRowThatIsAskedFor)
{
    for (int round = 0; round < 400; round++) {
        const size_t count = upTo(100);
        const size_t width = upTo(30);
        const Tensor tensor = randomTensor(count * width);
        const Columns columns =
            round % 3 ? Columns{0, 0, 1, count, width} : Columns{0, 0, width, 1, width};
        const int skipped = static_cast<int>(random() % 4) - 1;

        std::vector<size_t> rows;
        std::vector<scan::Winner> expected;
        for (size_t row = random() % 3; row < count; row += upTo(round % 2 ? 2 : 20)) {
            rows.push_back(row);
            scan::Winner &winner = expected.emplace_back();
            for (int column = 0; column < static_cast<int>(width); column++) {
                const float value = tensor.real(columns.indexOf(row, column));
                if (column != skipped && value > winner.value)
                    winner = {column, value};
            }
        }
        ASSERT_EQ(GetParam().winnersOf(tensor, columns, rows, skipped), expected) << round;
    }
}

TEST_P(EveryScan, FindsTheFirstGreatestChannel)
{
    for (int round = 0; round < 200; round++) {
        const int side = round < 6 ? 50 : static_cast<int>(upTo(7));
        const MapShape shape = {
            {side, side}, 1 + upTo(40), round % 2 ? Layout::Nhwc : Layout::Nchw};
        const Tensor tensor = randomTensor(shape.cells() * shape.channels);
        std::vector<uint16_t> expected(shape.cells());
        for (size_t cell = 0; cell < shape.cells(); cell++) {
            float best = -INFINITY;
            for (size_t channel = 0; channel < shape.channels; channel++) {
                const float value = tensor.real(round % 2 ? cell * shape.channels + channel
                                                          : channel * shape.cells() + cell);
                if (value > best)
                    std::tie(best, expected[cell]) = std::pair(value, channel);
            }
        }
        std::vector<uint16_t> found(shape.cells(), 999);
        GetParam().argMax(tensor, shape, found.data());
        ASSERT_EQ(found, expected) << round;
    }
}

TEST_P(EveryScan, GivesTheRangeOfTheFiniteValues)
{
    for (int round = 0; round < 100; round++) {
        const size_t count = upTo(round % 4 ? 40 : 3000);
        const Tensor tensor = randomTensor(count + 3);
        ValueRange expected;
        for (size_t i = 0; i < count; i++)
            expected.add(tensor.real(3 + i));
        const ValueRange found = GetParam().rangeOf(tensor, 3, count);
        ASSERT_EQ(
            std::tie(found.least, found.most, found.sum, found.count, found.hasNan),
            std::tie(expected.least, expected.most, expected.sum, expected.count, expected.hasNan));
    }
}

TEST(Suppression, KeepsWhatComparingEveryPairWould)
{
    std::minstd_rand random;
    const auto upTo = [&](float most) {
        return std::uniform_real_distribution<float>(0, most)(random);
    };
    for (const float iou : {0.0F, 0.05F, 0.3F, 0.45F, 0.8F, 1.0F}) {
        std::vector<Candidate> candidates;
        for (size_t row = 0; row < 600; row++) {
            const Point corner = {upTo(300), upTo(100)};
            const float side = 1 + upTo(row % 50 ? 40 : 400);
            candidates.push_back(
                {row,
                 static_cast<int>(row % 2),
                 1 - static_cast<float>(row) / 1000,
                 {corner.x, corner.y, corner.x + side, corner.y + side * (0.5F + upTo(1))}});
        }
        std::vector<size_t> expected;
        for (const Candidate &one : candidates) {
            if (std::ranges::none_of(expected, [&](size_t row) {
                    return candidates[row].classId == one.classId &&
                           candidates[row].box.iou(one.box) > iou;
                }))
                expected.push_back(one.row);
        }
        std::vector<size_t> found;
        for (const Candidate &kept :
             nonMaxSuppression(candidates, Suppression::PerClass, iou, 1000))
            found.push_back(kept.row);
        EXPECT_EQ(found, expected) << iou;
    }
}

} // namespace
} // namespace nnpipe::test
