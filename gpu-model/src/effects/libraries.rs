//! The rows for libraries that the host calls: Thrust, cuBLAS, cuRAND, cuFFT and NCCL.
//!
//! A contract names the operands of a call as its header does, and says how far each reaches. `cublasSgemm` reads a matrix
//! `A` of `m` rows and `k` columns, or the reverse if `transa` is set, whose columns lie `lda` elements apart.

use super::Arg::*;
use super::{Effect as E, IteratorOp as I, ReferenceOp, Row, VectorOp as V, Visit, row};

/// What a call does with one of its pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub pointer: &'static str,
    pub reads: bool,
    pub writes: bool,
    pub extent: Extent,
}

/// How far an operand reaches. Each text is the name of a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// In column-major order.
    Matrix {
        rows: &'static str,
        columns: &'static str,
        leading: &'static str,
        transposed: Option<&'static str>,
    },
    Vector {
        count: &'static str,
        step: Option<&'static str>,
    },
    /// Elements of one of NCCL's types.
    Typed {
        count: &'static str,
        ty: &'static str,
    },
    /// As many as the call's `plan` transforms. Of the spectrum of real numbers, only one half is kept.
    Planned {
        is_half: bool,
    },
    /// Random numbers that are made two at a time, unless the `generator` is quasirandom.
    Pairs {
        count: &'static str,
    },
    /// One value, which is on the side that the handle's pointer mode names.
    Scalar,
}

/// What a library's handle remembers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HandleOp {
    Create,
    SetStream,
    SetPointerMode,
    /// Makes a plan of cuFFT, which remembers its sizes.
    Plan,
}

/// The kinds of generator from this `curandRngType_t` on are quasirandom.
pub const FIRST_QUASIRANDOM: i64 = 200;

/// The size of each `ncclDataType_t`, by its number.
pub const NCCL_ELEMENT_BYTES: [i64; 10] = [1, 1, 4, 4, 8, 8, 2, 4, 8, 2];

impl Operand {
    /// The parameters that it names.
    pub fn names(&self) -> Vec<&'static str> {
        let sizes = match self.extent {
            Extent::Matrix { rows, columns, leading, transposed } => {
                vec![Some(rows), Some(columns), Some(leading), transposed]
            }
            Extent::Vector { count, step } => vec![Some(count), step],
            Extent::Typed { count, ty } => vec![Some(count), Some(ty)],
            Extent::Planned { .. } => vec![Some("plan")],
            Extent::Pairs { count } => vec![Some(count), Some("generator")],
            Extent::Scalar => Vec::new(),
        };
        sizes.into_iter().flatten().chain([self.pointer]).collect()
    }
}

const fn reads(pointer: &'static str, extent: Extent) -> Operand {
    Operand { pointer, reads: true, writes: false, extent }
}

/// An output that may also be read, as `C` is where `beta` is not zero, counts as written only.
const fn writes(pointer: &'static str, extent: Extent) -> Operand {
    Operand { pointer, reads: false, writes: true, extent }
}

const fn updates(pointer: &'static str, extent: Extent) -> Operand {
    Operand { pointer, reads: true, writes: true, extent }
}

const fn matrix(rows: &'static str, columns: &'static str, leading: &'static str) -> Extent {
    Extent::Matrix { rows, columns, leading, transposed: None }
}

const fn either_way(
    rows: &'static str,
    columns: &'static str,
    leading: &'static str,
    transposed: &'static str,
) -> Extent {
    Extent::Matrix { rows, columns, leading, transposed: Some(transposed) }
}

const ALPHA: Operand = reads("alpha", Extent::Scalar);
const BETA: Operand = reads("beta", Extent::Scalar);
const RESULT: Operand = writes("result", Extent::Scalar);
const X: Extent = Extent::Vector { count: "n", step: Some("incx") };
const Y: Extent = Extent::Vector { count: "n", step: Some("incy") };
const NUMBERS: Extent = Extent::Vector { count: "num", step: None };
const SIGNAL: Extent = Extent::Planned { is_half: false };
const HALF_SPECTRUM: Extent = Extent::Planned { is_half: true };
const MESSAGE: Extent = Extent::Typed { count: "count", ty: "datatype" };

