/*
 * Reads and writes the results that ride on a GstBuffer. Build with pkg-config's nnpipe-1.0.
 *
 * Ownership: nnpipe_results_from_buffer() and nnpipe_results_new() give a tree that is the
 * caller's own. Its detections, categories, arrays and strings are borrowed from it, and last as
 * long as any part of it has a reference. It does not hold the buffer, and may outlive the
 * pipeline.
 *
 * Threads: references are atomic, and any number of threads may read a tree that none changes.
 *
 * Coordinates are pixels of the buffer that the tree was read from; pixel i covers i to i + 1.
 * Lists are best first. An index past the end gives NULL.
 */
#ifndef NNPIPE_NNPIPE_H
#define NNPIPE_NNPIPE_H

#include <gst/gst.h>

G_BEGIN_DECLS

#define NNPIPE_API __attribute__((visibility("default")))

/**
 * NnpipeResults:
 *
 * What was found in a frame, or inside one of its detections.
 */
typedef struct NnpipeResults NnpipeResults;

/**
 * NnpipeDetection:
 *
 * An object with a box.
 */
typedef struct NnpipeDetection NnpipeDetection;

/**
 * NnpipeCategory:
 *
 * A class that a classifier gave, or that a mask holds.
 */
typedef struct NnpipeCategory NnpipeCategory;

/**
 * NnpipeText:
 *
 * What a model has read.
 */
typedef struct NnpipeText NnpipeText;

/**
 * NnpipeArray:
 *
 * A tensor, mask, depth map or embedding.
 */
typedef struct NnpipeArray NnpipeArray;

/**
 * NnpipeFrameStatus:
 * @NNPIPE_FRAME_INFERRED: the results are this frame's own
 * @NNPIPE_FRAME_PREDICTED: some are carried from an earlier frame
 * @NNPIPE_FRAME_SKIPPED: no model has a result for the frame
 * @NNPIPE_FRAME_FAILED: a model's worker or server was lost
 */
typedef enum {
    NNPIPE_FRAME_INFERRED,
    NNPIPE_FRAME_PREDICTED,
    NNPIPE_FRAME_SKIPPED,
    NNPIPE_FRAME_FAILED,
} NnpipeFrameStatus;

/**
 * nnpipe_get_version:
 *
 * Returns: the library's release, such as "0.1.0"
 */
NNPIPE_API const gchar *nnpipe_get_version(void);

/**
 * nnpipe_copy_picture:
 * @buffer: a frame of raw video
 * @caps: its caps
 * @width: (out) (optional): the picture's width
 * @height: (out) (optional): its height
 *
 * Converts a frame to RGB, with three bytes to a pixel and nothing between the rows.
 *
 * Returns: (transfer full) (nullable): the pixels, or %NULL if the buffer is not what the caps say
 */
NNPIPE_API GBytes *nnpipe_copy_picture(GstBuffer *buffer, const GstCaps *caps, gint *width,
                                       gint *height);

/* Results */

NNPIPE_API GType nnpipe_results_get_type(void);

/**
 * nnpipe_results_from_buffer:
 * @buffer: a frame
 *
 * After nnpostproc this gives the results. Directly after nninfer it gives the model's outputs as
 * tensors, and directly after nnpreproc its input.
 *
 * Returns: (transfer full) (nullable): a copy of what the frame carries, or %NULL for nothing
 */
NNPIPE_API NnpipeResults *nnpipe_results_from_buffer(GstBuffer *buffer);

/**
 * nnpipe_results_new:
 * @width: the width of the frames that they will be attached to
 * @height: their height
 *
 * Returns: (transfer full): results with nothing in them
 */
NNPIPE_API NnpipeResults *nnpipe_results_new(gint width, gint height);

/**
 * nnpipe_results_ref:
 * @results: results
 *
 * Returns: (transfer full): @results
 */
NNPIPE_API NnpipeResults *nnpipe_results_ref(NnpipeResults *results);

/**
 * nnpipe_results_unref:
 * @results: (transfer full): results
 */
NNPIPE_API void nnpipe_results_unref(NnpipeResults *results);

/**
 * nnpipe_results_attach:
 * @results: a frame's results
 * @buffer: a writable frame of their size
 *
 * Puts a copy of the whole tree on the frame, in place of the results that it had, and brings the
 * standard metas up to date.
 *
 * Returns: %FALSE if the buffer is not writable
 */
