/*
 * Stands in for an older VeriSilicon driver with the NPU 0x88, and aborts on any call that OpenVX
 * does not allow. In place of NPU code, its files end with a Program.
 *
 * STAND_IN_FAIL names a function that fails. STAND_IN_LOG names a file, which gets a line when
 * the context is released with nothing left in it.
 */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char release[] = "\n\0$VERSION$6.4.0:1$\n";

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s needs %s\n", __func__, #condition);                                \
            abort();                                                                               \
        }                                                                                          \
    } while (0)
#define FAILS() (getenv("STAND_IN_FAIL") && strcmp(getenv("STAND_IN_FAIL"), __func__) == 0)

enum Kind { kError = 1, kContext, kGraph, kKernel, kNode, kTensor };
enum { kInt8 = 2, kUInt8 = 3, kFixedPoint = 1, kAffine = 2, kTarget = 0x88 };
enum { kReadOnly = 0x11001, kWriteOnly = 0x11002, kHostMemory = 0xe001 };

typedef struct {
    /* Width, height, channels and batch. */
    uint32_t sizes[4];
    int32_t type;
    int32_t quantization;
    float scale;
    int32_t zeroPoint;
} Spec;

typedef struct {
    Spec ports[2];
    float weights[4][3];
    float biases[4];
} Program;

typedef struct {
    uint32_t rank;
    uint32_t *sizes;
    int32_t type;
    int32_t quantization;
    union {
        int8_t fractionBits;
        struct {
            float scale;
            int32_t zeroPoint;
        } affine;
        void *perChannel[4];
    };
} TensorParams;

typedef struct Object {
    enum Kind kind;
    /* Of a kernel or a node. */
    Program program;
    /* A graph has its node, and a node its graph and then its tensors. */
    struct Object *links[3];
    int verified;
    Spec spec;
    int written;
    uint8_t data[];
} Object;

static Object context = {.kind = kContext};
static Object error = {.kind = kError};
static int contextUsers;
static int objects;

static Object *make(Object *owner, enum Kind kind, size_t bytes)
{
    REQUIRE(owner == &context && contextUsers > 0);
    Object *object = calloc(1, sizeof(Object) + bytes);
    REQUIRE(object);
    object->kind = kind;
    objects++;
    return object;
}

static int32_t drop(Object **object, enum Kind kind)
{
    REQUIRE(contextUsers > 0 && (*object)->kind == kind);
    free(*object);
    *object = NULL;
    objects--;
    return 0;
}

Object *vxCreateContext(void)
{
    if (FAILS())
        return NULL;
    contextUsers++;
    return &context;
}

int32_t vxReleaseContext(Object **object)
{
    REQUIRE(*object == &context && contextUsers > 0);
    *object = NULL;
    if (--contextUsers > 0)
        return 0;
    REQUIRE(objects == 0);
    FILE *log = getenv("STAND_IN_LOG") ? fopen(getenv("STAND_IN_LOG"), "a") : NULL;
    if (log) {
        fputs("released\n", log);
        fclose(log);
    }
    return 0;
}

int32_t vxGetStatus(Object *object)
{
    return object && object->kind != kError ? 0 : -1;
}

int32_t vxQueryHardwareCaps(Object *owner, uint32_t *caps, size_t bytes)
{
    REQUIRE(owner == &context);
    if (FAILS() || bytes != 16)
        return -10;
    caps[1] = kTarget;
    return 0;
}

Object *vxCreateGraph(Object *owner)
{
    return FAILS() ? &error : make(owner, kGraph, 0);
}

Object *vxImportKernelFromURL(Object *owner, const char *type, const char *path)
{
    REQUIRE(strcmp(type, "vx_vivante_file") == 0);
    if (FAILS())
        return NULL;
    Object *kernel = make(owner, kKernel, 0);
    FILE *file = fopen(path, "rb");
    REQUIRE(file && fseek(file, -(long)sizeof(Program), SEEK_END) == 0);
    REQUIRE(fread(&kernel->program, sizeof(Program), 1, file) == 1);
    fclose(file);
    return kernel;
}

Object *vxCreateGenericNode(Object *graph, Object *kernel)
{
    REQUIRE(graph->kind == kGraph && kernel->kind == kKernel && !graph->links[0]);
    if (FAILS())
        return &error;
    Object *node = make(&context, kNode, 0);
    node->program = kernel->program;
    node->links[0] = graph;
    graph->links[0] = node;
    return node;
}

int32_t vxQueryNode(Object *node, int32_t attribute, void *value, size_t bytes)
{
    REQUIRE(node->kind == kNode && attribute == 0x80305 && bytes == sizeof(uint32_t));
    *(uint32_t *)value = 2;
    return 0;
}

