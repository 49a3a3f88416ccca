/* The vector loops of drawing, on every instruction set and format, against the formulas. */

#include <random>

#include <gmock/gmock.h>

#include "draw/mask_painter.h"
#include "support/test_image.h"

namespace nnpipe::test {
namespace {

class EveryBlend : public testing::TestWithParam<blend::Kernels>
{
protected:
    int between(int least, int most)
    {
        return least + static_cast<int>(random() % (most - least + 1));
    }

    /* `coverageAt` takes a sample's pixels, and gives how far it moves to the colour, from 0 to 1.
     */
    template <typename Draw, typename Coverage>
    void check(int round, Color color, double slack, Draw &&draw, Coverage &&coverageAt)
    {
        const Format &format = allFormats()[round % allFormats().size()];
        const Size size = {between(1, 70), between(1, 9)};
        TestImage image(format, size,
                        round % 5 ? FencedRows::Fence::AfterEachRow
                                  : FencedRows::Fence::BeforeEachRow);
        std::minstd_rand before(round + 1);
        image.fill([&, levels = before](size_t) mutable { return levels() % 256; });
        Canvas canvas(image, Rect::of(size), GetParam());
        draw(canvas);

        for (size_t i = 0; i < format.places.size(); i++) {
            const Component &component = image.components[i];
            const Rect samples = image.samples(i);
            for (int cell = 0; cell < samples.width * samples.height; cell++) {
                const auto [y, x] = std::div(cell, samples.width);
                const Rect pixels = {x << component.shiftX, y << component.shiftY,
                                     1 << component.shiftX, 1 << component.shiftY};
                const double share = coverageAt(pixels, Rect::of(size));
                ASSERT_NEAR(*component.at(x, y),
                            std::lerp<double>(before() % 256, canvas.samplesOf(color)[i], share),
                            share == 0 ? 0 : slack)
                    << format.name << " in round " << round << " at " << x << ", " << y;
            }
        }
    }

    std::minstd_rand random;
};

INSTANTIATE_TEST_SUITE_P(Simd, EveryBlend, testing::ValuesIn(blend::all()),
                         [](const auto &tested) { return std::string(tested.param.target); });

TEST_P(EveryBlend, FillsARectangleAndNothingElse)
{
    for (int round = 0; round < 600 && !HasFailure(); round++) {
        const Rect rect = {between(-5, 30), between(-2, 4), between(0, round % 7 ? 12 : 70),
                           between(0, 9)};
        const auto alpha = static_cast<uint8_t>(between(0, 1) ? 255 : between(0, 255));
        check(
            round, {200, 30, 90}, 0.55,
            [&](Canvas &canvas) {
                canvas.fill(rect, {200, 30, 90}, alpha);
            },
            [&](const Rect &pixels, const Rect &frame) {
                return pixels.intersected(rect.intersected(frame)).empty() ? 0 : alpha / 255.0;
            });
    }
}

TEST_P(EveryBlend, StampsOneAlphaMaskAnywhere)
{
    AlphaMask alphaMask = {{37, 5}, std::vector<uint8_t>(size_t{37} * 5)};
    std::ranges::generate(alphaMask.coverage,
                          [&] { return std::clamp(between(-100, 355), 0, 255); });
    for (int round = 0; round < 600 && !HasFailure(); round++) {
        const Rect area = {between(-36, 40), between(-4, 5), 37, 5};
        const auto coverageAt = [&](const Rect &pixels, const Rect &frame) {
            const Rect part = pixels.intersected(area);
            double sum = 0;
            for (int i = 0; !part.intersected(frame).empty() && i < part.width * part.height; i++)
                sum += alphaMask.coverage[(part.y - area.y + i / part.width) * 37 + part.x -
                                          area.x + i % part.width];
            return sum / 255 / pixels.width / pixels.height;
        };
        check(
            round, {10, 250, 90}, 1.3,
            [&](Canvas &canvas) {
                canvas.blit(alphaMask, area.x, area.y, {10, 250, 90});
            },
            coverageAt);
    }
}

TEST_P(EveryBlend, PaintsAMaskWithBilinearSteepenedEdges)
{
    for (int round = 0; round < 360 && !HasFailure(); round++) {
        const Box extent = {-3, -2, static_cast<float>(between(72, 150)), 11};
        ClassMap map = {{between(1, round % 7 ? 30 : 200), between(1, 12)}, {}, extent, extent};
        for (int i = 0; i < map.size.width * map.size.height; i++)
            map.ids.push_back(i > 0 && between(0, 5) ? map.ids.back() : 3 * between(0, 1));

        const auto coverageAt = [&](const Rect &pixels, const Rect &) {
            const Point at =
                Transform::between(extent, Box::of(map.size)).apply(Box::of(pixels).centre());
            const double x = std::clamp<double>(at.x - 0.5, 0, map.size.width - 1);
            const double y = std::clamp<double>(at.y - 0.5, 0, map.size.height - 1);
            const auto along = [&](double row) {
                const uint16_t *ids = &map.ids[static_cast<size_t>(row) * map.size.width];
                return std::lerp(ids[static_cast<int>(x)], ids[static_cast<int>(std::ceil(x))],
                                 x - std::floor(x)) /
                       3;
            };
            const double steepness =
                std::clamp<double>(extent.width() / 3.0 / map.size.width, 1, 8);
            const double mixed = std::lerp(along(y), along(std::ceil(y)), y - std::floor(y));
            return std::clamp((mixed - 0.5) * steepness + 0.5, 0.0, 1.0) * 0.75;
        };
        check(
            round, colorOfClass(3), 0.8,
            [&](Canvas &canvas) { paintClassMap(canvas, map, {}, 0.75F); }, coverageAt);
    }
}

} // namespace
} // namespace nnpipe::test