NNPIPE_API gboolean nnpipe_results_attach(NnpipeResults *results, GstBuffer *buffer);

/**
 * nnpipe_results_attach_in_probe:
 * @results: a frame's results
 * @info: what a pad probe for buffers has been given
 *
 * The same for the probe's buffer, which it first replaces by a writable one if need be. That
 * copies no pixels. A buffer that Python holds is never writable, so Python needs this.
 *
 * Returns: %FALSE if the probe has no buffer
 */
NNPIPE_API gboolean nnpipe_results_attach_in_probe(NnpipeResults *results, GstPadProbeInfo *info);

/**
 * nnpipe_results_attributes_to_json:
 * @results: a frame's results, or those inside a detection
 *
 * Returns: (transfer full): an object with what scripts have attached to that frame or detection
 */
NNPIPE_API gchar *nnpipe_results_attributes_to_json(NnpipeResults *results);

/**
 * nnpipe_results_to_json:
 * @results: a frame's results
 *
 * Returns: (transfer full): the whole tree, as a line of nnpostproc's results
 */
NNPIPE_API gchar *nnpipe_results_to_json(NnpipeResults *results);

/**
 * nnpipe_results_events_to_json:
 * @results: a frame's results
 *
 * Returns: (transfer full): the same with the zones, lines and events, but without what the models
 *   found
 */
NNPIPE_API gchar *nnpipe_results_events_to_json(NnpipeResults *results);

NNPIPE_API gint nnpipe_results_get_width(NnpipeResults *results);
NNPIPE_API gint nnpipe_results_get_height(NnpipeResults *results);
NNPIPE_API NnpipeFrameStatus nnpipe_results_get_status(NnpipeResults *results);

/**
 * nnpipe_results_get_stream:
 * @results: results
 *
 * Returns: the stream-id of the nnpostproc that gave them, or "" if none has
 */
NNPIPE_API const gchar *nnpipe_results_get_stream(NnpipeResults *results);

/**
 * nnpipe_results_get_frame_number:
 * @results: results
 *
 * Returns: how many frames that nnpostproc had passed before this one
 */
NNPIPE_API guint64 nnpipe_results_get_frame_number(NnpipeResults *results);

/**
 * nnpipe_results_get_age:
 * @results: results
 *
 * Returns: how many nanoseconds older than this frame the inferred one is
 */
NNPIPE_API GstClockTime nnpipe_results_get_age(NnpipeResults *results);

/**
 * nnpipe_results_get_detection:
 * @results: results
 * @index: from 0
 *
 * Returns: (transfer none) (nullable): a detection
 */
NNPIPE_API NnpipeDetection *nnpipe_results_get_detection(NnpipeResults *results, guint index);
NNPIPE_API guint nnpipe_results_get_n_detections(NnpipeResults *results);

/**
 * nnpipe_results_get_classification:
 * @results: results
 * @index: from 0
 *
 * Returns: (transfer none) (nullable): a classifier's answer
 */
NNPIPE_API NnpipeCategory *nnpipe_results_get_classification(NnpipeResults *results, guint index);
NNPIPE_API guint nnpipe_results_get_n_classifications(NnpipeResults *results);

/**
 * nnpipe_results_get_text:
 * @results: results
 * @index: from 0
 *
 * Returns: (transfer none) (nullable): a reader's answer
 */
NNPIPE_API NnpipeText *nnpipe_results_get_text(NnpipeResults *results, guint index);
NNPIPE_API guint nnpipe_results_get_n_texts(NnpipeResults *results);

/**
 * nnpipe_results_get_segment:
 * @results: results
 * @index: from 0
 *
 * Returns: (transfer none) (nullable): a class of a mask, whose score is its share
 */
NNPIPE_API NnpipeCategory *nnpipe_results_get_segment(NnpipeResults *results, guint index);
NNPIPE_API guint nnpipe_results_get_n_segments(NnpipeResults *results);

/**
 * nnpipe_results_get_mask:
 * @results: results
 * @index: from 0
 *
 * Returns: (transfer none) (nullable): rows x columns of uint16 class ids
 */
NNPIPE_API NnpipeArray *nnpipe_results_get_mask(NnpipeResults *results, guint index);
NNPIPE_API guint nnpipe_results_get_n_masks(NnpipeResults *results);

