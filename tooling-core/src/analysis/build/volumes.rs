//! The memory that a copy or a fill in three dimensions touches.
//!
//! A box of `w` bytes by `h` rows by `d` slices ends `((d - 1) * rows + h - 1) * pitch + w` bytes after its corner, where
//! each slice of the buffer has `rows` rows. CUDA and HIP lay their structs out alike.

use super::Builder;
use super::calls::Invocation;
use super::contracts::Runs;
use crate::analysis::program::{Buffer, ObjectId, Rows, Side, Term};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::Node;
use gpu_model::effects::{Arg, Row};

/// Where `cudaMemcpy3DParms` has each side, which is an array, a position and a pitched pointer, and its extent.
const SOURCE: u32 = 0;
const TARGET: u32 = 64;
const EXTENT: u32 = 128;
const PARAMETERS_BYTES: u64 = 160;
/// Where a side has its position and its pitched pointer.
const POSITION: u32 = 8;
const PITCHED_POINTER: u32 = 32;

/// The rows of a pitched allocation are aligned for the widest access.
const PITCH_ALIGNMENT: i64 = 16;

impl<'u> Builder<'_, 'u> {
    /// What the runtime promises of a pitch that it chooses.
    pub(super) fn assume_padded(&mut self, pitch: Term, width: Term) {
        let terms = &mut self.program.terms;
        let [alignment, zero] = [PITCH_ALIGNMENT, 0].map(|number| terms.constant(number, Sort::SIZE));
        let (rest, is_narrower) =
            (terms.binary(BinaryOp::Rem, pitch, alignment), terms.binary(BinaryOp::Less, pitch, width));
        for promise in [terms.not(is_narrower), terms.binary(BinaryOp::Equal, rest, zero)] {
            self.path = self.path.map(|path| self.program.extend(path, promise, None));
        }
    }

    /// Fills the sizes of the pitched pointer that an allocation in three dimensions gives.
    pub(super) fn describe_volume(
        &mut self,
        object: ObjectId,
        pointer: Term,
        extent: Term,
        node: Node<'u>,
    ) -> Option<()> {
        let [width, height] = [0, 8].map(|field| self.program.terms.part(extent, field, 8, Sort::SIZE));
        let [pitch, width_field, height_field] = [8, 16, 24].map(|field| self.offset(pointer, field));
        let pitch = self.peek(pitch, 8, Sort::SIZE)?;
        self.store_value(width_field, 8, width, node);
        self.store_value(height_field, 8, height, node);
        self.program.pitches.insert(object, Rows { pitch, width });
        self.assume_padded(pitch, width);
        Some(())
    }

    /// Notes that a call must not use more of each row of a pitched allocation than was asked for.
    pub(super) fn require_width(&mut self, call: &Invocation<'u>, address: Term, runs: &Runs) -> Option<()> {
        let rows = *self.program.pitches.get(&self.program.object_of(address)?)?;
        let [pitch, width] = [rows.pitch, rows.width].map(|size| self.program.terms.convert(size, Sort::LONG));
        if runs.step == pitch && runs.length != pitch {
            let text = "width <= the width in bytes that was allocated".to_owned();
            self.require_room(call, &Runs { step: width, ..*runs }, text);
        }
        Some(())
    }

    pub(super) fn volumes(&mut self, row: &Row, call: &Invocation<'u>) -> Option<Vec<Buffer>> {
        if let Some(target) = call.role(row, Arg::PitchedTarget) {
            let (corner, extent) = ([self.number(0); 3], self.sizes_in(call.role(row, Arg::Extent)?, 0));
            let buffer = self.volume(call, (target, 0), corner, extent);
            return Some(vec![Buffer { reads: false, writes: true, side: Some(Side::Device), ..buffer }]);
        }
        let parameters = self.peek(call.role(row, Arg::Volume)?, PARAMETERS_BYTES, Sort::Bytes)?;
        let (extent, mut buffers) = (self.sizes_in(parameters, EXTENT), Vec::new());
        for side in [SOURCE, TARGET] {
            let array = self.program.terms.part(parameters, side, 8, Sort::Pointer);
            if self.program.terms.value(array) == Some(0) {
                let corner = self.sizes_in(parameters, side + POSITION);
                let buffer = self.volume(call, (parameters, side + PITCHED_POINTER), corner, extent);
                buffers.push(Buffer { reads: side == SOURCE, writes: side == TARGET, ..buffer });
            }
        }
        Some(buffers)
    }

    fn sizes_in(&mut self, record: Term, offset: u32) -> [Term; 3] {
        [0, 8, 16].map(|field| {
            let size = self.program.terms.part(record, offset + field, 8, Sort::SIZE);
            self.program.terms.convert(size, Sort::LONG)
        })
    }

    /// A box behind the pitched pointer at some offset of a record. Beside an array its width counts elements, and the
    /// box is then at least as long.
    fn volume(
        &mut self,
        call: &Invocation<'u>,
        (record, offset): (Term, u32),
        [x, y, z]: [Term; 3],
        [width, height, depth]: [Term; 3],
    ) -> Buffer {
        let pointer = self.program.terms.part(record, offset, 8, Sort::Pointer);
        let [pitch, _, rows] = self.sizes_in(record, offset + 8);
        let runs = Runs { length: width, count: height, step: pitch };
        self.require_room(call, &runs, "pitch >= width".to_owned());
        self.require_width(call, pointer, &runs);
        let count = self.span(&Runs { length: height, count: depth, step: rows });
        let bytes = self.span(&Runs { length: width, count, step: pitch });
        let terms = &mut self.program.terms;
        let start = [(rows, y), (pitch, x)].into_iter().fold(z, |outer, (length, inner)| {
            let scaled = terms.binary(BinaryOp::Mul, outer, length);
            terms.binary(BinaryOp::Add, scaled, inner)
        });
        let address = terms.binary(BinaryOp::Offset, pointer, start);
        Buffer { position: 0, address, bytes: Some(bytes), reads: true, writes: false, side: None }
    }
}
