// The fused kernels. NVRTC compiles this file for the GPU, and host.cpp includes it for the CPU. src/fused.rs
// documents each kernel beside its plain twin, as do src/losses.rs and src/optimiser.rs.
//
// The includer defines BF16 as 1 or 0, for the dtype of activations, and FRAME_SIDE and FRAME_STACK. Every kernel is
// right for any block whose size is a power of two up to THREADS. Sums are taken in a fixed order, with no atomics.

#ifdef __CUDACC_RTC__
#define KERNEL extern "C" __global__ __launch_bounds__(256) void
#define INLINE __device__ __forceinline__
#define AS_VECTOR _Pragma("unroll")
#endif

typedef unsigned long long Offset;
constexpr unsigned THREADS = 256;
constexpr unsigned SIDE = FRAME_SIDE, PIXELS = SIDE * SIDE, STACK = FRAME_STACK;
// The transposed convolutions are WIDTH × WIDTH with stride 2.
constexpr unsigned WIDTH = 6, TAPS = WIDTH * WIDTH;

struct Bf16 {
    unsigned short bits;
};

#if BF16
typedef Bf16 Activation;
#else
typedef float Activation;
#endif

INLINE float get(float x) { return x; }
INLINE float get(Bf16 x) { return __uint_as_float((unsigned)x.bits << 16); }
INLINE void put(float& to, float x) { to = x; }
INLINE void put(Bf16& to, float x) {
    const unsigned bits = __float_as_uint(x);
    const unsigned nearest_even = (bits + 0x7fffu + ((bits >> 16) & 1u)) >> 16;
    to.bits = (unsigned short)(x != x ? 0x7fc0u : nearest_even);
}

// N values that move in 16-byte accesses where they can.
template <class T, unsigned N = 8>
struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Pack {
    T at[N];
};

#define FOR_EACH_OF_PACK(k) AS_VECTOR for (unsigned k = 0; k < 8; k++)

// The items that fall to this thread: each block takes one stretch of the `count`.
struct Share {
    unsigned first, end, step;
};

INLINE Share share_of(unsigned count, unsigned block, unsigned blocks) {
    const unsigned span = (count + blocks - 1) / blocks, start = block * span;
    return Share{start + threadIdx.x, start + span < count ? start + span : count, blockDim.x};
}