#[rustfmt::skip]
pub(super) const CONTRACTS: &[Row] = &[
    row("cublasCreate", E::Handle(HandleOp::Create), &[Out]),
    row("cublasSetStream", E::Handle(HandleOp::SetStream), &[Any, Stream]),
    row("cublasSetPointerMode", E::Handle(HandleOp::SetPointerMode), &[Any, Value]),
    row("cublasSgemm cublasDgemm cublasCgemm cublasZgemm cublasHgemm cublasGemmEx cublasSgemmEx cublasSgemmStridedBatched \
         cublasDgemmStridedBatched cublasHgemmStridedBatched cublasGemmStridedBatchedEx",
        E::Contract(&[ALPHA, BETA, reads("A", either_way("m", "k", "lda", "transa")), reads("B", either_way("k", "n", "ldb", "transb")),
                      writes("C", matrix("m", "n", "ldc"))]), &[]),
    row("cublasSgeam cublasDgeam", E::Contract(&[ALPHA, BETA, writes("C", matrix("m", "n", "ldc"))]), &[]),
    row("cublasSgemv cublasDgemv cublasCgemv cublasZgemv", E::Contract(&[ALPHA, BETA, reads("A", matrix("m", "n", "lda"))]), &[]),
    row("cublasSger cublasDger", E::Contract(&[ALPHA, reads("y", Y), updates("A", matrix("m", "n", "lda"))]), &[]),
    row("cublasSaxpy cublasDaxpy cublasCaxpy cublasZaxpy", E::Contract(&[ALPHA, reads("x", X), updates("y", Y)]), &[]),
    row("cublasSscal cublasDscal cublasCscal cublasZscal", E::Contract(&[ALPHA, updates("x", X)]), &[]),
    row("cublasScopy cublasDcopy cublasCcopy cublasZcopy", E::Contract(&[reads("x", X), writes("y", Y)]), &[]),
    row("cublasSdot cublasDdot cublasCdotc cublasZdotc", E::Contract(&[reads("x", X), reads("y", Y), RESULT]), &[]),
    row("cublasSnrm2 cublasDnrm2 cublasSasum cublasDasum cublasIsamax cublasIdamax cublasIsamin cublasIdamin",
        E::Contract(&[reads("x", X), RESULT]), &[]),
    row("cublasGetVector cublasGetMatrix cublasSetVector cublasSetMatrix", E::ReadBack, &[]),

    row("curandCreateGenerator curandCreateGeneratorHost", E::Handle(HandleOp::Create), &[Out, Flags]),
    row("curandGenerate curandGenerateLongLong curandGenerateUniform curandGenerateUniformDouble",
        E::Contract(&[writes("outputPtr", NUMBERS)]), &[]),
    row("curandGenerateNormal curandGenerateNormalDouble curandGenerateLogNormal curandGenerateLogNormalDouble",
        E::Contract(&[writes("outputPtr", Extent::Pairs { count: "n" })]), &[]),
    row("curand_init", E::Generator { is_seeded: true }, &[]),
    row("curand curand4 curand_uniform* curand_normal* curand_log_normal* curand_poisson*", E::Generator { is_seeded: false }, &[]),

    row("cufftPlan1d cufftPlan2d cufftPlan3d cufftPlanMany", E::Handle(HandleOp::Plan), &[Out]),
    row("cufftExecC2C cufftExecZ2Z", E::Contract(&[reads("idata", SIGNAL), writes("odata", SIGNAL)]), &[]),
    row("cufftExecR2C cufftExecD2Z", E::Contract(&[reads("idata", SIGNAL), writes("odata", HALF_SPECTRUM)]), &[]),
    row("cufftExecC2R cufftExecZ2D", E::Contract(&[reads("idata", HALF_SPECTRUM), writes("odata", SIGNAL)]), &[]),

    row("ncclAllReduce", E::Contract(&[reads("sendbuff", MESSAGE), writes("recvbuff", MESSAGE)]), &[]),
    row("ncclReduce ncclSend", E::Contract(&[reads("sendbuff", MESSAGE)]), &[]),
    row("ncclBroadcast ncclRecv", E::Contract(&[writes("recvbuff", MESSAGE)]), &[]),
    row("ncclAllGather", E::Contract(&[reads("sendbuff", Extent::Typed { count: "sendcount", ty: "datatype" })]), &[]),
    row("ncclReduceScatter", E::Contract(&[writes("recvbuff", Extent::Typed { count: "recvcount", ty: "datatype" })]), &[]),
];