Object *vxCreateTensor2(Object *owner, const TensorParams *params, size_t bytes)
{
    if (FAILS() || bytes != sizeof(TensorParams))
        return NULL;
    REQUIRE(params->rank == 4 && (params->type == kInt8 || params->type == kUInt8));
    const uint32_t *sizes = params->sizes;
    Object *tensor = make(owner, kTensor, (size_t)sizes[0] * sizes[1] * sizes[2] * sizes[3]);
    Spec *spec = &tensor->spec;
    *spec =
        (Spec){{sizes[0], sizes[1], sizes[2], sizes[3]}, params->type, params->quantization, 1, 0};
    if (params->quantization == kFixedPoint) {
        REQUIRE(params->fractionBits >= 0 && params->fractionBits < 16);
        spec->scale = 1.0F / (float)(1 << params->fractionBits);
    } else if (params->quantization == kAffine) {
        spec->scale = params->affine.scale;
        spec->zeroPoint = params->affine.zeroPoint;
    }
    return tensor;
}

int32_t vxSetParameterByIndex(Object *node, uint32_t index, Object *tensor)
{
    REQUIRE(node->kind == kNode && index < 2 && tensor->kind == kTensor);
    REQUIRE(!node->links[0]->verified);
    node->links[1 + index] = tensor;
    return FAILS() ? -1 : 0;
}

/* As the real driver does, it refuses tensors that are not those of the conversion. */
int32_t vxVerifyGraph(Object *graph)
{
    REQUIRE(graph->kind == kGraph && graph->links[0]);
    const Object *node = graph->links[0];
    for (int i = 0; i < 2; i++) {
        REQUIRE(node->links[1 + i]);
        const Spec *given = &node->links[1 + i]->spec;
        const Spec *wanted = &node->program.ports[i];
        if (FAILS() || memcmp(given->sizes, wanted->sizes, sizeof(given->sizes)) != 0 ||
            given->type != wanted->type || given->quantization != wanted->quantization ||
            given->scale != wanted->scale || given->zeroPoint != wanted->zeroPoint)
            return -1;
    }
    graph->verified = 1;
    return 0;
}

static float load(const Object *tensor, size_t index)
{
    const uint8_t byte = tensor->data[index];
    const int stored = tensor->spec.type == kInt8 && byte > 127 ? byte - 256 : byte;
    return (float)(stored - tensor->spec.zeroPoint) * tensor->spec.scale;
}

int32_t vxProcessGraph(Object *graph)
{
    REQUIRE(graph->kind == kGraph && graph->verified);
    const Program *program = &graph->links[0]->program;
    Object *input = graph->links[0]->links[1];
    Object *output = graph->links[0]->links[2];
    REQUIRE(input->written);
    input->written = 0;
    if (FAILS())
        return -1;

    const size_t pixels = (size_t)input->spec.sizes[0] * input->spec.sizes[1];
    const int largest = output->spec.type == kInt8 ? 127 : 255;
    for (size_t i = 0; i < 4 * pixels; i++) {
        float sum = program->biases[i / pixels];
        for (size_t plane = 0; plane < 3; plane++)
            sum += program->weights[i / pixels][plane] * load(input, plane * pixels + i % pixels);
        const int halves = (int)((sum > 0 ? sum : 0) / output->spec.scale * 2);
        const int stored = (halves + 1) / 2 + output->spec.zeroPoint;
        output->data[i] = (uint8_t)(stored < largest ? stored : largest);
    }
    output->written = 1;
    return 0;
}

int32_t vxCopyTensorPatch(Object *tensor, size_t rank, const size_t *start, const size_t *end,
                          const size_t *strides, void *memory, int32_t usage, int32_t memoryType)
{
    REQUIRE(tensor->kind == kTensor && rank == 4 && memoryType == kHostMemory);
    size_t bytes = 1;
    for (size_t i = 0; i < rank; i++) {
        REQUIRE(start[i] == 0 && end[i] == tensor->spec.sizes[i] && strides[i] == bytes);
        bytes *= end[i];
    }
    REQUIRE(usage == kWriteOnly || (usage == kReadOnly && tensor->written));
    if (usage == kWriteOnly)
        memcpy(tensor->data, memory, bytes);
    else
        memcpy(memory, tensor->data, bytes);
    tensor->written = usage == kWriteOnly;
    return 0;
}

int32_t vxReleaseTensor(Object **tensor)
{
    return drop(tensor, kTensor);
}

int32_t vxReleaseNode(Object **node)
{
    REQUIRE((*node)->kind == kNode);
    (*node)->links[0]->links[0] = NULL;
    return drop(node, kNode);
}

int32_t vxReleaseKernel(Object **kernel)
{
    return drop(kernel, kKernel);
}

int32_t vxReleaseGraph(Object **graph)
{
    REQUIRE(!(*graph)->links[0]);
    return drop(graph, kGraph);
}
