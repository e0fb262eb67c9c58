//! What a kernel must know of a tensor, in one call. tch takes a call and an allocation for each fact.

use std::ffi::c_void;

use tch::{Device, Kind, Tensor};

use crate::shim;

/// `native/shim.cpp` declares it too.
#[repr(C)]
pub struct Layout {
    pub start: *mut c_void,
    pub count: usize,
    pub dimensions: usize,
    /// Of the first two dimensions.
    pub sizes: [usize; 2],
    pub strides: [usize; 2],
    /// The GPU's number, or −1 on the CPU.
    gpu: i32,
    /// As `c10::ScalarType` numbers it.
    scalar_type: i32,
    pub is_contiguous: bool,
}

impl Layout {
    pub fn of(tensor: &Tensor) -> Layout {
        let mut layout = std::mem::MaybeUninit::<Layout>::zeroed();
        // SAFETY: the tensor lives to the end of this function, and zeros are a valid layout.
        unsafe {
            shim::check(shim::srex_layout(shim::raw(tensor), layout.as_mut_ptr().cast()));
            layout.assume_init()
        }
    }

    /// Whether it is of this kind, and on this device.
    pub fn is(&self, kind: Kind, device: Device) -> bool {
        let scalar_type = match kind {
            Kind::Uint8 => 0,
            Kind::Int64 => 4,
            Kind::Float => 6,
            Kind::BFloat16 => 15,
            _ => panic!("no kernel takes {kind:?}"),
        };
        self.scalar_type == scalar_type && device == usize::try_from(self.gpu).map_or(Device::Cpu, Device::Cuda)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_says_what_tch_does() {
        let kinds = [Kind::Uint8, Kind::Int64, Kind::Float, Kind::BFloat16];
        for kind in kinds {
            let tensor = Tensor::zeros([5, 7], (kind, Device::Cpu)).narrow(0, 2, 3).tr();
            let it = Layout::of(&tensor);
            assert_eq!((it.start, it.count, it.dimensions, it.is_contiguous), (tensor.data_ptr(), 21, 2, false));
            assert_eq!((it.sizes, it.strides), ([7, 3], [1, 7]));
            assert_eq!(kinds.map(|other| it.is(other, Device::Cpu)), kinds.map(|other| other == kind));
            assert!(!it.is(kind, Device::Cuda(0)));
        }
    }
}
