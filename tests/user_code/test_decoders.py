"""A decoder of the user's, in Python or in C, is treated like a built-in one."""

import numpy as np
import pytest

from support import models
from support.pipeline import infer, read_results, source_of, succeed
from support.traffic import GATE_PROPERTY
from support.user_code import (
    SAVE_FRAMES,
    decoder,
    is_blurred,
    library,
    on_swing,
    speckled_source,
)

IN_PYTHON = """
    y1, x1, y2, x2 = outputs[0][0, 0] * ([context.height, context.width] * 2)
    return [nnpipe.Detection(class_id=1, score=outputs[2].item(), box=(x1, y1, x2, y2))]
"""
IN_C = """
    const float *edges = frame->outputs[0].values;
    NnpipeDecoderDetection found = {.class_id = 1, .score = frame->outputs[2].values[0]};
    for (int i = 0; i < 4; i++)
        found.box[i] = edges[i ^ 1] * (i % 2 ? frame->height : frame->width);
    frame->add_detection(frame, &found);
    return NULL;
"""


@pytest.fixture(params=["python", "c"])
def head(request):
    return decoder(IN_PYTHON) if request.param == "python" else library(IN_C)


def test_its_boxes_are_tracked_and_counted_as_the_built_in_ones(head):
    def content():
        return [
            (
                [(one["label"], one["track_id"], one["box"]) for one in frame["detections"]],
                len(frame["events"]),
            )
            for frame in read_results()
        ]

    succeed(on_swing(GATE_PROPERTY))
    built_in = content()
    succeed(on_swing(f"{GATE_PROPERTY} decoder={head}"))
    assert content() == built_in
    assert sum(events for _, events in built_in) == 2


def test_its_boxes_are_blurred(head):
    post = f"decoder={head} blur=square draw=false threshold=0.99"
    succeed(on_swing(post, source=speckled_source(1), sink=SAVE_FRAMES))
    assert read_results()[0]["detections"] == []
    assert is_blurred(0, 64, 44, 96, 76)
    assert not is_blurred(0, 0, 0, 40, 30)


def letterboxed(head, post=""):
    """A frame of 128x128 lies in the input of 64x32 at a quarter of its size, from x=16."""
    source = source_of(np.zeros((128, 128, 3), np.uint8))
    model = models.fixed([np.float32([[1, 2, 3]])])
    return infer(source, model, "std=1 resize=letterbox align=center", f"decoder={head} {post}")


SHAPES_IN_PYTHON = """
    left_half = np.tile([1] * 8 + [0] * 8, (16, 1))
    return [
        nnpipe.Detection(label="hand", score=0.9, keypoints=[[20, 4, 0.5], [24, 8, 1]]),
        nnpipe.Detection(label="sign", score=0.8, corners=[[32, 8], [40, 16], [32, 24], [24, 16]]),
        nnpipe.Detection(label="half", score=0.7, box=(16, 0, 32, 16), mask=left_half),
        nnpipe.Category(label="day", score=0.6),
        nnpipe.Text("Grüße 门", 0.5),
        nnpipe.ClassMap(np.repeat([[0, 0, 3, 3]], 2, 0)),
    ]
"""
SHAPES_IN_C = """
    const float points[] = {20, 4, 0.5, 24, 8, 1}, corners[] = {32, 8, 40, 16, 32, 24, 24, 16};
    const uint16_t ids[] = {0, 0, 3, 3, 0, 0, 3, 3};
    uint8_t mask[256];
    for (int i = 0; i < 256; i++)
        mask[i] = i % 16 < 8;
    NnpipeDecoderDetection all[] = {
        {.label = "hand", .score = 0.9f, .keypoints = points, .n_keypoints = 2},
        {.label = "sign", .score = 0.8f, .corners = corners},
        {.label = "half", .score = 0.7f, .box = {16, 0, 32, 16}, .mask = mask, 16, 16}};
    for (int i = 0; i < 3; i++)
        frame->add_detection(frame, all + i);
    frame->add_classification(frame, 0, "day", 0.6f);
    frame->add_text(frame, "Grüße 门", 0.5f);
    frame->add_class_map(frame, ids, 4, 2);
    return NULL;
"""


@pytest.mark.parametrize(
    ("write", "body"), [(decoder, SHAPES_IN_PYTHON), (library, SHAPES_IN_C)], ids=["python", "c"]
)
def test_points_masks_and_text_are_mapped_back(write, body):
    frame = letterboxed(write(body), "threshold=0.1")
    hand, sign, half = frame["detections"]
    assert (hand["keypoints"], hand["box"]) == ([[16, 16, 0.5], [32, 32, 1]], [16, 16, 32, 32])
    assert sign["corners"] == [[64, 32], [96, 64], [64, 96], [32, 64]]
    (outline,) = np.array(half["polygons"])
    assert [*outline.min(0), *outline.max(0)] == pytest.approx([0, 0, 32, 64], abs=2.1)
    assert len({one["class_id"] for one in frame["detections"]}) == 3
    assert [one["label"] for one in frame["classifications"]] == ["day"]
    assert frame["texts"] == [{"model": "fixed", "text": "Grüße 门", "score": 0.5}]
    assert {one["class_id"]: one["share"] for one in frame["segments"]} == {0: 0.5, 3: 0.5}


@pytest.mark.parametrize(
    ("post", "scores"),
    [
        ("", [0.9, 0.8, 0.7]),
        ("iou=0.5", [0.9, 0.7]),
        ("threshold=0.85", [0.9]),
        ("classes=1", [0.7]),
    ],
)
def test_its_boxes_are_suppressed_and_filtered_on_request(post, scores):
    rows = [[20, 4, 40, 24, 0.8, 0], [21, 4, 41, 24, 0.9, 0], [20, 4, 40, 24, 0.7, 1]]
    frame = letterboxed(decoder(f"return np.array({rows})"), post)
    assert [one["score"] for one in frame["detections"]] == scores


def test_quantised_outputs_arrive_as_real_numbers_with_their_names():
    values = models.Quantized(np.float32([[-1, 0.5, 3]]))
    head = decoder("return f'{context.names} {outputs[0].dtype} {outputs[0].round(1)}'")
    source = source_of(np.zeros((32, 64, 3), np.uint8))
    frame = infer(source, models.fixed([values]), "std=1", f"decoder={head}")
    assert frame["texts"][0]["text"] == f"['out0'] float32 {values.real.round(1)}"
