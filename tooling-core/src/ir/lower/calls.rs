//! Calls, constructions, launches and `new`.

use super::classes::is_inherited;
use super::{Builder, Lowered};
use crate::ir::{BinaryOp, Callee, Instruction, Sort, ValueId};
use crate::syntax::ast::{Call, Decl, Kind, Node, Operator, Type};
use crate::syntax::gpu::{Launch, ThreadIndex};
use gpu_model::effects::Effect;

/// Whether a constructor or an assignment only copies bytes, or is a library's and is taken to.
fn is_plain_copy(function: Decl<'_>) -> bool {
    // The copy of a vector has elements of its own.
    let copies_vector = || {
        function.effect().is_some_and(|row| matches!(row.effect, Effect::Vector(_)))
            && function.ty().parameter(0).pointee().is_some_and(Type::is_const)
    };
    function.cursor().copies_or_moves()
        && (function.cursor().is_defaulted() || function.is_library())
        && !copies_vector()
}

/// Whether evaluating an expression plainly changes something.
fn has_side_effect(expression: Node<'_>) -> bool {
    let is_change = |call: Call<'_>| {
        let Some(callee) = call.callee() else { return false };
        let takes_variable = |(index, argument): (usize, Node<'_>)| {
            let parameter = callee.ty().parameter(index);
            parameter.pointee().is_some_and(|pointee| !pointee.is_const() && !pointee.is_record())
                && (parameter.is_reference() || argument.bare().operator() == Some(Operator::AddressOf))
        };
        match callee.effect() {
            Some(row) => row.effect.changes_state(),
            None => !callee.is_library() && call.arguments().into_iter().enumerate().any(takes_variable),
        }
    };
    expression.descendants().any(|node| node.is_assignment() || Call::cast(node).is_some_and(is_change))
}

