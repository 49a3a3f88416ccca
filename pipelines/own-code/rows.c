/*
 * The same decoder as rows.py, in C:
 *   cc -shared -fPIC -g rows.c -o librows.so $(pkg-config --cflags nnpipe-1.0)
 *   ... ! nnpostproc decoder=librows.so iou=0.45 ! ...
 */
#include <stddef.h>

#include <nnpipe/decoder.h>

static const char *decode(NnpipeDecoderFrame *frame)
{
    const NnpipeDecoderOutput *output = &frame->outputs[0];
    if (output->rank != 3 || output->shape[2] < 5)
        return "the output has no rows of a centre, a size and scores";

    const int64_t columns = output->shape[2];
    for (int64_t i = 0; i < output->shape[1]; i++) {
        const float *row = output->values + i * columns;
        NnpipeDecoderDetection found = {.box = {row[0] - row[2] / 2, row[1] - row[3] / 2,
                                                row[0] + row[2] / 2, row[1] + row[3] / 2}};
        for (int32_t id = 0; id < columns - 4; id++) {
            if (row[4 + id] > found.score) {
                found.score = row[4 + id];
                found.class_id = id;
            }
        }
        if (found.score >= frame->threshold)
            frame->add_detection(frame, &found);
    }
    return NULL;
}

const NnpipeDecoder *nnpipe_decoder(void)
{
    static const NnpipeDecoder decoder = {NNPIPE_DECODER_VERSION, decode};
    return &decoder;
}