/**
 * nnpipe_results_get_depth_map:
 * @results: results
 * @index: from 0
 *
 * Returns: (transfer none) (nullable): rows x columns of float32
 */
NNPIPE_API NnpipeArray *nnpipe_results_get_depth_map(NnpipeResults *results, guint index);
NNPIPE_API guint nnpipe_results_get_n_depth_maps(NnpipeResults *results);

/**
 * nnpipe_results_get_embedding:
 * @results: results
 * @index: from 0
 *
 * Returns: (transfer none) (nullable): a float32 vector of length 1
 */
NNPIPE_API NnpipeArray *nnpipe_results_get_embedding(NnpipeResults *results, guint index);
NNPIPE_API guint nnpipe_results_get_n_embeddings(NnpipeResults *results);

/**
 * nnpipe_results_get_tensor:
 * @results: results
 * @index: from 0
 *
 * After nnpostproc there are tensors only with keep-tensors=true or decoder=raw.
 *
 * Returns: (transfer none) (nullable): a model's tensor
 */
NNPIPE_API NnpipeArray *nnpipe_results_get_tensor(NnpipeResults *results, guint index);
NNPIPE_API guint nnpipe_results_get_n_tensors(NnpipeResults *results);

/**
 * nnpipe_results_add_detection:
 * @results: results
 * @label: (nullable): its name
 * @class_id: its class, which chooses its colour
 * @score: from 0 to 1
 * @x1: its left edge
 * @y1: its top edge
 * @x2: its right edge
 * @y2: its bottom edge
 *
 * Returns: (transfer none) (nullable): the detection, or %NULL if the box is empty or a number
 * is not finite
 */
NNPIPE_API NnpipeDetection *nnpipe_results_add_detection(NnpipeResults *results, const gchar *label,
                                                         gint class_id, gfloat score, gfloat x1,
                                                         gfloat y1, gfloat x2, gfloat y2);

/**
 * nnpipe_results_remove_detection:
 * @results: results
 * @index: from 0
 *
 * Later detections move up. Pointers to the removed one stay valid.
 */
NNPIPE_API void nnpipe_results_remove_detection(NnpipeResults *results, guint index);

/**
 * nnpipe_results_add_classification:
 * @results: results
 * @label: (nullable): its name
 * @class_id: its class
 * @score: from 0 to 1
 */
NNPIPE_API void nnpipe_results_add_classification(NnpipeResults *results, const gchar *label,
                                                  gint class_id, gfloat score);

/* Detections */

NNPIPE_API GType nnpipe_detection_get_type(void);

/**
 * nnpipe_detection_ref:
 * @detection: a detection
 *
 * Returns: (transfer full): @detection
 */
NNPIPE_API NnpipeDetection *nnpipe_detection_ref(NnpipeDetection *detection);

/**
 * nnpipe_detection_unref:
 * @detection: (transfer full): a detection
 */
NNPIPE_API void nnpipe_detection_unref(NnpipeDetection *detection);

/* The model is "application" for what the application added. A class with no name has "". */
NNPIPE_API const gchar *nnpipe_detection_get_model(NnpipeDetection *detection);
NNPIPE_API const gchar *nnpipe_detection_get_label(NnpipeDetection *detection);
NNPIPE_API gint nnpipe_detection_get_class_id(NnpipeDetection *detection);
NNPIPE_API gfloat nnpipe_detection_get_score(NnpipeDetection *detection);

/**
 * nnpipe_detection_get_box:
 * @detection: a detection
 * @x1: (out) (optional): the left edge
 * @y1: (out) (optional): the top edge
 * @x2: (out) (optional): the right edge
 * @y2: (out) (optional): the bottom edge
 */
NNPIPE_API void nnpipe_detection_get_box(NnpipeDetection *detection, gfloat *x1, gfloat *y1,
                                         gfloat *x2, gfloat *y2);

/**
 * nnpipe_detection_get_track_id:
 * @detection: a detection
 *
 * Returns: the id of its track, or 0 if it is on none
 */
NNPIPE_API guint64 nnpipe_detection_get_track_id(NnpipeDetection *detection);

