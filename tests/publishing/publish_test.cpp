#include "publish/json.h"
#include "support/scratch.h"

namespace nnpipe::test {
namespace {

using std::chrono::milliseconds;

TEST(Json, HasTheDocumentedMembers)
{
    FrameResults results({1920, 1080}, {std::vector<Detection>{{{"net", 2, "a \"b\"\n猫"},
                                                                0.92F,
                                                                {126.8F, -0.0F, 268.1F, 400},
                                                                {{{130, 300.5F}, 0.9F}}}},
                                        {},
                                        std::vector<Classification>{{{"other", 7, ""}, 0.4F}},
                                        std::vector<Segment>{}});
    results.identity = {"cam0", 12, milliseconds(400),
                        std::chrono::system_clock::time_point(milliseconds(1799141400023))};
    EXPECT_EQ(toJson(results),
              R"({"schema":1,"stream":"cam0","frame":12,"pts_ns":400000000,)"
              R"("time":"2027-01-05T09:30:00.023Z","width":1920,"height":1080,)"
              R"("status":"inferred","age_ms":0,"detections":[{"model":"net","class_id":2,)"
              R"("label":"a \"b\"\n猫","score":0.92,"box":[126.8,0.0,268.1,400.0],)"
              R"("keypoints":[[130.0,300.5,0.9]]}],)"
              R"("classifications":[{"model":"other","class_id":7,"score":0.4}],"segments":[]})");
}

TEST(Json, LeavesOutWhatDoesNotApply)
{
    FrameResults results({4, 3});
    results.identity.stream = "\xff";
    EXPECT_EQ(toJson(results),
              "{\"schema\":1,\"stream\":\"\ufffd\",\"frame\":0,"
              R"("time":"1970-01-01T00:00:00.000Z","width":4,"height":3,"status":"inferred",)"
              R"("age_ms":0})");
}

} // namespace
} // namespace nnpipe::test