#define FOR_EACH(i, count) \
    for (Share i##_share = share_of(count, blockIdx.x, gridDim.x); i##_share.first < i##_share.end; \
         i##_share.first += i##_share.step) \
        if (const unsigned i = i##_share.first; true)

// Replaces each value by its sum over the block's threads that are congruent modulo `apart`, a power of two.
template <unsigned N>
INLINE void block_sums(float (&values)[N], unsigned apart = 1) {
    __shared__ float partial[N][THREADS];
    const unsigned me = threadIdx.x;
    __syncthreads();
    for (unsigned k = 0; k < N; k++) partial[k][me] = values[k];
    for (unsigned half = blockDim.x / 2; half >= apart; half /= 2) {
        __syncthreads();
        if (me < half) {
            for (unsigned k = 0; k < N; k++) partial[k][me] += partial[k][me + half];
        }
    }
    __syncthreads();
    for (unsigned k = 0; k < N; k++) values[k] = partial[k][me % apart];
}

INLINE const unsigned char* frame_at(const unsigned char* frames, unsigned frame_count, long long row) {
    return frames + ((Offset)row < frame_count ? (Offset)row : frame_count - 1) * PIXELS;
}

template <unsigned BLOCK>
INLINE void gather_blocks(const unsigned char* frames, unsigned frame_count, const long long* rows, unsigned row_stride,
                          unsigned first, Pack<Activation>* out, unsigned packs) {
    constexpr unsigned CELLS = SIDE / BLOCK, AREA = BLOCK * BLOCK, PACKS = STACK * AREA / 8;
    FOR_EACH(i, packs) {
        const unsigned cell = i / PACKS, x = cell % CELLS, y = cell / CELLS % CELLS, sample = cell / (CELLS * CELLS);
        Pack<Activation> pack;
#pragma unroll
        for (unsigned four = 0; four < 8; four += 4) {
            const unsigned channel = i % PACKS * 8 + four;
            const unsigned char* corner = frame_at(frames, frame_count, rows[sample * row_stride + first + channel / AREA]) +
                                          (y * BLOCK + channel % AREA / BLOCK) * SIDE + x * BLOCK;
#pragma unroll
            for (unsigned k = 0; k < 4; k++) put(pack.at[four + k], corner[k / BLOCK * SIDE + k % BLOCK] * (1.0f / 255));
        }
        out[i] = pack;
    }
}

KERNEL gather(const unsigned char* frames, unsigned frame_count, const long long* rows, unsigned row_stride,
              unsigned first, unsigned block, Pack<Activation>* out, unsigned packs) {
    if (block == 2) {
        gather_blocks<2>(frames, frame_count, rows, row_stride, first, out, packs);
    } else {
        gather_blocks<4>(frames, frame_count, rows, row_stride, first, out, packs);
    }
}

// An item is one row of one halved frame.
template <unsigned FRAMES, unsigned BLOCK>
INLINE void gather_halved_blocks(const unsigned char* frames, unsigned frame_count, const long long* rows, unsigned row_stride,
                                 unsigned first, const float* mean, float scale, Activation* out, unsigned items) {
    constexpr unsigned HALF = SIDE / 2, CELLS = HALF / BLOCK, CHANNELS = FRAMES * BLOCK * BLOCK;
    FOR_EACH(i, items) {
        const unsigned y = i % HALF, frame = i / HALF % FRAMES, sample = i / (HALF * FRAMES);
        const unsigned char* top = frame_at(frames, frame_count, rows[sample * row_stride + first + frame]) + 2 * y * SIDE;
        float values[HALF];
#pragma unroll
        for (unsigned x = 0; x < HALF; x++) {
            const int sum = top[2 * x] + top[2 * x + 1] + top[SIDE + 2 * x] + top[SIDE + 2 * x + 1];
            values[x] = (sum * 0.25f - mean[y * HALF + x]) * scale;
        }
        Activation* cells = out + ((Offset)sample * CELLS + y / BLOCK) * CELLS * CHANNELS + (frame * BLOCK + y % BLOCK) * BLOCK;
#pragma unroll
        for (unsigned cell = 0; cell < CELLS; cell++) {
#pragma unroll
            for (unsigned k = 0; k < BLOCK; k++) put(cells[cell * CHANNELS + k], values[cell * BLOCK + k]);
        }
    }
}

KERNEL gather_halved(const unsigned char* frames, unsigned frame_count, const long long* rows, unsigned row_stride,
                     unsigned first, unsigned count, const float* mean, float scale, Activation* out, unsigned items) {
    if (count == 1) {
        gather_halved_blocks<1, 1>(frames, frame_count, rows, row_stride, first, mean, scale, out, items);
    } else {
        gather_halved_blocks<2, 3>(frames, frame_count, rows, row_stride, first, mean, scale, out, items);
    }
}

KERNEL activate(Pack<Activation>* y, const Pack<float>* bias, unsigned packs, unsigned row_packs, float slope) {
    FOR_EACH(i, packs) {
        Pack<Activation> pack = y[i];
        const Pack<float> offset = bias[i % row_packs];
        FOR_EACH_OF_PACK(k) {
            const float sum = get(pack.at[k]) + offset.at[k];
            put(pack.at[k], sum * (sum > 0 ? 1.0f : slope));
        }
        y[i] = pack;
    }
}

// A block covers `across` packs of each of `group` rows, and writes its column sums to its group's row of `sums`.
KERNEL activate_backward(Pack<Activation>* dy, const Pack<Activation>* y, Pack<float>* sums, unsigned rows, unsigned row_packs,
                         unsigned across, unsigned group, float slope) {
    const unsigned tiles = (row_packs + across - 1) / across, part = blockIdx.x / tiles;
    const unsigned column = blockIdx.x % tiles * across + threadIdx.x % across, down = blockDim.x / across;
    const unsigned end = (part + 1) * group < rows ? (part + 1) * group : rows;
    Pack<float> total = {};
    for (unsigned row = part * group + threadIdx.x / across; row < end && column < row_packs; row += down) {
        const Offset i = (Offset)row * row_packs + column;
        Pack<Activation> gradient = dy[i];
        if (slope != 1) {
            const Pack<Activation> output = y[i];
            FOR_EACH_OF_PACK(k) put(gradient.at[k], get(gradient.at[k]) * (get(output.at[k]) > 0 ? 1.0f : slope));
            dy[i] = gradient;
        }
        FOR_EACH_OF_PACK(k) total.at[k] += get(gradient.at[k]);
    }
    block_sums(total.at, across);
    if (threadIdx.x < across && column < row_packs) sums[part * row_packs + column] = total;
}

constexpr float SMALLEST_SUM = 1e-12f;

INLINE float power_of(float x, unsigned power) { return power == 2 ? x * x : fabsf(x); }

INLINE float inverse_norm(float sum, unsigned power) {
    const float floored = sum < SMALLEST_SUM ? SMALLEST_SUM : sum;
    return 1 / (power == 2 ? sqrtf(floored) : floored);
}

// A block for each row.
KERNEL normalise(const Activation* f, float* phi, unsigned columns, unsigned power) {
    const Offset row = (Offset)blockIdx.x * columns;
    float sum[1] = {};
    for (unsigned k = threadIdx.x; k < columns; k += blockDim.x) sum[0] += power_of(get(f[row + k]), power);
    block_sums(sum);
    const float scale = inverse_norm(sum[0], power);
    for (unsigned k = threadIdx.x; k < columns; k += blockDim.x) phi[row + k] = get(f[row + k]) * scale;
}

// A block for each row.
KERNEL normalise_backward(const Activation* f, const float* dphi, Activation* df, unsigned columns, unsigned power) {
    const Offset row = (Offset)blockIdx.x * columns;
    float sums[2] = {};
    for (unsigned k = threadIdx.x; k < columns; k += blockDim.x) {
        sums[0] += power_of(get(f[row + k]), power);
        sums[1] += get(f[row + k]) * dphi[row + k];
    }
    block_sums(sums);
    const float scale = inverse_norm(sums[0], power), along = sums[0] < SMALLEST_SUM ? 0 : sums[1] * scale;
    for (unsigned k = threadIdx.x; k < columns; k += blockDim.x) {
        const float x = get(f[row + k]), direction = power == 2 ? x * scale : (float)((x > 0) - (x < 0));
        put(df[row + k], scale * (dphi[row + k] - direction * along));
    }
}

// The mean of term(pack, place in it) over a row of packs, which the block's threads share.
template <class Term>
INLINE float row_mean(unsigned packs, Term term) {
    float sums[8] = {};
    for (unsigned i = threadIdx.x; i < packs; i += blockDim.x) {
        FOR_EACH_OF_PACK(k) sums[k] += term(i, k);
    }
    float sum[1] = {((sums[0] + sums[4]) + (sums[1] + sums[5])) + ((sums[2] + sums[6]) + (sums[3] + sums[7]))};
    block_sums(sum);
    return sum[0] / (8 * packs);
}

// A row less its mean, over its standard deviation.
struct Standardised {
    const Pack<Activation>* x;
    float mean, inverse_deviation;

    INLINE float operator()(unsigned i, unsigned k) const { return (get(x[i].at[k]) - mean) * inverse_deviation; }
};

INLINE Standardised standardise(const Pack<Activation>* x, unsigned packs, float epsilon) {
    const Standardised centred{x, row_mean(packs, [=](unsigned i, unsigned k) { return get(x[i].at[k]); }), 1};
    const float variance = row_mean(packs, [=](unsigned i, unsigned k) { return centred(i, k) * centred(i, k); });
    return Standardised{x, centred.mean, 1 / sqrtf(variance + epsilon)};
}

// A block for each row.
KERNEL layer_norm(const Pack<Activation>* x, const Pack<float>* weight, const Pack<float>* bias, Pack<Activation>* y,
                  unsigned packs, float epsilon, float slope) {
    const Offset row = (Offset)blockIdx.x * packs;
    const Standardised standardised = standardise(x + row, packs, epsilon);
    for (unsigned i = threadIdx.x; i < packs; i += blockDim.x) {
        Pack<Activation> pack;
        FOR_EACH_OF_PACK(k) {
            const float sum = standardised(i, k) * weight[i].at[k] + bias[i].at[k];
            put(pack.at[k], sum * (sum > 0 ? 1.0f : slope));
        }
        y[row + i] = pack;
    }
}

// A block for each row.
KERNEL layer_norm_backward(const Pack<Activation>* x, const Pack<float>* weight, const Pack<Activation>* dz,
                           Pack<Activation>* dx, Pack<float>* weight_rows, unsigned packs, float epsilon) {
    const Offset row = (Offset)blockIdx.x * packs;
    const Standardised standardised = standardise(x + row, packs, epsilon);
    const auto scaled = [=](unsigned i, unsigned k) { return get(dz[row + i].at[k]) * weight[i].at[k]; };
    const float mean = row_mean(packs, scaled);
    const float along = row_mean(packs, [=](unsigned i, unsigned k) { return scaled(i, k) * standardised(i, k); });
    for (unsigned i = threadIdx.x; i < packs; i += blockDim.x) {
        Pack<Activation> of_x;
        Pack<float> of_weight;
        FOR_EACH_OF_PACK(k) {
            put(of_x.at[k], (scaled(i, k) - mean - standardised(i, k) * along) * standardised.inverse_deviation);
            of_weight.at[k] = standardised(i, k) * get(dz[row + i].at[k]);
        }
        dx[row + i] = of_x, weight_rows[row + i] = of_weight;
    }
}

KERNEL dueling(const float* parts, float* q, unsigned rows, unsigned actions) {
    FOR_EACH(row, rows) {
        const float* advantages = parts + row * (actions + 1) + 1;
        float sum = 0;
        for (unsigned k = 0; k < actions; k++) sum += advantages[k];
        const float base = advantages[-1] - sum / actions;
        for (unsigned k = 0; k < actions; k++) q[row * actions + k] = base + advantages[k];
    }
}

KERNEL dueling_backward(const float* dq, float* dparts, unsigned rows, unsigned actions) {
    FOR_EACH(row, rows) {
        float sum = 0;
        for (unsigned k = 0; k < actions; k++) sum += dq[row * actions + k];
        dparts[row * (actions + 1)] = sum;
        for (unsigned k = 0; k < actions; k++) dparts[row * (actions + 1) + 1 + k] = dq[row * actions + k] - sum / actions;
    }
}

// One output pixel of a transposed convolution: the sum of term(input pixel, tap) over the nine that reach it.
template <class Term>
INLINE float reaching(unsigned i, unsigned side, unsigned padding, Term term) {
    const unsigned out_side = 2 * side + WIDTH - 2 - 2 * padding;
    const unsigned x = i % out_side + padding, y = i / out_side % out_side + padding, sample = i / (out_side * out_side);
    float sum = 0;
#pragma unroll
    for (unsigned up = 0; up < WIDTH / 2; up++) {
#pragma unroll
        for (unsigned left = 0; left < WIDTH / 2; left++) {
            const unsigned row = y / 2 - up, column = x / 2 - left;  // Below zero they wrap, and fail the test.
            const unsigned tap = (y % 2 + 2 * up) * WIDTH + x % 2 + 2 * left;
            if (row < side && column < side) sum += term(((Offset)sample * side + row) * side + column, tap);
        }
    }
    return sum;
}

// The pixel of an output map that one tap of one input pixel reaches; 0 in the padding.
INLINE float reached(const float* maps, unsigned pixel, unsigned tap, unsigned side, unsigned padding) {
    const unsigned out_side = 2 * side + WIDTH - 2 - 2 * padding, sample = pixel / (side * side);
    const unsigned x = pixel % side * 2 + tap % WIDTH - padding, y = pixel / side % side * 2 + tap / WIDTH - padding;
    return x < out_side && y < out_side ? maps[((Offset)sample * out_side + y) * out_side + x] : 0;
}

KERNEL fold(const Activation* taps, const float* bias, float* y, unsigned count, unsigned side, unsigned padding) {
    FOR_EACH(i, count) {
        y[i] = *bias + reaching(i, side, padding, [=](Offset pixel, unsigned tap) { return get(taps[pixel * TAPS + tap]); });
    }
}

KERNEL unfold(const float* dy, Pack<Activation, 4>* taps, unsigned packs, unsigned side, unsigned padding) {
    FOR_EACH(i, packs) {
        Pack<Activation, 4> pack;
#pragma unroll
        for (unsigned k = 0; k < 4; k++) put(pack.at[k], reached(dy, i / (TAPS / 4), i % (TAPS / 4) * 4 + k, side, padding));
        taps[i] = pack;
    }
}

KERNEL spread(const float* x, const float* weight, const float* bias, float* y, unsigned count, unsigned side,
              unsigned padding) {
    FOR_EACH(i, count) {
        y[i] = *bias + reaching(i, side, padding, [=](Offset pixel, unsigned tap) { return x[pixel] * weight[tap]; });
    }
}

// Each block writes its part of the weight's gradient to its row of `sums`.
KERNEL spread_backward(const float* dy, const float* x, const float* weight, float* dx, float* sums, unsigned count,
                       unsigned side, unsigned padding) {
    float total[TAPS] = {};
    FOR_EACH(i, count) {
        const float input = x[i];
        float sum = 0;
#pragma unroll
        for (unsigned tap = 0; tap < TAPS; tap++) {
            const float gradient = reached(dy, i, tap, side, padding);
            sum += gradient * weight[tap];
            total[tap] += gradient * input;
        }
        dx[i] = sum;
    }
    block_sums(total);
    if (threadIdx.x == 0) {
#pragma unroll
        for (unsigned tap = 0; tap < TAPS; tap++) sums[blockIdx.x * TAPS + tap] = total[tap];
    }
}

// A block for each sample.
KERNEL pixel_error(const float* prediction, const unsigned char* frames, unsigned frame_count, const long long* rows,
                   unsigned row_stride, unsigned column, float weight, float* gradient, float* losses) {
    const unsigned char* frame = frame_at(frames, frame_count, rows[blockIdx.x * row_stride + column]);
    const Offset start = (Offset)blockIdx.x * PIXELS;
    float sum[1] = {};
    for (unsigned k = threadIdx.x; k < PIXELS; k += blockDim.x) {
        const float error = prediction[start + k] - frame[k];
        gradient[start + k] = error * (2 * weight);
        sum[0] += error * error;
    }
    block_sums(sum);
    if (threadIdx.x == 0) losses[blockIdx.x] = sum[0] * weight;
}

// One block for the whole batch. `results` gets the loss, and the mean of q(s, a).
KERNEL td_loss(const float* q, const float* action, const float* q_next, const float* reward, const float* discount,
               const float* mc_return, const float* mc_discount, const float* importance, float* gradient, float* errors,
               float* results, unsigned batch, unsigned actions, unsigned next_actions, float tau, float weight,
               unsigned huber) {
    float sums[2] = {};
    for (unsigned row = threadIdx.x; row < batch; row += blockDim.x) {
        float best = q_next[row * next_actions], taken = 0;
        for (unsigned k = 1; k < next_actions; k++) {
            const float value = q_next[row * next_actions + k];
            best = value > best || value != value ? value : best;
        }
        for (unsigned k = 0; k < actions; k++) taken += q[row * actions + k] * action[row * actions + k];
        const float bootstrapped = reward[row] + discount[row] * best;
        const float error = taken - (bootstrapped + tau * (mc_return[row] + mc_discount[row] * best - bootstrapped));
        errors[row] = error;
        const float clamped = error > 1 ? 1 : error < -1 ? -1 : error;
        const float slope = (huber ? clamped : 2 * error) * (weight / batch) * importance[row];
        for (unsigned k = 0; k < actions; k++) gradient[row * actions + k] = action[row * actions + k] * slope;
        sums[0] += importance[row] * (huber ? clamped * (error - 0.5f * clamped) : error * error);
        sums[1] += taken;
    }
    block_sums(sums);
    if (threadIdx.x == 0) {
        results[0] = sums[0] * (weight / batch);
        results[1] = sums[1] / batch;
    }
}

// A block for each row.
KERNEL sr_loss(const Activation* psi, const float* phi, const Activation* psi_next, const float* discount,
               Activation* gradient, float* losses, unsigned columns, float weight) {
    const Offset row = (Offset)blockIdx.x * columns;
    float sum[1] = {};
    for (unsigned k = threadIdx.x; k < columns; k += blockDim.x) {
        const float error = get(psi[row + k]) - (phi[row + k] + discount[blockIdx.x] * get(psi_next[row + k]));
        put(gradient[row + k], error * (2 * weight));
        sum[0] += error * error;
    }
    block_sums(sum);
    if (threadIdx.x == 0) losses[blockIdx.x] = sum[0] * weight;
}

// A weight tensor with its gradient and the optimiser's averages, and the blocks of the grid that step it. With a
// `copy` its gradient is in the dtype of activations, and without one in float32.
struct Parameter {
    const void* gradient;
    float *weight, *mean, *square;
    Activation* copy;
    Offset count, first_block, blocks;
};

constexpr unsigned MOST_PARAMETERS = 32;

struct Parameters {
    Parameter at[MOST_PARAMETERS];
};

// `fresh` is 1 − decay.
struct RmsPropRule {
    float rate, fresh, epsilon;

    INLINE void operator()(float g, float& weight, float& mean, float& square) const {
        square += fresh * (g * g - square);
        mean += fresh * (g - mean);
        const float variance = square - mean * mean;
        weight -= rate * g / sqrtf((variance < 0 ? 0 : variance) + epsilon);
    }
};

// `rate` and `square_scale` include the corrections for averages that start at zero.
struct AdamRule {
    float rate, fresh_mean, fresh_square, square_scale, epsilon;

    INLINE void operator()(float g, float& weight, float& mean, float& square) const {
        square += fresh_square * (g * g - square);
        mean += fresh_mean * (g - mean);
        weight -= rate * mean / (sqrtf(square * square_scale) + epsilon);
    }
};

template <class Gradient, unsigned N, class Rule>
INLINE void step_packs(const Parameter& tensor, float scale, Rule rule) {
    const Share share = share_of(tensor.count / N, blockIdx.x - tensor.first_block, tensor.blocks);
    for (unsigned i = share.first; i < share.end; i += share.step) {
        const Pack<Gradient, N> gradient = ((const Pack<Gradient, N>*)tensor.gradient)[i];
        Pack<float, N> weight = ((Pack<float, N>*)tensor.weight)[i];
        Pack<float, N> mean = ((Pack<float, N>*)tensor.mean)[i], square = ((Pack<float, N>*)tensor.square)[i];
#pragma unroll
        for (unsigned k = 0; k < N; k++) rule(get(gradient.at[k]) * scale, weight.at[k], mean.at[k], square.at[k]);
        ((Pack<float, N>*)tensor.weight)[i] = weight;
        ((Pack<float, N>*)tensor.mean)[i] = mean;
        ((Pack<float, N>*)tensor.square)[i] = square;
        if (tensor.copy) {
            Pack<Activation, N> copy;
#pragma unroll
            for (unsigned k = 0; k < N; k++) put(copy.at[k], weight.at[k]);
            ((Pack<Activation, N>*)tensor.copy)[i] = copy;
        }
    }
}

// Steps this block's stretch of one of the parameters. Gradients are multiplied by `*scale`, unless that is null.
template <class Rule>
INLINE void step_parameters(const Parameters& all, const float* scale, Rule rule) {
    unsigned index = 0;
    while (blockIdx.x >= all.at[index].first_block + all.at[index].blocks) index++;
    const Parameter tensor = all.at[index];
    const float factor = scale ? *scale : 1.0f;
#ifndef __CUDACC_RTC__
    if (blockDim.x == 1 && !tensor.copy) {
        // A plain loop, which the compiler vectorises. Copies of packs would pass through the stack.
        const Share share = share_of(tensor.count, blockIdx.x - tensor.first_block, tensor.blocks);
        const float* const gradient = (const float*)tensor.gradient;
#pragma GCC ivdep
        for (Offset i = share.first; i < share.end; i++) rule(gradient[i] * factor, tensor.weight[i], tensor.mean[i], tensor.square[i]);
        return;
    }
#endif
    if (tensor.count % 8 == 0 && tensor.copy) {
        step_packs<Activation, 8>(tensor, factor, rule);
    } else if (tensor.count % 8 == 0) {
        step_packs<float, 8>(tensor, factor, rule);
    } else if (tensor.copy) {
        step_packs<Activation, 1>(tensor, factor, rule);
    } else {
        step_packs<float, 1>(tensor, factor, rule);
    }
}

KERNEL rmsprop(Parameters all, const float* scale, float rate, float fresh, float epsilon) {
    step_parameters(all, scale, RmsPropRule{rate, fresh, epsilon});
}

// `*steps` counts this step too.
KERNEL adam(Parameters all, const float* scale, const float* steps, float rate, float steady_steps, float fresh_mean,
            float fresh_square, float epsilon) {
    if (*steps > steady_steps) rate *= steady_steps / *steps;
    const float mean_weight = -expm1f(*steps * log1pf(-fresh_mean)), square_weight = -expm1f(*steps * log1pf(-fresh_square));
    step_parameters(all, scale, AdamRule{rate / mean_weight, fresh_mean, fresh_square, 1 / square_weight, epsilon});
}
