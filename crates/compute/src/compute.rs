//! A device with its dtypes, kernels and threads.

use anyhow::{Context, Result, ensure};
use tch::{Kind, Tensor};

use crate::driver::Driver;
use crate::launcher::Launcher;
use crate::threads::Threads;
use crate::{Device, compile_kernels, guard, guarded, heap, libtorch, shim};

/// The main stream, and those that branches take in turn.
pub(crate) const STREAMS: usize = 9;

/// What computes the operations that have a fused kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernels {
    /// Their plain twins, made of libtorch's operations.
    Plain,
    Fused,
    /// The kernels on the CPU, with the blocks and threads that a GPU would have. Slow: it is for tests.
    Emulated,
}

/// How to compute.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The dtype of activations: `BFloat16`, `Float`, or with plain kernels `Double`.
    pub compute_dtype: Kind,
    pub kernels: Kernels,
    /// On a GPU, whether repeated work is replayed as a CUDA graph, with its branches on parallel streams.
    pub graph: bool,
    /// On a GPU, whether cuDNN keeps to algorithms that give the same bits every time. The CPU always does.
    pub deterministic: bool,
    /// The CPU threads that may be kept busy.
    pub threads: usize,
}

/// A device, ready to compute. It stays on the thread that made it.
pub struct Compute {
    device: tch::Device,
    compute_dtype: Kind,
    pub(crate) launcher: Option<Launcher>,
    pub(crate) graphs: bool,
    /// Whether a computation's branches run on streams of their own.
    pub(crate) parallel_streams: bool,
    /// Whether cuDNN may time its algorithms on repeated work, and take the fastest.
    pub(crate) times_algorithms: bool,
    threads: Option<Threads>,
}

impl Compute {
    pub fn new(device: &Device, options: Options) -> Result<Compute> {
        let Options { compute_dtype, kernels, graph, deterministic, threads } = options;
        assert!(compute_dtype != Kind::Double || kernels == Kernels::Plain, "float64 has no fused kernels");
        // libtorch's own threads would order its sums by their number. Work is split in `products` instead.
        tch::set_num_threads(1);
        heap::tune();
        let Device::Gpu(gpu) = device else {
            let threads = (threads > 1).then(|| Threads::new(threads)).transpose()?;
            let launcher =
                (kernels != Kernels::Plain).then_some(Launcher::Host { emulated: kernels == Kernels::Emulated });
            return Ok(Compute {
                device: tch::Device::Cpu,
                compute_dtype,
                launcher,
                graphs: false,
                parallel_streams: false,
                times_algorithms: false,
                threads,
            });
        };
        let bf16 = compute_dtype == Kind::BFloat16;
        ensure!(gpu.has_bf16() || !bf16, "{device} has no bf16\nSet learner.precision=float32.");
        let failed = || format!("{device} cannot be used");
        let entered = shim::result(shim::srex_enter_gpu(gpu.index as i32, STREAMS as i32, deterministic));
        entered.map_err(guard::explained).with_context(failed)?;
        let device = tch::Device::Cuda(gpu.index);
        // A first operation binds the GPU's context to this thread, which the driver's calls rely on.
        guarded(|| Tensor::ones([1], (Kind::Float, device)).double_value(&[0])).with_context(failed)?;
        let launcher = match kernels {
            Kernels::Plain => None,
            _ => Some(Launcher::Gpu(Driver::get()?.load_module(&compile_kernels(gpu.capability, bf16)?)?)),
        };
        let parallel_streams = graph && gpu.allows_parallel_streams(libtorch::cublas_version());
        Ok(Compute {
            device,
            compute_dtype,
            launcher,
            graphs: graph,
            parallel_streams,
            times_algorithms: !deterministic,
            threads: None,
        })
    }

    pub fn device(&self) -> tch::Device {
        self.device
    }

    /// The dtype of activations, and of the weights that large products read.
    pub fn compute_dtype(&self) -> Kind {
        self.compute_dtype
    }

    /// The dtype of master weights, values and losses.
    pub fn master_dtype(&self) -> Kind {
        if self.compute_dtype == Kind::Double { Kind::Double } else { Kind::Float }
    }

    pub(crate) fn empty(&self, shape: &[i64], kind: Kind) -> Tensor {
        Tensor::empty(shape, (kind, self.device))
    }

    /// Does `work` on each item, on this device's threads. The results keep the items' order.
    pub(crate) fn map<T: Send, R: Send>(&self, items: Vec<T>, work: impl Fn(T) -> R + Send + Sync) -> Vec<R> {
        match &self.threads {
            Some(threads) if items.len() > 1 => threads.map(items, work),
            _ => items.into_iter().map(work).collect(),
        }
    }
}
