/*
 * The table for a decoder of your own in C, which nnpostproc loads with decoder=libNAME.so.
 *
 * The library runs in a process of its own for each stream, and is called on one thread. It needs
 * no other header and links to nothing of ours. Coordinates are pixels of the model's input.
 * Later versions only add members at the end of the structs.
 */
#ifndef NNPIPE_DECODER_H
#define NNPIPE_DECODER_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NNPIPE_DECODER_VERSION 1

/* It is valid during the call. The values are dequantised, and lie with no gaps. */
typedef struct NnpipeDecoderOutput {
    const char *name;
    const float *values;
    const int64_t *shape;
    uint32_t rank;
} NnpipeDecoderOutput;

/* Set the members that you do not use to 0. All that it points to is copied. */
typedef struct NnpipeDecoderDetection {
    int32_t class_id;
    /* If it is NULL, `labels` names the class. */
    const char *label;
    float score;
    /* x1, y1, x2, y2. If it is all 0, it is the box around the corners or the keypoints. */
    float box[4];
    /* x and y of an oriented box's four corners, in order around it. */
    const float *corners;
    /* x, y and score for each. */
    const float *keypoints;
    uint32_t n_keypoints;
    /* Row after row, with 0 where the object is not. It is stretched over the box. */
    const uint8_t *mask;
    uint32_t mask_width;
    uint32_t mask_height;
} NnpipeDecoderDetection;

/* One run of the model, and the functions that take what was found in it. */
typedef struct NnpipeDecoderFrame NnpipeDecoderFrame;
struct NnpipeDecoderFrame {
    const NnpipeDecoderOutput *outputs;
    uint32_t n_outputs;
    /* Of the model's input. */
    int32_t width;
    int32_t height;
    /* Anything with a lower score will be dropped, so it need not be added. */
    float threshold;

    void (*add_detection)(NnpipeDecoderFrame *frame, const NnpipeDecoderDetection *detection);
    /* The label may be NULL. */
    void (*add_classification)(NnpipeDecoderFrame *frame, int32_t class_id, const char *label,
                               float score);
    /* The text is UTF-8. */
    void (*add_text)(NnpipeDecoderFrame *frame, const char *text, float score);
    /* A class id for each cell, row after row. The grid is stretched over the whole input. */
    void (*add_class_map)(NnpipeDecoderFrame *frame, const uint16_t *ids, uint32_t width,
                          uint32_t height);
};

typedef struct NnpipeDecoder {
    /* NNPIPE_DECODER_VERSION */
    uint32_t version;
    /* Returns NULL, or a message for the user that stays valid until the next call. */
    const char *(*decode)(NnpipeDecoderFrame *frame);
} NnpipeDecoder;

/* The one function that the library exports. */
__attribute__((visibility("default"))) const NnpipeDecoder *nnpipe_decoder(void);

#ifdef __cplusplus
}
#endif

#endif
