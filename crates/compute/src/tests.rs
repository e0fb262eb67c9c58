//! Each fused kernel against its plain twin. The tests named `gpu_…` need a GPU; `scripts/gpu-check` runs them.

use tch::{Kind, Tensor};

use crate::*;

pub fn compute(device: &Device, compute_dtype: Kind, kernels: Kernels, threads: usize) -> Compute {
    Compute::new(device, Options { compute_dtype, kernels, graph: true, deterministic: true, threads }).unwrap()
}

fn gpu() -> Device {
    DeviceChoice::Cuda(0).find().unwrap()
}

/// Values in (−1, 1) with no pattern that lines up with a shape.
pub fn noise(compute: &Compute, shape: &[i64], kind: Kind, seed: f64) -> Tensor {
    let index = Tensor::arange(shape.iter().product::<i64>(), (Kind::Double, tch::Device::Cpu));
    ((index + seed).square() * 0.7548).sin().view(shape).to_kind(kind).to_device(compute.device())
}

/// The outputs of every operation that has a kernel, on shapes that leave blocks partly empty.
fn outputs(c: &Compute) -> Vec<(String, Tensor)> {
    let (compute_dtype, master_dtype, mut all) = (c.compute_dtype(), c.master_dtype(), Vec::new());
    let mut add = |name: &str, tensor: Tensor| all.push((format!("{name} {:?}", tensor.size()), tensor));
    let total = |rows: Tensor| rows.sum_dim_intlist(0, false, None);
    let rows = Tensor::from_slice(&[6i64, 6, 0, 3, 1, 2, 5, 4, 0, 6]).view([2, 5]).to_device(c.device());
    let frames =
        FrameBatch::new((noise(c, &[7, 84, 84], master_dtype, 1.0) * 127.9 + 128.0).to_kind(Kind::Uint8), rows);
    for (first, block) in [(0, 2), (1, 4)] {
        add("gather", c.gather(&frames, FrameWindow { first, count: 4, halved: false, block }));
    }
    for (count, block) in [(1, 1), (2, 3)] {
        let (window, mean) =
            (FrameWindow { first: 3, count, halved: true, block }, noise(c, &[42, 42], master_dtype, 17.0));
        add("gather_halved", c.gather_halved(&frames, window, &(mean * 99.0), 0.125));
    }
    for columns in [8, 2200] {
        let [x, dz] = [18.0, 19.0].map(|seed| noise(c, &[3, columns], compute_dtype, seed) + 0.5);
        let [weight, bias] = [20.0, 21.0].map(|seed| noise(c, &[columns], master_dtype, seed));
        let (dx, weight_rows) = c.layer_norm_backward(&x, &weight, &dz);
        add("layer_norm", c.layer_norm(&x, &weight, &bias, 0.25));
        add("layer_norm_backward", dx);
        add("layer_norm_backward's rows", weight_rows);
    }
    add("dueling", c.dueling(&noise(c, &[300, 19], master_dtype, 22.0)));
    add("dueling_backward", c.dueling_backward(&noise(c, &[300, 18], master_dtype, 23.0)));
    for (shape, slope) in [(&[3, 19, 19, 24][..], 0.0), (&[5, 200], 0.01), (&[2, 21, 21, 64], 1.0), (&[3, 8], 0.0)] {
        let y = c.activate(
            noise(c, shape, compute_dtype, 2.0),
            &noise(c, &shape[shape.len() - 1..], master_dtype, 3.0),
            slope,
        );
        let (dx, sums) = c.activate_backward(noise(c, shape, compute_dtype, 4.0), &y, slope);
        add("activate", y);
        add("activate_backward", dx);
        add("activate_backward's sums", total(sums));
    }
    for power in [Power::One, Power::Two] {
        for size in [1.0, 0.0, 1e-15] {
            let f = noise(c, &[3, 600], compute_dtype, 5.0).relu() * size;
            add("normalise", c.normalise(&f, power));
            add("normalise_backward", c.normalise_backward(&f, &noise(c, &[3, 600], master_dtype, 6.0), power));
        }
    }
    for (side, padding) in [(20, 2), (40, 0)] {
        let (bias, weight) = (noise(c, &[1], master_dtype, 7.0), noise(c, &[1, 6, 6, 1], master_dtype, 8.0));
        let y = c.fold(&noise(c, &[3, side, side, 36], compute_dtype, 9.0), &bias, padding);
        let (x, dy) = (noise(c, &[3, side, side, 1], master_dtype, 10.0), noise(c, &y.size(), master_dtype, 11.0));
        let (dx, sums) = c.spread_backward(&dy, &x, &weight, padding);
        add("fold", y);
        add("unfold", c.unfold(&dy, side, padding));
        add("spread", c.spread(&x, &weight, &bias, padding));
        add("spread_backward", dx);
        add("spread_backward's sums", total(sums));
    }
    let (scaled, squares) = c.pixel_error(&(noise(c, &[2, 84, 84, 1], master_dtype, 12.0) * 200.0), &frames, 4, 0.25);
    add("pixel_error", scaled);
    add("pixel_error's squares", squares);
    let (steps, scale) =
        (Tensor::full([1], 3.0, (master_dtype, c.device())), Tensor::full([1], 0.5, (master_dtype, c.device())));
    let rmsprop = Rule::RmsProp { rate: 0.1, decay: 0.95, epsilon: 0.01 };
    let adam = Rule::Adam { rate: 0.1, steady_steps: 1.5, betas: [0.9, 0.999], epsilon: 0.01, steps: &steps };
    for (rule, scale) in [(rmsprop, None), (adam, Some(&scale))] {
        // More tensors than one launch takes.
        let large = [(70_000, compute_dtype), (70_000, master_dtype), (18, master_dtype), (3001, compute_dtype)];
        let tensors = |(count, kind): (i64, Kind)| {
            let [weight, mean, square] = [13.0, 14.0, 15.0].map(|seed| noise(c, &[count], master_dtype, seed).abs());
            (
                (kind != master_dtype).then(|| weight.to_kind(kind)),
                [weight, mean, square, noise(c, &[count], kind, 16.0)],
            )
        };
        let tensors: Vec<_> =
            large.into_iter().chain((1..=30).map(|count| (count, master_dtype))).map(tensors).collect();
        let parameters = tensors.iter().map(|(copy, [weight, mean, square, gradient])| Parameter {
            gradient,
            weight,
            mean,
            square,
            copy: copy.as_ref(),
        });
        c.apply_gradients(&parameters.collect::<Vec<_>>(), scale, rule);
        for (copy, stepped) in tensors {
            stepped.into_iter().chain(copy).for_each(|tensor| add("apply_gradients", tensor));
        }
    }
    all
}