impl<'u> Builder<'_, 'u> {
    pub(super) fn call(&mut self, node: Node<'u>) -> Option<Lowered> {
        let call = Call::cast(node)?;
        if call.is_construction()
            || node.ty().is_record() && call.callee().is_none_or(|callee| !callee.result_type().is_reference())
        {
            self.note_temporary(node);
        }
        if call.is_construction() {
            self.note_object(node.ty(), node);
        }
        if let Some(empty) = self.call_on_types(call) {
            return Some(empty);
        }
        if call.is_construction() {
            if let Some(original) = self.copied_by(call) {
                return Some(Lowered::Value(self.value(original)));
            }
            let address = self.temporary(self.layouts.of(node.ty()).bytes, node);
            self.construct(address, call);
            return Some(Lowered::Place(address));
        }
        if let Some(launch) = Launch::cast(node).filter(|launch| launch.has_chevrons()) {
            return self.launch(launch);
        }
        let Some(callee) = call.callee() else {
            let pointer = call.callee_expression()?;
            let signature = pointer.ty().pointee().unwrap_or(pointer.ty());
            let callee = Callee::Pointer(self.value(pointer));
            return Some(self.finish_call(call, callee, None, signature));
        };
        if let Some(product) = self.product_of_indices(call, callee) {
            return Some(product);
        }
        // A build never evaluates an assumption, nor an `assert` under `NDEBUG`, so what one would change stays as it is.
        if callee.effect().is_some_and(|row| row.effect == Effect::Assume) && has_side_effect(node) {
            return Some(Lowered::Value(self.constant(0, Sort::INT, node)));
        }
        if is_plain_copy(callee) {
            self.note_object(node.ty(), node);
            let (target, value) = (call.object(), self.value(*call.arguments().first()?));
            let place = self.object_address(target, callee, node);
            self.store(place, node.ty(), value, false, target.unwrap_or(node));
            return Some(Lowered::Assigned { place, value });
        }
        if callee.is_library()
            && callee.effect().is_none()
            && let Some(constant) = self.evaluated(node)
        {
            return Some(constant);
        }
        let has_this = matches!(callee.kind(), Kind::Method | Kind::Conversion | Kind::Destructor)
            && !callee.cursor().is_static_method();
        let this = has_this.then(|| self.object_address(call.object(), callee, node));
        this.into_iter().for_each(|this| self.note_method_object(call.object(), this));
        Some(self.finish_call(call, Callee::Direct(callee), this, callee.ty()))
    }

    /// Some versions of HIP overload `blockDim.x * gridDim.x`.
    fn product_of_indices(&mut self, call: Call<'u>, callee: Decl<'u>) -> Option<Lowered> {
        if callee.name() != "operator*" {
            return None;
        }
        let index_in = |argument: Node<'u>| argument.descendants().find_map(ThreadIndex::cast);
        let is_coordinate = |argument: &Node<'u>| argument.ty().canonical().to_string().contains("__HIP_Coordinates");
        let indices: Vec<_> = call.arguments().into_iter().filter(is_coordinate).filter_map(index_in).collect();
        let [a, b] = <[_; 2]>::try_from(indices)
            .ok()?
            .map(|index| self.emit(Instruction::Index(index), Sort::UNSIGNED, call.node()));
        Some(Lowered::Value(self.emit(Instruction::Binary(BinaryOp::Mul, a, b), Sort::UNSIGNED, call.node())))
    }

    /// The object that a construction is a plain copy of.
    pub(super) fn copied_by(&self, construction: Call<'u>) -> Option<Node<'u>> {
        construction.callee().filter(|constructor| is_plain_copy(*constructor))?;
        construction.arguments().first().copied()
    }

    pub(super) fn construct(&mut self, address: ValueId, construction: Call<'u>) {
        let Some(constructor) = construction.callee() else { return };
        if self.call_on_types(construction).is_some() {
            return;
        }
        let (class, node) = (construction.node().ty(), construction.node());
        let is_inherited = is_inherited(constructor);
        let is_implicit = constructor.cursor().is_defaulted()
            && !constructor.is_library()
            && constructor.definition().and_then(Node::body).is_none();
        if is_implicit || is_inherited {
            for field in class.fields() {
                let Some(offset) = self.layouts.offset(field).filter(|_| !field.ty().is_dim3()) else { continue };
                let part = self.field(address, offset, node);
                self.initialize_by_default(part, field, node);
            }
        }
        let arguments = self.arguments(construction, constructor.ty());
        let runs = if is_inherited { self.layouts.inherited(class, constructor) } else { Some((constructor, 0)) };
        let Some((constructor, offset)) = runs else {
            self.emit(
                Instruction::Unsupported("it uses an inherited constructor that is not followed"),
                Sort::Bytes,
                node,
            );
            let unknown = self.emit(Instruction::Unknown, Sort::Bytes, node);
            return self.store(address, class, unknown, false, node);
        };
        let this = Some(if offset == 0 { address } else { self.field(address, offset, node) });
        self.emit(Instruction::Call { callee: Callee::Direct(constructor), this, arguments }, Sort::Bytes, node);
    }

    fn arguments(&mut self, call: Call<'u>, signature: Type<'u>) -> Box<[ValueId]> {
        let lower = |(index, argument): (usize, Node<'u>)| {
            let argument = self.with_default(call, index, argument);
            if self.layouts.of(signature.parameter(index)).is_reference {
                self.place_of(argument)
            } else {
                self.value(argument)
            }
        };
        call.arguments().into_iter().enumerate().map(lower).collect()
    }

    fn finish_call(
        &mut self,
        call: Call<'u>,
        callee: Callee<'u>,
        this: Option<ValueId>,
        signature: Type<'u>,
    ) -> Lowered {
        let arguments = self.arguments(call, signature);
        let gives_place = self.layouts.of(signature.result()).is_reference;
        let sort = if gives_place { Sort::Pointer } else { self.sort_of_node(call.node()) };
        let result = self.emit(Instruction::Call { callee, this, arguments }, sort, call.node());
        if gives_place { Lowered::Place(result) } else { Lowered::Value(result) }
    }

    fn launch(&mut self, launch: Launch<'u>) -> Option<Lowered> {
        let node = launch.node();
        let kernel = self.value(launch.kernel_expression()?);
        let (grid, block) = (self.value(launch.grid()?.node()), self.value(launch.block()?.node()));
        let [bytes, stream] = [(launch.shared_bytes(), Sort::SIZE), (launch.stream(), Sort::Pointer)].map(
            |(setting, sort)| match setting {
                Some(setting) => self.value(setting),
                None => self.constant(0, sort, node),
            },
        );
        let arguments = launch.arguments().into_iter().map(|argument| self.value(argument)).collect();
        let instruction = Instruction::Launch { kernel, configuration: [grid, block, bytes, stream], arguments };
        Some(Lowered::Value(self.emit(instruction, Sort::Bytes, node)))
    }

    pub(super) fn new_expression(&mut self, node: Node<'u>) -> Lowered {
        let Some(element) = node.ty().pointee() else { return self.unsupported(node) };
        let after_keyword = node.text().trim_start_matches([':', ' ']).strip_prefix("new").map(str::to_owned);
        let Some(text) = after_keyword else { return self.unsupported(node) };
        let operands: Vec<_> = node.operands().collect();
        if text.trim_start().starts_with('(') {
            return self.placed_object(node, element, &operands).unwrap_or_else(|| self.unsupported(node));
        }
        if element.is_record() {
            return self.new_object(node, element, &operands).unwrap_or_else(|| self.unsupported(node));
        }
        let is_array = text.split(['(', '{']).next().is_some_and(|written| written.contains('['));
        let (count, initializer) =
            if is_array { (operands.first(), operands.get(1)) } else { (None, operands.first()) };
        let mut bytes = self.constant(self.layouts.of(element).bytes as i64, Sort::SIZE, node);
        if let Some(count) = count {
            let count = self.value(*count);
            let count = self.convert(count, Sort::SIZE, node);
            bytes = self.emit(Instruction::Binary(BinaryOp::Mul, count, bytes), Sort::SIZE, node);
        }
        initializer.into_iter().for_each(|initializer| _ = self.value(*initializer));
        Lowered::Value(self.emit(Instruction::New { bytes }, Sort::Pointer, node))
    }

    /// `new T(arguments)`, of a class of the project that leaves the allocation to the language.
    fn new_object(&mut self, node: Node<'u>, ty: Type<'u>, operands: &[Node<'u>]) -> Option<Lowered> {
        let &[initializer] = operands else { return None };
        let class = ty.canonical().decl()?;
        let is_followed = !class.is_system() && !class.is_library() && !self.layouts.allocates_itself(ty);
        (is_followed && super::classes::is_same(initializer.ty(), ty)).then_some(())?;
        let bytes = self.constant(self.layouts.of(ty).bytes as i64, Sort::SIZE, node);
        let address = self.emit(Instruction::New { bytes }, Sort::Pointer, node);
        self.initialize(address, ty, initializer);
        Some(Lowered::Value(address))
    }

    /// `new (address) T(arguments)`.
    fn placed_object(&mut self, node: Node<'u>, ty: Type<'u>, operands: &[Node<'u>]) -> Option<Lowered> {
        let &[place, initializer] = operands else { return None };
        let is_plain = place.ty().pointee()?.is_void() && !node.text().trim_end().ends_with(']');
        (is_plain && super::classes::is_same(initializer.ty(), ty)).then_some(())?;
        let address = self.value(place);
        self.initialize(address, ty, initializer);
        Some(Lowered::Value(address))
    }
}