/// The algorithms that Thrust and the standard library share. The roles leave out a policy, which may come first. Every
/// range with a role is as long as the first.
#[rustfmt::skip]
pub(super) const ALGORITHMS: &[Row] = &[
    row("for_each", E::Algorithm(Visit::Items), &[Updated, End, Functor]),
    row("for_each_n", E::Algorithm(Visit::Items), &[Updated, Count, Functor]),
    row("transform", E::Algorithm(Visit::Items), &[Source, End, Target, Functor]),
    row("transform", E::Algorithm(Visit::Items), &[Source, End, Source, Target, Functor]),
    row("tabulate", E::Algorithm(Visit::Positions), &[Target, End, Functor]),
    row("transform_reduce count_if all_of any_of none_of", E::Algorithm(Visit::Items), &[Source, End, Functor]),
    row("copy reverse_copy inclusive_scan exclusive_scan adjacent_difference", E::Algorithm(Visit::Other), &[Source, End, Target]),
    row("copy_n", E::Algorithm(Visit::Other), &[Source, Count, Target]),
    row("fill generate sequence iota", E::Algorithm(Visit::Other), &[Target, End]),
    row("fill_n generate_n", E::Algorithm(Visit::Other), &[Target, Count]),
    row("sort stable_sort reverse unique remove remove_if replace replace_if partition stable_partition", E::Algorithm(Visit::Other), &[Updated, End]),
    row("sort_by_key stable_sort_by_key", E::Algorithm(Visit::Other), &[Updated, End, Updated]),
    row("inner_product equal reduce_by_key", E::Algorithm(Visit::Other), &[Source, End, Source]),
    row("reduce accumulate count find find_if min_element max_element minmax_element is_sorted copy_if scatter gather \
         transform_inclusive_scan transform_exclusive_scan", E::Algorithm(Visit::Other), &[Source, End]),
];

#[rustfmt::skip]
pub(super) const THRUST: &[Row] = &[
    row("device_vector::device_vector host_vector::host_vector device_vector::operator= host_vector::operator= vector_base::resize \
         vector_base::assign", E::Vector(V::Make), &[]),
    row("vector_base::reserve", E::Vector(V::Reserve), &[]),
    row("vector_base::data vector_base::begin vector_base::cbegin", E::Vector(V::Data), &[]),
    row("vector_base::end vector_base::cend", E::Vector(V::End), &[]),
    row("vector_base::operator[]", E::Vector(V::Element), &[Any]),
    row("device_vector::~device_vector*", E::Vector(V::Destroy), &[]),
    row("vector_base::size", E::Vector(V::Size), &[]),
    row("raw_pointer_cast device_pointer_cast device_ptr::device_ptr device_ptr::get pointer::get normal_iterator::normal_iterator \
         counting_iterator::counting_iterator make_counting_iterator", E::Iterator(I::Same), &[]),
    row("make_transform_iterator", E::Iterator(I::Transform), &[]),
    row("operator+ iterator_facade::operator+", E::Iterator(I::Forward), &[]),
    row("iterator_facade::operator-", E::Iterator(I::Back), &[]),
    row("device_reference::operator= reference::operator=", E::Reference(ReferenceOp::Write), &[]),
    row("iterator_facade::operator[] iterator_facade::operator*", E::Reference(ReferenceOp::Make), &[]),
    row("reference::operator*", E::Reference(ReferenceOp::Read), &[]),
];
