//! The intermediate representation: each function as basic blocks of typed values.
//!
//! This is the only floor that counts a node's children or reads assembly text. Every conversion is explicit, every
//! value keeps the node that it came from, and what cannot be lowered is an [`Instruction::Unsupported`].
#![allow(missing_docs, reason = "only the built-in checks use these, and they carry no promise")]

mod loops;
mod lower;
mod print;
mod promote;

pub use gpu_model::arithmetic::{self, BinaryOp, Sort, UnaryOp};
pub use gpu_model::assembly;
pub(crate) use lower::Layouts;

use crate::syntax::ast::{Decl, Node};
use crate::syntax::gpu::ThreadIndex;
use gpu_model::ids;
use std::ops::Range;

ids! {
    /// The result of an instruction.
    ValueId;
    /// A basic block. Blocks are numbered in source order, so only a loop jumps to a lower number.
    BlockId;
    /// The storage of a local variable or a temporary.
    SlotId;
}

/// A function, or the initialiser of a constant.
pub struct Body<'u> {
    pub values: Vec<Value<'u>>,
    /// The first is the entry and the last the exit.
    pub blocks: Vec<Block<'u>>,
    pub slots: Vec<Slot<'u>>,
    /// What the exit block returns.
    pub result: Option<ValueId>,
    /// Why the control flow cannot be followed, if it cannot.
    pub unsupported: Option<&'static str>,
}

pub struct Value<'u> {
    pub instruction: Instruction<'u>,
    pub sort: Sort,
    pub node: Node<'u>,
}

pub struct Slot<'u> {
    /// `None` for a temporary.
    pub variable: Option<Decl<'u>>,
    pub bytes: u64,
    pub is_array: bool,
    /// A lambda names it, or an expression that is not followed, and so needs its address.
    pub is_captured: bool,
}

pub struct Block<'u> {
    pub values: Range<u32>,
    pub exit: Exit<'u>,
    /// The last block of the loop that this block starts, if it starts one.
    pub loop_end: Option<BlockId>,
}

/// How a block ends.
#[derive(Clone, Copy)]
pub enum Exit<'u> {
    Jump(BlockId),
    Branch {
        condition: ValueId,
        then: BlockId,
        otherwise: BlockId,
        /// The statement or operator that branches.
        statement: Node<'u>,
    },
    /// An exception is thrown.
    Abort(Node<'u>),
    Return,
}

/// A load or a store.
#[derive(Clone, Copy)]
pub struct Reference {
    pub address: ValueId,
    pub bytes: u64,
    /// What the compiler takes the address to be a multiple of.
    pub alignment: u64,
    pub is_volatile: bool,
}

#[derive(Clone, Copy)]
pub enum Callee<'u> {
    Direct(Decl<'u>),
    Pointer(ValueId),
}

/// What the C++ code gives an `asm` statement.
#[derive(Clone, Copy)]
pub struct Operand {
    pub value: ValueId,
    /// The type and size of what an output's address points to.
    pub sort: Sort,
    pub bytes: u64,
}

pub enum Instruction<'u> {
    /// An integer, the bits of a `double`, a null pointer, or a record full of zeros.
    Constant(i64),
    /// A value that the source does not give.
    Unknown,
    /// A construct that cannot be lowered, and why. Its value is unknown.
    Unsupported(&'static str),
    Parameter(usize),
    This,
    Index(ThreadIndex),
    /// The address of a local.
    Slot(SlotId),
    /// The address of a function, or of a variable that outlives the call.
    Global(Decl<'u>),
    /// The address of a local of the function around a lambda.
    Captured(Decl<'u>),
    /// A lambda's object.
    Closure,
    /// The life of a local starts, with no value yet.
    Declare(SlotId),
    /// Another value under a new name.
    Same(ValueId),
    Unary(UnaryOp, ValueId),
    Binary(BinaryOp, ValueId, ValueId),
    Convert(ValueId),
    /// `base + index * scale`, in bytes.
    Element {
        base: ValueId,
        index: ValueId,
        scale: i64,
        /// Written as `a[i]`, as opposed to `a + i` or `&a[i]`.
        is_subscript: bool,
        /// The length of the array, if that is a field with others after it.
        field_length: Option<u64>,
    },
    Field {
        base: ValueId,
        offset: u64,
    },
    Load(Reference),
    Store {
        target: Reference,
        value: ValueId,
        /// The value comes from the old one, as with `+=`.
        is_update: bool,
    },
    /// Arguments that the callee takes by reference are addresses, and so is a result that it returns by reference.
    Call {
        callee: Callee<'u>,
        this: Option<ValueId>,
        arguments: Box<[ValueId]>,
    },
    /// `kernel<<<grid, block, bytes, stream>>>(arguments)`.
    Launch {
        kernel: ValueId,
        configuration: [ValueId; 4],
        arguments: Box<[ValueId]>,
    },
    /// The operands are addresses for outputs, and values for inputs.
    Assembly(Box<assembly::Assembly>, Box<[Operand]>),
    New {
        bytes: ValueId,
    },
    Delete(ValueId),
}

impl<'u> Body<'u> {
    pub fn value(&self, id: ValueId) -> &Value<'u> {
        &self.values[id.index()]
    }

    pub fn values_of(&self, block: BlockId) -> impl Iterator<Item = ValueId> + use<> {
        self.blocks[block.index()].values.clone().map(ValueId)
    }
}

impl Exit<'_> {
    pub fn targets(self) -> Vec<BlockId> {
        match self {
            Self::Jump(target) => vec![target],
            Self::Branch { then, otherwise, .. } => vec![then, otherwise],
            Self::Abort(_) | Self::Return => Vec::new(),
        }
    }
}