/**
 * nnpipe_detection_get_ground:
 * @detection: a detection
 * @x: (out) (optional): its position across the ground
 * @y: (out) (optional): its position along the ground
 * @speed: (out) (optional): its speed per second, or -1 if that is not known yet
 *
 * The unit is that of the setting `ground`.
 *
 * Returns: whether it has a position on the ground
 */
NNPIPE_API gboolean nnpipe_detection_get_ground(NnpipeDetection *detection, gfloat *x, gfloat *y,
                                                gfloat *speed);

/**
 * nnpipe_detection_set_track_id:
 * @detection: a detection
 * @track_id: the same number for an object in every frame, or 0
 *
 * A second model's late or reused results find their parent by it.
 */
NNPIPE_API void nnpipe_detection_set_track_id(NnpipeDetection *detection, guint64 track_id);

/**
 * nnpipe_detection_get_keypoints:
 * @detection: a detection
 * @length: (out): how many numbers there are
 *
 * Returns: (transfer none) (array length=length): x, y and score for each keypoint
 */
NNPIPE_API const gfloat *nnpipe_detection_get_keypoints(NnpipeDetection *detection, guint *length);

/**
 * nnpipe_detection_set_keypoints:
 * @detection: a detection
 * @values: (array length=length): x, y and score for each keypoint
 * @length: how many numbers there are
 *
 * 17 keypoints are drawn as a body, and 21 as a hand. Those that were read before are gone.
 */
NNPIPE_API void nnpipe_detection_set_keypoints(NnpipeDetection *detection, const gfloat *values,
                                               guint length);

/**
 * nnpipe_detection_get_corners:
 * @detection: a detection
 * @length: (out): how many numbers there are
 *
 * Returns: (transfer none) (array length=length): x and y of an oriented box's four corners
 */
NNPIPE_API const gfloat *nnpipe_detection_get_corners(NnpipeDetection *detection, guint *length);

/**
 * nnpipe_detection_get_polygon:
 * @detection: a detection
 * @index: from 0
 * @length: (out): how many numbers there are
 *
 * Returns: (transfer none) (array length=length): x and y along an outline of its mask
 */
NNPIPE_API const gfloat *nnpipe_detection_get_polygon(NnpipeDetection *detection, guint index,
                                                      guint *length);
NNPIPE_API guint nnpipe_detection_get_n_polygons(NnpipeDetection *detection);

/**
 * nnpipe_detection_get_mask:
 * @detection: a detection
 *
 * Returns: (transfer none) (nullable): rows x columns of uint16, each its class or the background
 */
NNPIPE_API NnpipeArray *nnpipe_detection_get_mask(NnpipeDetection *detection);

/**
 * nnpipe_detection_set_mask:
 * @detection: a detection
 * @cells: (array length=length): row after row, with 0 where the object is not
 * @length: how many cells there are
 * @columns: how many are in a row
 *
 * The grid is stretched over the box.
 */
NNPIPE_API void nnpipe_detection_set_mask(NnpipeDetection *detection, const guint8 *cells,
                                          guint length, guint columns);

/**
 * nnpipe_detection_get_results:
 * @detection: a detection
 *
 * Returns: (transfer none): what later models found inside it, which may be nothing
 */
NNPIPE_API NnpipeResults *nnpipe_detection_get_results(NnpipeDetection *detection);

/**
 * nnpipe_detection_get_parent:
 * @detection: a detection
 *
 * Returns: (transfer none) (nullable): the detection that it was found inside
 */
NNPIPE_API NnpipeDetection *nnpipe_detection_get_parent(NnpipeDetection *detection);

/* Categories */

NNPIPE_API GType nnpipe_category_get_type(void);

/**
 * nnpipe_category_ref:
 * @category: a category
 *
 * Returns: (transfer full): @category
 */
NNPIPE_API NnpipeCategory *nnpipe_category_ref(NnpipeCategory *category);

/**
 * nnpipe_category_unref:
 * @category: (transfer full): a category
 */
NNPIPE_API void nnpipe_category_unref(NnpipeCategory *category);

NNPIPE_API const gchar *nnpipe_category_get_model(NnpipeCategory *category);
NNPIPE_API const gchar *nnpipe_category_get_label(NnpipeCategory *category);
NNPIPE_API gint nnpipe_category_get_class_id(NnpipeCategory *category);
NNPIPE_API gfloat nnpipe_category_get_score(NnpipeCategory *category);

/* Texts */

NNPIPE_API GType nnpipe_text_get_type(void);