fn kernels_match_their_twins(device: &Device, kernels: Kernels) {
    for compute_dtype in [Kind::Float, Kind::BFloat16] {
        let twins = outputs(&compute(device, compute_dtype, Kernels::Plain, 1));
        for ((name, fused), (_, twin)) in outputs(&compute(device, compute_dtype, kernels, 2)).into_iter().zip(twins) {
            assert_eq!((fused.size(), fused.kind()), (twin.size(), twin.kind()), "{name}");
            // Results in bf16 may differ by one in their last place.
            let relative = if twin.kind() == Kind::BFloat16 { 1.0 / 128.0 } else { 1e-5 };
            let (fused, twin) = (fused.to_kind(Kind::Double), twin.to_kind(Kind::Double));
            let absolute = 1e-5 * twin.abs().max().double_value(&[]);
            assert!(fused.allclose(&twin, relative, absolute, false), "{name} in {compute_dtype:?}");
        }
    }
}

#[test]
fn kernels_match_their_twins_on_the_cpu() {
    kernels_match_their_twins(&Device::Cpu, Kernels::Fused);
}

#[test]
fn kernels_match_their_twins_with_the_blocks_of_a_gpu() {
    kernels_match_their_twins(&Device::Cpu, Kernels::Emulated);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_kernels_match_their_twins() {
    kernels_match_their_twins(&gpu(), Kernels::Fused);
}

#[test]
fn rmsprop_is_tensorflows() {
    for kernels in [Kernels::Plain, Kernels::Fused] {
        let c = compute(&Device::Cpu, Kind::Float, kernels, 1);
        let [weight, mean, square] = [0f32, 0.0, 1.0].map(|start| Tensor::from_slice(&[start]));
        let step = |g: f32, epsilon| {
            let (gradient, rule) = (&Tensor::from_slice(&[g]), Rule::RmsProp { rate: 2.5e-4, decay: 0.95, epsilon });
            c.apply_gradients(
                &[Parameter { gradient, weight: &weight, mean: &mean, square: &square, copy: None }],
                None,
                rule,
            )
        };
        // v = 0.950005 and m = 0.0005, so the step is 2.5e-6 / √0.96000475. libtorch's would be 2.05e-4.
        step(0.01, 0.01);
        assert!((weight.double_value(&[0]) + 2.5515e-6).abs() < 1e-10);
        // At a constant gradient v − m² rounds to either side of 0.
        (0..2000).for_each(|_| step(0.1, 1e-12));
        assert!(weight.double_value(&[0]).is_finite());
    }
}

#[test]
fn adam_corrects_its_averages_and_lowers_its_rate() {
    for kernels in [Kernels::Plain, Kernels::Fused] {
        let c = compute(&Device::Cpu, Kind::Float, kernels, 1);
        let [weight, mean, square] = [0f32; 3].map(|start| Tensor::from_slice(&[start]));
        // The corrected averages are 2 and 4 after the first gradient, and then −2 and 12 after the second.
        // The second step has 1.5 / 2 of the rate.
        for (steps, g, expected) in [(1f32, 2f32, -2.0 / 3.0), (2.0, -4.0, -2.0 / 3.0 + 1.5 / (12f64.sqrt() + 1.0))] {
            let (steps, gradient) = (&Tensor::from_slice(&[steps]), &Tensor::from_slice(&[g]));
            let parameter = Parameter { gradient, weight: &weight, mean: &mean, square: &square, copy: None };
            c.apply_gradients(
                &[parameter],
                None,
                Rule::Adam { rate: 1.0, steady_steps: 1.5, betas: [0.5; 2], epsilon: 1.0, steps },
            );
            assert!((weight.double_value(&[0]) - expected).abs() < 1e-6, "{kernels:?}: {weight}");
        }
    }
}

#[test]
fn products_are_right_and_have_the_same_bits_on_any_number_of_threads() {
    let products = |threads| {
        let (c, window) = (compute(&Device::Cpu, Kind::Float, Kernels::Fused, threads), Window::new(2, 2));
        let make = |shape: &[i64]| noise(&c, shape, Kind::Float, 1.0);
        let (x, weight, dy) = (make(&[11, 20, 20, 16]), make(&[8, 6, 6, 16]), make(&[11, 10, 10, 8]));
        let (y, dx) = (c.convolve(&x, &weight, window), c.convolve_transposed(&dy, &weight, window));
        let dw = c.weight_gradient(&dy, &x, &weight, window);
        // The three are adjoint: each of these is the same sum.
        let sums = [(&y, &dy), (&dx, &x), (&dw, &weight)].map(|(a, b)| (a * b).sum(Kind::Double).double_value(&[]));
        assert!(sums.iter().all(|sum| (sum / sums[0] - 1.0).abs() < 1e-4), "{sums:?}");
        let (a, b) = (make(&[20, 700]), make(&[700, 600]));
        let (by_columns, by_rows) = (c.matmul(&a, &b), c.matmul(&b.tr(), &a.tr()));
        assert!(
            by_columns.allclose(&a.mm(&b), 1e-4, 1e-3, false) && by_rows.allclose(&by_columns.tr(), 1e-4, 1e-3, false)
        );
        [y, dx, dw, by_columns, by_rows]
    };
    assert_eq!(products(1), products(3));
}

#[test]
fn kernels_compile_and_graph_methods_resolve_without_a_gpu() {
    // libtorch's CUDA part must be loaded before any tensor is made, so this runs in a process of its own.
    let mut test = std::process::Command::new(std::env::current_exe().unwrap());
    let output = test.args(["--ignored", "--exact", "tests::alone_in_a_process"]).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
}

#[test]
#[ignore = "another test runs it"]
fn alone_in_a_process() {
    if !libtorch::folder().join("libtorch_cuda.so").exists() {
        return assert!(compile_kernels(90, true).unwrap_err().to_string().contains("for the CPU only"));
    }
    crate::graph::Methods::find().unwrap();
    for (capability, bf16) in [(90, true), (75, false)] {
        assert!(compile_kernels(capability, bf16).unwrap().starts_with(b"\x7fELF"));
    }
}

/// Counts up through two branches, on inputs that change between the calls.
fn graphs_repeat_their_work(device: &Device) {
    let c = compute(device, Kind::Float, Kernels::Fused, 1);
    let [input, mut total] = [(); 2].map(|()| Tensor::zeros([8], (Kind::Float, c.device())));
    let (bias, mut recording) = (input.ones_like(), CudaGraph::default());
    for call in 1..=6 {
        upload_with(&input, |room| room.fill(call as f32));
        recording.run(&c, || {
            let streams = Streams::new(&c);
            let doubled = streams.fork(&(), |()| &input * 2.0);
            let raised = streams.fork(&(), |()| c.activate(input.copy(), &bias, 0.0));
            total += doubled.wait() + raised.wait();
            streams.join();
        });
        assert_eq!(Download::start(&total).wait(), [(3 * call * (call + 1) / 2 + call) as f32; 8]);
    }
}

#[test]
fn graphs_repeat_their_work_on_the_cpu() {
    graphs_repeat_their_work(&Device::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_recordings_repeat_their_work() {
    graphs_repeat_their_work(&gpu());
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_out_of_memory_is_an_error() {
    let c = compute(&gpu(), Kind::Float, Kernels::Plain, 1);
    let error = guarded(|| c.empty(&[1 << 42], Kind::Uint8)).unwrap_err().to_string();
    assert!(error.starts_with("the GPU is out of memory"), "{error}");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_uploads_in_flight_keep_their_own_values() {
    let c = compute(&gpu(), Kind::Float, Kernels::Plain, 1);
    let input = Tensor::zeros([1000], (Kind::Float, c.device()));
    let round_trip = |value| {
        upload_with(&input, |room| room.fill(value as f32));
        Download::start(&input)
    };
    for (value, download) in (0..50).map(round_trip).collect::<Vec<_>>().into_iter().enumerate() {
        assert_eq!(download.wait(), [value as f32; 1000]);
    }
}
