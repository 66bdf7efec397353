//! Keeping clang from loading every function of a library's prefix at the end of each job.
//!
//! In CUDA and HIP, a precompiled header lists all its functions as places where a deferred error might start. clang loads
//! the whole list, which for PyTorch takes a third of a small job. A library's functions start no such error in the
//! project's code, and no flag turns the list off. So its record is given a code that clang does not know, and skips.
//!
//! The file is an [LLVM bitstream](https://llvm.org/docs/BitCodeFormat.html). One that is not as expected stays as it is.

use std::os::unix::fs::FileExt;
use std::path::Path;

const MAGIC: &[u8] = b"CPCH";
/// `AST_BLOCK_ID` and `DECLS_TO_CHECK_FOR_DEFERRED_DIAGS`, of clang's `ASTBitCodes.h`.
const AST_BLOCK: u64 = 8;
const LIST_CODE: u64 = 64;
/// A code is written in chunks of six bits, and the list's second chunk is 2. With these bits set, the code is 992.
const CHUNK_BITS: usize = 6;
const UNKNOWN_CHUNK: u16 = 0b01_1111;

/// The ids that every block has for its entries. Higher ones are of the block's own abbreviations.
const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const PLAIN_RECORD: u64 = 3;
const TOP_LEVEL_ID_BITS: usize = 2;

/// How an abbreviation writes one operand of its records.
#[derive(Clone, Copy)]
enum Operand {
    Fixed(usize),
    Variable(usize),
    /// Its elements are written as the next operand is.
    Array,
    Blob,
}

struct Reader<'b> {
    bytes: &'b [u8],
    /// In bits.
    position: usize,
}

impl Reader<'_> {
    fn fixed(&mut self, bits: usize) -> Option<u64> {
        let mut value = 0;
        for bit in 0..bits.min(64) {
            let at = self.position + bit;
            value |= u64::from(self.bytes.get(at / 8)? >> (at % 8) & 1) << bit;
        }
        self.position += bits;
        Some(value)
    }

    /// A number in chunks, of which the top bit says that another follows.
    fn variable(&mut self, bits: usize) -> Option<u64> {
        let (payload_bits, mut value, mut shift) = (bits.checked_sub(1)?, 0, 0);
        loop {
            value |= self.fixed(payload_bits)?.checked_shl(shift)?;
            shift += payload_bits as u32;
            if self.fixed(1)? == 0 {
                return Some(value);
            }
        }
    }

    /// Goes to the start of a 32-bit word, after some bytes that start at one too.
    fn skip_aligned(&mut self, bytes: u64) -> Option<()> {
        let end = self.position.next_multiple_of(32).checked_add(usize::try_from(bytes).ok()?.checked_mul(8)?)?;
        self.position = end.checked_next_multiple_of(32)?;
        Some(())
    }

    /// A block's id, the width of its entries' ids, and its bytes.
    fn block_header(&mut self) -> Option<(u64, usize, u64)> {
        let (id, id_bits) = (self.variable(8)?, self.variable(4)?);
        self.skip_aligned(0)?;
        Some((id, id_bits as usize, self.fixed(32)? * 4))
    }

    fn abbreviation(&mut self) -> Option<Vec<Operand>> {
        let count = self.variable(5)?;
        let operand = |_| {
            let is_literal = self.fixed(1)? == 1;
            if is_literal {
                return self.variable(8).map(|_| Operand::Fixed(0));
            }
            Some(match self.fixed(3)? {
                1 => Operand::Fixed(self.variable(5)? as usize),
                2 => Operand::Variable(self.variable(5)? as usize),
                3 => Operand::Array,
                4 => Operand::Fixed(6),
                5 => Operand::Blob,
                _ => return None,
            })
        };
        (0..count).map(operand).collect()
    }

    fn skip_operands(&mut self, operands: &[Operand]) -> Option<()> {
        for (index, operand) in operands.iter().enumerate() {
            match *operand {
                Operand::Fixed(bits) => _ = self.fixed(bits)?,
                Operand::Variable(bits) => _ = self.variable(bits)?,
                Operand::Array => {
                    return (0..self.variable(6)?).try_for_each(|_| self.skip_operands(&operands[index + 1..]));
                }
                Operand::Blob => self.variable(6).and_then(|bytes| self.skip_aligned(bytes))?,
            }
        }
        Some(())
    }

    /// The position of the list's code.
    fn find_list(&mut self) -> Option<usize> {
        let id_bits = loop {
            (self.fixed(TOP_LEVEL_ID_BITS)? == ENTER_BLOCK).then_some(())?;
            match self.block_header()? {
                (AST_BLOCK, id_bits, _) => break id_bits,
                (.., bytes) => self.skip_aligned(bytes)?,
            }
        };
        let mut abbreviations = Vec::new();
        loop {
            match self.fixed(id_bits)? {
                END_BLOCK => return None,
                ENTER_BLOCK => self.block_header().and_then(|(.., bytes)| self.skip_aligned(bytes))?,
                DEFINE_ABBREVIATION => abbreviations.push(self.abbreviation()?),
                PLAIN_RECORD => {
                    let start = self.position;
                    if self.variable(CHUNK_BITS)? == LIST_CODE {
                        return Some(start);
                    }
                    self.skip_operands(&[Operand::Array, Operand::Variable(CHUNK_BITS)])?;
                }
                id => self.skip_operands(abbreviations.get((id - PLAIN_RECORD - 1) as usize)?)?,
            }
        }
    }
}

/// Hides the list of a precompiled header that nothing has used yet, if it has one.
pub(crate) fn hide_deferred_functions(pch: &Path) -> std::io::Result<()> {
    let bytes = std::fs::read(pch)?;
    let mut reader = Reader { bytes: &bytes, position: MAGIC.len() * 8 };
    let Some(code) = reader.find_list().filter(|_| bytes.starts_with(MAGIC)) else { return Ok(()) };
    let (offset, shift) = ((code + CHUNK_BITS) / 8, (code + CHUNK_BITS) % 8);
    let Some(&[low, high]) = bytes.get(offset..offset + 2) else { return Ok(()) };
    let changed = u16::from_le_bytes([low, high]) | UNKNOWN_CHUNK << shift;
    std::fs::OpenOptions::new().write(true).open(pch)?.write_all_at(&changed.to_le_bytes(), offset as u64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::Command;

    #[test]
    fn clang_no_longer_loads_the_functions_that_a_job_does_not_use() {
        let folder = tempfile::tempdir().unwrap();
        let clang = |arguments: &str| {
            let flags = "-x cuda --cuda-host-only -nogpuinc -nogpulib -fsyntax-only".split(' ');
            let run = Command::new("clang-22").args(flags.chain(arguments.split(' '))).current_dir(&folder).output();
            let output = run.expect("the test needs clang-22");
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            String::from_utf8(output.stdout).unwrap()
        };
        std::fs::write(folder.path().join("a.h"), "inline int used() { return 1; }\ninline void idle() {}\n").unwrap();
        std::fs::write(folder.path().join("a.cu"), "int main() { return used(); }\n").unwrap();
        clang("a.h -Xclang -emit-pch -Xclang -o -Xclang a.pch");
        let loaded = || clang("a.cu -include-pch a.pch -Xclang -dump-deserialized-decls");
        assert!(loaded().contains("idle"));

        hide_deferred_functions(&folder.path().join("a.pch")).unwrap();
        assert!(loaded().contains("used") && !loaded().contains("idle"));
    }
}
