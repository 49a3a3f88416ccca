/* What TVM's compiler would write for the conformance model: functions with its packed ABI. */

#include <stddef.h>
#include <stdint.h>

/* DLPack's tensor. */
typedef struct {
    void *data;
    int32_t deviceType;
    int32_t deviceId;
    int32_t rank;
    uint8_t typeCode;
    uint8_t bits;
    uint16_t lanes;
    int64_t *shape;
    int64_t *strides;
    uint64_t byteOffset;
} Tensor;

/* The runtime fills this in. */
void (*setLastError)(const char *) __asm__("__TVMAPISetLastError") = NULL;

#ifdef WITH_TIDL_MODULE
/* A blob of 20 bytes with one module, of a kind that only TI's runtime can load. */
const struct {
    uint64_t bytes, modules, length;
    char kind[4];
} blob __asm__("__tvm_dev_mblob") = {20, 1, 4, {'t', 'i', 'd', 'l'}};
#endif

/* Takes the picture (NCHW), the weights and the biases, and gives the result. */
int convolve(Tensor **args, const int *codes, int count)
{
    (void)codes;
    if (count != 4 || args[0]->rank != 4 || args[0]->bits != 32 || args[0]->shape[1] != 3) {
        setLastError("convolve wants 3 planes of floats");
        return -1;
    }
    const float *picture = args[0]->data;
    const float *weights = args[1]->data;
    const float *biases = args[2]->data;
    float *result = args[3]->data;
    const int64_t pixels = args[0]->shape[2] * args[0]->shape[3];
    for (int64_t channel = 0; channel < args[3]->shape[1]; channel++) {
        for (int64_t i = 0; i < pixels; i++) {
            float sum = biases[channel];
            for (int64_t plane = 0; plane < 3; plane++)
                sum += weights[channel * 3 + plane] * picture[plane * pixels + i];
            result[channel * pixels + i] = sum > 0 ? sum : 0;
        }
    }
    return 0;
}

/* The same, under the names that TI's compilers give to a subgraph. */
int tidl_0(Tensor **args, const int *codes, int count)
{
    return convolve(args, codes, count);
}

int tvmgen_default_tidl_main_0(Tensor **args, const int *codes, int count)
{
    return convolve(args, codes, count);
}
