//! The rows for PyTorch: ATen, c10 and the stable ABI, for CUDA and ROCm. `Tensor` stands for `TensorBase` too.

use super::Arg::*;
use super::{Effect as E, Row, row};
use TensorOp as T;

/// What a call does with a tensor, which is its object or else its first argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TensorOp {
    Length,
    Size,
    Stride,
    Rank,
    Device,
    IsContiguous,
    /// The element type, alone or within options.
    ElementType,
    /// The list of all sizes, or of all strides.
    Sizes,
    Strides,
    Data,
    /// An accessor that holds the data's address, the sizes and the strides.
    Accessor,
    /// Makes a dense tensor from sizes and options.
    Make,
    /// As `Make` and `Like`, but nothing is written to its elements.
    MakeBlank,
    BlankLike,
    /// Changes the sizes or the strides of its object.
    Resize,
    /// Makes one of the same shape, and of the same element type unless an argument names another.
    Like,
    Contiguous,
    /// Gives the same elements in another shape.
    Reshape,
    /// Gives a view whose strides are not those of a dense tensor.
    Restride,
    /// As `Restride`, unless the [`Arg::Value`](super::Arg::Value) names the first dimension.
    Slice,
    /// Gives some of the elements, with their type.
    Pick,
    /// A sum or a scan, which makes `Long` of every integer type unless an argument names another.
    Accumulate,
    /// Gives positions, which are `Long`.
    Positions,
}

/// What a call does with the small values that describe tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DescriptionOp {
    /// Gives the element type among its arguments, or else that of its object.
    PassType,
    MakeList,
    ListElement,
    ListLength,
}

/// The numbers of `c10::ScalarType`, each with its name and its C++ type.
pub const ELEMENT_TYPES: [(i64, &str, &str); 10] = [
    (0, "Byte", "unsigned char"),
    (1, "Char", "signed char"),
    (2, "Short", "short"),
    (3, "Int", "int"),
    (LONG_TENSOR, "Long", "long"),
    (5, "Half", "c10::Half"),
    (FLOAT_TENSOR, "Float", "float"),
    (7, "Double", "double"),
    (BOOL_TENSOR, "Bool", "bool"),
    (15, "BFloat16", "c10::BFloat16"),
];
pub const LONG_TENSOR: i64 = 4;
pub const FLOAT_TENSOR: i64 = 6;
pub const BOOL_TENSOR: i64 = 11;

#[rustfmt::skip]
pub(super) const TORCH: &[Row] = &[
    row("Tensor::numel numel", E::Tensor(T::Length), &[]),
    row("Tensor::size", E::Tensor(T::Size), &[Value]),
    row("Tensor::stride", E::Tensor(T::Stride), &[Value]),
    row("Tensor::dim Tensor::ndimension", E::Tensor(T::Rank), &[]),
    row("Tensor::get_device Tensor::get_device_index", E::Tensor(T::Device), &[]),
    row("Tensor::is_contiguous", E::Tensor(T::IsContiguous), &[]),
    row("Tensor::scalar_type Tensor::dtype Tensor::options Tensor::type", E::Tensor(T::ElementType), &[]),
    row("Tensor::sizes", E::Tensor(T::Sizes), &[]),
    row("Tensor::strides", E::Tensor(T::Strides), &[]),
    row("Tensor::data_ptr Tensor::const_data_ptr Tensor::mutable_data_ptr Tensor::data", E::Tensor(T::Data), &[]),
    row("Tensor::packed_accessor* Tensor::generic_packed_accessor", E::Tensor(T::Accessor), &[]),
    row("empty Tensor::new_empty", E::Tensor(T::MakeBlank), &[]),
    row("empty_like", E::Tensor(T::BlankLike), &[]),
    row("Tensor::resize_ Tensor::resize_as_ Tensor::t_ Tensor::transpose_ Tensor::squeeze_ Tensor::unsqueeze_ Tensor::set_ Tensor::as_strided_",
        E::Tensor(T::Resize), &[]),
    row("Tensor::cpu Tensor::item*", E::ReadBack, &[]),
    row("zeros ones full rand randn Tensor::new_zeros Tensor::new_ones Tensor::new_full",
        E::Tensor(T::Make), &[]),
    row("zeros_like ones_like full_like Tensor::clone Tensor::detach Tensor::to Tensor::toType Tensor::cuda",
        E::Tensor(T::Like), &[]),
    row("Tensor::contiguous", E::Tensor(T::Contiguous), &[]),
    row("Tensor::view Tensor::reshape Tensor::flatten Tensor::squeeze Tensor::unsqueeze", E::Tensor(T::Reshape), &[]),
    row("Tensor::t Tensor::mT Tensor::transpose Tensor::permute Tensor::expand Tensor::expand_as Tensor::diagonal
         transpose permute", E::Tensor(T::Restride), &[]),
    row("Tensor::slice Tensor::narrow Tensor::select", E::Tensor(T::Slice), &[Value]),
    row("Tensor::index Tensor::index_select Tensor::masked_select Tensor::gather Tensor::flip Tensor::roll Tensor::repeat",
        E::Tensor(T::Pick), &[]),
    row("Tensor::cumsum Tensor::cumprod Tensor::sum Tensor::prod cumsum cumprod sum prod", E::Tensor(T::Accumulate), &[]),
    row("Tensor::argsort Tensor::argmax Tensor::argmin Tensor::nonzero argsort argmax argmin nonzero",
        E::Tensor(T::Positions), &[]),

    row("TensorOptions::TensorOptions TensorOptions::dtype TensorOptions::device TensorOptions::layout
         TensorOptions::requires_grad TensorOptions::pinned_memory TensorOptions::memory_format dtype device
         scalar_type typeMetaToScalarType TypeMeta::toScalarType DeprecatedTypeProperties::scalarType",
        E::Describe(DescriptionOp::PassType), &[]),
    row("ArrayRef::ArrayRef", E::Describe(DescriptionOp::MakeList), &[]),
    row("ArrayRef::operator[] ArrayRef::at", E::Describe(DescriptionOp::ListElement), &[Value]),
    row("ArrayRef::size", E::Describe(DescriptionOp::ListLength), &[]),
    row("TensorAccessor*::* GenericPackedTensorAccessor*::*", E::Inline, &[]),
    row("ceil_div round_up round_down ATenCeilDiv", E::Inline, &[]),

    row("DeviceGuard::* OptionalDeviceGuard::* CUDAGuard::* OptionalCUDAGuard::* CUDAStreamGuard::*
         OptionalCUDAStreamGuard::* HIPGuard*::* OptionalHIPGuard*::* HIPStreamGuard*::* OptionalHIPStreamGuard*::*",
        E::GuardDevice, &[]),
    row("set_device SetDevice MaybeSetDevice ExchangeDevice MaybeExchangeDevice", E::SetDevice, &[Device]),
    row("current_device", E::GetDevice, &[]),
    row("getDeviceProperties", E::QueryDevice, &[Device]),
    row("getCurrentDeviceProperties", E::QueryDevice, &[]),
    row("getCurrentCUDAStream getCurrentHIPStream*", E::CurrentStream, &[Device]),
    row("device_synchronize synchronize CUDAStream::synchronize HIPStream*::synchronize", E::Synchronize, &[]),
    row("torchCheckFail torchInternalAssertFail", E::Exit, &[]),
];
