#include "track/box_index.h"

#include <random>

#include <gmock/gmock.h>

namespace nnpipe {
namespace {

std::vector<Box> randomBoxes(size_t count, unsigned seed)
{
    std::mt19937 engine(seed);
    const auto upTo = [&](unsigned most) { return static_cast<float>(engine() % most); };
    std::vector<Box> boxes(count);
    for (Box &box : boxes) {
        box = {upTo(1000), upTo(600)};
        box = {box.x1, box.y1, box.x1 + 20 + upTo(200), box.y1 + 20 + upTo(200)};
    }
    return boxes;
}

TEST(BoxIndex, FindsExactlyTheCentresInAnAreaOfAnOrdinaryScene)
{
    for (unsigned seed = 0; seed < 200; seed++) {
        const std::vector<Box> boxes = randomBoxes(seed, seed);
        BoxIndex index(boxes);
        for (const Box &area : randomBoxes(10, seed + 1000)) {
            std::vector<size_t> wanted;
            for (size_t i = 0; i < boxes.size(); i++) {
                if (area.contains(boxes[i].centre()))
                    wanted.push_back(i);
            }
            ASSERT_THAT(index.within(area, area), testing::ElementsAreArray(wanted)) << seed;
            ASSERT_EQ(index.count(area, 3), std::min<size_t>(wanted.size(), 3));
        }
    }
}

TEST(BoxIndex, GivesFewOfADenseCrowdAndAmongThemTheBoxThatHasMovedALittle)
{
    const std::vector<Box> boxes = randomBoxes(5000, 1);
    BoxIndex index(boxes);
    int found = 0;
    for (size_t i = 0; i < boxes.size(); i++) {
        const Box moved = {boxes[i].x1 + 2, boxes[i].y1 - 2, boxes[i].x2 + 3, boxes[i].y2 - 1};
        const std::span<const size_t> near = index.within(moved.grown(100), moved);
        ASSERT_LE(near.size(), 16);
        found += std::ranges::binary_search(near, i);
    }
    EXPECT_GE(found, 4975);
}

} // namespace
} // namespace nnpipe