/**
 * nnpipe_text_ref:
 * @text: a text
 *
 * Returns: (transfer full): @text
 */
NNPIPE_API NnpipeText *nnpipe_text_ref(NnpipeText *text);

/**
 * nnpipe_text_unref:
 * @text: (transfer full): a text
 */
NNPIPE_API void nnpipe_text_unref(NnpipeText *text);

/* The text is UTF-8. */
NNPIPE_API const gchar *nnpipe_text_get_model(NnpipeText *text);
NNPIPE_API const gchar *nnpipe_text_get_text(NnpipeText *text);
NNPIPE_API gfloat nnpipe_text_get_score(NnpipeText *text);

/* Arrays */

NNPIPE_API GType nnpipe_array_get_type(void);

/**
 * nnpipe_array_ref:
 * @array: an array
 *
 * Returns: (transfer full): @array
 */
NNPIPE_API NnpipeArray *nnpipe_array_ref(NnpipeArray *array);

/**
 * nnpipe_array_unref:
 * @array: (transfer full): an array
 */
NNPIPE_API void nnpipe_array_unref(NnpipeArray *array);

/* The name is "" for all but tensors. */
NNPIPE_API const gchar *nnpipe_array_get_model(NnpipeArray *array);
NNPIPE_API const gchar *nnpipe_array_get_name(NnpipeArray *array);

/**
 * nnpipe_array_get_element_type:
 * @array: an array
 *
 * Returns: the name that NumPy has for it, such as "float32" or "uint8"
 */
NNPIPE_API const gchar *nnpipe_array_get_element_type(NnpipeArray *array);

/**
 * nnpipe_array_get_shape:
 * @array: an array
 * @rank: (out): how many dimensions there are
 *
 * Returns: (transfer none) (array length=rank): the dimensions, outermost first
 */
NNPIPE_API const gint64 *nnpipe_array_get_shape(NnpipeArray *array, guint *rank);

/**
 * nnpipe_array_get_data:
 * @array: an array
 * @size: (out): in bytes
 *
 * Returns: (transfer none) (array length=size) (element-type guint8): the elements as they are
 * stored, with no gaps
 */
NNPIPE_API gconstpointer nnpipe_array_get_data(NnpipeArray *array, gsize *size);

/**
 * nnpipe_array_get_quantization:
 * @array: an array
 * @scale: (out) (optional): 1 if it is not quantised
 * @zero_point: (out) (optional): 0 if it is not quantised
 *
 * An element stands for (stored - zero_point) * scale.
 */
NNPIPE_API void nnpipe_array_get_quantization(NnpipeArray *array, gfloat *scale, gint *zero_point);

/**
 * nnpipe_array_get_extent:
 * @array: an array
 * @x1: (out) (optional): the left edge
 * @y1: (out) (optional): the top edge
 * @x2: (out) (optional): the right edge
 * @y2: (out) (optional): the bottom edge
 *
 * Where in the frame a mask's or depth map's whole grid lies, or for a tensor the model's whole
 * input. With a letterbox it reaches past the frame.
 *
 * Returns: %FALSE for an embedding
 */
NNPIPE_API gboolean nnpipe_array_get_extent(NnpipeArray *array, gfloat *x1, gfloat *y1, gfloat *x2,
                                            gfloat *y2);

/**
 * nnpipe_array_get_valid_area:
 * @array: an array
 * @x1: (out) (optional): the left edge
 * @y1: (out) (optional): the top edge
 * @x2: (out) (optional): the right edge
 * @y2: (out) (optional): the bottom edge
 *
 * The part of the extent that is picture, and not padding.
 *
 * Returns: %FALSE for an embedding
 */
NNPIPE_API gboolean nnpipe_array_get_valid_area(NnpipeArray *array, gfloat *x1, gfloat *y1,
                                                gfloat *x2, gfloat *y2);

/**
 * nnpipe_array_get_background:
 * @array: a mask
 *
 * Returns: the value of cells with nothing in them, which no cell need have
 */
NNPIPE_API gint nnpipe_array_get_background(NnpipeArray *array);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnpipeResults, nnpipe_results_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnpipeDetection, nnpipe_detection_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnpipeCategory, nnpipe_category_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnpipeText, nnpipe_text_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnpipeArray, nnpipe_array_unref)

G_END_DECLS

#endif
